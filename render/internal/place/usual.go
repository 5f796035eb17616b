package place

import (
	"cmp"
	"context"
	"slices"

	"github.com/snug-k8s/snug/render/internal/helm"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// keyUsage is what shows where a maintainer would look for a release's resources.
type keyUsage struct {
	chart    *helm.Chart
	siblings []map[string]any // the values that the chart's other releases give it
}

func (vs *valuesSites) usageOf(app *tree.Node, sourceIndex int, chart *helm.Chart) keyUsage {
	usage := keyUsage{chart: chart}
	for _, other := range vs.scope.Nodes {
		for i, src := range other.Sources {
			if other.Name == app.Name || !sameChart(src, app.Sources[sourceIndex]) || !source.TakesValues(src) {
				continue
			}
			given, _ := vs.given.Get(chartRef{other.Name, i}, func() (map[string]any, error) { return helm.Given(vs.files.FS, src), nil })
			usage.siblings = append(usage.siblings, given)
		}
	}
	return usage
}

// sameChart ignores the version.
func sameChart(a, b spec.Source) bool {
	if a.Remote == nil || b.Remote == nil {
		return a.Remote == b.Remote && a.Path == b.Path
	}
	return a.Path == b.Path && a.Remote.URL == b.Remote.URL && a.Remote.Chart == b.Remote.Chart
}

// moreUsual reports whether a is the better key: by the release's own values, then by its siblings', then by the chart's.
func (u keyUsage) moreUsual(a, b *keyGroup) bool {
	return cmp.Or(
		closeness(a.path, u.chart.Given)-closeness(b.path, u.chart.Given),
		u.siblingsWith(a.path)-u.siblingsWith(b.path),
		closeness(a.path, u.chart.Written)-closeness(b.path, u.chart.Written),
	) > 0
}

func (u keyUsage) siblingsWith(key object.Path) (count int) {
	for _, values := range u.siblings {
		if closeness(key, values) == keyIsSet {
			count++
		}
	}
	return count
}

// How near a key is to what some values have.
const (
	keyIsApart = iota
	keyIsBesideSettings
	keyIsSet
)

func closeness(key object.Path, values map[string]any) int {
	parent := key[:len(key)-1]
	switch {
	case len(key.Map(values)) > 0 || key.Text(values) != "":
		return keyIsSet
	// The top of the values has all sorts of settings, and so says nothing unless they are a container's.
	case len(parent) > 0 && len(parent.Map(values)) > 0, isComponent(parent.Map(values)):
		return keyIsBesideSettings
	}
	return keyIsApart
}

// addMoreUsual puts a key before those found for a need if it is more usual than they are, and sizes no more fields.
// An experiment shows only the key that wins, so the more usual ones are tried without those that won before.
func (x *keyExperiment) addMoreUsual(
	ctx context.Context, found map[*inventory.ResourceField][]valuesKey, needs []*Need, rivals []*keyGroup, usage keyUsage,
) {
	beats := func(g *keyGroup, n *Need) bool {
		best := found[n.ResourceField]
		return len(best) > 0 && best[0].source == x.source && usage.moreUsual(g, best[0].group)
	}
	// The key that sizes another container best is no rival.
	for _, keys := range found {
		rivals = slices.DeleteFunc(rivals, func(g *keyGroup) bool { return g == keys[0].group })
	}
	for { // Each pass that does not return drops a rival.
		rivals = slices.DeleteFunc(rivals, func(g *keyGroup) bool {
			return !slices.ContainsFunc(needs, func(n *Need) bool { return beats(g, n) })
		})
		winners := x.run(ctx, nil, rivals)
		i := slices.IndexFunc(needs, func(n *Need) bool { return winners[n.ResourceField].group != nil })
		if i < 0 {
			return
		}
		rival := winners[needs[i].ResourceField].group
		rivals = slices.DeleteFunc(x.accepted, func(g *keyGroup) bool { return g == rival })
		if len(rivals) > 0 { // Only by itself does it show all that it sizes.
			winners = x.run(ctx, nil, []*keyGroup{rival})
		}
		for _, n := range needs {
			best := found[n.ResourceField]
			if k, ok := winners[n.ResourceField]; ok && beats(rival, n) && k.fieldCount <= best[0].fieldCount {
				found[n.ResourceField] = slices.Insert(best, 0, k)
			}
		}
	}
}
