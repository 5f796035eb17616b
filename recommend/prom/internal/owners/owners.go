// Package owners finds the pods of workloads, deleted ones included, and checks that they ran in one cluster.
//
// It follows the owner series of kube-state-metrics. Where an object has none, it goes by the object's name.
package owners

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/outline"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// maxDepth ends the walk if owners form a cycle. Real chains have three links at most.
const maxDepth = 4

// An OwnerInterval is a time in which an object had one owner; the zero ID for none.
type OwnerInterval struct {
	timeline.Interval
	Owner  size.WorkloadID
	Labels series.Labels
}

// An Index says which pods belonged to some workloads in a window.
type Index struct {
	// Wanted are the workloads, and Namespaces theirs, in order.
	Wanted     map[size.WorkloadID]bool
	Namespaces []string
	// Pods are those of the workloads, in order.
	Pods []Pod
	// Ambiguous are the objects with no owner series whose name fits several workloads.
	Ambiguous map[size.WorkloadID][]size.WorkloadID
	// Clusters has seen the owner series of the pods.
	Clusters *Clusters

	start       int64                        // of the window
	byNamespace map[string][]size.WorkloadID // the workloads by namespace, in order

	mu sync.Mutex
	// of has the owners of every object in the namespaces.
	of map[size.WorkloadID][]OwnerInterval
	// unowned are the pods with usage and no owner series.
	unowned map[size.WorkloadID][]timeline.Interval
}

// Read finds the pods of workloads. It fails if they ran in several clusters. The replays are by namespace, and may be nil.
func Read(ctx context.Context, sc *fetch.Scope, workloads []size.WorkloadID, replays map[string]*outline.Replay) (*Index, error) {
	ix := &Index{
		Wanted: map[size.WorkloadID]bool{}, Namespaces: NamespacesOf(workloads), Ambiguous: map[size.WorkloadID][]size.WorkloadID{},
		Clusters: newClusters(), start: sc.Window.Start, byNamespace: map[string][]size.WorkloadID{},
		of: map[size.WorkloadID][]OwnerInterval{}, unowned: map[size.WorkloadID][]timeline.Interval{},
	}
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(workloads), size.WorkloadID.Compare)) {
		ix.Wanted[id] = true
		ix.byNamespace[id.Namespace] = append(ix.byNamespace[id.Namespace], id)
	}
	if err := ix.readIntervals(ctx, sc, replays, ""); err != nil {
		return nil, err
	}
	if !ix.HasPodOwners() {
		renamed, err := sc.FindRenamed(ctx, ix.Namespaces)
		if err == nil && renamed {
			err = ix.readIntervals(ctx, sc, replays, " renamed")
		}
		if err != nil {
			return nil, err
		}
	}
	if err := ix.readUnowned(ctx, sc); err != nil {
		return nil, err
	}
	ix.Pods = ix.wantedPods()
	if err := ix.Clusters.notePods(ix.Pods); err != nil {
		return nil, err
	}
	return ix, nil
}

// NamespacesOf returns the namespaces of workloads, in order.
func NamespacesOf(workloads []size.WorkloadID) []string {
	var namespaces []string
	for _, id := range workloads {
		namespaces = append(namespaces, id.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func (ix *Index) readIntervals(ctx context.Context, sc *fetch.Scope, replays map[string]*outline.Replay, variant string) error {
	perRequest := fetch.NamespacesPerRequest
	// Nothing else can be read meanwhile, so a whole window of few namespaces is shared among the requests too.
	if slices.ContainsFunc(ix.Namespaces, func(name string) bool { return replays[name] == nil || replays[name].Span == outline.Span{} }) {
		perRequest = min(len(ix.Namespaces)/sc.Concurrency+1, perRequest)
	}
	groups := slices.Collect(slices.Chunk(ix.Namespaces, perRequest))
	return parallel.Each(ctx, sc.Concurrency, groups, func(ctx context.Context, group []string) error {
		var subjects []outline.Subject
		for _, namespace := range group {
			subjects = append(subjects, outline.Subject{Namespace: namespace, Replay: replays[namespace]})
		}
		var queries []outline.Query
		for _, metric := range slices.Sorted(maps.Keys(series.OwnerMetrics)) {
			s := sc.Selector(metric, fetch.OneOf("namespace", group...))
			s.InPieces = true
			queries = append(queries, outline.Query{Selector: s, Subjects: subjects, Variant: variant})
		}
		return outline.Read(ctx, sc, queries, ix.add)
	})
}

func (ix *Index) add(l series.Labels, samples []series.Sample) {
	m := series.OwnerMetrics[l.Metric()]
	// With exported_pod, the pod label names the exporter.
	if l[m.Label] == "" || l["owner_is_controller"] == "false" || l["exported_namespace"] != "" {
		return
	}
	object := size.WorkloadID{Namespace: l["namespace"], Kind: m.Kind, Name: l[m.Label]}
	var owner size.WorkloadID
	if kind := l["owner_kind"]; kind != "" && kind != "<none>" {
		owner = size.WorkloadID{Namespace: object.Namespace, Kind: kind, Name: l["owner_name"]}
	}
	times := timeline.Present(samples)
	ix.mu.Lock()
	defer ix.mu.Unlock()
	for _, s := range times {
		ix.of[object] = append(ix.of[object], OwnerInterval{s, owner, l})
	}
}

// HasPodOwners reports whether any pod in the namespaces has an owner series.
func (ix *Index) HasPodOwners() bool {
	for id := range ix.of {
		if id.Kind == "Pod" {
			return true
		}
	}
	return false
}

// LastSeen returns the time of the last owner series in each namespace that has any.
func (ix *Index) LastSeen() map[string]int64 {
	last := map[string]int64{}
	for id, ownerIntervals := range ix.of {
		for _, x := range ownerIntervals {
			last[id.Namespace] = max(last[id.Namespace], timeline.StepStart(x.To)+timeline.Step-1)
		}
	}
	return last
}

// ownerAt returns the owner at a time. Between intervals, as while
// kube-state-metrics was down, the last owner stays until the next is about to
// be seen.
func ownerAt(ownerIntervals []OwnerInterval, t int64) size.WorkloadID {
	rank := func(x OwnerInterval) (class int, distance int64) {
		switch {
		case x.Contains(t):
			return 0, 0
		case x.From > t && x.From-t <= timeline.Lag:
			return 1, x.From - t
		case x.To < t:
			return 2, t - x.To
		}
		return 3, x.From - t
	}
	return slices.MinFunc(ownerIntervals, func(a, b OwnerInterval) int {
		classA, distanceA := rank(a)
		classB, distanceB := rank(b)
		return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(distanceA, distanceB), b.Owner.Compare(a.Owner))
	}).Owner
}
