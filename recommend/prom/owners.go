package prom

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/size"
)

const (
	podOwnerMetric = "kube_pod_owner"
	// namespacesPerRequest keeps a query's text far below the 16 KiB that some servers allow.
	namespacesPerRequest = 32
	// maxDepth ends the walk if owners form a cycle. Real chains have three links at most.
	maxDepth = 4
)

// ownerMetrics give, for each owner series, the kind that is owned and the label that names it.
var ownerMetrics = map[string]struct{ kind, label string }{
	podOwnerMetric:                     {"Pod", "pod"},
	"kube_replicaset_owner":            {"ReplicaSet", "replicaset"},
	"kube_job_owner":                   {"Job", "job_name"},
	"kube_replicationcontroller_owner": {"ReplicationController", "replicationcontroller"},
}

// A tenure is a time in which an object had one owner; the zero ID for none.
type tenure struct {
	stretch
	owner  size.WorkloadID
	labels labels
}

// owners holds the tenures of every object in the namespaces that were asked for.
type owners struct {
	mu    sync.Mutex
	of    map[size.WorkloadID][]tenure
	asked map[string][]size.WorkloadID // by namespace, in order
	// strays are pods with usage and no owner series.
	strays map[size.WorkloadID][]stretch
	// contested are objects with no owner series whose name fits several workloads.
	contested map[size.WorkloadID][]size.WorkloadID
}

func (rd *reading) readOwners(ctx context.Context, namespaces []string) error {
	rd.owners = owners{
		of: map[size.WorkloadID][]tenure{}, asked: map[string][]size.WorkloadID{},
		strays: map[size.WorkloadID][]stretch{}, contested: map[size.WorkloadID][]size.WorkloadID{},
	}
	for _, id := range slices.SortedFunc(maps.Keys(rd.wanted), size.WorkloadID.Compare) {
		rd.owners.asked[id.Namespace] = append(rd.owners.asked[id.Namespace], id)
	}
	groups := slices.Collect(slices.Chunk(namespaces, namespacesPerRequest))
	if err := rd.readTenures(ctx, groups); err != nil {
		return err
	}
	if !rd.owners.knowPods() {
		names, err := rd.findRenamed(ctx, groups)
		if err == nil && len(names) > 0 {
			rd.source = renamed{rd.source, names}
			err = rd.readTenures(ctx, groups)
		}
		if err != nil {
			return err
		}
	}
	return rd.readStrays(ctx)
}

func (rd *reading) readTenures(ctx context.Context, groups [][]string) error {
	return inParallel(ctx, rd.concurrency, groups, func(ctx context.Context, group []string) error {
		var selectors []selector
		for _, metric := range slices.Sorted(maps.Keys(ownerMetrics)) {
			s := rd.selector(metric, oneOf("namespace", group...))
			s.inPieces = true
			selectors = append(selectors, s)
		}
		return rd.source.read(ctx, selectors, rd.owners.add)
	})
}

func (o *owners) add(l labels, samples []sample) {
	m := ownerMetrics[l.metric()]
	// With exported_pod, the pod label names the exporter.
	if l[m.label] == "" || l["owner_is_controller"] == "false" || l["exported_namespace"] != "" {
		return
	}
	object := size.WorkloadID{Namespace: l["namespace"], Kind: m.kind, Name: l[m.label]}
	var owner size.WorkloadID
	if kind := l["owner_kind"]; kind != "" && kind != "<none>" {
		owner = size.WorkloadID{Namespace: object.Namespace, Kind: kind, Name: l["owner_name"]}
	}
	times := present(samples)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range times {
		o.of[object] = append(o.of[object], tenure{s, owner, l})
	}
}

// ownerAt returns the owner at a time. Between tenures, as while
// kube-state-metrics was down, the last owner stays until the next is about to
// be seen.
func ownerAt(tenures []tenure, t int64) size.WorkloadID {
	rank := func(x tenure) (class int, distance int64) {
		switch {
		case x.holds(t):
			return 0, 0
		case x.from > t && x.from-t <= lag:
			return 1, x.from - t
		case x.to < t:
			return 2, t - x.to
		}
		return 3, x.from - t
	}
	return slices.MinFunc(tenures, func(a, b tenure) int {
		classA, distanceA := rank(a)
		classB, distanceB := rank(b)
		return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(distanceA, distanceB), b.owner.Compare(a.owner))
	}).owner
}
