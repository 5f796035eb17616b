package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/actuate"
	"github.com/snug-k8s/snug/gitops/report"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/restore"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
)

// podRestoreFlags are those that restore takes only without --git.
var podRestoreFlags = []string{
	"resume", "allow-restart", "kubeconfig", "context", "state-namespace", "resize-timeout", "prometheus", "usage", "at", "no-cache",
}

// gitRestoreFlags are those that it takes only with --git, apart from --app.
var gitRestoreFlags = []string{"base", "offline", "strict", "forge", "forge-url"}

type restoreOptions struct {
	liveOptions
	forgeOptions
	git, resume, restart bool
	given                func(flag string) bool
}

func newRestoreCommand(p *process) *cobra.Command {
	var o restoreOptions
	cmd := &cobra.Command{
		Use:   "restore [NAME]",
		Short: "Take pods back to their template, or sources back to before snug",
		Long: `Restore takes running pods back to their template's values, and pauses the workload until
--resume. It needs no running actuator, and Prometheus only to lower a memory limit.

With --git it leaves the cluster alone, and edits the sources in this checkout back to their
values before snug's commits. A value that someone has set since stays. Nothing is committed.

NAME is name, kind/name or namespace/kind/name. Without it, restore acts on every workload that
has opted in or that snug has changed.`,
		Example: `  snug restore shop/deployment/api
  snug restore --namespace shop --dry-run
  snug restore api --resume
  snug restore --git --app 'shop-*'`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.given = cmd.Flags().Changed
	o.addLiveFlags(cmd)
	o.addRepositoryFlags(cmd)
	o.addWaitFlag(cmd)
	o.addForgeFlags(cmd)
	f := cmd.Flags()
	f.Lookup("cluster").Usage += "; with --git, a glob for the apps' clusters"
	f.BoolVar(&o.git, "git", false, "edit the sources back to their values before snug")
	f.BoolVar(&o.resume, "resume", false, "hand the pods back to the actuator, after a restore or a resize")
	f.BoolVar(&o.restart, "allow-restart", false, "also make resizes that restart a container")
	f.BoolVar(&o.actuator.DryRun, "dry-run", false, "show what would change, and write nothing")
	return cmd
}

// parse refuses the flags of the other kind of restore: to ignore a filter would restore more than was meant.
func (o *restoreOptions) parse(p *process, args []string) error {
	refused, remedy := append([]string{"app"}, gitRestoreFlags...), "goes only with --git: add that, or choose pods by NAME or --namespace"
	if o.git {
		o.clusters = o.cluster
		refused, remedy = podRestoreFlags, "is for the cluster, and --git edits only files: run the two apart"
	}
	if i := slices.IndexFunc(refused, o.given); i >= 0 {
		return badinput.Errorf("--%s %s", refused[i], remedy)
	}
	return cmp.Or(o.liveOptions.parse(p, args), o.parseForge(p, o.remote()))
}

func (o *restoreOptions) run(ctx context.Context, p *process) error {
	if o.git {
		return o.restoreGit(ctx, p)
	}
	opts, err := o.complete(ctx, p)
	if err != nil {
		return err
	}
	var result *actuate.Result
	if o.resume {
		result, err = actuate.Resume(ctx, opts, o.selection(false))
	} else {
		defer o.announce(ctx, p)()
		result, err = actuate.Restore(ctx, opts, o.selection(false), o.restart)
	}
	switch {
	case err != nil:
		return err
	case o.output == formatJSON:
	case len(result.Workloads) == 0 && o.resume:
		return printText(p, "Nothing to resume: no workload here is paused or has pods resized by hand.\n")
	case len(result.Workloads) == 0:
		return printText(p, "Nothing to restore: no workload here has opted in or has been changed by snug.\n")
	case o.resume:
		var text strings.Builder
		for _, w := range result.Workloads {
			for _, note := range w.Notes {
				text.WriteString(terminal.Wrap("", fmt.Sprintf("%s: %s", w.WorkloadID, note.Text)))
			}
		}
		if err := printText(p, text.String()); err != nil {
			return err
		}
		return failures(result)
	}
	return o.finish(p, result)
}

func (o *restoreOptions) restoreGit(ctx context.Context, p *process) error {
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	done, err := restore.Run(ctx, w, restore.Options{
		Options: o.gitopsOptions(p, w), Choose: o.name.choose, DryRun: o.actuator.DryRun, Merged: o.merged(p),
		CheckScan: func(scan *gitops.Plan) error { return o.checkApps(p, scan) },
	})
	if err != nil {
		return err
	}
	if !o.actuator.DryRun {
		for _, file := range done.Change.Files {
			verb := "Wrote"
			if file.Delete {
				verb = "Deleted"
			}
			p.statusf("%s %s", verb, terminal.Line(file.Path))
		}
	}
	if err := o.printRestoration(p, done); err != nil {
		return err
	}
	if slices.ContainsFunc(done.Values, func(v restore.Value) bool { return v.Outcome == restore.Manual }) {
		return errors.New("some values are not restored: edit those marked manual by hand")
	}
	return nil
}

func (o *restoreOptions) printRestoration(p *process, done *restore.Result) error {
	if o.output == formatJSON {
		return printJSON(p, done)
	}
	if len(done.Values) == 0 {
		return printText(p, "Nothing to restore: no value here is one that a merged change of snug's set.\n")
	}
	rows := []terminal.Row{{Cells: []string{"APP", "WORKLOAD", "CONTAINER", "CHANGE", "OUTCOME"}, Style: terminal.Bold}}
	var notes strings.Builder
	for _, v := range done.Values {
		if done.DryRun && v.Outcome == restore.Restored {
			v.Outcome = "would restore"
		}
		change := fmt.Sprintf("%s %s → %s", v.Field, v.Current, v.Before)
		rows = append(rows, terminal.Row{Cells: []string{words.AppIn(v.App, v.Cluster), v.String(), v.Container, change, v.Outcome}})
		if v.Reason != "" {
			notes.WriteString("\n" + terminal.Wrap("", fmt.Sprintf("%s %s %s: %s", v.WorkloadID, v.Container, v.Field, v.Reason)))
		}
	}
	if done.DryRun && len(done.Files) > 0 {
		notes.WriteString("\n" + terminal.Text(report.Diff(done.Change.Files)))
	} else if len(done.Files) > 0 {
		notes.WriteString("\nNothing is committed. Set \"mode: off\" too, or snug proposes its values again.\n")
	}
	return printText(p, terminal.Painter(p.color).Table(rows)+notes.String())
}
