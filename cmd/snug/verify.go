package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/badinput"
)

type verifyOptions struct {
	commonOptions
	forgeOptions
	failOn string
}

func newVerifyCommand(p *process) *cobra.Command {
	var o verifyOptions
	cmd := &cobra.Command{
		Use:   "verify [DIR]",
		Short: "Show what merged changes saved, and whether they did harm",
		Long: `Verify judges snug's merged changes of the last 30 days. It compares each container with
itself before the change, and adds up what was really saved. It writes nothing.

The changes come from the checkout's commits. With a token, as for snug pr, they also come
from merged pull requests, so that a squash loses none.`,
		Example: `  snug verify --prometheus http://localhost:9090
  snug verify --cluster 'prod-*' --fail-on regressed
  snug verify -o html > verify.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addFlags(cmd, formatHTML)
	o.addForgeFlags(cmd)
	cmd.Flags().StringVar(&o.failOn, "fail-on", "", "exit 3 if a change has this `STATE`: regressed")
	return cmd
}

func (o *verifyOptions) parse(p *process, args []string) error {
	if o.failOn != "" && o.failOn != string(verify.Regressed) {
		return badinput.Errorf("--fail-on %q is not a state to fail on: use regressed", o.failOn)
	}
	return cmp.Or(o.commonOptions.parse(p, args), o.parseForge(p, o.remote()))
}

func (o *verifyOptions) run(ctx context.Context, p *process) error {
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	opts := verify.OptionsOf((*gitops.Checkout)(w.Handle()))
	o.applyFlags(p, &opts.Options)
	opts.Forge, err = o.forge.ConnectIfSet(ctx, w.Root)
	if err != nil {
		return err
	}
	result, err := verify.Run(ctx, opts)
	if err != nil {
		return err
	}
	if err := errors.Join(printVerdicts(p, o.output, result), p.step.ReportVerdicts(result)); err != nil {
		return err
	}
	for _, notice := range result.Notices {
		p.warning(notice)
	}
	err = errors.Join(o.checkApps(p, result.Scan), result.Err())
	if n := result.Count(verify.Regressed); o.failOn != "" && n > 0 {
		err = errors.Join(err, findingError{fmt.Errorf("--fail-on %s: found %d", o.failOn, n)})
	}
	return err
}

func printVerdicts(p *process, f format, result *verify.Result) error {
	switch f {
	case formatJSON:
		return printJSON(p, result)
	case formatMarkdown:
		return result.WriteMarkdown(p.stdout)
	case formatHTML:
		return result.WriteHTML(p.stdout)
	default:
		return result.WriteTable(p.stdout, p.color)
	}
}
