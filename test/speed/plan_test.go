//go:build unix

package speed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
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

// BenchmarkPlan has a part for each fleet. Each sets its runs beside a baseline of its own.
func BenchmarkPlan(tb *testing.B) {
	binary, err := testbed.Snug()
	if err != nil {
		tb.Fatal(err)
	}
	b := bench{B: tb, snug: binary}
	b.server = testbed.StartKeptPrometheus(tb, dataName, func() []testbed.Copies { return slices.Concat(small.series(), single.series(), large.series()) })
	forgetPeak()
	// The fallback also pays for this proxy.
	queriesOnly := b.server.Behind(tb, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path == "/api/v1/read" {
			http.NotFound(w, r)
			return
		}
		server.ServeHTTP(w, r)
	})
	for _, f := range []fleet{small, single} {
		tb.Run(f.name, func(tb *testing.B) { bench{tb, b.snug, b.server}.compare(f, queriesOnly) })
	}
	tb.Run(large.name, func(tb *testing.B) { bench{tb, b.snug, b.server}.grow() })
}

// compare reports how many times faster than KRR's queries each way of reading is.
func (b bench) compare(f fleet, queriesOnly string) {
	b.plan(f, b.server.URL) // brings the binary and the data into memory
	send := f.krr(b.server.URL)
	var krr, remote, fallback costs
	for b.Loop() {
		krr = append(krr, b.measure(func(*cost) { expect.NoError(b.B, send()) }))
		decided, took := b.plan(f, b.server.URL)
		decidedByQuery, tookByQuery := b.plan(f, queriesOnly)
		if !reflect.DeepEqual(decided, decidedByQuery) {
			b.Error("remote read and queries led to different decisions")
		}
		remote, fallback = append(remote, took), append(fallback, tookByQuery)
	}
	b.Logf("KRR's queries: %s", krr.mean())
	b.Logf("remote read:   %s", remote.mean())
	b.Logf("fallback:      %s", fallback.mean())
	b.ratio("krr/plan", krr.mean(), remote.mean())
	b.ratio("krr/fallback", krr.mean(), fallback.mean())
}

// grow reports how many times longer the large fleet takes than the small one.
func (b bench) grow() {
	b.plan(small, b.server.URL)
	b.plan(large, b.server.URL)
	var base, grown costs
	for b.Loop() {
		_, tookSmall := b.plan(small, b.server.URL)
		_, tookLarge := b.plan(large, b.server.URL)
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

func (b bench) plan(f fleet, server string) ([]decision, cost) {
	cmd := exec.Command(b.snug, "plan", f.repository(b.B), "--prometheus", server, "--at", end.Format(time.RFC3339), "-o", "json")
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
	const cpu, requests = `process_cpu_seconds_total`, `prometheus_http_requests_total\{.*/api/v1/.*\}`
	var c cost
	cpuBefore, requestsBefore, start := b.counter(cpu), b.counter(requests), time.Now()
	run(&c)
	c.wall = time.Since(start)
	c.server, c.requests = time.Duration((b.counter(cpu)-cpuBefore)*float64(time.Second)), b.counter(requests)-requestsBefore
	return c
}

// counter sums the server's own metrics that match a pattern.
func (b bench) counter(pattern string) (sum float64) {
	resp, err := http.Get(b.server.URL + "/metrics")
	expect.NoError(b.B, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	expect.NoError(b.B, err)
	for _, m := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(text, -1) {
		v, err := strconv.ParseFloat(string(m[1]), 64)
		expect.NoError(b.B, err)
		sum += v
	}
	return sum
}
