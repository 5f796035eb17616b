package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/actuate"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/history"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/internal/workspace"
	"github.com/snug-k8s/snug/size"
)

// defaultHistoryLimit is a few screens.
const defaultHistoryLimit = 50

type historyOptions struct {
	commonOptions
	clusterOptions
	forgeOptions
	source string
	limit  int
}

func newHistoryCommand(p *process) *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history [NAME]",
		Short: "List live resizes and merged changes",
		Long: `History lists what snug has changed, oldest first: live resizes from its state in the cluster,
and merged commits from the checkout that it runs in. It makes do with either alone.
With a token, as for snug pr, it also finds the changes that a squash left without trailers.

NAME is name, kind/name or namespace/kind/name.`,
		Example: `  snug history
  snug history shop/deployment/api
  snug history --source git --limit 0 -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: parseAndRun(p, &o),
	}
	o.addClusterFlags(cmd)
	o.addForgeFlags(cmd)
	o.addOfflineFlag(cmd)
	o.addOutputFlag(cmd, formatTable, formatJSON)
	cmd.Flags().StringVarP(&o.namespace, "namespace", "n", "", "only workloads whose namespace matches `GLOB`")
	cmd.Flags().StringVar(&o.source, "source", "", "read only this `SOURCE`: git, cluster (default both)")
	cmd.Flags().IntVar(&o.limit, "limit", defaultHistoryLimit, "show the newest `N` entries; 0 for all")
	return cmd
}

func (o *historyOptions) parse(p *process, args []string) error {
	switch {
	case o.limit < 0:
		return badinput.Errorf("--limit cannot be negative: give a number of entries, or 0 for all")
	case !slices.Contains([]string{"", history.Git, history.Cluster}, o.source):
		return badinput.Errorf("--source %q is not a source: use git or cluster", o.source)
	}
	return cmp.Or(o.parseNamed(p, args), o.parseForge(p, o.remote()))
}

func (o *historyOptions) run(ctx context.Context, p *process) error {
	cluster := func() (actuate.Options, error) {
		opts := actuate.Options{Namespace: o.name.scope()}
		err := o.connect(p, &opts)
		return opts, err
	}
	h, err := history.Read(ctx, history.Options{
		Source: o.source, Dir: o.dir, Warn: p.warning, Merged: o.merged(p), Cluster: cluster,
		Gitops: func(w *workspace.Workspace) gitops.Options { return o.gitopsOptions(p, w) },
	})
	if err != nil {
		return err
	}
	// A workload that snug never changed has an empty history, which is no mistake.
	_, err = o.name.choose(h.Workloads())
	if err != nil && !badinput.IsUnknownName(err) {
		return err
	}
	h.Keep(o.name.matches, o.limit)
	if o.output == formatJSON {
		return printJSON(p, h)
	}
	return printText(p, historyTable(h, terminal.Painter(p.color)))
}

// historyTable has a heading for each workload of each app, so that their long names take no column.
func historyTable(h *history.History, paint terminal.Painter) string {
	type heading struct {
		size.WorkloadID
		app string // "" for live resizes
	}
	if len(h.Entries) == 0 {
		return "No change is on record.\n"
	}
	rows := map[heading][]terminal.Row{}
	var ids []heading
	for _, e := range h.Entries {
		id := heading{e.WorkloadID, words.AppIn(e.App, e.Cluster)}
		if rows[id] == nil {
			ids = append(ids, id)
			header := []string{"TIME (UTC)", "MODE", "CONTAINER", "CHANGE", "OUTCOME", "POD OR COMMIT"}
			rows[id] = []terminal.Row{{Cells: header, Style: terminal.Faint}}
		}
		var lines []string
		for _, f := range e.Old.Diff(e.New) {
			lines = append(lines, fmt.Sprintf("%s %s → %s", f, cmp.Or(words.Value(e.Old, f), merged.None), cmp.Or(words.Value(e.New, f), merged.None)))
		}
		// A pod's name starts with the workload's, which is in the heading.
		where := cmp.Or(strings.TrimPrefix(e.Pod, e.Name+"-"), fmt.Sprintf("%.7s", e.Commit))
		if e.Kind == "StatefulSet" && e.Pod != "" {
			where = "pod " + where // an ordinal alone would read as a count
		}
		when, change := e.Time.UTC().Format(time.DateOnly+" 15:04"), strings.Join(append(lines, e.Also...), "\n")
		rows[id] = append(rows[id], terminal.Row{Cells: []string{when, e.Mode, e.Container, change, e.Outcome, where}})
	}
	var parts []string
	slices.SortFunc(ids, func(a, b heading) int { return cmp.Or(a.Compare(b.WorkloadID), cmp.Compare(a.app, b.app)) })
	for _, id := range ids {
		title := id.String()
		if id.app != "" {
			title += " of " + id.app
		}
		parts = append(parts, paint.Heading(title)+paint.Table(rows[id]))
	}
	if h.Omitted > 0 {
		parts = append(parts, fmt.Sprintf("Older entries left out: %d. --limit 0 shows all.\n", h.Omitted))
	}
	return strings.Join(parts, "\n")
}
