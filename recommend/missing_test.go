package recommend

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/snug-k8s/snug/size"
)

// Any loss that can be noticed must lower nothing. One that leaves seven fresh days
// cannot be told from short retention, and must do no harm while what is left has the peaks.
func TestMissingDataLowersNothingThatFullDataWouldNot(t *testing.T) {
	lowered := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		s := randomPod(r)
		loss, from, length := r.IntN(6), r.IntN(steps), r.IntN(steps)
		if loss < 5 { // a busy time that the loss may hide
			for i := from; i < min(from+1+length/2, steps); i++ {
				s.CPU[i], s.Memory[i] = 1, 1<<30
				if sum := s.Usage.Containers[size.PodLevel]; sum != nil {
					sum.CPU[i], sum.Memory[i] = sum.CPU[i]+0.9, sum.Memory[i]+824<<20
				}
			}
		}
		full := Decide(s.Input)
		gone := []func(i int) bool{
			func(i int) bool { return i >= from && i < from+length }, // flagged below
			func(i int) bool { return (i+from)%steps > steps*48/100 },
			func(i int) bool { return i%5 < 3 },
			func(i int) bool { return i >= min(from, steps-stepsADay-2) },
			func(int) bool { return true },
			func(i int) bool { return i >= from && i < from+length },
		}[loss]
		if loss == 0 {
			s.Usage.Partial = "a store is down"
		}
		for _, h := range []*History{s.History, s.Usage.Containers[size.PodLevel]} {
			for i := 0; h != nil && i < steps; i++ {
				if gone(i) {
					h.CPU[i], h.Memory[i] = float32(math.NaN()), float32(math.NaN())
				}
			}
		}
		for i, d := range Decide(s.Input) {
			// The sidecar's data is whole, but it shares an autoscaler's range with the others.
			if d.Container == "proxy" && loss > 0 {
				continue
			}
			for _, f := range size.Fields() {
				if full[i].Proposed.Get(f) < d.Current.Get(f) {
					lowered++
				}
				if d.Proposed.Get(f) < min(d.Current.Get(f), full[i].Proposed.Get(f)) {
					t.Errorf("seed %d, loss %d: %s of %s goes from %s to %s, and to %s on full data", seed, loss, f, d.Container, d.Current.Text(f), d.Proposed.Text(f), full[i].Proposed.Text(f))
				}
			}
		}
	}
	if lowered < 100 {
		t.Errorf("full data lowered only %d values, which proves little", lowered)
	}
}
