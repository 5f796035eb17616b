package usage

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

func TestAPlanFromKeptUsageEqualsOneFromAWholeRead(t *testing.T) {
	t.Parallel()
	binary, err := testbed.Snug()
	expect.NoError(t, err)
	first := ago(6 * time.Hour)
	busy := func(w *workload, c *container) {
		w.Age, w.Scrape = 15*day, 2*time.Minute
		c.CPU, c.Memory = synth.Daily(0.1, 0.4).Noisy(0.3), synth.Daily(200*mi, 300*mi).Noisy(0.1)
	}
	s := of(nil,
		oversized("shop", "Deployment", "late", busy, func(_ *workload, c *container) {
			c.Memory = c.Memory.During(first.Add(-16*time.Minute), 10*time.Minute, gi)
		}),
		oversized("shop", "Deployment", "leaving", busy, func(_ *workload, c *container) {
			c.Memory = c.Memory.During(ago(14*day+time.Hour), 10*time.Minute, gi)
		}),
		oversized("shop", "Deployment", "rolled", busy, replicas(2), func(w *workload, _ *container) {
			w.Rollouts = []time.Time{ago(5 * day), ago(2 * time.Hour)}
		}),
		oversized("shop", "StatefulSet", "killed", busy, sized("requests.cpu=2 requests.memory=1Gi limits.memory=1Gi"),
			func(_ *workload, c *container) { c.OOMKills = []time.Time{ago(3 * day), ago(time.Hour)} }),
		oversized("shop", "CronJob", "nightly"))
	isLate := func(x synth.Series) bool { return fromKubelet(x) && strings.HasPrefix(x.Labels["pod"], "late-") }
	onTime := func(at time.Time) bool { return at.Before(first.Add(-20 * time.Minute)) }
	store := testbed.StartPrometheus(t, thinning(isLate, onTime)(s.series)...)

	var sent testbed.Meter
	url, storeAPI := "http://"+sent.Before(t, strings.TrimPrefix(store.URL, "http://")), sent.Before(t, store.StoreAPI)
	ways := []string{fmt.Sprintf("{url: %q, store_api: %q}", url, storeAPI), fmt.Sprintf("{url: %q, remote_read: false}", url)}
	root, home := t.TempDir(), t.TempDir()
	for name, text := range s.files() {
		expect.NoError(t, os.WriteFile(filepath.Join(root, filepath.Base(name)), []byte(text), 0o644))
	}
	plan := func(way string, at time.Time, flags ...string) (string, int64) {
		expect.NoError(t, os.WriteFile(filepath.Join(root, ".snug.yaml"), []byte("prometheus: "+way), 0o644))
		cmd := exec.Command(binary, slices.Concat([]string{"plan", root, "--at", at.Format(time.RFC3339), "-o", "json"}, flags)...)
		cmd.Env, cmd.Stderr = []string{"HOME=" + home}, t.Output()
		out, err := cmd.Output()
		expect.NoError(t, err)
		return string(out), sent.Swap(0)
	}

	for _, way := range ways {
		plan(way, first)
	}
	store.Add(t, thinning(isLate, func(at time.Time) bool { return !onTime(at) })(pick(s.series, isLate))...)
	for _, way := range ways {
		got, some := plan(way, end)
		want, all := plan(way, end, "--no-cache")
		expect.Equal(t, got, want)
		expect.Equal(t, strings.Count(want, `"action": "change"`), 5)
		if some > all/2 {
			t.Errorf("%s: the server sent %d bytes, and %d for a whole read", way, some, all)
		}
	}
}
