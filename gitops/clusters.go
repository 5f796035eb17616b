package gitops

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/incluster"
	"github.com/snug-k8s/snug/render"
)

// UnconfiguredClusters returns the clusters that apps seem to go to, under the keys that would give them those apps:
// their destinations, and the environments of apps that are held as [CodeAmbiguous]. They are sorted by name.
func (p *Plan) UnconfiguredClusters() []render.Cluster {
	if p.repo == nil {
		return nil
	}
	m := p.repo.mapClusters()
	for _, w := range p.repo.selected {
		if w.app.Cluster == "" && hasDestination(w.app) {
			m.addDestination(w.app)
		}
	}
	var clusters []render.Cluster
	for _, name := range slices.Sorted(maps.Keys(m.servers)) {
		if !slices.ContainsFunc(p.repo.opts.Render.Clusters, func(c render.Cluster) bool { return c.Name == name }) {
			clusters = append(clusters, render.Cluster{Name: name, Server: m.servers[name]})
		}
	}
	return clusters
}

func destination(app *render.App) string { return app.Destination }

func hasDestination(app *render.App) bool {
	return app.Destination != "" && app.Destination != incluster.Name
}

// goesByDestination reports whether an app's destination decides its cluster. Otherwise its root does.
func goesByDestination(app *render.App) bool {
	return hasDestination(app) && !slices.Contains(app.ClusterNames, app.Destination)
}

// place names what decides an app's cluster.
func place(app *render.App) string {
	if goesByDestination(app) {
		return "to " + app.Destination
	}
	return "under " + app.Root
}

// differIn reports whether each app has a value of its own.
func differIn(apps []*render.App, field func(*render.App) string) bool {
	values := slices.Compact(slices.Sorted(slices.Values(convert.Slice(apps, field))))
	return len(values) == len(apps) && values[0] != ""
}

// A clusterMapping gives a cluster to the apps of all ambiguous workloads, so that one paste into .snug.yaml tells them all apart.
type clusterMapping struct {
	servers map[string]string // by cluster; "" for one that goes by its name
	listed  map[string]string // the cluster of each listed root that needs one
	// setsWait is true if ApplicationSets lack their clusters. They will say where a directory goes, so none needs a cluster made up for it.
	setsWait bool

	names  map[string][]string        // the ClusterNames of each discovered root that needs a cluster
	rivals map[string]map[string]bool // the roots that render a workload of each
}

func (r *repository) mapClusters() *clusterMapping {
	m := &clusterMapping{
		servers: map[string]string{}, listed: map[string]string{}, names: map[string][]string{}, rivals: map[string]map[string]bool{},
	}
	m.setsWait = slices.ContainsFunc(r.rendered.Apps(), func(app render.App) bool {
		return app.ApplicationSetPath != "" && app.Cluster == "" && app.Err != nil
	})
	for _, w := range r.selected {
		switch apps := w.renderedBy; {
		case apps == nil:
		case differIn(apps, destination):
			m.addDestination(w.app)
		case !differIn(apps, place):
		case goesByDestination(w.app):
			m.addDestination(w.app)
		default:
			m.addRoot(w.app, apps)
		}
	}
	m.nameDiscovered()
	return m
}

func (m *clusterMapping) addDestination(app *render.App) {
	name, server := app.Destination, ""
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		u.User = nil
		name, server = strings.ReplaceAll(u.Host+strings.TrimRight(u.Path, "/"), ":", "-"), u.String()
	}
	m.servers[name] = server
}

func (m *clusterMapping) addName(name string) {
	if _, known := m.servers[name]; !known {
		m.servers[name] = ""
	}
}

// addRoot notes that an app's root needs another cluster than the other apps have.
func (m *clusterMapping) addRoot(app *render.App, all []*render.App) {
	if app.ClusterNames == nil {
		m.nameListed(app.Root, convert.Slice(all, func(other *render.App) string { return other.Root }))
		return
	}
	m.names[app.Root] = app.ClusterNames
	if m.rivals[app.Root] == nil {
		m.rivals[app.Root] = map[string]bool{}
	}
	for _, other := range all {
		if other.Root != app.Root {
			m.rivals[app.Root][other.Root] = true
		}
	}
}

// nameListed names a listed root's cluster after the end of its name: prod, for shop-prod beside shop-dev.
func (m *clusterMapping) nameListed(name string, roots []string) {
	shared := name[:strings.LastIndex(name, "-")+1]
	if slices.ContainsFunc(roots, func(root string) bool { return !strings.HasPrefix(root, shared) || root == shared }) {
		shared = ""
	}
	cluster := cmp.Or(m.listed[name], name[len(shared):])
	if slices.ContainsFunc(roots, func(other string) bool { return other != name && m.listed[other] == cluster }) {
		cluster = name
	}
	m.listed[name] = cluster
	m.addName(cluster)
}

// nameDiscovered gives each discovered root the last of its names that no rival has: its environment, or else its deepest directory.
// A root goes to the first of its names that is a cluster, so production, chosen for dns/production, would also take
// shop/production/eu and shop/production/us. A name that joins more rivals than it parts is not used.
func (m *clusterMapping) nameDiscovered() {
	unused := map[string]bool{}
	chosen := m.choose(unused)
	for name := m.tooWide(chosen); name != ""; name = m.tooWide(chosen) {
		unused[name] = true
		chosen = m.choose(unused)
	}
	for name := range chosen {
		m.addName(name)
	}
	for _, root := range slices.Sorted(maps.Keys(m.names)) {
		if _, joined := m.clusterOf(root, nil); joined && !m.setsWait {
			m.addName(m.names[root][0]) // its own name comes before any
		}
	}
}

// choose returns how many roots each name is chosen for.
func (m *clusterMapping) choose(unused map[string]bool) map[string]int {
	chosen := map[string]int{}
	for root, names := range m.names {
		if m.setsWait {
			names = names[1:]
		}
		for _, name := range slices.Backward(names) {
			if !unused[name] && !m.hasRival(root, func(rival string) bool { return slices.Contains(m.names[rival], name) }) {
				chosen[name]++
				break
			}
		}
	}
	return chosen
}

// tooWide returns a chosen name that joins more roots with a rival than it was chosen for, or "".
func (m *clusterMapping) tooWide(chosen map[string]int) string {
	joins := map[string]int{}
	for root := range m.names {
		if name, joined := m.clusterOf(root, chosen); joined {
			joins[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if joins[name] > chosen[name] {
			return name
		}
	}
	return ""
}

// clusterOf returns where a root would go if the chosen names were clusters too, and whether a rival would join it there.
func (m *clusterMapping) clusterOf(root string, chosen map[string]int) (cluster string, joined bool) {
	first := func(root string) string {
		for _, name := range m.names[root] {
			if _, known := m.servers[name]; known || chosen[name] > 0 {
				return name
			}
		}
		return ""
	}
	cluster = first(root)
	return cluster, m.hasRival(root, func(rival string) bool { return first(rival) == cluster })
}

func (m *clusterMapping) hasRival(root string, is func(rival string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.rivals[root])), is)
}
