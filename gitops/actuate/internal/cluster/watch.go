package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/size"
)

// A Watcher fills a cache with what a [Reader] needs, and queues the workloads that each change concerns.
type Watcher struct {
	reader     *Reader
	cache      cache.Cache
	controller controller.TypedController[size.WorkloadID]
	// inNamespace returns the workloads to queue when a constraint changes.
	inNamespace func(namespace string) []size.WorkloadID

	mu       sync.Mutex
	watching map[schema.GroupVersionKind]bool

	// Only the pods' watch writes these.
	cpuShortAt atomic.Int64                  // in Unix seconds
	boosted    map[size.WorkloadID]time.Time // when each workload's last boosted pod was seen
}

// NewWatcher makes objects the reader's source. c must have been made with its [Cache.Options].
func NewWatcher(
	reader *Reader, objects *Cache, c cache.Cache,
	ctl controller.TypedController[size.WorkloadID], inNamespace func(string) []size.WorkloadID,
) *Watcher {
	reader.objects, objects.informers = objects, c
	return &Watcher{
		reader: reader, cache: c, controller: ctl, inNamespace: inNamespace,
		watching: map[schema.GroupVersionKind]bool{}, boosted: map[size.WorkloadID]time.Time{},
	}
}

// WatchServed starts a watch on each kind that has none yet. Call it
// again and again, since Argo Rollouts, KEDA or the VPA may be installed later.
func (w *Watcher) WatchServed(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, k := range slices.Concat(workloadKinds, constraintKinds, []kind{pdbKind}) {
		if err := w.watch(ctx, k); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) watch(ctx context.Context, k kind) error {
	if w.watching[k.GroupVersionKind] {
		return nil
	}
	err := w.reader.RequireList(ctx, k.GroupVersionKind)
	switch {
	case unserved(err):
		w.reader.unserved.Store(k.GroupVersionKind, true)
		return nil
	case err != nil:
	case k.via != nil:
		if err = w.reader.RequireList(ctx, k.via.GroupVersionKind); err == nil {
			err = w.fill(ctx, *k.via)
		}
	}
	if err != nil {
		return err
	}
	// A replica that does not lead fills its caches too, to take over at once.
	if err := w.fill(ctx, k); err != nil {
		return err
	}
	w.reader.unserved.Delete(k.GroupVersionKind)
	_, isWorkload := workloadKind(k.Kind)
	enqueue := handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []size.WorkloadID {
		if isWorkload {
			return w.workloadOf(ctx, unpack(obj))
		}
		return w.inNamespace(obj.GetNamespace())
	})
	if err := w.controller.Watch(source.TypedKind(w.cache, k.newObject(), enqueue, predicate.Funcs{UpdateFunc: isRelevant})); err != nil {
		return fmt.Errorf("watching each %s: %w", k.Kind, err)
	}
	w.watching[k.GroupVersionKind] = true
	return nil
}

func (w *Watcher) fill(ctx context.Context, k kind) error {
	if _, err := w.cache.GetInformer(ctx, k.newObject()); err != nil {
		return fmt.Errorf("watching each %s: %w", k.Kind, err)
	}
	return nil
}

func (w *Watcher) workloadOf(ctx context.Context, obj client.Object) []size.WorkloadID {
	pod, isPod := obj.(*corev1.Pod)
	if !isPod {
		workload, _ := readWorkload(obj)
		return []size.WorkloadID{workload.ID}
	}
	id, ok := w.reader.Owner(ctx, pod)
	if !ok {
		return w.makeRoomFor(pod) // if it has a workload, that one's status will change too
	}
	if converge.Boosted(pod) {
		w.boosted[id] = w.reader.Clock.Now()
	}
	return append(w.makeRoomFor(pod), id)
}

// makeRoomFor returns the workloads that may have boosted pods, if a pod has newly found no node with enough CPU.
func (w *Watcher) makeRoomFor(pod *corev1.Pod) []size.WorkloadID {
	since := converge.ShortOfCPUSince(pod)
	if since.Before(w.CPUShortAt()) {
		return nil
	}
	w.cpuShortAt.Store(since.Unix())
	maps.DeleteFunc(w.boosted, func(_ size.WorkloadID, seen time.Time) bool {
		return w.reader.Clock.Since(seen) > threshold.LongestBoost
	})
	return slices.Collect(maps.Keys(w.boosted))
}

// CPUShortAt returns when a pod last began to wait for a node with enough CPU.
func (w *Watcher) CPUShortAt() time.Time { return time.Unix(w.cpuShortAt.Load(), 0) }

// isRelevant leaves out updates that change no decision, such as the status that an autoscaler writes every few seconds.
func isRelevant(e event.UpdateEvent) bool {
	switch old := e.ObjectOld.(type) {
	case *policyv1.PodDisruptionBudget:
		now := e.ObjectNew.(*policyv1.PodDisruptionBudget)
		return old.Generation != now.Generation || disruptionsOf(old) != disruptionsOf(now)
	case *unstructured.Unstructured:
		_, isWorkload := workloadKind(old.GetKind())
		return isWorkload || !equality.Semantic.DeepEqual(old.Object["spec"], e.ObjectNew.(*unstructured.Unstructured).Object["spec"])
	}
	return true
}
