package actuate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	leaseName = "snug"
	// A first reading of two weeks can take minutes, and a container that is being killed cannot wait for it.
	firstUsageWait = 10 * time.Second
	// A cycle that could not read the cluster is soon tried again, and asking for new kinds costs a few small requests.
	retryEvery = 30 * time.Second
)

// lead runs cycles until ctx ends. A new configuration starts one early, but only time renews the cap.
func (r *reconciler) lead(ctx context.Context) {
	r.Log.Info("leading")
	r.metrics.leader.Set(1)
	defer r.metrics.resign()
	ticker := time.NewTicker(r.Interval)
	defer ticker.Stop()
	r.budget.refill(r.MaxResizes)
	for {
		var retry <-chan time.Time
		if _, err := r.beginCycle(ctx, false); ctx.Err() != nil {
			return
		} else if err != nil {
			r.Log.Error("cycle failed", "error", err)
			r.metrics.failures.WithLabelValues(stageCycle).Inc()
			r.forgetUsage()
			retry = time.After(retryEvery)
		} else {
			r.metrics.cycles.Inc()
			r.metrics.lastCycle.SetToCurrentTime()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			r.budget.refill(r.MaxResizes)
		case <-r.reloaded:
		case <-retry:
		}
	}
}

// forgetUsage keeps the last cycle's usage from lowering anything once it is out of date.
func (r *reconciler) forgetUsage() {
	if last := r.cycle.Load(); last != nil && last.usage != nil {
		r.open(&cycle{end: last.end}, slices.Concat(slices.Collect(maps.Values(last.byNamespace))...))
	}
}

// awaitUsage returns nil if usage cannot be read. If the reading is slow, it calls meanwhile.
func (r *reconciler) awaitUsage(ctx context.Context, ids []size.WorkloadID, end time.Time, meanwhile func()) map[size.WorkloadID]*recommend.Usage {
	var usage map[size.WorkloadID]*recommend.Usage
	read := make(chan error, 1)
	go func() {
		var err error
		usage, err = r.readUsage(ctx, ids, end)
		read <- err
	}()
	patience := time.After(r.Interval)
	if r.cycle.Load() == nil {
		patience = time.After(firstUsageWait)
	}
	for {
		select {
		case <-patience:
			r.Log.Info("still reading usage: OOM kills are handled meanwhile, and nothing is lowered")
			meanwhile()
		case err := <-read:
			if err == nil {
				r.metrics.usageUp.Set(1)
				return usage
			}
			if ctx.Err() == nil {
				r.Log.Error("cannot read usage: nothing is lowered in this cycle", "error", err)
				r.metrics.failures.WithLabelValues(stageUsage).Inc()
				r.metrics.usageUp.Set(0)
			}
			return nil
		}
	}
}

// requireLease finds at the start what leader election would only retry for ever.
func (r *reconciler) requireLease(ctx context.Context) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: r.StateNamespace, Name: leaseName}}
	err := r.api.Get(ctx, client.ObjectKeyFromObject(lease), lease)
	if unserved(err) {
		err = client.IgnoreAlreadyExists(r.store.create(ctx, lease, client.DryRunAll))
	}
	if err != nil {
		return fmt.Errorf("leader election in namespace %s: %w", r.StateNamespace, withRemedy(err))
	}
	return nil
}

// standBy is the work of every replica, leader or not. It starts when the caches are filled.
type standBy struct{ *reconciler }

func (standBy) NeedLeaderElection() bool { return false }

func (s standBy) Start(ctx context.Context) error {
	s.synced.Store(true)
	defer s.synced.Store(false)
	if s.Reload != nil {
		go s.followConfig(ctx)
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryEvery):
			_ = s.watchServed(ctx) // the next cycle meets the same failure, and reports it
		}
	}
}
