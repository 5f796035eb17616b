package prom

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// Scrapes reports whether the server has cAdvisor's series and those of
// kube-state-metrics at a time, within the matchers. It costs two small queries.
func (r *Reader) Scrapes(ctx context.Context, at time.Time) (cadvisor, state bool, err error) {
	if cadvisor, err = r.exists(ctx, r.recently(cpuMetric, maxGap), at); err == nil {
		state, err = r.exists(ctx, r.recently(podOwnerMetric, maxGap), at)
	}
	return cadvisor, state, err
}

// A Survey says what a server holds at one time, in all namespaces, within the matchers.
type Survey struct {
	// Absent are those of the metrics asked for that have no series.
	Absent []string
	// Unlabelled are the metrics of usage whose series all lack namespace, pod or container.
	Unlabelled []string
	// Days is how far usage reaches back, up to the [recommend.Window].
	Days int
	// Clusters has the values of each label that names a cluster.
	Clusters map[string][]string
	// Running has a chain of owners for each controller that has pods, the highest last.
	Running [][]size.WorkloadID
}

// Survey looks at the server as a whole, and for each of metrics.
func (r *Reader) Survey(ctx context.Context, metrics []string, at time.Time) (*Survey, error) {
	s := &Survey{}
	for _, part := range []func() error{
		func() (err error) { s.Absent, err = r.absent(ctx, metrics, at); return err },
		func() (err error) { s.Unlabelled, err = r.unlabelled(ctx, at); return err },
		func() (err error) { s.Days, err = r.reach(ctx, at); return err },
		func() error { return r.surveyOwners(ctx, s, at) },
	} {
		if err := part(); err != nil {
			return nil, fmt.Errorf("%s: %w", r.server, err)
		}
	}
	return s, nil
}

func (r *Reader) absent(ctx context.Context, metrics []string, at time.Time, matchers ...matcher) ([]string, error) {
	var (
		mu     sync.Mutex
		absent = slices.Clone(metrics)
	)
	err := inParallel(ctx, r.concurrency, metrics, func(ctx context.Context, metric string) error {
		if !model.LegacyValidation.IsValidMetricName(metric) {
			return fmt.Errorf("%q is not the name of a metric", metric)
		}
		found, err := r.exists(ctx, r.recently(metric, maxGap, slices.Clip(matchers)...), at)
		mu.Lock()
		defer mu.Unlock()
		absent = slices.DeleteFunc(absent, func(name string) bool { return found && name == metric })
		return err
	})
	return absent, err
}

func (r *Reader) unlabelled(ctx context.Context, at time.Time) ([]string, error) {
	return r.absent(ctx, []string{cpuMetric, memoryMetric}, at, labelled("namespace", "pod", "container")...)
}

// reach looks at one hour of each day, the oldest first.
func (r *Reader) reach(ctx context.Context, at time.Time) (int, error) {
	for days := recommend.Window.Milliseconds() / day; days > 0; days-- {
		if found, err := r.exists(ctx, r.recently(memoryMetric, hour), utc(at.UnixMilli()-days*day+hour)); found || err != nil {
			return int(days), err
		}
	}
	return 0, nil
}

func (r *Reader) surveyOwners(ctx context.Context, s *Survey, at time.Time) error {
	owner, seen := map[size.WorkloadID]size.WorkloadID{}, clusters{}
	for _, metric := range slices.Sorted(maps.Keys(ownerMetrics)) {
		found, err := r.instant(ctx, r.recently(metric, maxGap), at)
		if err != nil {
			return err
		}
		for _, series := range found {
			l := labels{}
			for name, value := range series.Metric {
				l[string(name)] = string(value)
			}
			seen.note(l)
			m, namespace := ownerMetrics[metric], cmp.Or(l[exported+"namespace"], l["namespace"])
			if kind := l["owner_kind"]; kind != "" && kind != "<none>" && l["owner_is_controller"] != "false" {
				object := size.WorkloadID{Namespace: namespace, Kind: m.kind, Name: cmp.Or(l[exported+m.label], l[m.label])}
				owner[object] = size.WorkloadID{Namespace: namespace, Kind: kind, Name: l["owner_name"]}
			}
		}
	}
	s.Clusters = map[string][]string{}
	for name, values := range seen.values {
		s.Clusters[name] = slices.Sorted(maps.Keys(values))
	}
	s.Running = chains(owner)
	return nil
}

// chains leaves out static pods, whose owner is a node.
func chains(owner map[size.WorkloadID]size.WorkloadID) [][]size.WorkloadID {
	byTop := map[size.WorkloadID][]size.WorkloadID{}
	for _, pod := range slices.SortedFunc(maps.Keys(owner), size.WorkloadID.Compare) {
		if pod.Kind != "Pod" || owner[pod].Kind == "Node" {
			continue
		}
		var chain []size.WorkloadID
		for id, ok := owner[pod]; ok && len(chain) < maxDepth; id, ok = owner[id] {
			chain = append(chain, id)
		}
		byTop[chain[len(chain)-1]] = chain
	}
	var all [][]size.WorkloadID
	for _, top := range slices.SortedFunc(maps.Keys(byTop), size.WorkloadID.Compare) {
		all = append(all, byTop[top])
	}
	return all
}
