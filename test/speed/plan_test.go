//go:build unix

package speed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

// A cost is what one run took. Requests and server are the server's own counts.
type cost struct {
	wall, client, server time.Duration
	requests, peakMiB    float64
}

func (c cost) String() string {
	return fmt.Sprintf("%5.2f s; CPU %5.2f s here and %5.2f s in the server; %4.0f requests; %3.0f MiB", c.wall.Seconds(), c.client.Seconds(), c.server.Seconds(), c.requests, c.peakMiB)
}

type costs []cost

// mean has the highest peak.
func (all costs) mean() (m cost) {
	n := time.Duration(len(all))
	for _, c := range all {
		m = cost{m.wall + c.wall/n, m.client + c.client/n, m.server + c.server/n, m.requests + c.requests/float64(n), max(m.peakMiB, c.peakMiB)}
	}
	return m
}

type decision struct {
	Name, Action string
	Proposed     json.RawMessage
	Usage        struct{ CoverageHours float64 }
}

type bench struct {
	*testing.B
	snug   string
	server *testbed.Prometheus
}

// A way is a way to read a store.
type way struct {
	name     string
	settings string // under prometheus in .snug.yaml
}

var (
	byDefault = way{name: "plan"}
	byQueries = way{"queries", "remote_read: false"}
)

// BenchmarkPlan has a part for each fleet on Prometheus. Each sets its runs beside a baseline of its own.
func BenchmarkPlan(tb *testing.B) {
	b := start(tb, testbed.PlainPrometheus, dataName, small, single, large)
	b.compareFleets(byDefault, byQueries)
	tb.Run(large.name, func(tb *testing.B) { bench{tb, b.snug, b.server}.grow() })
}

func BenchmarkThanos(tb *testing.B) {
	b := start(tb, testbed.Thanos, dataName+"-thanos", small, single)
	b.compareFleets(way{"plan", "store_api: " + b.server.StoreAPI}, byQueries)
}

func BenchmarkVictoriaMetrics(tb *testing.B) {
	start(tb, testbed.VictoriaMetrics, dataName+"-victoria-metrics", small, single).compareFleets(byDefault, byQueries)
}

// BenchmarkLiveFleet is BenchmarkFleet for 10,000 containers in Kustomize apps, with their usage in Prometheus.
func BenchmarkLiveFleet(tb *testing.B) {
	b := start(tb, testbed.PlainPrometheus, dataName+"-huge", huge)
	var plans costs
	for b.Loop() {
		_, took := b.plan(huge, byDefault)
		plans = append(plans, took)
	}
	b.Log(plans.mean())
	b.ReportMetric(plans.mean().peakMiB, "peak-MiB")
	b.ReportMetric(0, "ns/op") // leaves it out
}

func start(tb *testing.B, store testbed.Store, name string, fleets ...fleet) bench {
	binary := snugBinary(tb)
	server := store.StartKept(tb, name, func() (all []testbed.Copies) {
		for _, f := range fleets {
			all = append(all, f.series()...)
		}
		return all
	})
	forgetPeak()
	return bench{tb, binary, server}
}

func (b bench) compareFleets(ways ...way) {
	for _, f := range []fleet{small, single} {
		b.Run(f.name, func(tb *testing.B) { bench{tb, b.snug, b.server}.compare(f, ways) })
	}
}

// firstDecided has each fleet's first plan, on whichever store that was.
var firstDecided = map[fleet][]decision{}

// compare reports how many times faster than KRR's queries each way of reading is.
func (b bench) compare(f fleet, ways []way) {
	decided, _ := b.plan(f, ways[0]) // brings the binary and the data into memory
	if firstDecided[f] == nil {
		firstDecided[f] = decided
	}
	send := f.krr(b.server.URL)
	var krr costs
	plans := map[way]costs{}
	for b.Loop() {
		krr = append(krr, b.measure(func(*cost) { expect.NoError(b.B, send()) }))
		for _, w := range ways {
			decided, took := b.plan(f, w)
			if !reflect.DeepEqual(decided, firstDecided[f]) {
				b.Errorf("%s: other decisions than the first plan's", w.name)
			}
			plans[w] = append(plans[w], took)
		}
	}
	b.Logf("%-8s %s", "krr", krr.mean())
	for _, w := range ways {
		b.Logf("%-8s %s", w.name, plans[w].mean())
		b.ratio("krr/"+w.name, krr.mean(), plans[w].mean())
	}
}

// grow reports how many times longer the large fleet takes than the small one.
func (b bench) grow() {
	b.plan(small, byDefault)
	b.plan(large, byDefault)
	var base, grown costs
	for b.Loop() {
		_, tookSmall := b.plan(small, byDefault)
		_, tookLarge := b.plan(large, byDefault)
		base, grown = append(base, tookSmall), append(grown, tookLarge)
	}
	b.Logf("small: %s", base.mean())
	b.Logf("large: %s", grown.mean())
	b.ratio("large/small", grown.mean(), base.mean())
	b.ReportMetric(grown.mean().peakMiB, "large-MiB")
}

// ratio reports elapsed time, and CPU time, which other work on the machine disturbs less.
func (b bench) ratio(name string, of, to cost) {
	b.ReportMetric(of.wall.Seconds()/to.wall.Seconds(), name+"-wall")
	b.ReportMetric((of.client+of.server).Seconds()/(to.client+to.server).Seconds(), name+"-cpu")
	b.ReportMetric(0, "ns/op") // leaves it out
}

// configured returns the fleet's repository, set up to read a server in some way.
func (f fleet) configured(b *testing.B, url string, w way) string {
	root, settings := f.repository(b), fmt.Sprintf("prometheus:\n  url: %s\n  %s\n", url, w.settings)
	expect.NoError(b, os.WriteFile(filepath.Join(root, ".snug.yaml"), []byte(settings), 0o644))
	return root
}

// plan starts with an empty home, and so with no cache.
func (b bench) plan(f fleet, w way) ([]decision, cost) {
	cmd := exec.Command(b.snug, "plan", f.configured(b.B, b.server.URL, w), "--at", end.Format(time.RFC3339), "-o", "json")
	var out bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + b.TempDir()}, &out, os.Stderr
	took := b.measure(func(c *cost) {
		expect.NoError(b.B, cmd.Run())
		*c = costOf(cmd.ProcessState)
	})
	var plan struct{ Containers []decision }
	expect.NoError(b.B, json.Unmarshal(out.Bytes(), &plan))
	unread := slices.ContainsFunc(plan.Containers, func(d decision) bool { return d.Usage.CoverageHours < 335 })
	edited := slices.ContainsFunc(plan.Containers, func(d decision) bool { return d.Action == "change" })
	if len(plan.Containers) != f.teams*f.perTeam() || unread || !edited {
		b.Fatalf("the plan is not whole, so its time means nothing:\n%.2000s", &out)
	}
	return plan.Containers, took
}

func (b bench) measure(run func(*cost)) cost {
	var c cost
	before, start := b.counters(), time.Now()
	run(&c)
	c.wall = time.Since(start)
	after := b.counters()
	c.server, c.requests = after.server-before.server, after.requests-before.requests
	return c
}

// requestCounters match each store's own count of the requests to its API.
var requestCounters = map[testbed.Store]string{
	testbed.PlainPrometheus: `prometheus_http_requests_total\{.*/api/v1/.*\}`,
	testbed.Thanos:          `http_requests_total\{.*handler="(?:query|stores)".*\}`,
	testbed.VictoriaMetrics: `vm_http_requests_total\{path="/api/v1/.*\}`,
}

// counters returns what the store's processes have spent since they started.
func (b bench) counters() (c cost) {
	if b.server.Store == testbed.VictoriaMetrics {
		time.Sleep(1100 * time.Millisecond) // It renews its metrics once a second.
	}
	for _, process := range b.server.Processes() {
		resp, err := http.Get(process + "/metrics")
		expect.NoError(b.B, err)
		text, err := io.ReadAll(resp.Body)
		expect.NoError(b.B, errors.Join(err, resp.Body.Close()))
		c.server += time.Duration(b.sum(text, "process_cpu_seconds_total") * float64(time.Second))
		c.requests += b.sum(text, requestCounters[b.server.Store])
	}
	return c
}

func (b bench) sum(metrics []byte, pattern string) (sum float64) {
	for _, m := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(metrics, -1) {
		v, err := strconv.ParseFloat(string(m[1]), 64)
		expect.NoError(b.B, err)
		sum += v
	}
	return sum
}
