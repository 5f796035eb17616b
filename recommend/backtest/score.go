package backtest

import (
	"math"
	"slices"

	"github.com/snug-k8s/snug/recommend"
)

// A Score is how one policy did, over all scored days of all series.
type Score struct {
	Policy string `json:"policy"`
	// CPUReserved and MemoryReserved are the sum of the requests over the sum of
	// each day's own need: its CPU p95, or its memory peak.
	CPUReserved    float64 `json:"cpuReserved"`
	MemoryReserved float64 `json:"memoryReserved"`
	// CPUOverPercent is the share of samples above the request.
	CPUOverPercent float64 `json:"cpuOverPercent"`
	// CPUUnmetPercent is the share of all CPU use that was above the request.
	CPUUnmetPercent float64 `json:"cpuUnmetPercent"`
	// MemoryOverPercent is the share of days whose peak was above the request.
	MemoryOverPercent float64 `json:"memoryOverPercent"`
	// MemoryOverDays counts those days, and MemoryRaisedDays the ones after which the request went up.
	MemoryOverDays   int `json:"memoryOverDays"`
	MemoryRaisedDays int `json:"memoryRaisedDays"`
	// Changes counts the days on which either request changed, per 30 days after the first setting.
	Changes float64 `json:"changesPer30Days"`
}

// usage is one day of one series.
type usage struct {
	cpu    []float32 // sorted
	memory float64   // the peak
}

// measure also reports whether the day is scored: at least half of it must have samples.
func measure(s Series) (u usage, scored bool) {
	u.cpu = make([]float32, 0, len(s.CPU))
	for i, v := range s.CPU {
		if s.CPU.Has(i) {
			u.cpu = append(u.cpu, v)
		}
	}
	slices.Sort(u.cpu)
	peak := highest(s.Memory)
	if math.IsNaN(peak) {
		return u, false
	}
	u.memory = peak
	return u, 2*len(u.cpu) >= s.stepsADay()
}

// highest returns NaN if there is no sample.
func highest(column recommend.Series) float64 {
	peak := math.NaN()
	for i, v := range column {
		if column.Has(i) && (math.IsNaN(peak) || float64(v) > peak) {
			peak = float64(v)
		}
	}
	return peak
}

// p95 interpolates between sorted samples, as Prometheus' quantile_over_time does.
func p95(sorted []float32) float64 {
	rank, part := math.Modf(0.95 * float64(len(sorted)-1))
	low, high := sorted[int(rank)], sorted[min(int(rank)+1, len(sorted)-1)]
	return float64(low) + part*float64(high-low)
}

// A tally holds the sums behind a Score. CPU is in cores.
type tally struct {
	cpuRequested, cpuNeeded       float64
	memoryRequested, memoryNeeded float64
	cpuUsed, cpuUnmet             float64
	samples, samplesOver          int
	days, daysOver, daysRaised    int
	decisions, changes            int
}

func (t *tally) addDay(u usage, held, next requests) {
	cores := float64(held.cpu) / 1000
	t.days++
	t.samples += len(u.cpu)
	t.cpuRequested += cores
	t.cpuNeeded += max(p95(u.cpu), cpuFloor/1000.0)
	t.memoryRequested += float64(held.memory)
	t.memoryNeeded += max(u.memory, float64(memoryFloor))
	for _, v := range u.cpu {
		t.cpuUsed += float64(v)
		if v > float32(cores) { // in the samples' precision, so that equal is not above
			t.samplesOver++
			t.cpuUnmet += float64(v) - cores
		}
	}
	if u.memory > float64(held.memory) {
		t.daysOver++
		if next.memory > held.memory {
			t.daysRaised++
		}
	}
}

func (t *tally) addDecision(changed bool) {
	t.decisions++
	if changed {
		t.changes++
	}
}

func (t *tally) add(o tally) {
	t.cpuRequested, t.cpuNeeded = t.cpuRequested+o.cpuRequested, t.cpuNeeded+o.cpuNeeded
	t.memoryRequested, t.memoryNeeded = t.memoryRequested+o.memoryRequested, t.memoryNeeded+o.memoryNeeded
	t.cpuUsed, t.cpuUnmet = t.cpuUsed+o.cpuUsed, t.cpuUnmet+o.cpuUnmet
	t.samples, t.samplesOver = t.samples+o.samples, t.samplesOver+o.samplesOver
	t.days, t.daysOver, t.daysRaised = t.days+o.days, t.daysOver+o.daysOver, t.daysRaised+o.daysRaised
	t.decisions, t.changes = t.decisions+o.decisions, t.changes+o.changes
}

func (t *tally) score(policy string) Score {
	return Score{
		Policy:            policy,
		CPUReserved:       ratio(t.cpuRequested, t.cpuNeeded),
		MemoryReserved:    ratio(t.memoryRequested, t.memoryNeeded),
		CPUOverPercent:    ratio(100*t.samplesOver, t.samples),
		CPUUnmetPercent:   ratio(100*t.cpuUnmet, t.cpuUsed),
		MemoryOverPercent: ratio(100*t.daysOver, t.days),
		MemoryOverDays:    t.daysOver,
		MemoryRaisedDays:  t.daysRaised,
		Changes:           ratio(30*t.changes, t.decisions),
	}
}

// ratio keeps four decimals, so that the output is the same on every processor.
func ratio[T int | float64](part, whole T) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(1e4*float64(part)/float64(whole)) / 1e4
}
