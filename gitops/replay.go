package gitops

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// Replay proves the edits that a saved plan asks for, in its entries whose
// Proposed differs from Current. It reads no usage. An entry that does not fit
// the repository is held and listed by [Plan.Refused]; the others go on.
func Replay(ctx context.Context, fsys fs.FS, saved *Plan, opts Options) (*Plan, error) {
	if saved.SchemaVersion != SchemaVersion {
		return nil, versionError(saved.SchemaVersion)
	}
	r, err := load(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	r.findNeighbours(r.selected)
	plan := r.newPlan(saved.At)
	for _, entry := range saved.Containers {
		c := r.byRef[entry.Ref()]
		switch {
		case c != nil && c.workload.selected:
			entry = c.replay(entry)
			if entry.has(refusalCodes...) {
				c.heldBy = entry.Reasons[0].Code
			}
			plan.Containers = append(plan.Containers, entry)
		case c == nil && entry.Changes() && r.wouldSelect(entry):
			entry.Reasons, entry.HeldBy = nil, nil
			entry.hold(unknownEntry(entry, r.app(entry.App)))
			plan.Containers = append(plan.Containers, entry)
		}
	}
	if err := plan.prove(ctx, nil); err != nil {
		return nil, err
	}
	return plan, nil
}

// Refused returns why [Replay] refused entries. Each text starts with the entry's
// file and line or, if it came from no file, with its container's name.
func (p *Plan) Refused() []recommend.Reason {
	var refused []recommend.Reason
	for _, c := range p.Containers {
		for _, why := range c.Reasons {
			if !slices.Contains(refusalCodes, why.Code) {
				continue
			}
			if c.savedAt == "" {
				why.Text = fmt.Sprintf("%s %s: %s", c.ID(), c.Container, why.Text)
			}
			refused = append(refused, why)
		}
	}
	return refused
}

var refusalCodes = []string{CodeStale, CodeUnknownEntry, CodeInvalidEntry}

// savedReason starts with the entry's file and line, if it came from a file.
func (c Container) savedReason(code, format string, args ...any) recommend.Reason {
	placed := reasonf(code, format, args...)
	if c.savedAt != "" {
		placed.Text = c.savedAt + ": " + placed.Text
	}
	return placed
}

// app returns the app of that name, selected or not, or nil.
func (r *repository) app(name string) *render.App {
	apps := r.rendered.Apps()
	i := slices.IndexFunc(apps, func(app render.App) bool { return app.Name == name })
	if i < 0 {
		return nil
	}
	return &apps[i]
}

// wouldSelect reports whether the selection would include an entry's container, if the repository had it.
func (r *repository) wouldSelect(entry Container) bool {
	app := r.app(entry.App)
	if app == nil {
		// A hand-written entry need not name its cluster.
		inCluster := entry.Cluster == "" || r.filter.HasCluster(entry.Cluster)
		return inCluster && r.filter.HasName(entry.App) && r.filter.HasNamespace(entry.Namespace)
	}
	return r.filter.HasApp(app.Name, app.Cluster, app.Path) && r.filter.HasNamespace(entry.Namespace)
}

// unknownEntry says why the repository lacks an entry's container. The entry's app may be nil.
func unknownEntry(entry Container, app *render.App) recommend.Reason {
	switch {
	case app == nil:
		return entry.savedReason(CodeUnknownEntry, "there is no app %q. Take the names from snug scan.", entry.App)
	case app.Err != nil:
		return entry.savedReason(CodeUnknownEntry, "app %s does not render. Mend it first.", app.Name)
	}
	return entry.savedReason(CodeUnknownEntry, "app %s renders no container %q in %s. Take the names from snug scan.",
		app.Name, entry.Container, entry.ID())
}

// replay checks a saved entry against the container as it is now.
func (c *container) replay(saved Container) Container {
	c.remember(saved)
	entry := c.entry()
	entry.savedAt = saved.savedAt
	wanted, notRemoved := withCurrentValues(saved)
	if wanted == saved.Current && len(saved.ResizePolicy) == 0 && !saved.setsHeap() {
		entry.Action, entry.Reasons = saved.Action, notRemoved
		// An entry that asked for nothing keeps its reasons, but not those of an earlier replay.
		for _, why := range saved.Reasons {
			if saved.Action == recommend.Change || slices.Contains(refusalCodes, why.Code) {
				continue
			}
			entry.Reasons = append(entry.Reasons, why)
			if slices.Contains(saved.HeldBy, why.Code) {
				entry.markHeld(why)
			}
		}
		return entry
	}
	policy := saved.ResizePolicy
	if !c.canGainResizePolicy() {
		policy = nil
	}
	target, staleTarget := c.workload.staleTarget(saved.Retargets)
	heap, staleHeap := c.staleHeap(saved, wanted)
	switch above := podspec.FirstAboveLimit(wanted); {
	case entry.Current == wanted && len(policy) == 0 && (wanted != saved.Current || !saved.setsHeap()):
		entry.Reasons = []recommend.Reason{reasonf(CodeAlreadyDone, "The repository already has these values.")}
	case entry.Current != saved.Current && entry.Current != wanted:
		f := entry.Current.Diff(saved.Current)[0]
		entry.hold(saved.savedReason(CodeStale, "the entry is stale: %s of %s is now %s, not %s. Make a new plan.",
			f, entry.Name, cmp.Or(entry.Current.Text(f), "unset"), cmp.Or(saved.Current.Text(f), "unset")))
	case staleTarget:
		entry.hold(saved.savedReason(CodeStale, "the entry is stale: %s %s has no %s target of %d%% now. Make a new plan.",
			target.Kind, target.Name, target.Resource, target.From))
	case staleHeap:
		entry.hold(saved.savedReason(CodeStale, "the entry is stale: %s of %s is no longer %s. Make a new plan.",
			heap.Setting, entry.Name, heap.From))
	case above != "":
		entry.hold(saved.savedReason(CodeInvalidEntry,
			"the proposed %s request %s is above its limit %s. Lower it, or raise the limit too.",
			above, wanted.Text(above.Request()), wanted.Text(above.Limit())))
	case c.policyErr != nil:
		entry.hold(reasonf(CodeBadPolicy, "%v", c.policyErr))
	case c.policy.Mode == recommend.ModeOff:
		entry.hold(reasonf(CodeSwitchedOff, "Its mode is off. Change the mode to let snug edit it."))
	default:
		entry.Proposed, entry.ResizePolicy = wanted, policy
		entry.Urgent, entry.Retargets = saved.Urgent, saved.Retargets
		entry.Scaling = saved.Scaling
		entry.Heaps, entry.ExactHeaps = saved.Heaps, saved.ExactHeaps
		// The saved reasons may describe other numbers than a person has since typed.
		entry.Reasons = append([]recommend.Reason{reasonf(CodeSavedPlan, "The values come from the saved plan.")}, notRemoved...)
		if entry.Replicas <= 0 {
			entry.Replicas = float64(*cmp.Or(c.workload.Replicas, new(int32(1))))
		}
	}
	return entry
}

// withCurrentValues returns the entry's proposal with the current values that it leaves out.
func withCurrentValues(saved Container) (size.Resources, []recommend.Reason) {
	wanted := saved.Proposed
	var reasons []recommend.Reason
	for _, f := range size.Fields() {
		if saved.Current.Has(f) && !wanted.Has(f) {
			wanted = wanted.With(f, saved.Current.Get(f))
			reasons = append(reasons, saved.savedReason(CodeNotRemoved, "proposed leaves out %s. snug removes no value, so it stays %s.",
				f, wanted.Text(f)))
		}
	}
	return wanted, reasons
}

// staleTarget returns a saved target that the repository no longer has.
func (w *workload) staleTarget(saved []recommend.Retarget) (recommend.Retarget, bool) {
	for _, r := range saved {
		if !slices.ContainsFunc(w.constraints.Autoscalers, func(a recommend.Autoscaler) bool {
			return a.Kind == r.Kind && a.Name == r.Name &&
				slices.Contains(a.Targets, recommend.UtilizationTarget{Resource: r.Resource, Container: r.Container, Percent: r.From})
		}) {
			return r, true
		}
	}
	return recommend.Retarget{}, false
}
