package prom

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// Scrapes reports whether the server has cAdvisor's series and those of
// kube-state-metrics at a time, within the matchers. It costs two small queries.
func (r *Reader) Scrapes(ctx context.Context, at time.Time) (cadvisor, state bool, err error) {
	cadvisor, err = r.server.Exists(ctx, r.server.Recently(series.CPUMetric, timeline.MaxGap), at)
	if err == nil {
		state, err = r.server.Exists(ctx, r.server.Recently(series.PodOwnerMetric, timeline.MaxGap), at)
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
	var (
		s   Survey
		err error
	)
	s.Absent, err = r.absent(ctx, metrics, at)
	if err == nil {
		ofUsage := []string{series.CPUMetric, series.MemoryMetric}
		s.Unlabelled, err = r.absent(ctx, ofUsage, at, fetch.Labelled("namespace", "pod", "container")...)
	}
	if err == nil {
		s.Days, err = r.Days(ctx, at)
	}
	if err == nil {
		s.Running, s.Clusters, err = owners.Running(ctx, r.server, at)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.server, err)
	}
	return &s, nil
}

func (r *Reader) absent(ctx context.Context, metrics []string, at time.Time, matchers ...fetch.Matcher) ([]string, error) {
	var (
		mu     sync.Mutex
		absent = slices.Clone(metrics)
	)
	err := parallel.Each(ctx, r.options.Concurrency, metrics, func(ctx context.Context, metric string) error {
		if !model.LegacyValidation.IsValidMetricName(metric) {
			return fmt.Errorf("%q is not the name of a metric", metric)
		}
		found, err := r.server.Exists(ctx, r.server.Recently(metric, timeline.MaxGap, matchers...), at)
		mu.Lock()
		defer mu.Unlock()
		absent = slices.DeleteFunc(absent, func(name string) bool { return found && name == metric })
		return err
	})
	return absent, err
}

// Days returns how far usage reaches back from a time, up to the [recommend.Window], within the matchers.
func (r *Reader) Days(ctx context.Context, at time.Time) (int, error) {
	// It looks at one hour of each day, the oldest first.
	for days := int64(threshold.WindowDays); days > 0; days-- {
		hourEnd := timeline.UTC(at.UnixMilli() - days*timeline.Day + timeline.Hour)
		found, err := r.server.Exists(ctx, r.server.Recently(series.MemoryMetric, timeline.Hour), hourEnd)
		if found || err != nil {
			return int(days), err
		}
	}
	return 0, nil
}
