package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/backtestdata"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/recommend/backtest"
)

type backtestOptions struct {
	commonOptions
	traces    string
	decisions string
	warmup    int
	given     func(flag string) bool
}

func newBacktestCommand(p *process) *cobra.Command {
	var o backtestOptions
	cmd := &cobra.Command{
		Use:   "backtest [DIR]",
		Short: "Replay history under snug's policy, KRR's and VPA's",
		Long: `Backtest replays the last 14 days of each container under DIR, or a trace file, one day at a time.
It shows what each policy would have reserved, how often usage went above that, and how many
changes it would have made.

A trace file is CSV, plain or gzip, with the columns series,t,cpu_cores,memory_bytes,
where t is in seconds from the series' start.`,
		Example: `  snug backtest --prometheus http://localhost:9090
  snug backtest --traces usage.csv.gz --warmup 7 --decisions decisions.csv`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.given = cmd.Flags().Changed
	o.addFlags(cmd)
	cmd.Flags().StringVar(&o.traces, "traces", "", "replay this CSV `FILE` in place of your own history; - is stdin")
	cmd.Flags().IntVar(&o.warmup, "warmup", threshold.DaysToLower, "`DAYS` of each series that come before the first decision")
	cmd.Flags().StringVar(&o.decisions, "decisions", "", "save snug's requests for each day to this CSV `FILE`")
	return cmd
}

func (o *backtestOptions) parse(p *process, args []string) error {
	return errors.Join(o.commonOptions.parse(p, args), o.check(args))
}

func (o *backtestOptions) check(args []string) error {
	switch {
	case o.warmup < 1:
		return badinput.Errorf("--warmup %d leaves nothing to decide from: give 1 day or more", o.warmup)
	case o.traces == "" && o.given("traces"):
		return badinput.Errorf("--traces is empty: give a file, or leave it out to replay your own history")
	case o.traces == "":
		return nil
	case len(args) > 0:
		return badinput.Errorf("--traces takes the place of DIR: leave one of them out")
	case sameFile(o.traces, o.decisions):
		return badinput.Errorf("--decisions would overwrite the traces: give another file")
	}
	for _, name := range displaces["traces"] {
		if o.given(name) {
			return badinput.Errorf("--%s is for your own history, and --traces takes its place: leave one of them out", name)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (o *backtestOptions) run(ctx context.Context, p *process) error {
	read := o.readHistory
	if o.traces != "" {
		read = o.readTraces
	}
	series, err := read(ctx, p)
	if err != nil {
		return err
	}
	done := p.progress.Begin(fmt.Sprintf("Replaying %d series", len(series)))
	result, err := backtest.Run(ctx, series, o.warmup)
	done()
	if errors.Is(err, backtest.ErrTooShort) {
		return fmt.Errorf("%w: give a shorter --warmup, or more history", err)
	} else if err != nil {
		return err
	}
	if o.decisions != "" {
		if err := backtestdata.SaveDecisions(o.decisions, result.Decisions); err != nil {
			return fmt.Errorf("--decisions %s: %w: give a file in a directory that you can write to", o.decisions, err)
		}
		p.statusf("Wrote %s", o.decisions)
	}
	return printBacktest(p, o.output, result)
}

func (o *backtestOptions) readTraces(_ context.Context, p *process) ([]backtest.Series, error) {
	name, in := "stdin", p.stdin
	if o.traces != "-" {
		file, err := os.Open(o.traces)
		if err != nil {
			return nil, badinput.Errorf("--traces %s: %w: give a CSV file", o.traces, errors.Unwrap(err))
		}
		defer func() { _ = file.Close() }() // it was only read
		name, in = o.traces, file
	}
	series, err := backtest.ReadTraces(name, in)
	if err != nil || o.configFile == "" {
		return series, err
	}
	w, err := o.openWorkspace()
	if err != nil {
		return nil, err
	}
	return series, backtestdata.ApplyRules(series, w.Config)
}

func (o *backtestOptions) readHistory(ctx context.Context, p *process) ([]backtest.Series, error) {
	w, err := o.openWorkspace()
	if err != nil {
		return nil, err
	}
	if o.usage.Snapshot != nil && o.usage.At.IsZero() {
		o.usage.At = o.usage.Snapshot.At // a replay changes nothing, so a snapshot of any age serves
	}
	plan, err := gitops.ReadUsage(ctx, w.Files(), o.gitopsOptions(p, w))
	if err != nil {
		return nil, err
	}
	if err := o.checkApps(p, plan); err != nil {
		return nil, err
	}
	return backtestdata.FromPlan(plan), nil
}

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
		return printJSON(p, r)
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
	return printText(p, b.String())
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
