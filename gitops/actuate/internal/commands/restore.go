package commands

import (
	"context"
	"errors"
	"slices"

	"github.com/snug-k8s/snug/gitops/actuate/internal/apply"
	"github.com/snug-k8s/snug/gitops/actuate/internal/cluster"
	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/gitops/actuate/internal/decide"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

var pausedNote = recommend.Reason{Code: converge.CodePaused, Text: "the actuator leaves this workload alone until snug restore --resume"}

// Restore pauses workloads, and takes their pods back to the template's values.
func (r *Runner) Restore(ctx context.Context, ids []size.WorkloadID, restart bool) ([]*apply.Progress, error) {
	needUsage := slices.DeleteFunc(slices.Clone(ids), func(id size.WorkloadID) bool { return !r.restoreLowersMemoryLimit(ctx, id) })
	usage, usageErr := r.options.ReadUsage(ctx, needUsage, r.End, nil)
	return r.runUntilSettled(ctx, ids, func(w cluster.Workload, in converge.Input, first bool) (converge.Output, []recommend.Decision) {
		// A wrong rule must not stand in the way of an undo: it only allows no restart.
		policies, _ := r.Cluster.Policies(w)
		var report []recommend.Decision
		current, template := converge.Desired(new(in.State.Current(w.Workload))), converge.Desired(&w.Template)
		for _, name := range template.Names() {
			change := recommend.Decision{Container: name, Current: current[name], Proposed: template[name], Action: recommend.Change}
			report = append(report, change)
			in.Decisions = append(in.Decisions, converge.Decision{
				Container: name, Proposed: template[name], Restart: restart || policies[name].Restart,
				MemoryInUse: decide.MemoryInUse(usage[w.ID].Whole(), name, r.End),
			})
		}
		in.Workload.Autoscaled = false
		if first {
			in.State = in.State.Restore(w.Workload)
		}
		out := converge.Next(in)
		for i, pod := range out.Pods {
			if pod.Reason.Code == converge.CodeRestartContainer {
				out.Pods[i].Reason = converge.NeedsRestart
			}
		}
		if !r.options.DryRun {
			out.Notes = append(out.Notes, pausedNote)
		}
		if usageErr != nil {
			text := "the memory in use is unknown: " + usageErr.Error()
			out.Notes = append(out.Notes, recommend.Reason{Code: converge.CodeNoUsage, Text: text})
		}
		return out, report
	})
}

func (r *Runner) restoreLowersMemoryLimit(ctx context.Context, id size.WorkloadID) bool {
	snapshot, _, _ := r.read(ctx, id) // the workload's first pass reports the error
	for name, template := range converge.Desired(&snapshot.Template) {
		if lowersMemoryLimit(snapshot.Pods, name, template) {
			return true
		}
	}
	return false
}

// Resume hands workloads back to the actuator. It leaves out those that were neither paused nor resized by hand.
func (r *Runner) Resume(ctx context.Context, ids []size.WorkloadID) (all []*apply.Progress) {
	note := recommend.Reason{Code: "resumed", Text: "resumed: the actuator sizes it again, if it has opted in"}
	if r.options.DryRun {
		note.Text = "would be resumed (dry run)"
	}
	for _, id := range ids {
		switch held, err := r.resume(ctx, id); {
		case err != nil:
			all = append(all, &apply.Progress{ID: id, Err: cluster.WithRemedy(err)})
		case held:
			all = append(all, &apply.Progress{ID: id, Notes: []recommend.Reason{note}})
		}
	}
	return all
}

func (r *Runner) resume(ctx context.Context, id size.WorkloadID) (held bool, err error) {
	for {
		stored, err := r.Store.Load(id)
		if err != nil || !stored.State.Paused && len(stored.State.ByHand) == 0 {
			return false, err
		}
		if err := stored.Save(ctx, stored.State.Resume()); !errors.Is(err, cluster.ErrStale) {
			return true, err
		}
	}
}
