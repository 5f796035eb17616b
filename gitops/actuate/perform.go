package actuate

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
)

// perform sends the steps in order. A refusal goes into out and the state; any other failure ends the pass.
func (r *reconciler) perform(ctx context.Context, c *cycle, w workload, out *converge.Output) error {
	var written []*corev1.Pod
	for i, step := range out.Steps {
		status := &converge.Status{}
		if at := slices.IndexFunc(out.Pods, func(s converge.Status) bool { return s.Pod.UID == step.Pod.UID }); at >= 0 {
			status = &out.Pods[at]
		}
		pod, err := r.send(ctx, step)
		if no, ok := errors.AsType[refusal](err); ok {
			status.Phase, status.Reason = converge.Refused, converge.Reason(no)
			// No pod has changed, so no event will start the next pass.
			out.State, out.After = out.State.Refuse(step, status.Reason, time.Now()), soon
			if err = r.save(ctx, w.ID, out.State); err == nil {
				r.budget.giveBack(step)
				r.reportRefusal(ctx, w, step, status.Reason)
				continue
			}
		}
		if err != nil {
			r.budget.giveBack(out.Steps[i:]...)
			return err
		}
		if !r.DryRun {
			written = append(written, pod)
			r.written.Store(w.ID, written)
		}
		if c.once && !step.Withdraw {
			c.recordStep(step)
		}
		r.reportRequest(w, step, status.Reason)
	}
	return nil
}

func (r *reconciler) send(ctx context.Context, step converge.Step) (*corev1.Pod, error) {
	if step.Evict {
		return r.evict(ctx, step.Pod)
	}
	return r.resize(ctx, step)
}
