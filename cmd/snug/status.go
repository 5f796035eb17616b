package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops/actuate"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

type statusOptions struct {
	liveOptions
	all bool
}

func newStatusCommand(p *process) *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Compare recommended, template and running values",
		Long: `Status follows each value from the recommendation, through the workload's template and the pod's
spec (desired), to what the kubelet has admitted (allocated) and put in force (applied). It writes
nothing. Without Prometheus it shows all but the recommendation.

NAME is name, kind/name or namespace/kind/name. Without it, status shows every workload that
has opted in or that snug has changed.`,
		Example: `  snug status
  snug status api --prometheus http://localhost:9090
  snug status --all --namespace shop -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addLiveFlags(cmd)
	cmd.Flags().BoolVar(&o.all, "all", false, "also workloads that have not opted in")
	return cmd
}

func (o *statusOptions) parse(p *process, args []string) error { return o.parseNamed(p, args) }

func (o *statusOptions) run(ctx context.Context, p *process) error {
	opts, err := o.complete(ctx, p)
	if err != nil {
		return err
	}
	overview, err := actuate.Status(ctx, opts, o.selection(o.all))
	if err != nil {
		return err
	}
	if overview.UsageError != "" {
		p.warning("nothing is recommended: " + overview.UsageError)
	}
	if o.output == formatJSON {
		return printJSON(p, overview)
	}
	if len(overview.Workloads) == 0 {
		return printText(p, "No workload here has opted in or has been changed by snug. --all shows the others.\n")
	}
	var parts []string
	for _, w := range overview.Workloads {
		parts = append(parts, statusText(terminal.Painter(p.color), w))
	}
	if opts.Usage == nil {
		parts = append(parts, "Give --prometheus to see the recommended values.\n")
	}
	return printText(p, strings.Join(parts, "\n"))
}

func statusText(paint terminal.Painter, w actuate.WorkloadStatus) string {
	header := []string{"CONTAINER", "VALUE", "RECOMMENDED", "TEMPLATE", "DESIRED", "ALLOCATED", "APPLIED", "STATE"}
	rows := []terminal.Row{{Cells: header, Style: terminal.Faint}}
	notes := slices.Clone(w.Notes)
	for _, c := range w.Containers {
		for _, group := range alikePods(w.Pods, c.Container) {
			rows = append(rows, group.row(c))
		}
		for _, r := range c.Reasons {
			if c.Action == recommend.Hold {
				notes = append(notes, recommend.Reason{Code: r.Code, Text: c.Container + ": " + r.Text})
			}
		}
	}
	for _, pod := range w.Pods {
		if pod.Reason != nil && !slices.Contains(notes, *pod.Reason) {
			notes = append(notes, *pod.Reason)
		}
	}
	if w.Error != "" {
		notes = append(notes, recommend.Reason{Code: "error", Text: w.Error})
	}
	text := paint.Heading(w.String())
	if len(rows) > 1 {
		text += paint.Table(rows)
	}
	for _, note := range notes {
		text += terminal.Wrap(note.Code+": ", note.Text)
	}
	return text
}

// A podGroup is the pods in which a container has the same values and state, so that a hundred replicas take one row.
type podGroup struct {
	values actuate.ContainerValues
	state  string
	count  int
}

func alikePods(pods []actuate.PodStatus, container string) (groups []podGroup) {
	for _, pod := range pods {
		for _, c := range pod.Containers {
			if c.Container != container {
				continue
			}
			if i := slices.IndexFunc(groups, func(g podGroup) bool { return g.values == c && g.state == pod.State }); i >= 0 {
				groups[i].count++
			} else {
				groups = append(groups, podGroup{c, pod.State, 1})
			}
		}
	}
	if len(groups) == 0 {
		return []podGroup{{}}
	}
	return groups
}

func (g podGroup) row(c actuate.ContainerStatus) terminal.Row {
	columns := []size.Resources{c.Recommended, c.Template, g.values.Desired, g.values.Allocated, g.values.Applied}
	lines := make([][]string, 1+len(columns))
	for _, f := range size.Fields() {
		if !f.IsLimit() || slices.ContainsFunc(columns, func(r size.Resources) bool { return r.Has(f) }) {
			lines[0] = append(lines[0], string(f))
			for i, r := range columns {
				lines[i+1] = append(lines[i+1], cmp.Or(words.Value(r, f), "-"))
			}
		}
	}
	cells := []string{c.Container}
	for _, cell := range lines {
		cells = append(cells, strings.Join(cell, "\n"))
	}
	if g.count == 0 {
		return terminal.Row{Cells: append(cells, "no pods")}
	}
	return terminal.Row{Cells: append(cells, fmt.Sprintf("%d %s", g.count, g.state))}
}
