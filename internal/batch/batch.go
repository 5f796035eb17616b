// Package batch splits the workloads of a cluster, so that only the usage of some is in memory at once.
package batch

import (
	"context"
	"iter"
	"slices"

	"github.com/snug-k8s/snug/size"
)

// Containers is how many a batch holds. Their columns take 17 MiB, and the few queries that each batch repeats cost little beside them.
const Containers = 250

// An Item is a workload, or something about one, that needs the usage of so many containers.
type Item struct {
	Workload   size.WorkloadID
	Containers int
}

// Split yields each batch, with a context for [Position]. A namespace stays whole if it fits a batch, as its owner series are read whole.
// Items of one workload stay together.
func Split[T any](ctx context.Context, items []T, describe func(T) Item) iter.Seq2[context.Context, []T] {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return describe(a).Workload.Compare(describe(b).Workload) })
	inNamespace := map[string]int{}
	for _, item := range items {
		inNamespace[describe(item).Workload.Namespace] += describe(item).Containers
	}
	var (
		batches [][]T
		last    size.WorkloadID
		room    int
	)
	for i, item := range items {
		next := describe(item)
		needs := next.Containers
		if next.Workload.Namespace != last.Namespace {
			needs = inNamespace[next.Workload.Namespace]
		}
		if i == 0 || needs > room && next.Workload != last {
			batches, room = append(batches, nil), Containers
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], item)
		last, room = next.Workload, room-next.Containers
	}
	return func(yield func(context.Context, []T) bool) {
		for i, batch := range batches {
			if !yield(context.WithValue(ctx, position{}, position{i, len(batches)}), batch) {
				return
			}
		}
	}
}

type position struct{ before, count int }

// Position says how many batches came before the one that is being read, and how many there are. A read by itself is the only one.
// It goes by the context, since programs pass a reader on, and wrap it, as a plain function.
func Position(ctx context.Context) (before, count int) {
	p, _ := ctx.Value(position{}).(position)
	return p.before, max(p.count, 1)
}
