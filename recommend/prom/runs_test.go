package prom_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

func TestJobsOfOneGenerateNameAreRuns(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 60)
	var series []synth.Series
	for name, memory := range map[string]float64{
		"train-bcdfg": 100, "train-x2456": 200, long[:58] + "bcdfg": 300,
		"train-big-bcdfg": 900, "train-final": 900, "train-28934567": 900,
	} {
		series = append(series, steady("queue/Job/"+name, func(w *synth.Workload, c *synth.Container) {
			w.Age, c.Memory = time.Hour, synth.Flat(memory*synth.Mi)
		})...)
	}
	reader, err := prom.New(prom.Options{URL: "http://generated", Transport: synth.Transport(series)})
	if err != nil {
		t.Fatal(err)
	}
	train, cut, none := prom.RunsOf("queue", "train-"), prom.RunsOf("queue", long), prom.RunsOf("queue", "t")
	usage, err := reader.Read(t.Context(), []size.WorkloadID{train, cut, none}, end)
	if err != nil || usage[train] == nil || usage[cut] == nil || usage[none] != nil {
		t.Fatalf("got %v, %v; want usage for %s and %s only", usage, err, train, cut)
	}
	for id, want := range map[size.WorkloadID]struct {
		runs int
		peak float32
	}{train: {2, 200 * synth.Mi}, cut: {1, 300 * synth.Mi}} {
		h := usage[id].Containers["app"]
		peak := slices.Max(slices.DeleteFunc(slices.Clone(h.Memory), func(v float32) bool { return !(v > 0) }))
		if h.Runs != want.runs || peak != want.peak || usage[id].Partial != "" {
			t.Errorf("%s: %d runs, peak %v, partial %q; want %v", id, h.Runs, peak, usage[id].Partial, want)
		}
	}
}
