package backends

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// These are lists of stores that the real Thanos of stores_test.go does not come to.
func TestAQuerierThatLacksAStoreIsPartial(t *testing.T) {
	t.Parallel()
	w := killedWorkload()
	w.Age = 8 * time.Hour
	server := testbed.PlainPrometheus.Start(t, synth.History(end, w)...)
	daysAgo := func(n time.Duration) int64 { return end.Add(-n * synth.Day).UnixMilli() }
	store := func(lastError, cluster string, from, to int64) string {
		return fmt.Sprintf(`{"lastError":%s,"labelSets":[{"cluster":%q}],"minTime":%d,"maxTime":%d}`, lastError, cluster, from, to)
	}
	const up, down, own = "null", `"connection refused"`, "Prod-EU"
	sidecar := store(up, own, daysAgo(2), math.MaxInt64)
	for name, c := range map[string]struct {
		first, later []string
		want         string
	}{
		"whole":                    {first: []string{sidecar, store(up, own, math.MinInt64, daysAgo(1))}},
		"short retention":          {first: []string{sidecar}},
		"down for another cluster": {first: []string{sidecar, store(down, "Prod-US", 0, math.MaxInt64)}},
		"down for another time":    {first: []string{sidecar, store(down, own, 0, daysAgo(20))}},
		"down":                     {first: []string{sidecar, store(down, own, 0, daysAgo(1))}, want: "is down"},
		"down after the start":     {[]string{sidecar}, []string{store(down, own, daysAgo(2), math.MaxInt64)}, "is down"},
		"forgotten":                {first: []string{sidecar, store(up, own, 0, daysAgo(6))}, want: "no store for the time after 2025-06-10"},
		"only a bucket":            {first: []string{store(up, own, 0, daysAgo(1))}, want: "no store for the time after 2025-06-15"},
		"none":                     {want: "has no store"},
	} {
		var listed atomic.Bool
		url := server.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Path != "/api/v1/stores" {
				server.ServeHTTP(w, r)
				return
			}
			stores := c.first
			if listed.Swap(true) && c.later != nil {
				stores = c.later
			}
			must(fmt.Fprintf(w, `{"status":"success","data":{"store":[%s]}}`, strings.Join(stores, ",")))
		})
		reader, err := prom.New(prom.Options{URL: url, NoRemoteRead: true, Matchers: map[string]string{"cluster": own}})
		expect.NoError(t, err)
		found, err := reader.Read(t.Context(), []size.WorkloadID{w.ID}, end)
		expect.NoError(t, err)
		if got := found[w.ID].Partial; !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
