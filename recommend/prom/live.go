package prom

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/internal/livemetrics"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	// reportMemory keeps a floor through an outage of the actuator, yet forgets one that was removed.
	reportMemory = day
	// agreement outlasts a trial, and a resize that waits for its node.
	agreement = hour
)

// A scrape is the last one of an actuator's endpoint.
type scrape struct {
	t    int64
	hash string
	// install is the same for an actuator's replicas, and for a pod and its successor.
	install [2]string
}

// endpointOf returns the labels that a scrape has added to one of the actuator's series.
func endpointOf(l labels) string {
	added := maps.Clone(l)
	for _, own := range append(livemetrics.Labels(), "__name__", livemetrics.LabelHash) {
		delete(added, own)
	}
	return fmt.Sprintf("%q", added)
}

// lastScrapes returns the last scrape of each endpoint that no other has replaced.
func (rd *reading) lastScrapes(ctx context.Context) (map[string]scrape, error) {
	s := rd.selector(livemetrics.Policy)
	s.from = s.to - reportMemory
	scrapes, newest := map[string]scrape{}, map[[2]string]int64{}
	err := rd.source.read(ctx, []selector{s}, func(l labels, samples []sample) {
		if rd.clusters.foreign(l) {
			return
		}
		next := scrape{samples[len(samples)-1].t, l[livemetrics.LabelHash], [2]string{l["job"], l["namespace"]}}
		if known := scrapes[endpointOf(l)]; cmp.Or(cmp.Compare(next.t, known.t), cmp.Compare(next.hash, known.hash)) > 0 {
			scrapes[endpointOf(l)] = next
		}
		newest[next.install] = max(newest[next.install], next.t)
	})
	maps.DeleteFunc(scrapes, func(_ string, s scrape) bool { return s.t < newest[s.install]-lag })
	return scrapes, err
}

type liveKey struct {
	totalKey
	metric string
	field  size.Field
}

// addActuator adds what the actuator said last. A series that its last scrape lacks has been withdrawn.
func (rd *reading) addActuator(ctx context.Context, namespaces []string, usage map[size.WorkloadID]*recommend.Usage) error {
	if len(usage) == 0 {
		return nil
	}
	scrapes, err := rd.lastScrapes(ctx)
	if err != nil || len(scrapes) == 0 {
		return err
	}
	var hashes []string
	from := rd.window.end
	for _, s := range scrapes {
		hashes, from = append(hashes, s.hash), min(from, s.t-1)
	}
	var selectors []selector
	for group := range slices.Chunk(namespaces, namespacesPerRequest) {
		for _, metric := range []string{livemetrics.Target, livemetrics.Floor, livemetrics.Template} {
			selectors = append(selectors, rd.selector(metric, oneOf(livemetrics.LabelNamespace, group...)).between(from, rd.window.end))
		}
	}
	found, fields := map[liveKey]sample{}, size.Fields()
	err = rd.source.read(ctx, selectors, func(l labels, samples []sample) {
		id := size.WorkloadID{Namespace: l[livemetrics.LabelNamespace], Kind: l[livemetrics.LabelKind], Name: l[livemetrics.LabelWorkload]}
		key, last := liveKey{totalKey{id, l[livemetrics.LabelContainer]}, l.metric(), size.Field(l[livemetrics.LabelField])}, samples[len(samples)-1]
		s, current := scrapes[endpointOf(l)]
		if !current || last.t < s.t || usage[id] == nil || !slices.Contains(fields[:], key.field) {
			return
		}
		if last.supersedes(found[key]) {
			found[key] = last
		}
	})
	hashes = slices.Compact(slices.Sorted(slices.Values(hashes)))
	for _, u := range usage {
		u.Actuator = &recommend.ActuatorReport{PolicyHashes: hashes}
	}
	for key, last := range found {
		key.addTo(usage[key.workload].Actuator, amount(key.field.Resource(), last.v))
	}
	return err
}

func (k liveKey) addTo(report *recommend.ActuatorReport, amount int64) {
	if amount <= 0 || amount > maxValue {
		return
	}
	if report.Containers == nil {
		report.Containers = map[string]recommend.LiveValues{}
	}
	v := report.Containers[k.container]
	switch k.metric {
	case livemetrics.Target:
		v.Target = v.Target.With(k.field, amount)
	case livemetrics.Floor:
		v.Floor = v.Floor.With(k.field, amount)
	case livemetrics.Template:
		v.Template = v.Template.With(k.field, amount)
	}
	report.Containers[k.container] = v
}

// agreed returns the requests that all pods have had from an hour before end until now.
func agreed(requests []podRequest, end int64) size.Resources {
	var all size.Resources
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		var lately []stretch
		for _, r := range requests {
			if r.resource == res && r.to >= end-agreement {
				lately = append(lately, r.stretch)
			}
		}
		if lately = merge(lately, maxGap); len(lately) == 1 && lately[0].from <= end-agreement && lately[0].to >= end-maxGap {
			all = all.With(res.Request(), amount(res, lately[0].value))
		}
	}
	return all
}
