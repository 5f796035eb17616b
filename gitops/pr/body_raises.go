package pr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	// incidentRatio is how far use and the raise must stand above the other days. A daily or weekly cycle stays under it.
	incidentRatio = 2
	// An incident may pass midnight, and it takes most of a week to know what is usual.
	incidentDays, usualDays = 2, 5
)

// shortfall says why a pull request that is not urgent costs money, or is "".
func (p proposal) shortfall() string {
	short, unset := 0, 0
	for _, c := range p.changes {
		switch {
		case c.Urgent || p.plan.Saving.PerMonth > 0 || liveStateOf(c).Runs:
		case hasReason(c, recommend.CodeCPUShort, recommend.CodeMemoryShort):
			short++
		case hasReason(c, recommend.CodeNoRequest):
			unset++
		}
	}
	var parts []string
	if short > 0 {
		parts = append(parts, words.Count(short, "container")+" with too low a request")
	}
	if unset > 0 {
		parts = append(parts, words.Count(unset, "container")+" without a request")
	}
	if len(parts) == 0 {
		return ""
	}
	return "**A busy node may slow or evict " + strings.Join(parts, " and ") + ".**\n"
}

// incidents has a list item for each large raise that rests on one episode, which a reviewer may know will not recur.
func (p proposal) incidents() (items []string) {
	for _, c := range p.changes {
		for _, res := range []size.Resource{size.Memory, size.CPU} {
			if text := incident(c, res); text != "" {
				items = append(items, "> - "+p.name(c)+": "+text+"\n")
			}
		}
	}
	return items
}

func incident(c gitops.Container, res size.Resource) string {
	if c.History == nil || c.History.Step <= 0 || c.History.Containers[c.Container] == nil {
		return ""
	}
	history := c.History.Containers[c.Container]
	series, quantile, scale, grain, what := history.CPU, 0.95, 1000.0, 1.0, "the p95 of CPU"
	if res == size.Memory {
		series, quantile, scale, grain, what = history.Memory, 1, 1, float64(size.Mi), "memory"
	}
	days, levels := daily(c.History, series, quantile, scale)
	if len(levels) <= usualDays {
		return ""
	}
	peak := slices.Max(levels)
	isHigh := func(level float64) bool { return level*incidentRatio > peak }
	first := slices.IndexFunc(levels, isHigh)
	if first < 0 {
		return ""
	}
	end := first + 1
	for end < min(first+incidentDays, len(levels)) && isHigh(levels[end]) {
		end++
	}
	others := slices.Concat(levels[:first], levels[end:])
	// Use that is still high may be the new normal.
	if len(others) < usualDays || slices.ContainsFunc(others, isHigh) || isHigh(scale*latest(series)) {
		return ""
	}
	usual := slices.Max(others)
	if float64(c.Proposed.Request(res)) < incidentRatio*max(usual, float64(c.Current.Request(res))) || !raises(c, res.Request()) {
		return ""
	}
	format := func(level float64) string { return res.Format(int64(math.Round(level/grain) * grain)) }
	return fmt.Sprintf("%s reached %s on %s, and at most %s on the other %d days.",
		what, format(peak), strings.ReplaceAll(strings.Join(days[first:end], " and "), `"`, ""), format(usual), len(others))
}

func latest(series recommend.Series) float64 {
	for i, v := range slices.Backward(series) {
		if series.Has(i) {
			return float64(v)
		}
	}
	return 0
}
