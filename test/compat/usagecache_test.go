package compat

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// The sample was read from a server on which the container used twice as much.
func TestKeptUsage(t *testing.T) {
	end, dir := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC), t.TempDir()
	container := synth.Container{Name: "app", CPU: synth.Flat(0.25), Memory: synth.Flat(100), RSS: synth.Flat(50), Throttled: synth.Flat(0.25)}
	series := synth.History(end, synth.Workload{ID: api, Age: synth.Day, Containers: []synth.Container{container}})
	reader := must(prom.New(prom.Options{URL: "http://generated.invalid", Transport: synth.Transport(series)}))
	store := must(usagecache.Open(dir, usagecache.Owner{Server: "server", Login: "login", Key: "key"}, func(err error) { t.Error(err) }))
	ctx := usagecache.With(t.Context(), &usagecache.Cache{Store: store, Refresh: usagecache.Lifetime, Now: func() time.Time { return end }})
	must(reader.Read(ctx, []size.WorkloadID{api}, end))
	ofWorkload := slices.MaxFunc(must(filepath.Glob(filepath.Join(dir, "*"))), func(a, b string) int {
		return cmp.Compare(must(os.Stat(a)).Size(), must(os.Stat(b)).Size())
	})
	expect.NoError(t, os.WriteFile(ofWorkload, must(os.ReadFile("testdata/cache-v1.usage")), 0o600))
	h := must(reader.Read(ctx, []size.WorkloadID{api}, end))[api].Containers["app"]
	old, last := len(h.CPU)-100, len(h.CPU)-1
	expect.Equal(t, []float32{h.CPU[old], h.Memory[old], h.RSS[old], h.Throttled[old], h.Memory[last]}, []float32{0.5, 200, 100, 0.5, 100})
}
