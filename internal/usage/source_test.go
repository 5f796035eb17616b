package usage

import (
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

func TestAReloadKeepsTheUsageUnlessItChangesTheServer(t *testing.T) {
	t.Parallel()
	end, api := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	in := func(cluster string, memory float64, until time.Time, age time.Duration) []synth.Series {
		return synth.History(until, synth.Workload{ID: api, Age: age, Labels: map[string]string{"cluster": cluster},
			Containers: []synth.Container{{Name: "app", CPU: synth.Flat(0.1), Memory: synth.Flat(memory)}}})
	}
	server := testbed.StartPrometheus(t, slices.Concat(in("eu", 100*synth.Mi, end, 3*time.Hour), in("us", 200*synth.Mi, end, 3*time.Hour))...)
	var current *config.Config
	read := new(Source).Follow(func() *config.Config { return current }, "")
	// oldest returns the memory of the first step that has any.
	oldest := func(c config.Config) float32 {
		t.Helper()
		current = &c
		usage, err := read(t.Context(), []size.WorkloadID{api}, end)
		if err != nil {
			t.Fatal(err)
		}
		memory := usage[api].Containers["app"].Memory
		return memory[slices.IndexFunc(memory, func(v float32) bool { return v > 0 })] / synth.Mi
	}
	c := config.Config{Prometheus: config.Prometheus{URL: server.URL, Matchers: map[string]string{"cluster": "eu"}}}
	first := oldest(c)
	// Only a whole read finds this.
	server.Add(t, in("eu", 50*synth.Mi, end.Add(-4*time.Hour), time.Hour)...)
	c.Actuator.Paused = true
	paused := oldest(c)
	c.Prometheus.URL = server.Behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	moved := oldest(c)
	c.Prometheus.Matchers = map[string]string{"cluster": "us"}
	if got, want := []float32{first, paused, moved, oldest(c)}, []float32{100, 100, 50, 200}; !slices.Equal(got, want) {
		t.Errorf("the oldest memory was %v Mi, want %v", got, want)
	}
}

func TestAFreshSnapshotEndsTheWindow(t *testing.T) {
	taken := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)
	s := Source{SnapshotFile: filepath.Join(t.TempDir(), "usage.json.gz")}
	if err := snapshot.New(taken).Save(s.SnapshotFile); err != nil {
		t.Fatal(err)
	}
	if err := s.LoadSnapshot(); err != nil {
		t.Fatal(err)
	}
	for age, want := range map[time.Duration]time.Duration{23 * time.Hour: 0, 25 * time.Hour: 25 * time.Hour} {
		s.Now = func() time.Time { return taken.Add(age) }
		if got := s.End().Sub(taken); got != want {
			t.Errorf("at an age of %s the window ends %s after the snapshot, want %s", age, got, want)
		}
	}
}
