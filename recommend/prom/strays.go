package prom

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/size"
)

// strayText keeps a query below the 16 KiB that some servers allow.
const strayText = 8 << 10

// readStrays finds the pods that cAdvisor knows and kube-state-metrics does
// not. Where there is none, the server sends nothing.
func (rd *reading) readStrays(ctx context.Context) error {
	known := map[string][]string{}
	for id := range rd.owners.of {
		if id.Kind == "Pod" {
			known[id.Namespace] = append(known[id.Namespace], id.Name)
		}
	}
	var (
		groups [][]selector
		text   int
	)
	for _, namespace := range slices.Sorted(maps.Keys(rd.owners.asked)) {
		names := known[namespace]
		slices.Sort(names)
		length := len(strings.Join(names, "|"))
		if groups == nil || len(groups[len(groups)-1]) >= namespacesPerRequest || text > 0 && text+length > rd.source.maxText() {
			groups, text = append(groups, nil), 0
		}
		group := &groups[len(groups)-1]
		if text += length; length > 0 && length <= rd.source.maxText() {
			*group = append(*group, rd.allExcept(namespace, names))
		} else {
			*group = append(*group, rd.straySelectors(namespace, names)...)
		}
	}
	return inParallel(ctx, rd.concurrency, groups, func(ctx context.Context, group []selector) error {
		return rd.source.read(ctx, group, rd.owners.addStray)
	})
}

// allExcept needs only the server's index, where a pattern for names is tried on every pod that it knows.
func (rd *reading) allExcept(namespace string, known []string) selector {
	matchers := []matcher{equal("namespace", namespace), namedContainers}
	for names := range slices.Chunk(known, indexedNames) {
		others := oneOf("pod", names...)
		others.negated = true
		matchers = append(matchers, others)
	}
	return rd.selector(memoryMetric, matchers...)
}

// straySelectors ask for pods that are named like the workloads', except the
// known ones. Known pods for which the text has no room only cost time.
func (rd *reading) straySelectors(namespace string, known []string) []selector {
	var (
		selectors        []selector
		prefixes, except []string
		text             int
	)
	flush := func() {
		named, others := oneOf("pod", prefixes...), oneOf("pod", except...)
		named.value, named.list, others.negated = "("+named.value+").*", false, true
		s := rd.selector(memoryMetric, equal("namespace", namespace), named, others, namedContainers)
		s.inPieces = len(known) == 0
		selectors, prefixes, except, text = append(selectors, s), nil, nil, 0
	}
	for _, id := range rd.owners.asked[namespace] {
		if text > strayText/2 {
			flush()
		}
		prefix := podPrefix(id)
		prefixes, text = append(prefixes, prefix), text+len(prefix)+1
		i, _ := slices.BinarySearch(known, prefix)
		for ; i < len(known) && strings.HasPrefix(known[i], prefix) && text < strayText; i++ {
			except, text = append(except, known[i]), text+len(known[i])+1
		}
	}
	flush()
	return selectors
}

func (o *owners) addStray(l labels, samples []sample) {
	id := size.WorkloadID{Namespace: l["namespace"], Kind: "Pod", Name: l["pod"]}
	if len(o.of[id]) > 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.strays[id] = append(o.strays[id], stretch{from: samples[0].t, to: samples[len(samples)-1].t})
}
