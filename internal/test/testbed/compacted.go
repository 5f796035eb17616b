package testbed

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
)

// StartCompacted starts Prometheus on series in the blocks that its default retention of 15 days leads to: of
// 18 hours, and shorter before the end. A read pays for each block that it touches, which one large block would hide.
func StartCompacted(t testing.TB, end time.Time, all []Copies) *Prometheus {
	t.Helper()
	p := &Prometheus{Store: PlainPrometheus, RemoteRead: true, dir: t.TempDir()}
	t.Cleanup(p.Stop)
	data, part := filepath.Join(p.dir, "data"), filepath.Join(p.dir, "part")
	expect.NoError(t, os.Mkdir(data, 0o755))
	samples := make([][]sample, len(all))
	for i, c := range all {
		for at, v := range c.Of.Samples {
			samples[i] = append(samples[i], sample{at, v})
		}
	}
	hours := []time.Duration{2, 2, 2, 6, 6}
	for n, from := 0, end; end.Sub(from) < 15*synth.Day; n++ {
		if n == len(hours) {
			hours = append(hours, 18)
		}
		from = from.Add(-hours[n] * time.Hour)
		expect.NoError(t, writeCopies(part, takeSince(all, samples, from.UnixMilli())))
		id := fmt.Sprintf("%s%03d", blockID[:len(blockID)-3], n)
		meta, err := os.ReadFile(filepath.Join(part, blockID, "meta.json"))
		expect.NoError(t, err)
		expect.NoError(t, os.Rename(filepath.Join(part, blockID), filepath.Join(data, id)))
		expect.NoError(t, os.WriteFile(filepath.Join(data, id, "meta.json"), bytes.ReplaceAll(meta, []byte(blockID), []byte(id)), 0o644))
		expect.NoError(t, os.Remove(part))
	}
	binary, err := Binary("prometheus")
	expect.NoError(t, err)
	expect.NoError(t, p.start(regexp.MustCompile(`"Listening on" .*address=(127\.0\.0\.1:\d+)\s`), "Server is ready",
		binary, "--config.file="+os.DevNull, "--storage.tsdb.path="+data, "--web.listen-address=127.0.0.1:0",
		"--storage.tsdb.retention.time=50y", "--storage.tsdb.max-block-duration=2h")) // so that it joins none
	return p
}

type sample struct {
	at    int64
	value float64
}

// takeSince returns the series with their samples from a time on, and takes those off samples.
func takeSince(all []Copies, samples [][]sample, from int64) (parts []Copies) {
	for i, c := range all {
		n := len(samples[i])
		for n > 0 && samples[i][n-1].at >= from {
			n--
		}
		taken := samples[i][n:]
		c.Of.Samples = func(yield func(int64, float64) bool) {
			for _, s := range taken {
				if !yield(s.at, s.value) {
					return
				}
			}
		}
		samples[i], parts = samples[i][:n], append(parts, c)
	}
	return parts
}
