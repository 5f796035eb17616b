package render

import (
	"context"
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
)

// batches splits wants into parts that can be edited in turn, since the apps of one part share nothing with those of another.
func (r *Repo) batches(ctx context.Context, wants []Want) (iter.Seq[[]Want], error) {
	// Finding what apps share takes a render of the unlisted ones.
	if len(wants) <= leastBatch || !slices.ContainsFunc(wants, r.mayChange) {
		return slices.Values([][]Want{wants}), nil
	}
	s, err := r.inventory.EditScope(ctx)
	if err != nil {
		return nil, err
	}
	groups := map[string][]int{}
	for i, w := range wants {
		groups[s.Group(w.App)] = append(groups[s.Group(w.App)], i)
	}
	return func(yield func([]Want) bool) {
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
	}, nil
}

func (r *Repo) mayChange(w Want) bool {
	c := r.inventory.Containers[w.key()]
	return c != nil && !w.Pinned && (w.Resources != c.Current || len(w.ResizePolicy)+len(w.Retargets) > 0 || w.Heap != nil)
}
