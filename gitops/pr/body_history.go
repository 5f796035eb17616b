package pr

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// chartStyle keeps the chart low, in colours that read on light and dark pages.
const chartStyle = `---
config: {xyChart: {height: 220}, themeVariables: {xyChart: {plotColorPalette: "#8c959f,#1a7f37,#cf222e"}}}
---
`

// chart draws the change that matters most, or is "" if none has a history or the forge cannot show it.
// Names stay outside the diagram, where they can be escaped.
func (p proposal) chart() string {
	if !p.forge.Mermaid {
		return ""
	}
	for _, c := range p.changes {
		f, found := p.chartedField(c)
		if !found {
			continue
		}
		days, use := dailyUse(c, f.Resource())
		if len(days) < 2 {
			continue
		}
		what, unit, perUnit := "p95 of CPU", "millicores", 1.0
		if f.Resource() == size.Memory {
			what, unit, perUnit = "peak of memory", "Mi", float64(size.Mi)
		}
		line := func(level float64) string {
			return "line " + numbers(slices.Repeat([]float64{level}, len(days)), perUnit) + "\n"
		}
		const headroom = 1.1 // keeps the top line off the frame
		old, proposed := float64(c.Current.Get(f)), float64(c.Proposed.Get(f))
		top := math.Ceil(headroom * max(slices.Max(use), old, proposed, perUnit) / perUnit)
		diagram := fmt.Sprintf("%sxychart-beta\nx-axis [\"%s\"]\ny-axis %q 0 --> %.0f\nbar %s\n%s",
			chartStyle, strings.Join(shortDays(days), `","`), unit, top, numbers(use, perUnit), line(proposed))
		// The legend gives the values too, since not everyone tells red from green.
		legend := "Bars: each day's " + what + ". Green: the new " + string(f) + ", " + value(c.Proposed, f) + "."
		if c.Current.Has(f) {
			diagram += line(old)
			legend += " Red: the old, " + value(c.Current, f) + "."
		}
		if len(p.changes) > 1 {
			legend = p.name(c) + ". " + legend
		}
		return markdown.Block("mermaid", diagram) + "<sub>" + legend + "</sub>\n"
	}
	return ""
}

// shortDays names a month only where it starts, or where Mermaid would otherwise get a label twice.
func shortDays(days []string) []string {
	said := map[string]bool{}
	return convert.Slice(days, func(day string) string {
		if month, number, _ := strings.Cut(day, " "); !said[month] {
			said[month] = true
		} else if !said[number] {
			said[number] = true
			return number
		}
		return day
	})
}

// chartedField is the memory limit that is in danger, or else the value that moves the most money.
func (p proposal) chartedField(c gitops.Container) (size.Field, bool) {
	fields := c.Current.Diff(c.Proposed)
	preferred := []size.Field{size.RequestCPU, size.RequestMemory, size.LimitMemory, size.LimitCPU}
	switch prices := p.plan.Prices; {
	case c.Urgent:
		preferred = []size.Field{size.LimitMemory, size.RequestMemory}
	case math.Abs(c.Saving.GiB*prices.GiBMonth) > math.Abs(c.Saving.Cores*prices.CoreMonth):
		preferred = preferred[1:]
	}
	for _, f := range preferred {
		if slices.Contains(fields, f) {
			return f, true
		}
	}
	return "", false
}

// seriesOf returns a container's samples, the factor that turns them into millicores or bytes,
// and the quantile that sizing goes by. The series is empty if there is no history.
func seriesOf(c gitops.Container, res size.Resource) (series recommend.Series, scale, quantile float64) {
	usage := c.ReadHistory()
	if usage == nil || usage.Step <= 0 || usage.Containers[c.Container] == nil {
		return nil, 0, 0
	}
	history := usage.Containers[c.Container]
	if res == size.Memory {
		return history.Memory, 1, 1
	}
	return history.CPU, 1000, 0.95
}

// dailyUse returns each UTC day's p95 of CPU or peak of memory. A day
// without data is left out, since a bar of 0 would look like idleness.
func dailyUse(c gitops.Container, res size.Resource) (days []string, use []float64) {
	series, scale, quantile := seriesOf(c, res)
	samples := map[string][]float32{}
	for i, v := range series {
		if !series.Has(i) {
			continue
		}
		day := c.History.Start.Add(time.Duration(i) * c.History.Step).UTC().Format("Jan 2")
		if samples[day] == nil {
			days = append(days, day)
		}
		samples[day] = append(samples[day], v)
	}
	for _, day := range days {
		sorted := slices.Sorted(slices.Values(samples[day]))
		use = append(use, scale*float64(sorted[int(math.Ceil(quantile*float64(len(sorted))))-1]))
	}
	return days, use
}

func numbers(values []float64, perUnit float64) string {
	texts := convert.Slice(values, func(v float64) string { return fmt.Sprintf("%.0f", v/perUnit) })
	return "[" + strings.Join(texts, ",") + "]"
}

const (
	// incidentRatio is how far use and the raise must stand above the other days. A daily or weekly cycle stays under it.
	incidentRatio = 2
	// An incident may pass midnight, and it takes most of a week to know what is usual.
	incidentDays, usualDays = 2, 5
)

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

// incident describes the one or two days whose use alone explains a large raise, or is "".
func incident(c gitops.Container, res size.Resource) string {
	if !raises(c, res.Request()) {
		return ""
	}
	days, levels := dailyUse(c, res)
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
	if len(others) < usualDays || slices.ContainsFunc(others, isHigh) || isHigh(latestUse(c, res)) {
		return ""
	}
	usual := slices.Max(others)
	if float64(c.Proposed.Request(res)) < incidentRatio*max(usual, float64(c.Current.Request(res))) {
		return ""
	}
	what, unit := "the p95 of CPU", 1.0
	if res == size.Memory {
		what, unit = "memory", float64(size.Mi)
	}
	format := func(level float64) string { return res.Format(int64(math.Round(level/unit) * unit)) }
	return fmt.Sprintf("%s reached %s on %s, and at most %s on the other %d days.",
		what, format(peak), strings.Join(days[first:end], " and "), format(usual), len(others))
}

func latestUse(c gitops.Container, res size.Resource) float64 {
	series, scale, _ := seriesOf(c, res)
	for i, v := range slices.Backward(series) {
		if series.Has(i) {
			return scale * float64(v)
		}
	}
	return 0
}
