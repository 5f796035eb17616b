package prom_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend/prom"
)

func mapped(s synth.Series, value func(float64) float64) synth.Series {
	return synth.Series{Labels: s.Labels, Samples: func(yield func(int64, float64) bool) {
		for t, v := range s.Samples {
			if !yield(t, value(v)) {
				return
			}
		}
	}}
}

// The container used a minute of CPU in the half minute before its first scrape, and never restarted.
func TestAStartCountsWhileItsTimeIsInTheWindow(t *testing.T) {
	const name = "starts/Deployment/api"
	all := steady(name, nil)
	i := slices.IndexFunc(all, func(s synth.Series) bool { return s.Name() == "container_cpu_usage_seconds_total" })
	all[i] = mapped(all[i], func(v float64) float64 { return v + 60 })
	started := ago(2*time.Hour + 30*time.Second).Unix()
	start := []synth.Series{mapped(all[i], func(float64) float64 { return float64(started) }).With("__name__", "container_start_time_seconds")}
	for title, c := range map[string]struct {
		start []synth.Series
		want  string
	}{
		"scraped":         {start, "startup=2000m"},
		"dropped of late": {between(start, time.Time{}, ago(100*time.Minute)), "startup=2000m"},
		"never scraped":   {nil, "startup=100m"},
	} {
		t.Run(title, func(t *testing.T) {
			var counts atomic.Int64
			o := prom.Options{URL: "http://generated", Transport: synth.Transport(slices.Concat(all, c.start)), Asked: func(selector string) {
				if strings.HasPrefix(selector, "kube_pod_container_status_restarts_total") {
					counts.Add(1)
				}
			}}
			expect.Equal(t, describe(read(t, o, id(name))[id(name)]), "app: 100m 200Mi pods=1 steps=24 "+c.want)
			expect.Equal(t, counts.Load(), 1) // for the last hour
		})
	}
}
