package usage

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

func TestAReloadKeepsTheUsageUnlessItChangesTheServer(t *testing.T) {
	t.Parallel()
	end, api := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	in := func(cluster string, memory float64) []synth.Series {
		return synth.History(end, synth.Workload{ID: api, Age: 20 * time.Hour, Labels: map[string]string{"cluster": cluster},
			Containers: []synth.Container{{Name: "app", CPU: synth.Flat(0.1), Memory: synth.Flat(memory)}}})
	}
	server := testbed.StartPrometheus(t, slices.Concat(in("eu", 100*synth.Mi), in("us", 200*synth.Mi))...)
	var current *config.Config
	read := new(Source).Follow(func() *config.Config { return current }, "")
	// past returns the memory of ten hours ago.
	past := func(c config.Config) float32 {
		t.Helper()
		current = &c
		usage, err := read(t.Context(), []size.WorkloadID{api}, end)
		if err != nil {
			t.Fatal(err)
		}
		memory := usage[api].Containers["app"].Memory
		return memory[len(memory)-120] / synth.Mi
	}
	c := config.Config{Prometheus: config.Prometheus{URL: server.URL, Matchers: map[string]string{"cluster": "eu"}}}
	first := past(c)
	// Only a whole read finds this.
	for _, s := range in("eu", 0) {
		if s.Name() == "container_memory_working_set_bytes" {
			s.Samples = func(yield func(int64, float64) bool) { yield(end.Add(-10*time.Hour).UnixMilli()+1, 150*synth.Mi) }
			server.Add(t, s.With("job", "imported"))
		}
	}
	c.Actuator.Paused = true
	paused := past(c)
	c.Prometheus.URL = server.Behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	moved := past(c)
	c.Prometheus.Matchers = map[string]string{"cluster": "us"}
	if got, want := []float32{first, paused, moved, past(c)}, []float32{100, 100, 150, 200}; !slices.Equal(got, want) {
		t.Errorf("the memory was %v Mi, want %v", got, want)
	}
}

func TestASnapshotIsLoadedOnceACycle(t *testing.T) {
	taken := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)
	s := Source{SnapshotFile: filepath.Join(t.TempDir(), "usage.json.gz")}
	follow := s.Follow(config.Default, "")
	var versions []int
	// read replaces the file with one that is a second newer, and notes which one answers.
	read := func(ctx context.Context, ids []size.WorkloadID) {
		t.Helper()
		if err := snapshot.New(taken.Add(time.Duration(len(versions))*time.Second)).Add("", nil).Save(s.SnapshotFile); err != nil {
			t.Fatal(err)
		}
		if _, err := follow(ctx, ids, taken); err != nil {
			t.Fatal(err)
		}
		versions = append(versions, s.Snapshot.At.Second())
	}
	ids := []size.WorkloadID{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	fillsBatch := func(id size.WorkloadID) batch.Item { return batch.Item{Workload: id, Containers: batch.Containers} }
	for range 2 {
		for ctx, some := range batch.Split(t.Context(), ids, fillsBatch) {
			read(ctx, some)
		}
	}
	read(t.Context(), ids[:1])
	read(t.Context(), ids[:1])
	if want := []int{0, 0, 0, 3, 3, 3, 6, 7}; !slices.Equal(versions, want) {
		t.Errorf("two cycles and two single reads saw the versions %v, want %v", versions, want)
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
