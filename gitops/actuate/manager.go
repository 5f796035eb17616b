package actuate

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/snug-k8s/snug/size"
)

const (
	byController = "controller" // the cache's index from a controller's UID to what it owns
	workers      = 4            // so that one slow admission webhook does not hold up every workload
)

// serve runs the cache and the controller for as long as drive does.
func serve(ctx context.Context, opts Options, drive func(context.Context, *reconciler) error) error {
	if err := opts.complete(); err != nil {
		return err
	}
	if err := requireResize(ctx, opts.Cluster); err != nil {
		return err
	}
	mgr, r, err := newManager(ctx, opts)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	driven := make(chan error, 1)
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		driven <- drive(ctx, r)
		stop()
		return nil
	}))
	if err != nil {
		return err
	}
	err = mgr.Start(ctx)
	select {
	case outcome := <-driven:
		return errors.Join(outcome, err)
	default:
		return errors.Join(ctx.Err(), err)
	}
}

func newManager(ctx context.Context, opts Options) (manager.Manager, *reconciler, error) {
	r := &reconciler{Options: opts, queue: make(chan event.TypedGenericEvent[size.WorkloadID])}
	cacheOpts := cache.Options{DefaultTransform: cache.TransformStripManagedFields()}
	cacheOpts.DefaultNamespaces = map[string]cache.Config{}
	for _, namespace := range opts.watched() {
		cacheOpts.DefaultNamespaces[namespace] = cache.Config{}
	}
	mgr, err := manager.New(opts.Cluster, manager.Options{
		Cache:   cacheOpts,
		Metrics: metricsserver.Options{BindAddress: "0"},
		Logger:  logr.FromSlogHandler(errorsOnly{opts.Log.Handler()}),
	})
	if err != nil {
		return nil, nil, err
	}
	r.cache, r.api, r.client = mgr.GetCache(), mgr.GetAPIReader(), mgr.GetClient()
	r.store = &store{namespace: opts.StateNamespace, api: r.api, client: r.client}

	// A cache that may not list would wait for ever, so ask first.
	for _, resource := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"} {
		if err := r.requireList(ctx, appsv1.SchemeGroupVersion.WithKind(resource)); err != nil {
			return nil, nil, err
		}
	}
	if err := r.requireList(ctx, corev1.SchemeGroupVersion.WithKind("Pod")); err != nil {
		return nil, nil, err
	}
	if err := r.watch(ctx, mgr); err != nil {
		return nil, nil, fmt.Errorf("watching the cluster: %w", err)
	}
	return mgr, r, nil
}

func (r *reconciler) watch(ctx context.Context, mgr manager.Manager) error {
	for _, obj := range []client.Object{&corev1.Pod{}, replicaSetMetadata()} {
		if err := mgr.GetFieldIndexer().IndexField(ctx, obj, byController, controllerUID); err != nil {
			return err
		}
	}
	ctl, err := controller.NewTyped("actuate", mgr, controller.TypedOptions[size.WorkloadID]{
		Reconciler: r, MaxConcurrentReconciles: workers, SkipNameValidation: new(true),
	})
	if err != nil {
		return err
	}
	sources := []source.TypedSource[size.WorkloadID]{
		source.TypedChannel(r.queue, handler.TypedEnqueueRequestsFromMapFunc(
			func(_ context.Context, id size.WorkloadID) []size.WorkloadID { return []size.WorkloadID{id} })),
		source.TypedKind(mgr.GetCache(), &corev1.Pod{}, handler.TypedEnqueueRequestsFromMapFunc(r.workloadOf)),
	}
	for _, k := range kinds {
		sources = append(sources, source.TypedKind(mgr.GetCache(), k.object(), handler.TypedEnqueueRequestsFromMapFunc(
			func(_ context.Context, obj client.Object) []size.WorkloadID {
				if w, ok := readWorkload(obj); ok {
					return []size.WorkloadID{w.ID}
				}
				return nil
			})))
	}
	for _, s := range sources {
		if err := ctl.Watch(s); err != nil {
			return err
		}
	}
	return nil
}

func controllerUID(obj client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}
