package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
)

type planOptions struct{ commonOptions }

func newPlanCommand(p *process) *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan [DIR]",
		Short: "Show recommendations, savings, holds and the diff",
		Long: `Plan reads 14 days of usage, or a rule's window, decides what each container under DIR should
have, and proves the edits by rendering again. It writes nothing. Of more than ten containers,
it lists the changes and the urgent holds, and counts the other holds by cause.`,
		Example: `  snug plan --prometheus http://localhost:9090
  snug plan --app shop-prod -o markdown
  snug plan -o html > plan.html
  snug plan -o json > plan.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addFlags(cmd, formatHTML)
	o.addAllFlag(cmd)
	return cmd
}

func (o *planOptions) run(ctx context.Context, p *process) error {
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	o.usage.ForNow = true
	plan, err := gitops.Build(ctx, w.Files(), o.gitopsOptions(p, w))
	if err != nil {
		return err
	}
	warnOfRules(p, w.Config, plan)
	if err := errors.Join(o.printPlan(p, plan, ""), p.step.ReportPlan(plan)); err != nil {
		return err
	}
	return errors.Join(o.checkApps(p, plan), plan.UsageErr())
}
