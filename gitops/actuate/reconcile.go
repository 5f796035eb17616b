package actuate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// soon is long enough for a write to come back through the watch.
const soon = 200 * time.Millisecond

// errStale says that something has changed since it was read, and the pass is to be made again.
var errStale = errors.New("changed since it was read")

type reconciler struct {
	Options
	cache, api client.Reader
	client     client.Client
	store      *store
	queue      chan event.TypedGenericEvent[size.WorkloadID]
	cycle      atomic.Pointer[cycle]
	// written holds, by workload, the pods as snug's last pass left them, until the cache has caught up.
	written sync.Map
}

// Reconcile makes one pass over a workload, and tells the cycle when it has settled.
func (r *reconciler) Reconcile(ctx context.Context, id size.WorkloadID) (reconcile.Result, error) {
	c := r.cycle.Load()
	if c == nil || !r.covers(id.Namespace) || !c.admits(id) {
		return reconcile.Result{}, nil
	}
	out, err := r.pass(ctx, c, id)
	switch {
	case errors.Is(err, errStale), apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: soon}, nil
	case err != nil:
		c.settle(id, withRemedy(err))
		if c.once || ctx.Err() != nil {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, fmt.Errorf("%s: %w", id, withRemedy(err))
	case !out.Busy || r.DryRun:
		c.settle(id, nil)
	}
	return reconcile.Result{RequeueAfter: out.After}, nil
}

// pass reads, decides, saves, and only then acts.
func (r *reconciler) pass(ctx context.Context, c *cycle, id size.WorkloadID) (converge.Output, error) {
	w, found, err := r.getWorkload(ctx, id)
	if err != nil {
		return converge.Output{}, err
	}
	if !found {
		r.written.Delete(id)
		return converge.Output{}, r.save(ctx, id, converge.State{})
	}
	in, containers, err := r.read(ctx, c, w)
	if err != nil || len(in.Decisions) == 0 && in.State.Empty() {
		return converge.Output{}, err
	}
	out := converge.Next(in)
	if err = r.save(ctx, id, out.State); err != nil {
		return out, err
	}
	err = r.perform(ctx, c, id, &out)
	if len(containers) > 0 {
		c.record(id, containers, out)
	}
	return out, err
}

func (r *reconciler) read(ctx context.Context, c *cycle, w workload) (in converge.Input, containers []Container, err error) {
	in = converge.Input{Workload: w.Workload, Now: time.Now(), Settings: converge.Settings{
		StartupGrace: r.StartupGrace, Soak: r.Soak, Timeout: r.ResizeTimeout, Preview: r.DryRun,
	}}
	p, err := r.policies(w)
	if err != nil {
		return in, nil, err
	}
	if in.State, err = r.store.load(w.ID); err != nil || !p.anyLive() && in.State.Empty() {
		return in, nil, err
	}
	if in.Pods, err = r.podsOf(ctx, w); err != nil {
		return in, nil, err
	}
	if r.behind(w.ID, in.Pods) {
		return in, nil, errStale
	}
	objects, err := r.constraintObjects(ctx, c, w.ID.Namespace)
	if err != nil {
		return in, nil, err
	}
	limits := recommend.ConstraintsFrom(w.ID, objects)
	in.Workload.Autoscaled = len(limits.Autoscalers) > 0
	in.Decisions, containers = c.decide(w, in.State.Current(w.Workload), p, limits)
	return in, containers, nil
}

// behind reports whether the cache has yet to show snug's own last writes. A
// pass on such pods would take a resize for one that was never sent.
func (r *reconciler) behind(id size.WorkloadID, cached []*corev1.Pod) bool {
	entry, _ := r.written.Load(id)
	written, _ := entry.([]*corev1.Pod)
	for _, w := range written {
		if slices.ContainsFunc(cached, func(p *corev1.Pod) bool { return p.UID == w.UID && p.Generation < w.Generation }) {
			return true
		}
	}
	r.written.Delete(id)
	return false
}

func (r *reconciler) save(ctx context.Context, id size.WorkloadID, state converge.State) error {
	if r.DryRun {
		return nil
	}
	return r.store.save(ctx, id, state)
}

func (r *reconciler) perform(ctx context.Context, c *cycle, id size.WorkloadID, out *converge.Output) error {
	var written []*corev1.Pod
	for _, step := range out.Steps {
		log := r.Log.With("workload", id.String(), "pod", step.Pod.Name)
		status := &out.Pods[slices.IndexFunc(out.Pods, func(s converge.Status) bool { return s.Pod == step.Pod })]
		pod, err := r.resize(ctx, step)
		if no, ok := errors.AsType[refusal](err); ok {
			log.Warn("resize refused", "code", no.Code, "reason", no.Text)
			status.Phase, status.Reason = converge.Refused, converge.Reason(no)
			// No pod has changed, so no event will start the next pass.
			out.State, out.After = out.State.Refuse(step, status.Reason, time.Now()), soon
			if err = r.save(ctx, id, out.State); err == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		if !r.DryRun {
			written = append(written, pod)
			r.written.Store(id, written)
		}
		if step.Withdraw {
			log.Warn("resize withdrawn", "code", status.Reason.Code, "reason", status.Reason.Text, "dryRun", r.DryRun)
			continue
		}
		c.recordStep(step)
		for _, name := range step.To.Names() {
			log.Info("resize requested", "container", name, "to", step.To[name].String(), "dryRun", r.DryRun)
		}
	}
	return nil
}
