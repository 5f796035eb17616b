package inventory

import (
	"context"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// maxSurveys bounds a chain of apps of which each installs an API only if it sees that of the one before. Real ones have two links.
const maxSurveys = 8

// renderSurveyed renders the baseline until each app has seen all that the repository installs in its cluster, so
// the order of apps does not matter. Only an app that gets another answer to one of its questions is rendered again.
func (inv *Inventory) renderSurveyed(ctx context.Context) error {
	for round := 1; ; round++ {
		var err error
		inv.Baseline, err = inv.Render(ctx, tree.Request{})
		if err != nil {
			return err
		}
		found := inv.installed()
		if maps.Equal(found, inv.findings) || round == maxSurveys {
			return nil
		}
		inv.findings, inv.survey = found, cluster.NewSurvey(inv.settings, found)
	}
}

// installed returns the APIs and the controllers that the baseline's apps install.
func (inv *Inventory) installed() map[cluster.Finding]bool {
	found := map[cluster.Finding]bool{}
	for _, n := range slices.Concat(inv.Baseline.Nodes, inv.unsized) {
		// What an app has installed stays: a chart may render a CRD only while the cluster lacks it.
		apis := inv.apis[n.ID]
		for _, o := range n.Objects() {
			apis = append(apis, cluster.APIsOf(o)...)
		}
		slices.Sort(apis)
		inv.apis[n.ID] = slices.Compact(apis)
		for _, api := range inv.apis[n.ID] {
			found[cluster.Finding{At: n.Runs.Place, API: api}] = true
		}
		for _, f := range inv.controllersIn(n) {
			f.At = n.Runs.Place
			found[f] = true
		}
	}
	return found
}
