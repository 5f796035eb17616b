// Package controller runs the actuator on controller-runtime. A cycle reads usage and queues every workload,
// and the watches queue a workload when it changes. A pass over one workload then reads, decides, saves and acts.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/snug-k8s/snug/gitops/actuate/internal/apply"
	"github.com/snug-k8s/snug/gitops/actuate/internal/cluster"
	"github.com/snug-k8s/snug/gitops/actuate/internal/jobs"
	"github.com/snug-k8s/snug/gitops/actuate/internal/record"
	"github.com/snug-k8s/snug/gitops/actuate/internal/store"
	"github.com/snug-k8s/snug/gitops/actuate/internal/webhook"
	"github.com/snug-k8s/snug/size"
)

const (
	leaseName = "snug"
	workers   = 4 // so that one slow admission webhook does not hold up every workload
	// A request that hangs must not keep its worker. What a pass did not send, the next one does.
	passTimeout = 2 * time.Minute
	// A pass that failed is tried again soon, for it may carry an OOM raise, and then less and less often.
	firstBackOff, lastBackOff = 250 * time.Millisecond, 5 * time.Minute
)

// Once runs one cycle, and returns when every workload has settled. It serves nothing and takes no Lease.
func Once(ctx context.Context, o Options) (progress []*apply.Progress, err error) {
	o.LeaderElect = false
	r := newReconciler(o)
	r.once = true
	err = r.run(ctx, func(ctx context.Context) error {
		r.applier.Cap.Renew(r.MaxResizes)
		c, err := r.beginCycle(ctx)
		if err == nil {
			progress, err = c.wait(ctx)
		}
		return err
	})
	return progress, err
}

// Run runs cycles until ctx ends.
func Run(ctx context.Context, o Options) error {
	r := newReconciler(o)
	stop, err := serveEndpoints(o, r.metrics.Handler(), r.isReady)
	if err != nil {
		return err
	}
	defer stop()
	err = r.run(ctx, r.lead)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func newReconciler(o Options) *reconciler {
	return &reconciler{
		Options: o, metrics: record.NewMetrics(o.DryRun, o.Paused, o.PolicyHash), reloaded: make(chan struct{}, 1),
		backOff: workqueue.NewTypedItemExponentialFailureRateLimiter[size.WorkloadID](firstBackOff, lastBackOff),
	}
}

// run starts the manager, calls work once this replica leads, and stops the manager when work returns.
func (r *reconciler) run(ctx context.Context, work func(context.Context) error) error {
	if err := cluster.RequireResize(ctx, r.Cluster); err != nil {
		return err
	}
	r.queue = priorityqueue.New[size.WorkloadID]("")
	// The controller shuts the queue down, but only if it gets as far as starting.
	defer func() {
		if !r.queue.ShuttingDown() {
			r.queue.ShutDown()
		}
	}()
	mgr, err := r.newManager(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		done <- work(ctx)
		stop()
		return nil
	}))
	if err != nil {
		return err
	}
	err = mgr.Start(ctx)
	select {
	case outcome := <-done:
		return errors.Join(outcome, err)
	default:
		return errors.Join(ctx.Err(), err)
	}
}

func (r *reconciler) newManager(ctx context.Context) (manager.Manager, error) {
	labelled, err := labels.Parse(store.Label)
	if err != nil {
		return nil, err
	}
	states := cluster.Metadata(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	objects := &cluster.Cache{}
	cacheOpts := objects.Options(cluster.Namespaces(r.Namespace))
	cacheOpts.ByObject = map[client.Object]cache.ByObject{
		states: {Namespaces: map[string]cache.Config{r.StateNamespace: {}}, Label: labelled},
	}
	mgr, err := manager.New(r.Cluster, manager.Options{
		Cache:          cacheOpts,
		Metrics:        metricsserver.Options{BindAddress: "0"}, // see serveEndpoints
		Logger:         logr.FromSlogHandler(errorsOnly{r.Log.Handler()}),
		LeaderElection: r.LeaderElect, LeaderElectionNamespace: r.StateNamespace, LeaderElectionID: leaseName,
		// The process ends with the manager, so a successor need not wait for the Lease to lapse.
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	ctl, err := controller.NewTyped("actuate", mgr, controller.TypedOptions[size.WorkloadID]{
		Reconciler: r, MaxConcurrentReconciles: workers, SkipNameValidation: new(true), ReconciliationTimeout: passTimeout,
		NewQueue: func(string, workqueue.TypedRateLimiter[size.WorkloadID]) workqueue.TypedRateLimitingInterface[size.WorkloadID] {
			return r.queue
		},
	})
	if err != nil {
		return nil, err
	}
	parts := NewParts(r.Options, mgr.GetAPIReader(), mgr.GetClient(), r.metrics)
	r.cluster, r.store, r.applier, r.recorder, r.clock = parts.Cluster, parts.Store, parts.Applier, parts.Applier.Recorder, parts.Clock
	r.watcher = cluster.NewWatcher(r.cluster, objects, mgr.GetCache(), ctl, r.inNamespace)
	r.webhook = &webhook.Webhook{
		Address: r.WebhookAddress, CertDir: r.WebhookCertDir, StateNamespace: r.StateNamespace,
		Cluster: r.cluster, Paused: r.Paused, DryRun: r.DryRun, Clock: r.clock, Log: r.Log,
	}
	if err := r.watcher.WatchServed(ctx); err != nil {
		return nil, err
	}
	if r.LeaderElect {
		if err := r.requireLease(ctx); err != nil {
			return nil, err
		}
	}
	if _, err := r.store.Reload(ctx); err != nil || r.once {
		return mgr, err
	}
	if r.WebhookAddress != "" {
		if err := r.webhook.AddTo(mgr); err != nil {
			return nil, err
		}
	}
	sizer := &jobs.Sizer{
		Cluster: r.cluster, Client: mgr.GetClient(), Store: r.store, Recorder: r.recorder, Clock: r.clock,
		Usage: r.Usage, At: r.At, Paused: r.Paused, Interval: r.Interval, DryRun: r.DryRun,
	}
	notInitial := predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
	stateChanges := source.TypedKind(mgr.GetCache(), states, handler.TypedEnqueueRequestsFromMapFunc(r.stateChanged), notInitial)
	return mgr, errors.Join(ctl.Watch(stateChanges), mgr.Add(onEveryReplica(r.keepCurrent)), sizer.AddTo(ctx, mgr))
}

// isReady is true on a replica that does not lead, too: it can take over.
func (r *reconciler) isReady() bool {
	return r.synced.Load() && (r.WebhookAddress == "" || r.webhook.Serving())
}

func (r *reconciler) inNamespace(namespace string) []size.WorkloadID {
	if c := r.cycle.Load(); c != nil {
		return c.byNamespace[namespace]
	}
	return nil
}

// stateChanged queues a workload whose state another writer, such as snug restore, has changed.
func (r *reconciler) stateChanged(ctx context.Context, cm client.Object) []size.WorkloadID {
	ids, err := r.store.Refresh(ctx, cm.GetName(), cm.GetResourceVersion())
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("a changed state waits for the next cycle", "error", err)
	}
	return ids
}

// requireLease fails at the start if snug may not use the Lease. Leader election would only retry for ever.
func (r *reconciler) requireLease(ctx context.Context) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: r.StateNamespace, Name: leaseName}}
	err := r.cluster.API.Get(ctx, client.ObjectKeyFromObject(lease), lease)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(r.store.Create(ctx, lease, client.DryRunAll))
	}
	if err != nil {
		return fmt.Errorf("leader election in namespace %s: %w", r.StateNamespace, cluster.WithRemedy(err))
	}
	return nil
}
