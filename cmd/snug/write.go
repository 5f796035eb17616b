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
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/internal/workspace"
	"github.com/snug-k8s/snug/render"
)

type writeOptions struct {
	commonOptions
	planFile string
	given    func(flag string) bool
}

func newWriteCommand(p *process) *cobra.Command {
	var o writeOptions
	cmd := &cobra.Command{
		Use:   "write [DIR]",
		Short: "Make the edits in the working tree",
		Long: `Write makes the edits that plan shows. It commits nothing.

With --plan it takes the values from a saved or hand-edited plan, and needs no Prometheus.
It refuses an entry whose current values are no longer the repository's, writes the others,
and exits 1.`,
		Example: `  snug write --prometheus http://localhost:9090
  snug plan -o json > plan.json
  snug write --plan plan.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.given = cmd.Flags().Changed
	o.addFlags(cmd, formatHTML)
	o.addAllFlag(cmd)
	cmd.Flags().StringVar(&o.planFile, "plan", "", "take the values from the JSON plan in `FILE`, or - for standard input")
	return cmd
}

func (o *writeOptions) parse(p *process, args []string) error {
	if err := o.commonOptions.parse(p, args); err != nil {
		return err
	}
	// An unset variable in a script must not turn a reviewed plan into a fresh one.
	if o.given("plan") && o.planFile == "" {
		return badinput.Errorf("--plan is empty: give a file, or - for standard input")
	}
	return nil
}

func (o *writeOptions) run(ctx context.Context, p *process) error {
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	plan, err := o.plan(ctx, p, w)
	if err != nil {
		return err
	}
	warnOfRules(p, w.Config, plan)
	if err := errors.Join(o.checkApps(p, plan), ctx.Err()); err != nil {
		return err
	}
	if err := render.Write(w.Root, plan.Change().Files); err != nil {
		return err
	}
	note := ""
	if len(plan.Files) > 0 {
		note = "These edits were written to the working tree."
	}
	if err := o.printPlan(p, plan, note); err != nil {
		return err
	}
	const mostFiles = 10 // the diff above names them all
	for i, file := range plan.Files {
		if i == mostFiles && !o.listAll {
			p.statusf("Wrote %s.", words.Count(len(plan.Files)-i, "more file"))
			break
		}
		p.statusf("Wrote %s", terminal.Line(file))
	}
	if len(plan.Files) == 0 {
		p.statusf("Wrote nothing.")
	}
	return errors.Join(refusal(plan), plan.UsageErr())
}

func (o *writeOptions) plan(ctx context.Context, p *process, w *workspace.Workspace) (*gitops.Plan, error) {
	if o.planFile == "" {
		o.usage.ForNow = true
		return gitops.Build(ctx, w.Files(), o.gitopsOptions(p, w))
	}
	saved, err := o.readPlan(p)
	if err != nil {
		return nil, err
	}
	return gitops.Replay(ctx, w.Files(), saved, o.gitopsOptions(p, w))
}

func (o *writeOptions) readPlan(p *process) (*gitops.Plan, error) {
	if o.planFile == "-" {
		return gitops.ReadPlan("stdin", p.stdin)
	}
	file, err := os.Open(o.planFile)
	if err != nil {
		return nil, badinput.Errorf("--plan %s: %w: save a plan with snug plan -o json", o.planFile, errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }() // only read
	return gitops.ReadPlan(o.planFile, file)
}

func refusal(plan *gitops.Plan) error {
	var lines []string
	for _, reason := range plan.Refused() {
		lines = append(lines, reason.Text)
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("refused %d of the plan's entries:\n%s", len(lines), strings.Join(lines, "\n"))
}
