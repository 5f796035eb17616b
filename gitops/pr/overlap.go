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
		sameNode, copies := next.compareNodes(earlier)
		// Which copy of a line counts as the old one depends on the forge's diff algorithm, so even a conflict is not certain.
		if copies {
			return true, nil
		}
		// Each app then gets the values that one of the two has proved, as when they size two children in their parent's file.
		if !sameNode && !next.sharesAnApp(earlier) {
			continue
		}
		if _, clean := join(next, earlier); !clean {
			continue
		}
		// Both would give a chart the same new version, and the second would never be deployed.
		if next.sharesAFile(earlier) && bumpsVersion(earlier.plan) && bumpsVersion(plan) {
			return true, nil
		}
		beside = append(beside, earlier)
	}
	return next.overlapsAny(ctx, whole, beside)
}

func bumpsVersion(plan *gitops.Plan) bool {
	return slices.ContainsFunc(plan.Containers, func(c gitops.Container) bool { return hasReason(c, render.CodeVersionBump) })
}

// branchEdits are what one pull request does to the files.
type branchEdits struct {
	plan *gitops.Plan
	// These are by path, and worked out when first needed.
	lines map[string]func() []udiff.Edit
	nodes map[string]func() yamldiff.Diff
}

func editsOf(plan *gitops.Plan) *branchEdits {
	b := &branchEdits{plan: plan, lines: map[string]func() []udiff.Edit{}, nodes: map[string]func() yamldiff.Diff{}}
	for _, f := range plan.Change().Files {
		b.lines[f.Path] = sync.OnceValue(func() []udiff.Edit { return linediff.MergeEdits(string(f.Old), string(f.New)) })
		b.nodes[f.Path] = sync.OnceValue(func() yamldiff.Diff { return yamldiff.Of(f.Old, f.New) })
	}
	return b
}

// compareNodes reports whether both edit one part of a file, and whether either copies lines in such a file.
func (b *branchEdits) compareNodes(other *branchEdits) (same, copies bool) {
	for path, own := range b.nodes {
		if theirs := other.nodes[path]; theirs != nil && own().Overlaps(theirs()) {
			same, copies = true, copies || own().Copies() || theirs().Copies()
		}
	}
	return same, copies
}

func (b *branchEdits) sharesAnApp(other *branchEdits) bool {
	return slices.ContainsFunc(b.plan.Change().Reached, func(app string) bool {
		_, found := slices.BinarySearch(other.plan.Change().Reached, app)
		return found
	})
}

func (b *branchEdits) sharesAFile(other *branchEdits) bool {
	return slices.ContainsFunc(b.plan.Change().Files, func(f render.File) bool { return other.lines[f.Path] != nil })
}

// mostPairs is above the default of maxOpen. Proving every pair takes a time that grows with the square.
const mostPairs = 8

// overlapsAny proves b with each of a few others. With more, it proves all together, and looks at each half only if that fails.
func (b *branchEdits) overlapsAny(ctx context.Context, whole *gitops.Plan, others []*branchEdits) (bool, error) {
	if len(others) == 0 {
		return false, nil
	}
	if len(others) == 1 || len(others) > mostPairs {
		proved, err := mergeAsProved(ctx, whole, append(slices.Clip(others), b))
		if err != nil || proved || len(others) == 1 {
			return err == nil && !proved, err
		}
	}
	if found, err := b.overlapsAny(ctx, whole, others[:len(others)/2]); found || err != nil {
		return found, err
	}
	return b.overlapsAny(ctx, whole, others[len(others)/2:])
}

// mergeAsProved reports whether Git would make of some branches what one edit for all their containers gives.
func mergeAsProved(ctx context.Context, whole *gitops.Plan, branches []*branchEdits) (bool, error) {
	byFile, clean := join(branches...)
	if !clean {
		return false, nil
	}
	var all []gitops.Container
	seen := map[render.Ref]bool{}
	for _, branch := range branches {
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
	files := joint.Change().Files
	return len(files) == len(byFile) && !slices.ContainsFunc(files, func(proved render.File) bool {
		merged, err := udiff.ApplyBytes(proved.Old, byFile[proved.Path])
		return err != nil || !bytes.Equal(merged, proved.New)
	}), nil
}

// join returns the line edits of some branches, by file.
func join(branches ...*branchEdits) (byFile map[string][]udiff.Edit, clean bool) {
	byFile = map[string][]udiff.Edit{}
	for _, b := range branches {
		for path, lines := range b.lines {
			if byFile[path], clean = linediff.Join(byFile[path], lines()); !clean {
				return nil, false
			}
		}
	}
	return byFile, true
}
