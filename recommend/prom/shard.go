package prom

import (
	"context"
	"slices"
	"sort"

	"github.com/snug-k8s/snug/size"
)

const (
	// shardWindows is how many pods' worth of full windows one request covers:
	// a few million samples a metric, far below the 50 million that a query may load.
	shardWindows = 25
	// shardText keeps a query below the 16 KiB that some servers allow.
	shardText = 8 << 10
	// indexedNames is the longest list that Prometheus looks up in its index. For a longer one it tries every pod that it knows.
	indexedNames = 255
)

// shards groups pods into requests. All series of a pod are in one shard, so
// shards are decoded and folded in parallel without locks.
func shards(pods []pod, w window) [][]pod {
	var (
		all      [][]pod
		lifetime int64
		text     int
	)
	for _, p := range pods {
		length := len(p.id.Namespace) + len(p.id.Name) + 2
		if all == nil || lifetime >= shardWindows*(w.end-w.start) || text+length > shardText || len(all[len(all)-1]) == indexedNames {
			all, lifetime, text = append(all, nil), 0, 0
		}
		all[len(all)-1] = append(all[len(all)-1], p)
		lifetime, text = lifetime+p.lifetime, text+length
	}
	return all
}

// namedContainers are all but the sandbox and the pod's total, which have no name or "POD".
var namedContainers = matcher{name: "container", value: "[^P].*", regex: true}

type trackKey struct {
	pod, container string
	claim
}

func (rd *reading) readShard(ctx context.Context, pods []pod) error {
	tracks := map[trackKey]*track{}
	metrics := containerMetrics
	if !rd.forNow {
		metrics = slices.Concat(metrics, residentMetrics)
	}
	if err := rd.readTracks(ctx, pods, metrics, tracks); err != nil {
		return err
	}
	if killed := killedPods(pods, tracks); len(killed) > 0 {
		if err := rd.readTracks(ctx, killed, limitMetrics, tracks); err != nil {
			return err
		}
	}
	rd.sightings.add(tracks)
	rd.totals.add(tracks)
	rd.progress.advance(1)
	return nil
}

func killedPods(pods []pod, tracks map[trackKey]*track) []pod {
	killed := map[[2]string]bool{}
	for key, t := range tracks {
		if len(t.lastWasOOM)+len(t.isOOM) > 0 {
			killed[[2]string{key.workload.Namespace, key.pod}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(pods), func(p pod) bool { return !killed[[2]string{p.id.Namespace, p.id.Name}] })
}

func (rd *reading) readTracks(ctx context.Context, pods []pod, metrics []containerMetric, tracks map[trackKey]*track) error {
	return rd.readTracksFrom(ctx, rd.window.start, pods, metrics, tracks)
}

func (rd *reading) readTracksFrom(ctx context.Context, from int64, pods []pod, metrics []containerMetric, tracks map[trackKey]*track) error {
	periods := map[size.WorkloadID][]period{}
	var namespaces, names []string
	for _, p := range pods {
		periods[p.id] = p.periods
		namespaces, names = append(namespaces, p.id.Namespace), append(names, p.id.Name)
	}
	own := []matcher{oneOf("namespace", namespaces...), oneOf("pod", names...), namedContainers}
	var selectors []selector
	folds := map[string]fold{}
	// Where a name changes hands, one step may hold samples of two workloads.
	exact := slices.ContainsFunc(pods, func(p pod) bool { return len(p.periods) > 1 })
	lasting := !slices.ContainsFunc(pods, func(p pod) bool { return p.lifetime < 2*step })
	for _, m := range metrics {
		s := rd.selector(m.name, slices.Concat(own, m.only)...)
		s.from, s.exact, s.lasting = from, exact, lasting
		selectors = append(selectors, s)
		folds[m.name] = m.fold
	}
	return rd.source.read(ctx, selectors, func(l labels, samples []sample) {
		fold := folds[l.metric()]
		if fold == nil {
			return
		}
		// From the last period to the first, each takes its samples off the end.
		for _, p := range slices.Backward(periods[size.WorkloadID{Namespace: l["namespace"], Kind: "Pod", Name: l["pod"]}]) {
			cut := sort.Search(len(samples), func(i int) bool { return samples[i].t >= p.from })
			if cut < len(samples) && rd.wanted[p.workload] {
				key := trackKey{l["pod"], l["container"], p.claim}
				if tracks[key] == nil {
					tracks[key] = newTrack(rd.window)
				}
				rd.clusters.note(l)
				fold(tracks[key], l, samples[cut:])
			}
			samples = samples[:cut]
		}
	})
}
