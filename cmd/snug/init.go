package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/scaffold"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/workspace"
)

type initOptions struct {
	commonOptions
	forgeOptions
	action, image       string
	noWorkflows, dryRun bool
}

func newInitCommand(p *process) *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a configuration and the workflows",
		Long: `Init looks at the repository around DIR, and writes .snug.yaml and two workflows at its root.
It overwrites nothing. With Prometheus at hand, from --prometheus or your kubeconfig, it ties
the repository's clusters to their labels there. Otherwise it leaves them as a comment.

The workflows give a token to the Action, so you name it: --action is the repository that
holds your copy of snug. Without it they cannot run until you have filled that in.

On GitLab it writes a pipeline in their place, and --image names what that runs in.`,
		Example: `  snug init
  snug init --action OWNER/REPOSITORY@COMMIT
  snug init --forge gitlab --image registry.example.com/acme/snug-ci:v1
  snug init --prometheus https://prometheus.example.com
  snug init --no-workflows --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	f := cmd.Flags()
	f.StringVar(&o.usage.URL, "prometheus", "", "`URL` of Prometheus, to ask for clusters and to write as prometheus.url")
	f.StringVar(&o.atText, "at", "", "RFC 3339 `TIME` at which to look at Prometheus (default now)")
	o.addFinderFlags(cmd)
	o.addKindFlag(cmd, "`KIND` of forge that runs the workflows")
	f.StringVar(&o.action, "action", "", "`NAME` of the Action for the workflows, as OWNER/REPOSITORY@COMMIT")
	f.StringVar(&o.image, "image", "", "`NAME` of an image with snug and a shell, for the pipeline on GitLab")
	o.addOfflineFlag(cmd)
	f.BoolVar(&o.noWorkflows, "no-workflows", false, "write only the configuration")
	f.BoolVar(&o.dryRun, "dry-run", false, "print the files, and write nothing")
	return cmd
}

func (o *initOptions) parse(p *process, args []string) error {
	if err := cmp.Or(o.commonOptions.parse(p, args), o.parseForge(p, o.remote())); err != nil {
		return err
	}
	if u, err := url.Parse(o.usage.URL); err != nil || u.User != nil || u.RawQuery != "" {
		return badinput.Errorf("--prometheus would put a login or a query into Git: " +
			"give the plain URL, and a token in SNUG_PROMETHEUS_TOKEN")
	}
	return nil
}

func (o *initOptions) run(ctx context.Context, p *process) error {
	w, err := workspace.Locate(o.dir, &o.usage)
	if err != nil {
		return err
	}
	w.Dir, w.ConfigDir = ".", "."
	made, err := scaffold.Make(w.Files(), scaffold.Options{
		Prometheus: o.usage.URL, Workflows: !o.noWorkflows, Forge: o.forge.Kind, Action: o.action, Image: o.image,
		Survey: func() (*scaffold.Fleet, error) {
			defer p.progress.Begin("Looking for clusters in Prometheus")()
			return scaffold.Survey(ctx, &o.usage)
		},
		Scan: func(c *config.Config) (*gitops.Plan, error) {
			w.Config = c
			return gitops.Scan(ctx, w.Files(), o.gitopsOptions(p, w))
		},
	})
	if errors.As(err, new(scaffold.ActionError)) {
		return badinput.Errorf("--action: %w", err)
	}
	if errors.As(err, new(scaffold.ImageError)) {
		return badinput.Errorf("--image: %w", err)
	}
	if err != nil {
		return err
	}
	p.statusf("Read %s. Apps: %d. Containers: %d.", terminal.Line(w.Root), len(made.Plan.Apps), len(made.Plan.Containers))
	for _, warning := range made.Warnings {
		p.statusf("snug: warning: %s", warning)
	}
	for _, name := range made.Kept {
		p.statusf("Kept %s as it is.", terminal.Line(name))
	}
	if o.dryRun {
		var text string
		for _, f := range made.Files {
			text += fmt.Sprintf("==> %s <==\n%s\n", f.Path, f.Data)
		}
		if why := made.Unfinished(); why != "" {
			p.status(why)
		}
		return printText(p, text)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := made.Write(w.Root); err != nil {
		return err
	}
	for _, f := range made.Files {
		p.statusf("Wrote %s", f.Path)
	}
	text := "\nNext:\n"
	for i, step := range made.NextSteps(o.usage.URL) {
		text += terminal.Wrap(fmt.Sprintf("  %d. ", i+1), step)
	}
	return printText(p, text)
}
