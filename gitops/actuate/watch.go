package actuate

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/snug-k8s/snug/size"
)

// byController is the cache's index from a controller's UID to what it owns.
const byController = "controller"

var (
	budgetKind = policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")
	stateKind  = corev1.SchemeGroupVersion.WithKind("ConfigMap")
)

// lacks reports a kind that the cluster did not serve when it was last asked. A read of it would ask again.
func (r *reconciler) lacks(gvk schema.GroupVersionKind) bool {
	_, ok := r.absent.Load(gvk)
	return ok
}

// watchServed starts a watch on each kind that has none yet. It is called
// again and again, since Argo Rollouts, KEDA or the VPA may be installed later.
func (r *reconciler) watchServed(ctx context.Context) error {
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	for _, k := range kinds {
		if err := r.watchKind(ctx, k.gvk, k.via, k.object(), r.affectedByWorkload); err != nil {
			return err
		}
	}
	for _, gvk := range constraintKinds {
		if err := r.watchKind(ctx, gvk, schema.GroupVersionKind{}, objectOf(gvk), r.affectedInNamespace); err != nil {
			return err
		}
	}
	return r.watchKind(ctx, budgetKind, schema.GroupVersionKind{}, &policyv1.PodDisruptionBudget{}, r.affectedInNamespace)
}

func (r *reconciler) watchKind(ctx context.Context, gvk, via schema.GroupVersionKind, obj client.Object, affected handler.TypedMapFunc[client.Object, size.WorkloadID]) error {
	if r.watching[gvk] {
		return nil
	}
	// A cache that may not list would wait for ever, so ask first.
	if err := r.requireList(ctx, gvk); unserved(err) {
		r.absent.Store(gvk, true)
		return nil
	} else if err != nil {
		return err
	}
	if !via.Empty() {
		if err := r.index(ctx, via, metadataOf(via)); err != nil {
			return err
		}
	}
	if gvk == podKind {
		if err := r.index(ctx, gvk, obj); err != nil {
			return err
		}
	}
	// A replica that does not lead fills its caches too, to take over at once.
	if _, err := r.informers.GetInformer(ctx, obj); err != nil {
		return fmt.Errorf("watching each %s: %w", gvk.Kind, err)
	}
	r.absent.Delete(gvk)
	err := r.controller.Watch(source.TypedKind(r.informers, obj, handler.TypedEnqueueRequestsFromMapFunc(affected), predicate.Funcs{UpdateFunc: matters}))
	if err != nil {
		return fmt.Errorf("watching each %s: %w", gvk.Kind, err)
	}
	r.watching[gvk] = true
	return nil
}

func (r *reconciler) index(ctx context.Context, gvk schema.GroupVersionKind, obj client.Object) error {
	if r.indexed[gvk] {
		return nil
	}
	if err := r.requireList(ctx, gvk); err != nil {
		return err
	}
	if err := r.informers.IndexField(ctx, obj, byController, controllerUID); err != nil {
		return fmt.Errorf("watching each %s: %w", gvk.Kind, err)
	}
	r.indexed[gvk] = true
	return nil
}

// matters leaves out changes of status alone, where an autoscaler makes one every few seconds.
func matters(e event.UpdateEvent) bool {
	switch old := e.ObjectOld.(type) {
	case *policyv1.PodDisruptionBudget:
		now := e.ObjectNew.(*policyv1.PodDisruptionBudget)
		return old.Generation != now.Generation || disruptionsOf(old) != disruptionsOf(now)
	case *unstructured.Unstructured:
		_, isWorkload := kindNamed(old.GetKind())
		return isWorkload || !equality.Semantic.DeepEqual(old.Object["spec"], e.ObjectNew.(*unstructured.Unstructured).Object["spec"])
	}
	return true
}

func (r *reconciler) affectedByWorkload(ctx context.Context, obj client.Object) []size.WorkloadID {
	if pod, ok := obj.(*corev1.Pod); ok {
		return r.workloadOf(ctx, pod)
	}
	w, _ := readWorkload(obj)
	return []size.WorkloadID{w.ID}
}

func (r *reconciler) affectedInNamespace(_ context.Context, obj client.Object) []size.WorkloadID {
	if c := r.cycle.Load(); c != nil {
		return c.byNamespace[obj.GetNamespace()]
	}
	return nil
}

// watchStates takes up at once what another writer, such as snug restore, does to a state.
func (r *reconciler) watchStates() error {
	changed := func(ctx context.Context, cm client.Object) []size.WorkloadID {
		ids, err := r.store.refresh(ctx, cm.GetName(), cm.GetResourceVersion())
		if err != nil && ctx.Err() == nil {
			r.Log.Warn("a changed state waits for the next cycle", "error", err)
		}
		return ids
	}
	return r.controller.Watch(source.TypedKind(r.informers, client.Object(metadataOf(stateKind)), handler.TypedEnqueueRequestsFromMapFunc(changed),
		predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}))
}

func controllerUID(obj client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}
