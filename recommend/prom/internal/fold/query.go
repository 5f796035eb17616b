package fold

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/outline"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// shardWindows is how many pods' worth of full windows one request covers:
// a few million samples a metric, far below the 50 million that a query may load.
const shardWindows = 25

// keptShards is how many shards become one where only the newest samples are read, since the server's load is
// then mostly for each request. As many fewer are under way, because their columns take as much memory as ever.
const keptShards = 4

// shards groups pods into requests. All series of a pod are in one shard, so
// shards are decoded and folded in parallel without locks.
func shards(pods []owners.Pod, w timeline.Window, windows int64) [][]owners.Pod {
	var (
		all      [][]owners.Pod
		lifetime int64
		text     int
	)
	for _, p := range pods {
		length := len(p.ID.Namespace) + len(p.ID.Name) + 2
		if all == nil || lifetime >= windows*(w.End-w.Start) || text+length > fetch.MaxQueryText ||
			len(all[len(all)-1]) == fetch.IndexedNames {
			all, lifetime, text = append(all, nil), 0, 0
		}
		all[len(all)-1] = append(all[len(all)-1], p)
		lifetime, text = lifetime+p.Lifetime, text+length
	}
	return all
}

// A podQuery selects some metrics of some pods, from a time on.
type podQuery struct {
	pods    []owners.Pod
	metrics []containerMetric
	from    int64
}

func podMatchers(pods []owners.Pod) []fetch.Matcher {
	var namespaces, names []string
	for _, p := range pods {
		namespaces, names = append(namespaces, p.ID.Namespace), append(names, p.ID.Name)
	}
	return []fetch.Matcher{fetch.OneOf("namespace", namespaces...), fetch.OneOf("pod", names...)}
}

// subjects gives each pod the replay of its workload. One whose name changed hands has none, and is always read whole.
func (rd *Reading) subjects(pods []owners.Pod) []outline.Subject {
	return convert.Slice(pods, func(p owners.Pod) outline.Subject {
		s, workload := outline.Subject{Namespace: p.ID.Namespace, Pod: p.ID.Name}, p.Periods[0].Workload
		if !slices.ContainsFunc(p.Periods, func(x owners.Period) bool { return x.Workload != workload }) {
			s.Replay = rd.options.Replays[workload]
		}
		return s
	})
}

func (rd *Reading) selectors(q podQuery) []outline.Query {
	var lifetime int64
	for _, p := range q.pods {
		lifetime += p.Lifetime
	}
	own := append(podMatchers(q.pods), fetch.NamedContainers)
	// Where a name changes hands, one step may hold samples of two workloads.
	exact := slices.ContainsFunc(q.pods, func(p owners.Pod) bool { return len(p.Periods) > 1 })
	lasting := !slices.ContainsFunc(q.pods, func(p owners.Pod) bool { return p.Lifetime < 2*timeline.Step })
	subjects := rd.subjects(q.pods)
	var selectors []outline.Query
	for _, m := range q.metrics {
		s := rd.scope.Selector(m.name, slices.Concat(own, m.only)...)
		s.From, s.Exact, s.Lasting, s.LongLived = q.from, exact, lasting, lifetime >= int64(len(q.pods))*fetch.LongLife
		selectors = append(selectors, outline.Query{Selector: s, Only: m.only, Subjects: subjects})
	}
	return selectors
}

// readContainers folds the series that some queries select into podContainers.
func (rd *Reading) readContainers(ctx context.Context, podContainers map[podContainerKey]*podContainer, queries ...podQuery) error {
	var selectors []outline.Query
	folders, pods := map[string]seriesFolder{}, map[size.WorkloadID]owners.Pod{}
	for _, q := range queries {
		if len(q.pods) > 0 {
			selectors = append(selectors, rd.selectors(q)...)
		}
		for _, p := range q.pods {
			pods[p.ID] = p
		}
		for _, m := range q.metrics {
			folders[m.name] = m.fold
		}
	}
	if selectors == nil {
		return nil
	}
	return outline.Read(ctx, rd.scope, selectors, func(l series.Labels, samples []series.Sample) {
		add, of := folders[l.Metric()], pods[l.Pod()]
		if add == nil {
			return
		}
		// From the last period to the first, each takes its samples off the end.
		for _, p := range slices.Backward(of.Periods) {
			cut := sort.Search(len(samples), func(i int) bool { return samples[i].T >= p.From })
			if cut < len(samples) && rd.index.Wanted[p.Workload] {
				key := podContainerKey{of.ID.Name, l["container"], p.Attribution}
				pc := podContainers[key]
				if pc == nil {
					pc = newPodContainer(rd.window)
					podContainers[key] = pc
				}
				rd.index.Clusters.NoteContainer(l, samples[cut:], of.Owners)
				add(pc, l, samples[cut:])
			}
			samples = samples[:cut]
		}
	})
}

// readPodSeries visits the series of some metrics about some pods, one at a time.
func (rd *Reading) readPodSeries(
	ctx context.Context, pods []owners.Pod, metrics []containerMetric, visit func(size.WorkloadID, series.Labels, []series.Sample),
) error {
	var mu sync.Mutex
	groups := shards(pods, rd.window, shardWindows)
	return parallel.Each(ctx, rd.scope.Concurrency, groups, func(ctx context.Context, group []owners.Pod) error {
		var selectors []outline.Query
		for _, m := range metrics {
			s := rd.scope.Selector(m.name, append(podMatchers(group), m.only...)...)
			selectors = append(selectors, outline.Query{Selector: s, Only: m.only, Subjects: rd.subjects(group)})
		}
		return outline.Read(ctx, rd.scope, selectors, func(l series.Labels, samples []series.Sample) {
			mu.Lock()
			defer mu.Unlock()
			visit(l.Pod(), l, samples)
		})
	})
}
