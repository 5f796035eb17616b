package render

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/internal/convert"
)

// The search for an edit takes 2 KiB for each container, and what it parses should still be cached when it is proved.
// But a batch may have to go through every app's declaration, so there are only so many.
const (
	leastBatch  = 250 // containers
	mostBatches = 32
	// leastSplit is how many changes under one parent are worth a try at editing them in turn, which may be in vain.
	leastSplit = 2000
)

// editInBatches edits some apps at a time. Those of one batch share nothing with those of another.
func (r *Repo) editInBatches(ctx context.Context, wants []Want) (parts []*Change, err error) {
	// Finding what apps share takes a render of the unlisted ones.
	if len(wants) <= leastBatch || !slices.ContainsFunc(wants, r.mayChange) {
		return r.editTogether(ctx, wants)
	}
	s, err := r.inventory.EditScope(ctx)
	if err != nil {
		return nil, err
	}
	for batch := range batches(wants, s.Group) {
		some, err := r.editSiblings(ctx, batch, s.FileGroup)
		if err != nil {
			return nil, err
		}
		parts = append(parts, some...)
	}
	return parts, nil
}

func (r *Repo) editTogether(ctx context.Context, wants []Want) ([]*Change, error) {
	change, err := r.editBatch(ctx, wants, nil)
	return []*Change{change}, err
}

var errCrossed = errors.New("a trial went beyond its batch")

// editSiblings edits apps in turn that share only a parent. It starts again with all together as soon as any trial reaches
// a declaration or another batch: only then could one batch need the wants of another, or undo its proof.
func (r *Repo) editSiblings(ctx context.Context, wants []Want, groupOf func(app string) string) (parts []*Change, err error) {
	changes := 0
	for _, w := range wants {
		if r.mayChange(w) {
			changes++
		}
	}
	if changes <= leastSplit {
		return r.editTogether(ctx, wants)
	}
	for batch := range batches(wants, groupOf) {
		if len(batch) == len(wants) {
			return r.editTogether(ctx, wants)
		}
		part, err := r.editBatch(ctx, batch, convert.Slice(batch, func(w Want) string { return w.App }))
		if errors.Is(err, errCrossed) {
			return r.editTogether(ctx, wants)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// batches keeps the wants of each group together.
func batches(wants []Want, groupOf func(app string) string) iter.Seq[[]Want] {
	groups := map[string][]int{}
	for i, w := range wants {
		groups[groupOf(w.App)] = append(groups[groupOf(w.App)], i)
	}
	return func(yield func([]Want) bool) {
		if len(groups) == 1 {
			yield(wants)
			return
		}
		var batch []Want
		for i, group := range slices.Sorted(maps.Keys(groups)) {
			batch = append(batch, convert.Slice(groups[group], func(i int) Want { return wants[i] })...)
			if len(batch) < max(leastBatch, len(wants)/mostBatches) && i < len(groups)-1 {
				continue
			}
			if !yield(batch) {
				return
			}
			batch = nil
		}
	}
}

func (r *Repo) mayChange(w Want) bool {
	c := r.inventory.Containers[w.key()]
	return c != nil && !w.Pinned && (w.Resources != c.Current || len(w.ResizePolicy)+len(w.Retargets) > 0 || w.Heap != nil)
}
