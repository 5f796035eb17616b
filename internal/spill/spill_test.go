package spill

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

var sameBits = cmp.Comparer(func(a, b recommend.Series) bool {
	for i := range min(len(a), len(b)) {
		if math.Float32bits(a[i]) != math.Float32bits(b[i]) {
			return false
		}
	}
	return len(a) == len(b) && (a == nil) == (b == nil)
})

// noisy returns usage that packs to about a fifth of what a store holds in memory.
func noisy(seed uint64) *recommend.Usage {
	random := rand.New(rand.NewPCG(seed, 0))
	series := func() recommend.Series {
		s := recommend.NewSeries(inMemory / 100)
		for i := range len(s) - 3 {
			s[i] = random.Float32()
		}
		return s
	}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return &recommend.Usage{Start: start, Step: time.Minute, Containers: map[string]*recommend.History{
		"none": nil, "init": {Runs: 2}, "proxy": {Memory: series()},
		"app": {
			CPU: series(), RSS: series(), Throttled: series(), Pods: []uint16{3, 0, 65535}, OOMKills: []recommend.OOMKill{{Time: start}},
			Limits: size.Resources{}.With(size.LimitMemory, 1<<40+1).With(size.LimitCPU, 0), StartupCPU: 1.0 / 3,
			Days:   []recommend.Day{{Start: start, Covered: time.Hour, CPU: 1, BusiestHour: 2, Memory: 3, RSS: 4, TotalCPU: 5, TotalMemory: 6}},
			Health: &recommend.Health{Pressure: series(), EvictionsKnown: true},
		},
	}}
}

// fill keeps twice what a store holds in memory, and checks that all of it comes back.
func fill(t *testing.T, s *Store) (last *Usage) {
	t.Helper()
	var kept []*Usage
	for seed := range uint64(10) {
		u := noisy(seed)
		kept = append(kept, s.Keep(u))
		if !cmp.Equal(u, noisy(seed), sameBits) {
			t.Fatal("Keep changed the usage")
		}
	}
	for seed, u := range kept {
		if !cmp.Equal(u.Whole(), noisy(uint64(seed)), sameBits) {
			t.Errorf("usage %d came back changed", seed)
		}
	}
	return kept[len(kept)-1]
}

func TestColumnsLeaveMemoryAndComeBack(t *testing.T) {
	dir, s := t.TempDir(), &Store{}
	t.Setenv("TMPDIR", dir)
	last := fill(t, s)
	if brief := last.Brief(); brief.Containers != nil || brief.Step != time.Minute {
		t.Error("the brief usage should lack the histories, and only those")
	}
	if left, _ := os.ReadDir(dir); s.Held() > inMemory || s.Err() != nil || len(left) > 0 {
		t.Errorf("holds %d bytes, with the error %v and the files %v", s.Held(), s.Err(), left)
	}

	expect.NoError(t, s.file.Truncate(10))
	if got := last.Whole().Partial; !strings.Contains(got, "cannot be read") || last.Brief().Partial != "" {
		t.Errorf("usage that cannot be read is partial for %q", got)
	}
}

func TestWithoutATemporaryDirectoryNothingIsLost(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	s := &Store{}
	fill(t, s)
	if err := s.Err(); err == nil || !strings.Contains(err.Error(), "set TMPDIR") || strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
}

func TestNoStoreKeepsUsageAsItIs(t *testing.T) {
	var s *Store
	if u := noisy(1); s.Keep(u).Brief() != u || s.Keep(u).Whole() != u || s.Keep(nil).Whole() != nil {
		t.Error("got other usage")
	}
}
