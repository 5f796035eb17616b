package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/htmlpage"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/recommend"
)

// mostTotals keeps the totals and the table's first rows on the first screen.
const mostTotals = 4

// A breakdown has the totals by cluster, namespace or team. Those in More are folded away.
type breakdown struct {
	Title       string
	First, More []total
}

type total struct {
	Name, Counts, Saved string
	perMonth            float64
}

// breakdowns puts first what moves the most money, and leaves out what no container has.
func breakdowns(plan *gitops.Plan) (all []breakdown) {
	for _, by := range []struct {
		title string
		key   func(*gitops.Container) string
	}{
		{"cluster", func(c *gitops.Container) string { return c.Cluster }},
		{"namespace", func(c *gitops.Container) string { return c.Namespace }},
		{"team", team},
	} {
		containers := make([]*gitops.Container, len(plan.Containers))
		for i := range containers {
			containers[i] = &plan.Containers[i]
		}
		if !slices.ContainsFunc(containers, func(c *gitops.Container) bool { return by.key(c) != "" }) {
			continue
		}
		var totals []total
		for _, group := range cause.Group(containers, by.key) {
			totals = append(totals, newTotal(cmp.Or(by.key(group[0]), "(no "+by.title+")"), group))
		}
		slices.SortStableFunc(totals, func(a, b total) int { return cmp.Compare(math.Abs(b.perMonth), math.Abs(a.perMonth)) })
		n := min(len(totals), mostTotals)
		all = append(all, breakdown{by.title, totals[:n], totals[n:]})
	}
	return all
}

func newTotal(name string, containers []*gitops.Container) total {
	var saving gitops.Saving
	counts := map[recommend.Action]int{}
	for _, c := range containers {
		saving = saving.Add(c.Saving)
		counts[c.Action]++
	}
	return total{
		Name: name, Saved: htmlpage.Typeset(fmt.Sprintf("%.2f", saving.PerMonth)), perMonth: saving.PerMonth,
		Counts: fmt.Sprintf("%d of %d to change, %d held", counts[recommend.Change], len(containers), counts[recommend.Hold]),
	}
}

// team is the workload's label team, or else owner, with or without a prefix.
func team(c *gitops.Container) string {
	for _, name := range []string{"team", "owner"} {
		if value := c.Labels[name]; value != "" {
			return value
		}
		for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
			if path.Base(key) == name && c.Labels[key] != "" {
				return c.Labels[key]
			}
		}
	}
	return ""
}
