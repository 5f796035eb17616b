// Package place chooses where an edit goes.
//
// A [Request] turns the wanted values into one [Need] for each field that should change (request.go). A [Placer] gives each need
// its options, best first (options.go): the value that wins today, or an override in a manifest (manifests.go) or in a chart's
// values (values.go), and last a value that other apps share (shared.go). It probes the first option to see which fields that
// reaches (place.go). Needs that share a site become one [Setting] with one amount (setting.go), which has to leave every pod
// valid (valid.go), and to spare those that need no raise (bystanders.go). Package prove takes it from there, and a site from which the edit would not deploy is given up (obstacles.go).
package place

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/helm"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/memo"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/trace"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// A Placer chooses the sites for one request.
type Placer struct {
	*Request
	*editable
	Manifests *manifestSites
	Values    *valuesSites
	numbers   *trace.Numbers
}

// New returns a placer that watches the apps in s. With editTemplates, it may add a key to a chart's template.
func New(req *Request, s *inventory.Scope, findings *Findings, editTemplates bool) *Placer {
	e := &editable{scope: s, files: s.Files}
	manifests := &manifestSites{e}
	values := &valuesSites{editable: e, manifests: manifests, findings: findings, editTemplates: editTemplates}
	return &Placer{Request: req, editable: e, Manifests: manifests, Values: values, numbers: findings.takeNumbers()}
}

// Place probes the first option of every need, and returns the settings if all of them work. Otherwise it gives up
// those that do not and reports false, and the next call tries the next. It holds a container that has none left.
func (pl *Placer) Place(ctx context.Context) (settings []*Setting, ok bool, err error) {
	if err := pl.supplyOptions(ctx); err != nil {
		return nil, false, err
	}
	needs := pl.openNeeds()
	mustProbe := map[string]bool{} // by app
	for _, n := range needs {
		mustProbe[n.App] = mustProbe[n.App] || !pl.knownFromTrace(n)
	}
	var probed []*Need
	var probes []*trace.Probe
	for _, n := range needs {
		if mustProbe[n.App] {
			probed = append(probed, n)
			probes = append(probes, &trace.Probe{Site: n.options[0].Site, Suffix: n.options[0].suffix, App: n.App})
		}
	}
	seen, err := trace.Observe(ctx, pl.scope, pl.numbers, probes)
	if err != nil {
		return nil, false, err
	}
	var failed []*Need
	for i, n := range probed {
		if !pl.accept(n, probes[i], seen) {
			failed = append(failed, n)
		}
	}
	if slices.ContainsFunc(failed, (*Need).IsBystander) { // Its probe may have hidden the others.
		failed = slices.DeleteFunc(failed, isAsked)
	}
	if len(failed) > 0 {
		giveUp(failed, seen)
		return nil, false, nil
	}
	for _, n := range needs {
		if !mustProbe[n.App] {
			seen.Hits[n.options[0].Site.ID()] = n.Traced.Hits
		}
	}
	settings, ok = withoutIdle(pl.settings(needs, seen)), true
	if pl.addBystanders(settings) {
		return nil, false, nil
	}
	for _, s := range settings {
		if s.Stays != "" && s.overrideRaises() {
			ok = false
		}
	}
	return settings, ok, nil
}

// knownFromTrace reports whether loading has probed the need's option already,
// and rendered every app that it could reach. That spares most apps a render.
func (pl *Placer) knownFromTrace(n *Need) bool {
	at, isScalar := n.options[0].Site.(draft.YAMLSite)
	return isScalar && !at.AtAnchor && n.options[0].traced && !pl.scope.Untraced[at.Name] && otherApp(n, n.Traced.Hits) == ""
}

// accept reports whether the need's first option works, and remembers why not.
func (pl *Placer) accept(n *Need, p *trace.Probe, seen *trace.Observation) bool {
	if err := seen.Refused[p]; err != nil {
		n.blockedBy(note.Unproved, "setting %s in %s fails: %v", n.Field, p.Site.File(), err)
		return false
	}
	hits := seen.Hits[p.Site.ID()]
	if !slices.ContainsFunc(hits, func(hit trace.Hit) bool { return hit.ResourceField == n.ResourceField }) {
		return false
	}
	if n.IsBystander() && pl.disturbs(n, hits) {
		return false
	}
	other := otherApp(n, hits)
	if unseen := seen.UnseenApp(p.Site); unseen != "" || other != "" && !pl.mayShareWith(n, hits) {
		n.sharedWith(p.Site.File(), cmp.Or(unseen, pl.watchedApp(hits), other))
		return false
	}
	if other != "" && !n.together {
		n.setAside(n.options[0])
		return false
	}
	if !pl.keepsTheRest(n, seen.View(n.App)) {
		n.blockedBy(note.Unproved,
			"setting %s in %s changes the container's other values: make this change by hand", n.Field, p.Site.File())
		return false
	}
	sizesSibling := func(hit trace.Hit) bool { return hit.App == n.App && hit.ResourceField != n.ResourceField }
	return n.options[0].mayShare || !slices.ContainsFunc(hits, sizesSibling)
}

// keepsTheRest reports whether the container still has all its other values. A
// chart drops its whole preset once any value is given.
func (pl *Placer) keepsTheRest(n *Need, v inventory.View) bool {
	for _, entry := range n.Entries() {
		if v.At(n.ResourceField, slices.Concat(n.Block, entry.Path)) == nil {
			return false
		}
	}
	return !slices.ContainsFunc(n.Fields, func(f *inventory.ResourceField) bool {
		id, _ := pl.numbers.Read(v.Read(f), f)
		return id == "" && v.Read(f) != f.Text
	})
}

// editable says which files an app may edit.
type editable struct {
	scope  *inventory.Scope
	files  *inventory.Files
	charts memo.Recent[chartRef, *helm.Chart]
}

type chartRef struct {
	app    string
	source int
}

func (e *editable) chart(app *tree.Node, source int) (*helm.Chart, error) {
	const fewest = 0 // apps are worked on in turn
	return e.charts.Get(chartRef{app.Name, source}, fewest, func() (*helm.Chart, int, error) {
		chart, err := helm.Inspect(e.files.FS, app.Sources[source])
		return chart, 0, err
	})
}

func (e *editable) mayEdit(app *tree.Node, file string) bool {
	return e.WhyNotEditable(app, file) == "" && e.scope.MayAlsoRead(app, file) == ""
}

// WhyNotEditable says why a file is not the app's to edit, or returns "".
func (e *editable) WhyNotEditable(app *tree.Node, file string) string {
	for i, src := range app.Sources {
		overrides := source.OverridesOf(src)
		isFile := func(values string) bool { return e.files.RealPath(values) == file }
		if overrides.FrozenFiles && app.Read(file) &&
			(path.Base(file) == "values.yaml" || slices.ContainsFunc(overrides.ValuesFiles, isFile)) {
			return "Helm does not read again under upgrade.preserveValues"
		}
		dir := overrides.Chart
		if dir == "" || !strings.Contains("/"+file, "/charts/") || !repofs.Within(e.files.RealPath(path.Join(dir, "charts")), file) {
			continue
		}
		chart, err := e.chart(app, i)
		if err != nil || chart.Vendored(file) {
			return "belongs to a vendored chart"
		}
	}
	return e.files.WhyReadOnly(file)
}
