package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
)

type scanOptions struct{ commonOptions }

func newScanCommand(p *process) *cobra.Command {
	var o scanOptions
	cmd := &cobra.Command{
		Use:   "scan [DIR]",
		Short: "List containers, their values, and the line each value comes from",
		Long: `Scan renders the apps under DIR and traces each request and limit to its file and line.
It needs no Prometheus and writes nothing.`,
		Example: `  snug scan
  snug scan deploy/overlays/production
  snug scan --app 'shop-*' -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	// One set of flags works for every command, so a script can pass the same to each.
	o.addFlags(cmd, formatHTML)
	o.addAllFlag(cmd)
	for _, unused := range []string{"prometheus", "usage", "at", "no-cache", "kubeconfig", "context"} {
		cmd.Flags().Lookup(unused).Hidden = true
	}
	return cmd
}

func (o *scanOptions) parse(p *process, args []string) error {
	o.usage.SnapshotFile = "" // not read, so it need not exist
	return o.commonOptions.parse(p, args)
}

func (o *scanOptions) run(ctx context.Context, p *process) error {
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	plan, err := gitops.Scan(ctx, w.Files(), o.gitopsOptions(p, w))
	if err != nil {
		return err
	}
	warnOfRules(p, w.Config, plan)
	if err := o.printPlan(p, plan, ""); err != nil {
		return err
	}
	return o.checkApps(p, plan)
}
