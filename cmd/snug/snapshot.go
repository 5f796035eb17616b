package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

type snapshotOptions struct {
	commonOptions
	file string
}

func newSnapshotCommand(p *process) *cobra.Command {
	var o snapshotOptions
	cmd := &cobra.Command{
		Use:   "snapshot [DIR] -o FILE",
		Short: "Save usage to a file, for a runner that cannot reach Prometheus",
		Long: `Snapshot reads the usage that plan would read, in every cluster, and saves it. Other commands
take the file with --usage. A snapshot that is more than a day old lowers nothing.`,
		Example: `  snug snapshot --prometheus http://localhost:9090 -o usage.json.gz
  snug pr --usage usage.json.gz`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addConfigFlags(cmd)
	o.addServerFlags(cmd)
	o.addFinderFlags(cmd)
	o.addRepositoryFlags(cmd)
	cmd.Flags().StringVarP(&o.file, "output", "o", "", "`FILE` to write")
	return cmd
}

func (o *snapshotOptions) parse(p *process, args []string) error {
	// Elsewhere -o takes a format, and - is a stream.
	if slices.Contains([]format{"", "-", formatTable, formatJSON, formatMarkdown, formatHTML}, format(o.file)) {
		return badinput.Errorf("snapshot needs a file to write: give it like -o usage.json.gz")
	}
	return o.commonOptions.parse(p, args)
}

// run keeps what a plan or a verdict would read.
func (o *snapshotOptions) run(ctx context.Context, p *process) error {
	o.usage.Health = true
	w, err := o.openWorkspace()
	if err != nil {
		return err
	}
	if err := snapshot.CheckPath(o.file); err != nil {
		return err
	}
	opts := o.gitopsOptions(p, w)
	taken, read := snapshot.New(opts.At), opts.Usage
	opts.Usage = func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (usage.ByWorkload, error) {
		found, err := read(ctx, cluster, workloads, end)
		taken.Add(cluster, found)
		return convert.Values(found, withoutHistories), err
	}
	plan, err := gitops.ReadUsage(ctx, w.Files(), opts)
	if err != nil {
		return err
	}
	if err := errors.Join(o.checkApps(p, plan), ctx.Err()); err != nil {
		return err
	}
	if err := taken.SpillErr(); err != nil {
		p.warning("This run takes more memory than it should, as " + err.Error() + ".")
	}
	if err := taken.Save(o.file); err != nil {
		return err
	}
	p.statusf("Wrote %s, with usage up to %s. Workloads: %d.",
		terminal.Line(o.file), taken.At.UTC().Format(time.RFC3339), taken.Workloads())
	return nil
}

// withoutHistories leaves what a plan needs for its warnings. Else it would keep the histories a second time, beside the snapshot.
func withoutHistories(u *recommend.Usage) *recommend.Usage {
	brief := *u
	brief.Containers = convert.Values(u.Containers, func(*recommend.History) *recommend.History { return &recommend.History{} })
	return &brief
}
