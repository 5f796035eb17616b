package pr

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/yamldiff"
	"github.com/snug-k8s/snug/internal/linediff"
	"github.com/snug-k8s/snug/render"
)

// openChanges holds what the pull requests earlier in the queue propose, so
// that a later one is right whichever of them is merged first.
type openChanges struct {
	containers map[render.Ref]bool
	retargeted map[workload]bool // those whose autoscaler gets another target
	branches   []*branchEdits
}

// add records a pull request that is open, or will be.
func (o *openChanges) add(entries []entry, plan *gitops.Plan) {
	if o.containers == nil {
		o.containers, o.retargeted = map[render.Ref]bool{}, map[workload]bool{}
	}
	for _, e := range entries {
		o.containers[e.ref()] = true
		if len(e.Retargets) > 0 {
			o.retargeted[workload{e.App, e.Workload}] = true
		}
	}
	if plan != nil {
		o.branches = append(o.branches, editsOf(plan))
	}
}

// has reports whether another pull request changes c, or a target that c's change moves too.
func (o *openChanges) has(c gitops.Container) bool {
	return o.containers[c.Ref()] || len(c.Retargets) > 0 && o.retargeted[workloadOf(c)]
}

// overlaps reports whether Git would merge plan and an earlier one, without a
// conflict, into something that was not proved. A conflict does no harm: the
// forge refuses the second merge, and the next run rebuilds that branch.
func (o *openChanges) overlaps(ctx context.Context, whole, plan *gitops.Plan) (bool, error) {
	next := editsOf(plan)
	var beside []*branchEdits
	for _, earlier := range o.branches {
		if shared, clean := next.joinWith(earlier); !clean || len(shared) == 0 {
			continue
		}
		// Both would give a chart the same new version, and the second would never be deployed.
		if bumpsVersion(earlier.plan) && bumpsVersion(plan) {
			return true, nil
		}
		if next.meets(earlier) {
			beside = append(beside, earlier)
		}
	}
	return next.overlapsAny(ctx, whole, beside)
}

func bumpsVersion(plan *gitops.Plan) bool {
	return slices.ContainsFunc(plan.Containers, func(c gitops.Container) bool { return hasReason(c, render.CodeVersionBump) })
}

// branchEdits are what one pull request does to the files.
type branchEdits struct {
	plan *gitops.Plan
	// These are by path, and needed only for a file that another edits too.
	lines map[string]func() []udiff.Edit
	nodes map[string]func() yamldiff.Nodes
}

func editsOf(plan *gitops.Plan) *branchEdits {
	b := &branchEdits{plan: plan, lines: map[string]func() []udiff.Edit{}, nodes: map[string]func() yamldiff.Nodes{}}
	for _, f := range plan.Change().Files {
		b.lines[f.Path] = sync.OnceValue(func() []udiff.Edit { return linediff.Edits(string(f.Old), string(f.New)) })
		b.nodes[f.Path] = sync.OnceValue(func() yamldiff.Nodes { return yamldiff.Changed(f.Old, f.New) })
	}
	return b
}

// meets reports whether both reach one app, or rewrite one part of a file. If not, the merged files give each app
// the values that one of the two has proved, as when they size two children in their parent's file.
func (b *branchEdits) meets(other *branchEdits) bool {
	for _, app := range b.plan.Change().Reached {
		if _, found := slices.BinarySearch(other.plan.Change().Reached, app); found {
			return true
		}
	}
	for path, own := range b.nodes {
		if nodes := other.nodes[path]; nodes != nil && own().Overlap(nodes()) {
			return true
		}
	}
	return false
}

// overlapsAny proves b together with all the others, which usually passes. Only if not does it look at each half of them.
func (b *branchEdits) overlapsAny(ctx context.Context, whole *gitops.Plan, others []*branchEdits) (bool, error) {
	if len(others) == 0 {
		return false, nil
	}
	proved, err := b.mergesAsProved(ctx, whole, others)
	if err != nil || proved || len(others) == 1 {
		return err == nil && !proved, err
	}
	if found, err := b.overlapsAny(ctx, whole, others[:len(others)/2]); found || err != nil {
		return found, err
	}
	return b.overlapsAny(ctx, whole, others[len(others)/2:])
}

// mergesAsProved reports whether Git would make of b and the others what one edit for all their containers gives.
func (b *branchEdits) mergesAsProved(ctx context.Context, whole *gitops.Plan, others []*branchEdits) (bool, error) {
	shared, clean := b.joinWith(others...)
	if !clean {
		return false, nil
	}
	var all []gitops.Container
	seen := map[render.Ref]bool{}
	for _, branch := range append(slices.Clip(others), b) {
		for _, c := range changed(branch.plan.Containers) {
			if seen[c.Ref()] {
				return false, nil
			}
			all, seen[c.Ref()] = append(all, c), true
		}
	}
	joint, err := whole.Subset(ctx, all)
	if err != nil {
		return false, err
	}
	for path, edits := range shared {
		proved, found := findFile(joint.Change().Files, path)
		if merged, err := udiff.ApplyBytes(proved.Old, edits); !found || err != nil || !bytes.Equal(merged, proved.New) {
			return false, nil
		}
	}
	return true, nil
}

// joinWith returns the line edits of all, for each file that b and any of the others edit.
func (b *branchEdits) joinWith(others ...*branchEdits) (shared map[string][]udiff.Edit, clean bool) {
	shared = map[string][]udiff.Edit{}
	for path, own := range b.lines {
		var sides [][]udiff.Edit
		for _, other := range others {
			if lines := other.lines[path]; lines != nil {
				sides = append(sides, lines())
			}
		}
		if len(sides) == 0 {
			continue
		}
		if shared[path], clean = join(append(sides, own())...); !clean {
			return nil, false
		}
	}
	return shared, true
}

// join puts some sides' line edits together. As in Git, edits that touch conflict, unless two sides are the same.
func join(sides ...[]udiff.Edit) (all []udiff.Edit, clean bool) {
	for i, side := range sides {
		if slices.ContainsFunc(sides[:i], func(other []udiff.Edit) bool { return slices.Equal(other, side) }) {
			continue
		}
		for _, a := range side {
			if slices.ContainsFunc(all, func(b udiff.Edit) bool { return a.Start <= b.End && b.Start <= a.End }) {
				return nil, false
			}
		}
		all = append(all, side...)
	}
	return all, true
}

// merge is what Git makes of two sides' texts.
func merge(ancestor, ours, theirs string) (merged string, clean bool) {
	edits, clean := join(linediff.Edits(ancestor, ours), linediff.Edits(ancestor, theirs))
	merged, err := udiff.Apply(ancestor, edits)
	return merged, clean && err == nil
}

func findFile(files []render.File, path string) (render.File, bool) {
	if i := slices.IndexFunc(files, func(f render.File) bool { return f.Path == path }); i >= 0 {
		return files[i], true
	}
	return render.File{}, false
}
