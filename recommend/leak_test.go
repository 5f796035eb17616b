package recommend

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/snug-k8s/snug/size"
)

func has(d Decision, code string) bool {
	return slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code == code })
}

// relive runs snug after each day and applies what it proposes, which restarts the
// container, as a kill does. use gives the bytes that scrapes see, and those wanted, at an age in steps.
func relive(s *scene, days int, use func(age int) (seen, wanted int64)) (last Decision, raises int) {
	age := 0
	for range days {
		limit := size.FromRequirements(s.Pod.Containers[0].Resources).Get(size.LimitMemory)
		for range stepsADay {
			seen, wanted := use(age)
			if age++; wanted > limit {
				s.OOMKills, age = append(s.OOMKills, OOMKill{s.Now, limit}), 0
			}
			s.CPU, s.Memory, s.Now = append(s.CPU, 0.1), append(s.Memory, float32(min(seen, limit))), s.Now.Add(s.Usage.Step)
		}
		if last = Decide(s.Input)[0]; last.Action == Change {
			s.Pod.Containers[0].Resources, age, raises = last.Proposed.Requirements(), 0, raises+1
		}
	}
	return last, raises
}

func TestRaisesDoNotRunAway(t *testing.T) {
	burst := func(wanted int64) func(int) (int64, int64) {
		return func(age int) (int64, int64) { return 200 * size.Mi, int64(age/100) * wanted }
	}
	leaking := func(age int) (int64, int64) { n := 200*size.Mi + int64(age)*size.Mi; return n, n }
	for _, tc := range []struct {
		name        string
		days        int
		use         func(int) (int64, int64)
		max         int64
		least, most int64 // the last limit
		code        string
	}{
		{"three raises, then a pause", 12, burst(1 << 50), 0, size.Gi, 2 * size.Gi, CodeOOMRepeats},
		{"a burst that takes any limit", 120, burst(1 << 50), 0, size.Gi, 5 * size.Gi, CodeOOMRepeats},
		{"a leak", 120, leaking, 0, 600 * size.Mi, 1536 * size.Mi, CodeLeak},
		{"a leak under a max", 40, leaking, 3 * size.Gi, 3 * size.Gi, 3 * size.Gi, CodeAtMax},
		{"a real need is met", 10, func(int) (int64, int64) { return 200 * size.Mi, 1000 * size.Mi }, 0, 1000 * size.Mi, 1536 * size.Mi, CodeWithinBand},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScene(values4("130m 256Mi - 512Mi"))
			s.policy.Memory.Max = tc.max
			d, raises := relive(s, tc.days, tc.use)
			if limit := d.Proposed.Get(size.LimitMemory); limit < tc.least || limit > tc.most || d.Action == Change || !has(d, tc.code) {
				t.Errorf("after %d changes: %s %v %v", raises, d.Action, d.Proposed, d.Reasons)
			}
		})
	}
}

func TestWhatLooksLikeALeak(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for name, tc := range map[string]struct {
		mebibytes func(days float64) float64
		want      bool
	}{
		"slow, in noise":   {func(d float64) float64 { return 200 + 20*d + 10*r.Float64() }, true},
		"between restarts": {func(d float64) float64 { return 200 + 400*math.Mod(d, 0.7) }, true},
		"noise":            {func(float64) float64 { return 200 + 100*r.Float64() }, false},
		"a daily cycle":    {func(d float64) float64 { return 300 + 100*math.Sin(2*math.Pi*d) }, false},
		"a cache settling": {func(d float64) float64 { return 500 - 300*math.Exp(-d/2) }, false},
		"one step":         {func(d float64) float64 { return 200 + d + 200*math.Floor(d/13) }, false},
	} {
		s := newScene(values4("130m 256Mi"))
		for i := range s.Memory {
			s.Memory[i] = float32(tc.mebibytes(float64(time.Duration(i)*s.Usage.Step)/float64(day)) * (1 << 20))
		}
		if d := Decide(s.Input)[0]; has(d, CodeLeak) != tc.want || d.Action != Change {
			t.Errorf("%s: %s %v", name, d.Action, d.Reasons)
		}
	}
}
