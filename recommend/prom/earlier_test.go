package prom_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// billing uses 100m and 200Mi, but for an hour and ten minutes that began 25 days ago. It has been rolled out since.
func billing(name string, days time.Duration, kills ...time.Time) synth.Workload {
	monthEnd := func(usual, peak float64) synth.Curve {
		return func(t time.Time) float64 {
			if since := t.Sub(ago(25 * synth.Day)); since >= 0 && since < 70*time.Minute {
				return peak
			}
			return usual
		}
	}
	return synth.Workload{
		ID: id("shop/Deployment/" + name), Age: days * synth.Day, Scrape: 150 * time.Second, Rollouts: []time.Time{ago(20 * synth.Day)},
		Containers: []synth.Container{{
			Name: "app", CPU: monthEnd(0.1, 1), Memory: monthEnd(200*synth.Mi, 900*synth.Mi), OOMKills: kills,
			Resources: resources("requests.cpu=4 requests.memory=4Gi limits.memory=4Gi"),
		}},
	}
}

// planFor plans for a Deployment with a window, and returns the entry and its reasons.
func planFor(t *testing.T, name, window string, usage gitops.UsageFunc) (gitops.Container, string) {
	t.Helper()
	files := fstest.MapFS{"all.yaml": {Data: fmt.Appendf(nil, `apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: shop, annotations: {snug/window: %s}}
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: "4", memory: 4Gi}, limits: {memory: 4Gi}}}]}}}
`, name, window)}}
	plan, err := gitops.Build(t.Context(), files, gitops.Options{Usage: usage, At: end})
	expect.NoError(t, err)
	c := plan.Containers[0]
	return c, fmt.Sprintf("%s %s %v", c.Proposed.Text(size.RequestCPU), c.Proposed.Text(size.RequestMemory), c.Reasons)
}

func TestALongWindow(t *testing.T) {
	t.Parallel()
	// One kill is where two pieces overlap.
	kills := []time.Time{ago(30 * synth.Day), ago(recommend.Window - 30*time.Minute), ago(synth.Day)}
	server := testbed.StartPrometheus(t, synth.History(end, billing("api", 40), billing("killed", 40, kills...))...)
	from := func(o prom.Options) gitops.UsageFunc {
		reader, err := prom.New(o)
		expect.NoError(t, err)
		return func(ctx context.Context, _ string, ids []size.WorkloadID, end time.Time) (usages, error) {
			return reader.Read(ctx, ids, end)
		}
	}
	check := func(name, window string, usage gitops.UsageFunc, want, says string) gitops.Container {
		t.Helper()
		c, got := planFor(t, name, window, usage)
		if !strings.HasPrefix(got, want) || !strings.Contains(got, says) {
			t.Errorf("%s under %s: got %s, want %s and %q", name, window, got, want, says)
		}
		return c
	}
	const covered = "1150m 1088Mi"
	direct := from(prom.Options{URL: server.URL, ForNow: true})
	short := check("api", "14d", direct, "130m 256Mi", "")
	long := check("api", "35d", direct, covered, "Memory peaked at 900Mi")
	if long.Usage.WindowDays != 35 || long.Usage.CoverageHours < 35*24-1 || short.History.Containers["app"].Days != nil {
		t.Errorf("the summary is %+v, and the default window has %d days", long.Usage, len(short.History.Containers["app"].Days))
	}
	isMonthEnd := func(d recommend.Day) bool { return d.TotalCPU > 0.99 && d.TotalMemory == 900*synth.Mi }
	if days := long.History.Containers["app"].Days; !slices.ContainsFunc(days, isMonthEnd) {
		t.Errorf("no day has the totals of the peak: %v", days)
	}
	check("api", "90d", direct, "4 4Gi", "set window: 40d")
	check("killed", "35d", direct, "1150m 5Gi", "OOM-killed 3 times in 35 days")

	// This server refuses long ranges, and may fail for old ones.
	var failsBefore time.Time
	limited := server.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		expect.NoError(t, r.ParseForm())
		seconds := func(key string) float64 { v, _ := strconv.ParseFloat(r.Form.Get(key), 64); return v }
		longest := time.Duration(seconds("end")-seconds("start")) * time.Second
		for _, part := range strings.Split(r.Form.Get("query"), "[")[1:] {
			d, _ := model.ParseDuration(part[:max(strings.IndexAny(part, ":]"), 0)])
			longest = max(longest, time.Duration(d))
		}
		if at := max(seconds("time"), seconds("end")); longest > 15*synth.Day || at > 0 && at < float64(failsBefore.Unix()) {
			http.Error(w, "the query is out of range", http.StatusBadRequest)
			return
		}
		r.Body, r.ContentLength, r.Method, r.URL.RawQuery = http.NoBody, 0, http.MethodGet, r.Form.Encode()
		server.ServeHTTP(w, r)
	})
	check("api", "35d", from(prom.Options{URL: limited, NoRemoteRead: true}), covered, "")
	failsBefore = ago(28 * synth.Day)
	failed := check("api", "35d", from(prom.Options{URL: limited, NoRemoteRead: true}), "4 4Gi", "the server failed")
	if !failed.LacksData() || strings.Contains(fmt.Sprint(failed.Reasons), "127.0.0.1") {
		t.Errorf("a failed piece gives %v", failed.Reasons)
	}

	saved := func(u *recommend.Usage) gitops.UsageFunc {
		file := filepath.Join(t.TempDir(), "usage.gz")
		expect.NoError(t, snapshot.New(end).Add("", usages{long.ID(): u}).Save(file))
		loaded, err := snapshot.Load(file)
		expect.NoError(t, err)
		return func(_ context.Context, cluster string, ids []size.WorkloadID, end time.Time) (usages, error) {
			return loaded.Usage(cluster, ids, end)
		}
	}
	check("api", "35d", saved(long.History), covered, "")
	check("api", "35d", saved(short.History), "4 4Gi", "missing on 21 of the 35 days")

	// A Follower reads the earlier days once the window asks for them, and keeps them while its columns move on.
	reader, err := prom.New(prom.Options{URL: server.URL})
	expect.NoError(t, err)
	follower, ids := reader.Follow(), []size.WorkloadID{long.ID(), id("shop/Deployment/killed")}
	_, err = follower.Read(t.Context(), ids, ago(21*time.Hour))
	expect.NoError(t, err)
	_, err = follower.Read(containerusage.Windows{ids[0]: 35 * synth.Day, ids[1]: 35 * synth.Day}.In(t.Context()), ids, ago(20*time.Hour))
	expect.NoError(t, err)
	followed := func(ctx context.Context, _ string, ids []size.WorkloadID, end time.Time) (usages, error) {
		return follower.Read(ctx, ids, end)
	}
	check("api", "35d", followed, covered, "")
	check("killed", "35d", followed, "1150m 5Gi", "OOM-killed 3 times in 35 days")
}

// BenchmarkLongWindow reports the memory that the usage of ten containers keeps under a window of 90 days, over that under the default.
func BenchmarkLongWindow(b *testing.B) {
	var workloads []synth.Workload
	var ids []size.WorkloadID
	for i := range 10 {
		workloads = append(workloads, billing(fmt.Sprint("api", i), 91))
		ids = append(ids, workloads[i].ID)
	}
	server := testbed.StartPrometheus(b, synth.History(end, workloads...)...)
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	kept := func(window time.Duration, days int) (bytes float64, took time.Duration) {
		reader, err := prom.New(prom.Options{URL: server.URL, Window: window})
		expect.NoError(b, err)
		start := time.Now()
		usage, err := reader.Read(b.Context(), ids, end)
		took = time.Since(start)
		expect.NoError(b, err)
		if slices.ContainsFunc(ids, func(id size.WorkloadID) bool { return len(usage[id].Containers["app"].Days) < days }) {
			b.Fatal("days are missing")
		}
		with := heap()
		runtime.KeepAlive(usage)
		return with - heap(), took
	}
	for b.Loop() {
		usual, usualTime := kept(0, 0)
		long, longTime := kept(90*synth.Day, 90)
		b.ReportMetric(usual/1024/float64(len(ids)), "KiB/container")
		b.ReportMetric(long/usual, "memory-ratio")
		b.ReportMetric(float64(longTime)/float64(usualTime), "time-ratio")
	}
}
