package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	// TextColumns of four hours each fit [terminal.Width] with the axis.
	TextColumns = 84
	// Ten rows let a container's two charts be compared on one screen.
	rows       = 10
	labelWidth = 8
	// tickDays keeps the dates apart.
	tickDays = 2
)

var eighths = []rune(" ▁▂▃▄▅▆▇█")

// Each level has a stroke of its own, so that a chart reads without colour.
var pens = map[Kind]struct {
	stroke string
	style  terminal.Style
}{
	Request: {"─", terminal.Yellow}, NewRequest: {"═", terminal.Green},
	Limit: {"╌", terminal.Red}, NewLimit: {"┅", terminal.Green},
}

// Text draws the peaks as bars, with the levels, the kills, a time axis and a legend.
func (c *Chart) Text(paint terminal.Painter) string {
	var b strings.Builder
	ceiling := c.Ceiling()
	for row := rows - 1; row >= 0; row-- {
		b.WriteString(c.textRow(paint, row, ceiling) + "\n")
	}
	b.WriteString(c.textAxis(paint))
	b.WriteString(c.textLegend(paint, ceiling))
	return b.String()
}

// height rounds up, so that the least use still shows.
func height(amount, ceiling float64, steps int) int {
	return max(int(math.Ceil(amount/ceiling*float64(steps))), 1)
}

func (c *Chart) textRow(paint terminal.Painter, row int, ceiling float64) string {
	levels := slices.DeleteFunc(slices.Clone(c.Levels), func(l Level) bool { return height(float64(l.Amount), ceiling, rows) != row+1 })
	label, axis := "", "│"
	if row == rows-1 {
		label, axis = Amount(c.Resource, ceiling), "┤"
	} else if len(levels) > 0 {
		label, axis = Amount(c.Resource, float64(levels[0].Amount)), "┤"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%*s %s", labelWidth, label, axis)
	// Past the last column, a level shows even if bars hide all the rest of it.
	for x := range len(c.Peaks) + 4 {
		filled := 0
		if x < len(c.Peaks) && !math.IsNaN(c.Peaks[x]) {
			filled = min(max(height(c.Peaks[x], ceiling, 8*rows)-8*row, 0), 8)
		}
		if filled > 0 || len(levels) == 0 {
			b.WriteRune(eighths[filled])
			continue
		}
		pen := pens[levels[x%len(levels)].Kind]
		b.WriteString(paint.Paint(pen.style, pen.stroke))
	}
	return strings.TrimRight(b.String(), " ")
}

func (c *Chart) textAxis(paint terminal.Painter) string {
	const day, layout = 24 * time.Hour, "Jan 2"
	axis, dates := slices.Repeat([]string{"─"}, len(c.Peaks)), ""
	for t := c.Start().UTC().Truncate(day).Add(day); t.Before(c.End); t = t.Add(tickDays * day) {
		x := c.column(t.Sub(c.Start()))
		axis[x] = "┬"
		dates = fmt.Sprintf("%-*s%s", x, dates, t.Format(layout))
	}
	for _, kill := range c.Kills {
		axis[c.column(kill.Sub(c.Start()))] = paint.Paint(terminal.Red, "X")
	}
	return fmt.Sprintf("%*s └%s\n%*s  %s\n", labelWidth, "0", strings.Join(axis, ""), labelWidth, "", dates)
}

func (c *Chart) textLegend(paint terminal.Painter, ceiling float64) string {
	type entry struct {
		style      terminal.Style
		mark, text string
	}
	entries := []entry{{"", "█", "use, up to " + Amount(c.Resource, c.Top)}}
	for _, l := range c.Levels {
		text := l.Name + " " + words.Amount(c.Resource, l.Amount)
		if float64(l.Amount) > ceiling {
			text += " (above the chart)"
		}
		entries = append(entries, entry{pens[l.Kind].style, strings.Repeat(pens[l.Kind].stroke, 2), text})
	}
	if n := len(c.Kills); n > 0 {
		last := c.Kills[n-1].UTC().Format("Jan 2 at 15:04")
		entries = append(entries, entry{terminal.Red, "X", fmt.Sprintf("OOM kill (%d, last on %s)", n, last)})
	}
	const gap = "   "
	indent := strings.Repeat(" ", labelWidth+2-len(gap))
	text, width := indent, len(indent)
	for _, e := range entries {
		needs := len([]rune(gap + e.mark + " " + e.text))
		if width+needs > terminal.Width {
			text, width = text+"\n"+indent, len(indent)
		}
		text += gap + paint.Paint(e.style, e.mark) + " " + e.text
		width += needs
	}
	return text + "\n"
}

// Amount writes a measurement as the reasons do: in whole millicores or Mi.
func Amount(res size.Resource, amount float64) string {
	if res == size.Memory {
		return recommend.Summary{MemoryPeakBytes: int64(amount)}.MemoryPeak()
	}
	return res.Format(int64(math.Round(amount)))
}
