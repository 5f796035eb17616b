package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/markdown"
)

const footer = "<sub>Figures are what requests reserve in a month, and may be off by a tenth: snug writes this issue only when more " +
	"than that has changed. It undoes edits, and opens the issue again if it is closed. " +
	"To be rid of it, set `pullRequests.dashboard: false`.</sub>\n"

func (b *board) body(forge *forgeapi.Kind) (string, error) {
	blocks := b.totals(forge)
	blocks = append(blocks, b.list(forge.Say("Open pull requests"), b.Open, "For", "Note")...)
	blocks = append(blocks, b.list("Being watched", b.Watched, "Container", "State")...)
	blocks = append(blocks, b.list("Waiting", b.Waiting, "What", "Why")...)
	blocks = append(blocks, b.settings()...)
	blocks = append(blocks, b.list("Holds", b.Holds, "Container", "Setting that frees it")...)
	data, err := b.data()
	return strings.Join(append(blocks, footer, data), "\n"), err
}

func (b *board) totals(forge *forgeapi.Kind) []string {
	var all cluster
	for _, sums := range b.Clusters {
		all = cluster{Realised: sum(all.Realised, sums.Realised), Open: sum(all.Open, sums.Open), Waiting: sum(all.Waiting, sums.Waiting)}
	}
	cells := func(name string, sums cluster) string {
		return markdown.Row(name, amount(sums.Realised), amount(sums.Open), amount(sums.Waiting))
	}
	table := markdown.Header(markdown.Text(b.Currency)+" a month", "Realised", "Open", "Waiting") + cells("**Total**", all)
	weight := func(name string) float64 {
		sums := b.Clusters[name]
		return math.Abs(sums.Realised) + math.Abs(sums.Open) + math.Abs(sums.Waiting)
	}
	names := largestFirst(slices.Collect(maps.Keys(b.Clusters)), weight)
	if b.hasClusters() {
		for _, name := range names[:min(len(names), max(b.Rows, 0))] {
			table += cells(markdown.Code(clip(cmp.Or(name, "(no cluster)"))), b.Clusters[name])
		}
	}
	legend := "*Realised* is what the changes that were merged in the last 30 days save on the pods that really ran. " +
		forge.Say("*Open* is in pull requests, and *waiting* is not yet. A raise is negative.")
	if len(names) > b.Rows {
		legend += fmt.Sprintf(" The largest %d of %d clusters are shown.", b.Rows, len(names))
	}
	return []string{"## Savings\n", table, legend + "\n"}
}

func (b *board) hasClusters() bool {
	_, hasUnnamed := b.Clusters[""]
	return len(b.Clusters) > 1 || !hasUnnamed
}

func (b *board) settings() []string {
	sums := map[string]float64{}
	for _, c := range b.Clusters {
		for setting, perMonth := range c.Settings {
			sums[setting] = sum(sums[setting], perMonth)
		}
	}
	if len(sums) == 0 {
		return nil
	}
	table := markdown.Header("Setting", "Saves "+markdown.Text(b.Currency))
	for _, setting := range largestFirst(slices.Collect(maps.Keys(sums)), func(setting string) float64 { return sums[setting] }) {
		table += markdown.Row(markdown.Code(setting), amount(sums[setting]))
	}
	const hint = "These are estimates that overlap, so they do not add up. `snug plan` also has the holds that no setting lifts.\n"
	return []string{"## What a setting would save\n", table, hint}
}

func largestFirst(names []string, size func(string) float64) []string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a, b)) })
	return names
}

// list returns nothing for an empty one.
func (b *board) list(title string, rows []row, subject, detail string) []string {
	if len(rows) == 0 {
		return nil
	}
	table := markdown.Header(subject, detail, "Saves "+markdown.Text(b.Currency))
	for _, r := range rows {
		name, saves := markdown.Code(r.Name), ""
		if r.Cluster != "" {
			name += " in " + markdown.Code(clip(r.Cluster))
		}
		if r.URL != "" {
			name += fmt.Sprintf(" ([%d](%s))", r.Number, markdown.Destination(r.URL))
		}
		if r.PerMonth != 0 {
			saves = amount(r.PerMonth)
		}
		table += markdown.Row(name, strings.TrimSpace(markdown.Code(r.Status)+" "+markdown.Text(r.Text)), saves)
	}
	blocks := []string{"## " + title + "\n", table}
	if len(rows) >= b.Rows {
		blocks = append(blocks, fmt.Sprintf("At most %d are shown.\n", b.Rows))
	}
	return blocks
}

func amount(perMonth float64) string { return strconv.FormatFloat(perMonth, 'f', 2, 64) }
