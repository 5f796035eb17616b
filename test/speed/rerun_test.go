//go:build unix

package speed

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

// BenchmarkRerun sets the server's load for a plan beside that for the plan of six hours earlier, which filled the cache.
func BenchmarkRerun(tb *testing.B) {
	series := func() []testbed.Copies { return small.seriesOfAge(15 * synth.Day) }
	for _, store := range []testbed.Store{testbed.PlainPrometheus, testbed.Thanos, testbed.VictoriaMetrics} {
		tb.Run(string(store), func(tb *testing.B) {
			b := bench{B: tb, snug: snugBinary(tb)}
			if store == testbed.PlainPrometheus {
				b.server = testbed.StartCompacted(tb, end, series())
			} else {
				b.server = store.StartKept(tb, dataName+"-rerun-"+string(store), series)
			}
			var sent testbed.Meter
			url, raw := "http://"+sent.Before(tb, strings.TrimPrefix(b.server.URL, "http://")), way{name: "raw"}
			if store == testbed.Thanos {
				raw.settings = "store_api: " + sent.Before(tb, b.server.StoreAPI)
			}
			for _, w := range []way{raw, byQueries} {
				tb.Run(w.name, func(tb *testing.B) { bench{tb, b.snug, b.server}.rerun(small.configured(tb, url, w), &sent) })
			}
		})
	}
}

// A load is what a server has done. The CPU time is by its own count, in hundredths of a second, so one round tells little.
type load struct{ cpu, bytes, requests float64 }

func (b bench) rerun(root string, sent *testbed.Meter) {
	plan := func(home string, at time.Time, total *load, flags ...string) []byte {
		cmd := exec.Command(b.snug, append([]string{"plan", root, "--at", at.Format(time.RFC3339), "-o", "json"}, flags...)...)
		cmd.Env, cmd.Stderr = []string{"HOME=" + home}, os.Stderr
		idle, before := b.counters(), b.counters()
		out, err := cmd.Output()
		expect.NoError(b.B, err)
		after := b.counters()
		total.cpu += (after.server - before.server - (before.server - idle.server)).Seconds() // less what it takes to report the load
		total.bytes, total.requests = total.bytes+float64(sent.Swap(0)), total.requests+after.requests-before.requests
		return out
	}
	var first, second load
	whole := plan(b.TempDir(), end, new(load), "--no-cache")
	for b.Loop() {
		home := b.TempDir()
		plan(home, end.Add(-6*time.Hour), &first)
		if !bytes.Equal(plan(home, end, &second), whole) {
			b.Fatal("the plan differs from that of a whole read")
		}
	}
	for i, l := range []load{first, second} {
		n := float64(b.N)
		b.Logf("run %d: %.3f s of the server's CPU, %.2f MB, %.0f requests", i+1, l.cpu/n, l.bytes/n/1e6, l.requests/n)
	}
	b.ReportMetric(second.cpu/first.cpu, "second/first-cpu")
	b.ReportMetric(second.bytes/first.bytes, "second/first-bytes")
	b.ReportMetric(0, "ns/op") // leaves it out
}
