// Package cluster reads workloads from the cluster, with their pods, constraints, policies and settings. It writes nothing.
package cluster

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A Reader reads from a cache or from lists. It is ready once [NewWatcher] or [Reader.ListAfresh] has given it a source.
// The objects that it returns may be shared, and must not be changed.
type Reader struct {
	API        client.Reader // goes past any cache
	Namespaces Namespaces
	Policy     func(id size.WorkloadID, annotations map[string]string, container string) (recommend.Policy, error)
	Name       string // of the cluster, for Policy
	Clock      clock.PassiveClock

	objects  objectSource
	unserved sync.Map // the kinds that the cluster did not serve when a Watcher last asked
}

// knownUnserved reports a kind that the cluster does not serve. The cache would ask the cluster about it again at each read.
func (r *Reader) knownUnserved(k kind) bool {
	_, ok := r.unserved.Load(k.GroupVersionKind)
	return ok
}

// each yields nothing for a kind that the cluster does not serve.
func (r *Reader) each(ctx context.Context, k kind, within scope) (iter.Seq[client.Object], error) {
	none := slices.Values([]client.Object{})
	if r.knownUnserved(k) {
		return none, nil
	}
	objects, err := r.objects.list(ctx, k, within)
	if err != nil && !unserved(err) {
		return none, fmt.Errorf("listing each %s: %w", k.Kind, err)
	}
	return objects, nil
}

func list[T client.Object](ctx context.Context, r *Reader, k kind, within scope) (items []T, _ error) {
	objects, err := r.each(ctx, k, within)
	for obj := range objects {
		items = append(items, obj.(T))
	}
	return items, err
}

// Workload returns a workload. If there is none, it reports false and returns only the ID.
func (r *Reader) Workload(ctx context.Context, id size.WorkloadID) (Workload, bool, error) {
	missing := Workload{Workload: converge.Workload{ID: id}}
	k, known := workloadKind(id.Kind)
	if !known || r.knownUnserved(k) {
		return missing, false, nil
	}
	obj, err := r.objects.get(ctx, k, client.ObjectKey{Namespace: id.Namespace, Name: id.Name})
	if unserved(err) {
		return missing, false, nil
	}
	if err != nil {
		return missing, false, err
	}
	w, ok := readWorkload(obj)
	r.followWorkloadRef(ctx, &w)
	return w, ok, nil
}

// followWorkloadRef gives a Rollout its Deployment's template. The Rollout's annotations win over the Deployment's.
func (r *Reader) followWorkloadRef(ctx context.Context, w *Workload) {
	if w.workloadRef == "" {
		return
	}
	obj, err := r.objects.get(ctx, deploymentKind, client.ObjectKey{Namespace: w.ID.Namespace, Name: w.workloadRef})
	if err != nil {
		w.Err = fmt.Errorf("reading its workloadRef: %w", err)
		return
	}
	deployment, _ := readWorkload(obj)
	annotations := map[string]string{}
	maps.Copy(annotations, deployment.Annotations)
	maps.Copy(annotations, w.Annotations)
	w.Template, w.podMeta, w.Annotations = deployment.Template, deployment.podMeta, annotations
}

// IDs returns all workloads, and those of them that have opted in, both in order.
// A workload whose annotations are wrong counts as opted in, so that it is reported.
// boosted are those with a cpu.boost or a boosted pod, in any order.
func (r *Reader) IDs(ctx context.Context) (all, optedIn, boosted []size.WorkloadID, err error) {
	referenced := map[size.WorkloadID]bool{}
	for _, k := range workloadKinds {
		objects, err := r.each(ctx, k, scope{})
		if err != nil {
			return nil, nil, nil, err
		}
		for obj := range objects {
			if pod, isPod := obj.(*corev1.Pod); isPod && converge.Boosted(pod) && r.Namespaces.Covers(pod.Namespace) {
				if id, ok := r.Owner(ctx, pod); ok {
					boosted = append(boosted, id)
				}
			}
			w, ok := readWorkload(obj)
			if !ok || !r.Namespaces.Covers(w.ID.Namespace) {
				continue
			}
			r.followWorkloadRef(ctx, &w)
			referenced[size.WorkloadID{Namespace: w.ID.Namespace, Kind: deploymentKind.Kind, Name: w.workloadRef}] = true
			all = append(all, w.ID)
			if policies, err := r.Policies(w); err != nil || policies.AnyLive() {
				optedIn = append(optedIn, w.ID)
			} else if policies.AnyBoost() {
				boosted = append(boosted, w.ID)
			}
		}
	}
	slices.SortFunc(all, size.WorkloadID.Compare)
	slices.SortFunc(optedIn, size.WorkloadID.Compare)
	return all, slices.DeleteFunc(optedIn, func(id size.WorkloadID) bool { return referenced[id] }), boosted, nil
}

// Owner returns a pod's workload. A bare pod is its own.
// It reports false if the pod's ReplicaSet or ReplicationController is not known yet, or has no controller.
func (r *Reader) Owner(ctx context.Context, pod *corev1.Pod) (size.WorkloadID, bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return size.WorkloadID{Namespace: pod.Namespace, Kind: converge.BarePod, Name: pod.Name}, true
	}
	ownerKind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	for _, k := range workloadKinds {
		if k.via == nil || k.via.GroupVersionKind != ownerKind || r.knownUnserved(k) {
			continue
		}
		set, err := r.objects.get(ctx, *k.via, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name})
		if err != nil || metav1.GetControllerOfNoCopy(set) == nil {
			return size.WorkloadID{}, false
		}
		owner = metav1.GetControllerOfNoCopy(set)
		break
	}
	return size.WorkloadID{Namespace: pod.Namespace, Kind: owner.Kind, Name: owner.Name}, true
}
