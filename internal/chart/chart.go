// Package chart reduces a container's usage to what a chart can show, and draws
// that for a terminal. The HTML report draws the same data in the browser.
package chart

import (
	"math"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A Chart is one resource of one container over the [recommend.Window].
// Amounts are millicores or bytes.
type Chart struct {
	Resource size.Resource
	End      time.Time
	// Peaks and Means have a value for each column, oldest first, and NaN for a
	// column with no sample. No sample is above its column's peak.
	Peaks, Means []float64
	// Top is the highest of the peaks.
	Top    float64
	Levels []Level
	// Kills are the OOM kills, in order. A chart of CPU has none.
	Kills []time.Time
}

// A Level is a request or a limit, drawn as a line across the usage.
type Level struct {
	Kind   Kind
	Name   string
	Amount int64
}

// A Kind says how a level is drawn.
type Kind string

// The kinds. A new value is proposed, or else only recommended.
const (
	Request    Kind = "request"
	Limit      Kind = "limit"
	NewRequest Kind = "new-request"
	NewLimit   Kind = "new-limit"
)

// New returns the chart in so many columns, or nil if there is neither a sample nor a kill.
func New(c gitops.Container, res size.Resource, end time.Time, columns int) *Chart {
	usage := c.ReadHistory()
	history := containerusage.Of(usage, c.Container)
	if history == nil || c.Usage == nil {
		return nil
	}
	chart := &Chart{Resource: res, End: end, Levels: levels(c, res)}
	series, unit := history.CPU, 1000.0
	if res == size.Memory {
		series, unit = history.Memory, 1
		for _, kill := range history.OOMKills {
			if age := end.Sub(kill.Time); age >= 0 && age <= recommend.Window {
				chart.Kills = append(chart.Kills, kill.Time)
			}
		}
		slices.SortFunc(chart.Kills, time.Time.Compare)
	}
	if chart.fold(usage, series, unit, columns) == 0 && chart.Kills == nil {
		return nil
	}
	return chart
}

// fold fills the columns, and returns how many samples it found.
func (c *Chart) fold(u *recommend.Usage, series recommend.Series, unit float64, columns int) (samples int) {
	c.Peaks, c.Means = make([]float64, columns), make([]float64, columns)
	counts, first := make([]int, columns), u.Start.Sub(c.Start())
	for i, v := range series {
		if since := first + time.Duration(i)*u.Step; series.Has(i) && since >= 0 && since < recommend.Window {
			x, amount := c.column(since), unit*float64(v)
			c.Peaks[x] = max(c.Peaks[x], amount)
			c.Means[x] += amount
			c.Top = max(c.Top, amount)
			counts[x]++
			samples++
		}
	}
	for x, n := range counts {
		c.Means[x] /= float64(n)
		if n == 0 {
			c.Peaks[x] = math.NaN()
		}
	}
	return samples
}

// Start is when the first column begins.
func (c *Chart) Start() time.Time { return c.End.Add(-recommend.Window) }

func (c *Chart) column(sinceStart time.Duration) int {
	width := recommend.Window / time.Duration(len(c.Peaks))
	return min(int(sinceStart/width), len(c.Peaks)-1)
}

func levels(c gitops.Container, res size.Resource) []Level {
	var all []Level
	add := func(f size.Field, current, next Kind, suffix string) {
		if c.Current.Has(f) {
			all = append(all, Level{current, string(current), c.Current.Get(f)})
		}
		switch {
		case c.Proposed.Text(f) != c.Current.Text(f):
			all = append(all, Level{next, "proposed" + suffix, c.Proposed.Get(f)})
		case c.Recommended.Has(f) && c.Recommended.Text(f) != c.Current.Text(f):
			all = append(all, Level{next, "recommended" + suffix, c.Recommended.Get(f)})
		}
	}
	add(res.Request(), Request, NewRequest, "")
	add(res.Limit(), Limit, NewLimit, " limit")
	return all
}

// farLimit is how far above all else a limit may be and still be drawn. A higher one would flatten the usage.
const farLimit = 1.6

// Ceiling is the highest amount that a drawing has to hold.
func (c *Chart) Ceiling() float64 {
	ceiling := max(c.Top, 1)
	for _, l := range c.Levels {
		if l.Kind == Request || l.Kind == NewRequest {
			ceiling = max(ceiling, float64(l.Amount))
		}
	}
	reach := farLimit * ceiling
	for _, l := range c.Levels {
		if amount := float64(l.Amount); amount <= reach {
			ceiling = max(ceiling, amount)
		}
	}
	return ceiling
}
