package verify

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops/internal/followup"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

// This file words a result once, for the table, Markdown and the page.

const (
	legend = "The saving is what the requests of the pods that really ran reserve, before less after. " +
		"The bill falls only when nodes go away."
)

// summary returns the closing sentences.
func (r *Result) summary() []string {
	if len(r.Changes) == 0 {
		lines := []string{fmt.Sprintf("Nothing to verify: found no change of snug's that was merged in the last %d days.", followup.Days)}
		if r.noForge {
			lines = append(lines, "If your squashes rewrite the message, set SNUG_TOKEN, so that snug can read its pull requests.")
		}
		return lines
	}
	var counts []string
	for _, state := range states {
		if n := r.Count(state); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", state))
		}
	}
	s, what := r.Saving, "saving"
	if s.PerMonth < 0 {
		what = "cost"
	}
	return []string{
		fmt.Sprintf("%s in the last %d days: %s.", words.Count(len(r.Changes), "merged change"), followup.Days, strings.Join(counts, ", ")),
		fmt.Sprintf("Realised %s: %.2f %s a month (requests %s cores, %s GiB).",
			what, math.Abs(s.PerMonth), r.Prices.Currency, words.Signed(-s.Cores), words.Signed(-s.GiB)),
	}
}

func (c Change) name() string { return fmt.Sprintf("%s %s", c.WorkloadID, c.Container) }

func (c Change) place() string { return words.AppIn(c.App, c.Cluster) }

func (c Change) moves() []string {
	return convert.Slice(c.Old.Diff(c.New), func(f size.Field) string {
		return fmt.Sprintf("%s %s → %s", f, cmp.Or(words.Value(c.Old, f), merged.None), cmp.Or(words.Value(c.New, f), merged.None))
	})
}

func (c Change) saved() string {
	if c.Saving.PerMonth == 0 {
		return ""
	}
	return amount(c.Saving.PerMonth)
}

func amount(v float64) string { return fmt.Sprintf("%.2f", v) }

func (c Change) dates() string {
	line := "Merged " + words.Minute(c.MergedAt)
	if c.Commit != "" {
		line += fmt.Sprintf(" as %.7s", c.Commit)
	}
	if c.PullRequest != 0 {
		line += " (" + forgeapi.WordsOf(c.URL).Ref(c.PullRequest) + ")"
	}
	if !c.DeployedAt.IsZero() {
		line += ", deployed " + words.Minute(c.DeployedAt)
	}
	return line + "."
}

// measures are the columns of evidence. A value that the metrics cannot show is "".
var measures = []struct {
	name string
	of   func(*Evidence) string
}{
	{"Days", func(e *Evidence) string { return fmt.Sprintf("%.1f", e.Hours/24) }},
	{"Pods", func(e *Evidence) string { return fmt.Sprintf("%.1f", e.MeanPods) }},
	{"CPU p95", func(e *Evidence) string { return size.CPU.Format(int64(math.Round(e.CPUP95Cores * 1000))) }},
	{"Memory peak", func(e *Evidence) string {
		return size.Memory.Format((e.MemoryPeakBytes + size.Mi - 1) / size.Mi * size.Mi)
	}},
	{"OOM kills", func(e *Evidence) string { return count(e.OOMKills, "") }},
	{"Evictions", func(e *Evidence) string { return count(e.Evictions, "") }},
	{"Restarts", func(e *Evidence) string { return count(e.Restarts, "") }},
	{"Unready", func(e *Evidence) string { return count(e.UnreadyHours, "h") }},
	{"Throttled", func(e *Evidence) string { return percent(e.Throttled) }},
	{"Pressure", func(e *Evidence) string { return percent(e.CPUPressure) }},
}

func count(n *int, unit string) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(*n, unit)
}

func percent(share *float64) string {
	if share == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100**share)
}

// A grid is a table whose first row is its header.
type grid [][]string

// evidence has the measures that are known before or after. It is nil if none is.
func (c Change) evidence() grid {
	g := grid{{""}, {"before"}, {"after"}}
	for _, m := range measures {
		var values [2]string
		for i, e := range []*Evidence{c.Before, c.After} {
			if e != nil {
				values[i] = m.of(e)
			}
		}
		if values != [2]string{} {
			g = grid{append(g[0], m.name), append(g[1], cmp.Or(values[0], "?")), append(g[2], cmp.Or(values[1], "?"))}
		}
	}
	if len(g[0]) == 1 {
		return nil
	}
	return g
}

// totals leaves out the clusters of a repository that names none. One change needs no totals.
func (r *Result) totals() (grids []grid) {
	add := func(title string, totals []Total) {
		if len(r.Changes) < 2 || !slices.ContainsFunc(totals, func(t Total) bool { return t.Name != "" }) {
			return
		}
		g := grid{{title, "Changes", "Cores freed", "GiB freed", "Saves " + r.Prices.Currency}}
		for _, t := range totals {
			s := t.Saving
			g = append(g, []string{cmp.Or(t.Name, "(none)"), fmt.Sprint(t.Changes), amount(s.Cores), amount(s.GiB), amount(s.PerMonth)})
		}
		grids = append(grids, g)
	}
	add("Cluster", r.Totals.Clusters)
	add("Namespace", r.Totals.Namespaces)
	add("Month", r.Totals.Months)
	return grids
}
