// Package backtest replays usage day by day under snug's own decision function
// and under the published policies of KRR and VPA, and scores what each would
// have reserved, missed and changed.
package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// SchemaVersion is the version of a [Result] as JSON.
const SchemaVersion = 1

const (
	day = 24 * time.Hour
	// The floors are KRR's. They bind every policy and the need alike, so that idle series favour nobody.
	cpuFloor    = 10
	memoryFloor = 100 * size.Mi
)

// ErrTooShort means that no series has a day to score after its warm-up.
var ErrTooShort = errors.New("no day to score")

// A Series is the usage of one container, from the start of its day 0.
type Series struct {
	Name string
	// Step is the time that each entry covers. It must divide a day.
	Step time.Duration
	// CPU is in cores and Memory in bytes.
	CPU, Memory recommend.Series
	// Policy is snug's policy for the series. Nil means [recommend.DefaultPolicy].
	Policy *recommend.Policy
}

// A Result compares the policies on the same days.
type Result struct {
	SchemaVersion int `json:"schemaVersion"`
	WarmupDays    int `json:"warmupDays"`
	// Series and Days count what was scored. Skipped counts the series that had no day to score.
	Series  int `json:"series"`
	Days    int `json:"days"`
	Skipped int `json:"skippedSeries"`
	// Scores has snug first, then KRR and VPA.
	Scores []Score `json:"policies"`
	// Decisions are snug's, by series and day.
	Decisions []Decision `json:"-"`
}

// A Decision is the requests that held for one day of one series.
type Decision struct {
	Series string
	Day    int
	// CPU is in millicores and Memory in bytes.
	CPU, Memory int64
}

// requests are in millicores and bytes.
type requests struct{ cpu, memory int64 }

// A policy returns the requests for the day after past. It is asked once a day,
// in order, and current is zero the first time.
type policy func(past Series, current requests) requests

var policies = [...]struct {
	name  string
	start func(warmup time.Duration) policy
}{{"snug", newSnug}, {"KRR", newKRR}, {"VPA", newVPA}}

// Run replays each series. A day's requests are decided from earlier days only,
// starting warmupDays after the first day that has a sample.
func Run(ctx context.Context, series []Series, warmupDays int) (*Result, error) {
	if warmupDays < 1 {
		return nil, fmt.Errorf("the warm-up is %d days: give at least 1", warmupDays)
	}
	series = slices.Clone(series)
	slices.SortStableFunc(series, func(a, b Series) int { return cmp.Compare(a.Name, b.Name) })
	for _, s := range series {
		if s.Step <= 0 || day%s.Step != 0 {
			return nil, fmt.Errorf("series %q has a step of %s: resample it to a step that divides a day", s.Name, s.Step)
		}
	}
	replays, err := parallel.Map(ctx, series, func(s Series) replay { return s.replay(warmupDays) })
	if err != nil {
		return nil, err
	}
	return summarize(replays, warmupDays)
}

// A replay is the outcome for one series.
type replay struct {
	tallies   [len(policies)]tally
	decisions []Decision
}

func (s Series) replay(warmupDays int) (r replay) {
	first := max(s.firstDay(s.CPU), s.firstDay(s.Memory))
	if warmupDays >= s.days()-first {
		return r
	}
	first += warmupDays
	var decide [len(policies)]policy
	var current [len(policies)]requests
	for i, p := range policies {
		decide[i] = p.start(time.Duration(warmupDays) * day)
		current[i] = decide[i](s.between(0, first), requests{})
	}
	for d := first; d < s.days(); d++ {
		r.decisions = append(r.decisions, Decision{s.Name, d, current[0].cpu, current[0].memory})
		today, scored := measure(s.between(d, d+1))
		for i := range policies {
			// The decision after the last day only shows whether that day was answered.
			next := decide[i](s.between(0, d+1), current[i])
			if scored {
				r.tallies[i].addDay(today, current[i], next)
			}
			if d+1 < s.days() {
				r.tallies[i].addDecision(next != current[i])
			}
			current[i] = next
		}
	}
	return r
}

func summarize(replays []replay, warmupDays int) (*Result, error) {
	result := &Result{SchemaVersion: SchemaVersion, WarmupDays: warmupDays}
	var totals [len(policies)]tally
	for _, r := range replays {
		result.Decisions = append(result.Decisions, r.decisions...)
		if r.tallies[0].days == 0 {
			result.Skipped++
			continue
		}
		result.Series++
		for i := range totals {
			totals[i].add(r.tallies[i])
		}
	}
	result.Days = totals[0].days
	if result.Days == 0 {
		return nil, fmt.Errorf("%w: no series has samples for half of a day after a warm-up of %d days", ErrTooShort, warmupDays)
	}
	for i, p := range policies {
		result.Scores = append(result.Scores, totals[i].score(p.name))
	}
	return result, nil
}

func (s Series) stepsADay() int { return int(day / s.Step) }

func (s Series) days() int {
	return (max(len(s.CPU), len(s.Memory)) + s.stepsADay() - 1) / s.stepsADay()
}

func (s Series) firstDay(column recommend.Series) int {
	for i := range column {
		if column.Has(i) {
			return i / s.stepsADay()
		}
	}
	return s.days()
}

// between returns the days from one up to another. Columns that end sooner are filled with gaps.
func (s Series) between(from, to int) Series {
	from, to = max(from, 0)*s.stepsADay(), to*s.stepsADay()
	cut := func(column recommend.Series) recommend.Series {
		if len(column) < to {
			column = slices.Concat(column, recommend.NewSeries(to-len(column)))
		}
		return column[from:to:to]
	}
	s.CPU, s.Memory = cut(s.CPU), cut(s.Memory)
	return s
}
