package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/recommend/backtest"
)

var backtestColumns = []string{"Policy", "CPU reserved", "Memory reserved", "CPU over", "CPU unmet", "Memory over", "Raised", "Changes"}

var backtestLegend = []string{
	"Reserved: requests over each day's own CPU p95 or memory peak.",
	"CPU over: samples above the request. CPU unmet: the share of all use that was above it.",
	"Memory over: days that peaked above the request. Raised: those that a raise followed.",
	"Changes: per series per 30 days. KRR and VPA are re-implemented, and KRR is given a 10% gate.",
}

func printBacktest(p *process, f format, r *backtest.Result) error {
	var b strings.Builder
	switch f {
	case formatJSON:
		out := json.NewEncoder(p.stdout)
		out.SetIndent("", "  ")
		return out.Encode(r)
	case formatMarkdown:
		b.WriteString(backtestScope(r) + "\n\n" + markdown.Header(backtestColumns...))
		for _, s := range r.Scores {
			b.WriteString(markdown.Row(scoreCells(s)...))
		}
		b.WriteString("\n- " + strings.Join(backtestLegend, "\n- ") + "\n")
	default:
		rows := []terminal.Row{{Style: terminal.Faint}}
		for _, column := range backtestColumns {
			rows[0].Cells = append(rows[0].Cells, strings.ToUpper(column))
		}
		for _, s := range r.Scores {
			rows = append(rows, terminal.Row{Cells: scoreCells(s)})
		}
		b.WriteString(terminal.Wrap("", backtestScope(r)) + "\n" + terminal.Painter(p.color).Table(rows))
		b.WriteString("\n" + strings.Join(backtestLegend, "\n") + "\n")
	}
	_, err := io.WriteString(p.stdout, b.String())
	return err
}

func backtestScope(r *backtest.Result) string {
	text := fmt.Sprintf("Series: %d. Days scored: %d, after a %d-day warm-up.", r.Series, r.Days, r.WarmupDays)
	if r.Skipped > 0 {
		text += fmt.Sprintf(" Series with too few samples to score: %d.", r.Skipped)
	}
	return text
}

func scoreCells(s backtest.Score) []string {
	return []string{
		s.Policy, fmt.Sprintf("%.2fx", s.CPUReserved), fmt.Sprintf("%.2fx", s.MemoryReserved),
		fmt.Sprintf("%.2f%%", s.CPUOverPercent), fmt.Sprintf("%.2f%%", s.CPUUnmetPercent), fmt.Sprintf("%.2f%%", s.MemoryOverPercent),
		fmt.Sprintf("%d/%d", s.MemoryRaisedDays, s.MemoryOverDays), fmt.Sprintf("%.2f", s.Changes),
	}
}
