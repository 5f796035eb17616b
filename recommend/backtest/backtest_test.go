package backtest

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// daily returns an hourly series with one level of cores and Mi for each day.
func daily(levels ...[2]float32) Series {
	s := Series{Name: "api", Step: time.Hour}
	for _, l := range levels {
		s.CPU = append(s.CPU, slices.Repeat(recommend.Series{l[0]}, 24)...)
		s.Memory = append(s.Memory, slices.Repeat(recommend.Series{l[1] * (1 << 20)}, 24)...)
	}
	return s
}

// erratic returns 40 days with shifts, bursts and gaps.
func erratic(r *rand.Rand) Series {
	s := Series{Name: "api", Step: time.Hour, CPU: recommend.NewSeries(40 * 24), Memory: recommend.NewSeries(40 * 24)}
	cpu, memory := 0.2, 3e8
	for i := 0; i < len(s.CPU); i++ {
		s.CPU.Raise(i, cpu*r.ExpFloat64())
		s.Memory.Raise(i, memory*(1+r.ExpFloat64()/10))
		switch r.IntN(200) {
		case 0, 1:
			cpu, memory = 2*r.Float64(), 1e9*r.ExpFloat64()
		case 2:
			i += r.IntN(72)
		}
	}
	return s
}

func mustRun(t *testing.T, warmup int, series ...Series) *Result {
	t.Helper()
	result, err := Run(t.Context(), series, warmup)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestScoresWorkedByHand(t *testing.T) {
	result := mustRun(t, 1, daily([2]float32{0.1, 200}, [2]float32{0.1, 200}, [2]float32{0.4, 400}, [2]float32{0.4, 400}))
	wantDecisions := []Decision{{"api", 1, 130, 256 * size.Mi}, {"api", 2, 130, 256 * size.Mi}, {"api", 3, 460, 480 * size.Mi}}
	if diff := cmp.Diff(wantDecisions, result.Decisions); diff != "" {
		t.Error(diff)
	}
	// The need is 900m and 1000Mi. KRR asks for 100m, 100m, 400m and 230Mi, 230Mi, 460Mi.
	want := []Score{
		{"snug", 0.8, 0.992, 33.3333, 30, 33.3333, 1, 1, 15},
		{"KRR", 0.6667, 0.92, 33.3333, 33.3333, 33.3333, 1, 1, 15},
	}
	if diff := cmp.Diff(want, result.Scores[:2]); diff != "" {
		t.Error(diff)
	}
}

func TestVPATakesBucketEndsAndFloors(t *testing.T) {
	// 100m falls in the ninth bucket, which ends at 110.27m. 1000Mi is in the 38th, which ends at 1077.095 MB.
	for level, want := range map[[2]float32]requests{{0.1, 1000}: {127, 1238659776}, {0.001, 10}: {25, 250 * size.Mi}} {
		got := newVPA(day)(daily(level, level), requests{})
		if got.cpu != want.cpu || got.memory/size.Mi != want.memory/size.Mi {
			t.Errorf("%v: got %v, want %v", level, got, want)
		}
	}
}

func TestKRRForgetsAfterFourteenDays(t *testing.T) {
	s := daily(slices.Concat([][2]float32{{1, 1000}}, slices.Repeat([][2]float32{{0.1, 200}}, 14))...)
	krr := newKRR(day)
	if got := krr(s.between(0, 14), requests{}); got.cpu != 1000 || got.memory/size.Mi != 1150 {
		t.Errorf("day 14: %v", got)
	}
	if got := krr(s, requests{}); got.cpu != 100 || got.memory/size.Mi > 230 {
		t.Errorf("day 15: %v", got)
	}
}

func TestLaterDaysChangeNoDecision(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		a, b, cut := erratic(r), erratic(r), 10+r.IntN(25)
		copy(b.CPU, a.CPU[:cut*24])
		copy(b.Memory, a.Memory[:cut*24])
		first, second := mustRun(t, 7, a).Decisions, mustRun(t, 7, b).Decisions
		if diff := cmp.Diff(first[:cut-7+1], second[:cut-7+1]); diff != "" || slices.Equal(first, second) {
			t.Errorf("seed %d: the replays should part after day %d:\n%s", seed, cut, diff)
		}
	}
}

func TestEveryDayOverMemoryIsAnswered(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var series []Series
	for range 50 {
		series = append(series, erratic(r))
	}
	var leaking [][2]float32
	for d := range 30 {
		leaking = append(leaking, [2]float32{0.1, float32(200 + 20*d*d)})
	}
	series = append(series, daily(leaking...))
	if s := mustRun(t, 7, series...).Scores[0]; s.MemoryOverDays < 50 || s.MemoryRaisedDays != s.MemoryOverDays {
		t.Errorf("%d of %d days were answered", s.MemoryRaisedDays, s.MemoryOverDays)
	}
}

func TestWhatIsScored(t *testing.T) {
	steady := func() Series { return daily(slices.Repeat([][2]float32{{0.1, 200}}, 5)...) }
	late, thin, empty := steady(), steady(), Series{Name: "empty", Step: time.Hour}
	copy(late.CPU, recommend.NewSeries(48))
	copy(thin.CPU[48:], recommend.NewSeries(12+1))
	copy(thin.CPU[72:], recommend.NewSeries(12))
	if r := mustRun(t, 2, late, thin, empty); r.Series != 2 || r.Skipped != 1 || r.Days != 1+2 || len(r.Decisions) != 1+3 {
		t.Errorf("%+v", r)
	}
	if _, err := Run(t.Context(), []Series{steady()}, 5); !errors.Is(err, ErrTooShort) {
		t.Errorf("a warm-up as long as the series: %v", err)
	}
}
