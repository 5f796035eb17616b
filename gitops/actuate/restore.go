package actuate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// Restore pauses workloads, takes their pods back to the template's values, and
// waits for that. It needs no running actuator. Usage may be nil, and then no
// memory limit is lowered. With restart, it also makes resizes that restart a container.
func Restore(ctx context.Context, opts Options, which Selection, restart bool) (*Result, error) {
	s, ids, err := openToResize(ctx, opts, which)
	if err != nil {
		return nil, err
	}
	end := cmp.Or(s.At, time.Now())
	usage, usageErr := s.readUsage(ctx, slices.DeleteFunc(slices.Clone(ids), func(id size.WorkloadID) bool { return !s.restoreLowersMemoryLimit(ctx, id) }), end)
	return s.drive(ctx, ids, func(t subject, first bool) (converge.Output, []Container) {
		// A wrong rule must not stand in the way of an undo: it only gives no consent to a restart.
		p, _ := s.policies(t.workload)
		var containers []Container
		current, template := converge.Desired(new(t.in.State.Current(t.Workload))), converge.Desired(&t.Template)
		for _, name := range template.Names() {
			containers = append(containers, Container{Container: name, Current: current[name], Proposed: template[name], Action: recommend.Change})
			t.in.Decisions = append(t.in.Decisions, converge.Decision{
				Container: name, Proposed: template[name], Restart: restart || p[name].Restart,
				MemoryInUse: memoryInUse(usage[t.ID], historyOf(usage[t.ID], name), end),
			})
		}
		t.in.Workload.Autoscaled = false
		if first {
			t.in.State = t.in.State.Restore(t.Workload)
		}
		out := converge.Next(t.in)
		for i, pod := range out.Pods {
			if pod.Reason.Code == converge.CodeRestartContainer {
				out.Pods[i].Reason = converge.NeedsRestart
			}
		}
		if !s.DryRun {
			out.Notes = append(out.Notes, converge.Reason(pausedNote))
		}
		if usageErr != nil {
			out.Notes = append(out.Notes, converge.Reason{Code: converge.CodeNoUsage, Text: "the memory in use is unknown: " + usageErr.Error()})
		}
		return out, containers
	})
}

func (s *session) restoreLowersMemoryLimit(ctx context.Context, id size.WorkloadID) bool {
	t, _ := s.look(ctx, id) // the workload's first pass reports the error
	for name, template := range converge.Desired(&t.Template) {
		for _, pod := range t.in.Pods {
			if template.Has(size.LimitMemory) && converge.Desired(&pod.Spec)[name].Get(size.LimitMemory) > template.Get(size.LimitMemory) {
				return true
			}
		}
	}
	return false
}

// Resume ends the pause of [Restore], and hands the pods of [Resize] back to the
// actuator. It resizes nothing. The result has the workloads that were held.
func Resume(ctx context.Context, opts Options, which Selection) (*Result, error) {
	s, err := openSession(opts)
	if err != nil {
		return nil, err
	}
	ids, err := s.choose(ctx, which)
	if err != nil {
		return nil, err
	}
	note := recommend.Reason{Code: "resumed", Text: "resumed: the actuator sizes it again, if it has opted in"}
	if s.DryRun {
		note.Text = "would be resumed (dry run)"
	}
	result := &Result{SchemaVersion: schemaVersion, DryRun: s.DryRun, Workloads: []Workload{}}
	for _, id := range ids {
		w := Workload{WorkloadID: id, Containers: []Container{}, Pods: []Pod{}}
		switch held, err := s.resume(ctx, id); {
		case err != nil:
			w.Error = withRemedy(err).Error()
		case held:
			w.Notes = []recommend.Reason{note}
		default:
			continue
		}
		result.Workloads = append(result.Workloads, w)
	}
	return result, ctx.Err()
}

func (s *session) resume(ctx context.Context, id size.WorkloadID) (held bool, err error) {
	for {
		state, err := s.store.load(id)
		if err != nil || !state.Paused && len(state.ByHand) == 0 {
			return false, err
		}
		// The store has read again when it says stale.
		if err := s.save(ctx, id, state.Resume()); !errors.Is(err, errStale) {
			return true, err
		}
	}
}
