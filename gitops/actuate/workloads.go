package actuate

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/size"
)

type kind struct {
	name   string
	object func() client.Object
	list   func() client.ObjectList
}

// kinds are the workloads that the actuator knows. Bare pods are here only to be told why they are skipped.
var kinds = []kind{
	{"Deployment", func() client.Object { return &appsv1.Deployment{} }, func() client.ObjectList { return &appsv1.DeploymentList{} }},
	{"StatefulSet", func() client.Object { return &appsv1.StatefulSet{} }, func() client.ObjectList { return &appsv1.StatefulSetList{} }},
	{"DaemonSet", func() client.Object { return &appsv1.DaemonSet{} }, func() client.ObjectList { return &appsv1.DaemonSetList{} }},
	{converge.BarePod, func() client.Object { return &corev1.Pod{} }, func() client.ObjectList { return &corev1.PodList{} }},
}

type workload struct {
	converge.Workload
	annotations map[string]string
}

// readWorkload reports false for a pod that has a controller.
func readWorkload(obj client.Object) (workload, bool) {
	w := workload{annotations: obj.GetAnnotations()}
	w.UID, w.ID = obj.GetUID(), size.WorkloadID{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	switch o := obj.(type) {
	case *appsv1.Deployment:
		w.ID.Kind, w.Template = "Deployment", o.Spec.Template.Spec
		w.RollingOut = o.Status.ObservedGeneration < o.Generation || o.Status.UpdatedReplicas < o.Status.Replicas
	case *appsv1.StatefulSet:
		w.ID.Kind, w.Template = "StatefulSet", o.Spec.Template.Spec
		w.RollingOut = o.Status.ObservedGeneration < o.Generation || o.Status.UpdatedReplicas < o.Status.Replicas
	case *appsv1.DaemonSet:
		w.ID.Kind, w.Template = "DaemonSet", o.Spec.Template.Spec
		w.RollingOut = o.Status.ObservedGeneration < o.Generation || o.Status.UpdatedNumberScheduled < o.Status.CurrentNumberScheduled
	case *corev1.Pod:
		w.ID.Kind, w.Template = converge.BarePod, o.Spec
		return w, metav1.GetControllerOfNoCopy(o) == nil
	}
	return w, true
}

// getWorkload reports false if there is no such workload.
func (r *reconciler) getWorkload(ctx context.Context, id size.WorkloadID) (workload, bool, error) {
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == id.Kind })
	if i < 0 {
		return workload{}, false, nil
	}
	obj := kinds[i].object()
	if err := r.cache.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, obj); err != nil {
		return workload{}, false, client.IgnoreNotFound(err)
	}
	w, ok := readWorkload(obj)
	return w, ok, nil
}

// optedIn also returns workloads whose annotations are wrong, so that they are reported.
func (r *reconciler) optedIn(ctx context.Context) ([]size.WorkloadID, error) {
	var ids []size.WorkloadID
	for _, k := range kinds {
		list := k.list()
		if err := r.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing each %s: %w", k.name, err)
		}
		err := meta.EachListItem(list, func(obj runtime.Object) error {
			if w, ok := readWorkload(obj.(client.Object)); ok && r.covers(w.ID.Namespace) {
				if p, err := r.policies(w); err != nil || p.anyLive() {
					ids = append(ids, w.ID)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(ids, size.WorkloadID.Compare)
	return ids, nil
}

// podsOf goes by ownership, not by labels, which another workload's pods may share.
func (r *reconciler) podsOf(ctx context.Context, w workload) ([]*corev1.Pod, error) {
	if w.ID.Kind == converge.BarePod {
		pod := &corev1.Pod{}
		return []*corev1.Pod{pod}, r.cache.Get(ctx, client.ObjectKey{Namespace: w.ID.Namespace, Name: w.ID.Name}, pod)
	}
	ownedBy := func(uid types.UID, list client.ObjectList) error {
		return r.cache.List(ctx, list, client.InNamespace(w.ID.Namespace), client.MatchingFields{byController: string(uid)})
	}
	owners := []types.UID{w.UID}
	sets := &metav1.PartialObjectMetadataList{}
	sets.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ReplicaSetList"))
	if err := ownedBy(w.UID, sets); err != nil {
		return nil, err
	}
	for _, set := range sets.Items {
		owners = append(owners, set.UID)
	}
	var pods []*corev1.Pod
	for _, uid := range owners {
		var list corev1.PodList
		if err := ownedBy(uid, &list); err != nil {
			return nil, err
		}
		for i := range list.Items {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods, nil
}

func (r *reconciler) workloadOf(ctx context.Context, pod *corev1.Pod) []size.WorkloadID {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil && owner.Kind == "ReplicaSet" {
		set := replicaSetMetadata()
		if r.cache.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, set) != nil {
			return nil // the Deployment's own status will change too
		}
		owner = metav1.GetControllerOfNoCopy(set)
	}
	if owner == nil {
		return nil
	}
	return []size.WorkloadID{{Namespace: pod.Namespace, Kind: owner.Kind, Name: owner.Name}}
}

func replicaSetMetadata() *metav1.PartialObjectMetadata {
	set := &metav1.PartialObjectMetadata{}
	set.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
	return set
}
