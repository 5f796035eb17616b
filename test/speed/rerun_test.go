//go:build unix

package speed

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

// A load is what a server has done, by its own counts.
type load struct{ cpu, bytes, requests float64 }

// BenchmarkRerun sets the server's load for a plan beside that for the plan of six hours earlier, which filled the cache.
func BenchmarkRerun(b *testing.B) {
	snug, err := testbed.Snug()
	expect.NoError(b, err)
	server := testbed.StartCompacted(b, end, small.seriesOfAge(15*synth.Day))
	for _, way := range []struct {
		name, settings string
		rounds         int // The server counts its CPU time in hundredths of a second.
	}{{"remote-read", "version: 1", 10}, {"queries", "prometheus: {remote_read: false}", 3}} {
		b.Run(way.name, func(b *testing.B) {
			root := small.repository(b)
			expect.NoError(b, os.WriteFile(root+"/.snug.yaml", []byte(way.settings), 0o644))
			plan := func(home string, at time.Time, total *load, flags ...string) []byte {
				cmd := exec.Command(snug, "plan", root, "--prometheus", server.URL, "--at", at.Format(time.RFC3339), "-o", "json")
				cmd.Args, cmd.Env, cmd.Stderr = append(cmd.Args, flags...), []string{"HOME=" + home}, os.Stderr
				idle, before := loadOf(b, server), loadOf(b, server)
				out, err := cmd.Output()
				expect.NoError(b, err)
				after := loadOf(b, server)
				total.cpu += after.cpu - before.cpu - (before.cpu - idle.cpu) // less what it takes to report the load
				total.bytes, total.requests = total.bytes+after.bytes-before.bytes, total.requests+after.requests-before.requests
				return out
			}
			var first, second load
			whole := plan(b.TempDir(), end, new(load), "--no-cache")
			for b.Loop() {
				for range way.rounds {
					home := b.TempDir()
					plan(home, end.Add(-6*time.Hour), &first)
					if !bytes.Equal(plan(home, end, &second), whole) {
						b.Fatal("the plan differs from that of a whole read")
					}
				}
			}
			for i, l := range []load{first, second} {
				n := float64(b.N * way.rounds)
				b.Logf("run %d: %.3f s of the server's CPU, %.2f MB, %.0f requests", i+1, l.cpu/n, l.bytes/n/1e6, l.requests/n)
			}
			b.ReportMetric(second.cpu/first.cpu, "second/first-cpu")
			b.ReportMetric(second.bytes/first.bytes, "second/first-bytes")
			b.ReportMetric(0, "ns/op") // leaves it out
		})
	}
}

func loadOf(b *testing.B, server *testbed.Prometheus) load {
	resp, err := http.Get(server.URL + "/metrics")
	expect.NoError(b, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	expect.NoError(b, err)
	sum := func(pattern string) (total float64) {
		for _, m := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(text, -1) {
			v, err := strconv.ParseFloat(string(m[1]), 64)
			expect.NoError(b, err)
			total += v
		}
		return total
	}
	const api = `\{.*/api/v1/.*\}`
	return load{sum(`process_cpu_seconds_total`), sum(`prometheus_http_response_size_bytes_sum` + api), sum(`prometheus_http_requests_total` + api)}
}
