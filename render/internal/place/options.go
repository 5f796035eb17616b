package place

import (
	"cmp"
	"context"
	"slices"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/trace"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/size"
)

// An option is a place that might set a field. Only a probe can tell.
type option struct {
	Site   draft.Site
	suffix string
	// mayShare accepts the place even if it sizes other containers of the app, because none is better.
	mayShare bool
	// Restates says that the site also writes the container's other values, which would be lost otherwise.
	Restates bool
	traced   bool // it is the value that wins today
}

// probeSuffix returns the unit for a probe that replaces no value.
func probeSuffix(f size.Field) string {
	if f.Resource() == size.CPU {
		return "m"
	}
	return "Mi"
}

// supplyOptions gives each need something to try: the value that wins today, if
// that is the container's alone, and else the overrides. It holds those with nothing left.
func (pl *Placer) supplyOptions(ctx context.Context) error {
	var apps []*tree.Node
	lacking := map[*tree.Node][]*Need{}
	for _, n := range pl.openNeeds() {
		if len(n.options) > 0 || n.searched {
			continue
		}
		traced, ok := pl.tracedOption(n)
		if ok && !n.triedTraced && (otherApp(n, n.Traced.Hits) != "" || pl.sharersAgree(n) && !pl.isDefault(n)) {
			n.options = withAlias(traced)
			n.triedTraced = true
			continue
		}
		if lacking[n.Node] == nil {
			apps = append(apps, n.Node)
		}
		lacking[n.Node] = append(lacking[n.Node], n)
	}
	if err := pl.Values.prepareLayers(ctx, apps); err != nil {
		return err
	}
	// What a search finds is kept for later edits, so the failure of another must not cancel it.
	search := func(_ context.Context, app *tree.Node) error { return pl.addOverrides(ctx, app, lacking[app]) }
	if err := parallel.Each(ctx, parallel.Cores(), apps, search); err != nil {
		return err
	}
	for _, n := range pl.openNeeds() {
		n.options, n.shared = slices.DeleteFunc(n.options, n.isOfRaise), slices.DeleteFunc(n.shared, n.isOfRaise)
		if len(n.options) == 0 {
			n.options, n.late, n.takesLate = n.late, nil, len(n.late) > 0
		}
		if len(n.options) == 0 {
			pl.turnToShared(n)
		}
		switch {
		case len(n.options) > 0:
		case n.IsBystander():
			pl.needs = slices.DeleteFunc(pl.needs, func(other *Need) bool { return other == n })
		case n.obstacle != nil && n.obstacle.Code == note.NotDeployed:
			pl.leaveResource(n.ResourceField, *n.obstacle)
		default:
			pl.blameDeclaring(n)
			n.blockedBy(note.NoSource, "no value or override in this repository reaches %s: %s", n.Field,
				cmp.Or(n.remedy, "its template or generator does not let it be set, so change that, or patch the result"))
			pl.hold(n.Container, *n.obstacle)
		}
	}
	return nil
}

// addOverrides gives needs of one app every remaining option: manifests and patches, keys of values, and last a new key.
func (pl *Placer) addOverrides(ctx context.Context, app *tree.Node, needs []*Need) error {
	keys, err := pl.Values.findKeys(ctx, app, needs)
	if err != nil {
		return err
	}
	for _, n := range needs {
		n.searched = true
		n.options = append(pl.Manifests.manifestOptions(n), pl.Values.valuesOptions(n, keys[n.ResourceField])...)
		if len(keys[n.ResourceField]) == 0 {
			n.options = append(n.options, pl.Values.templateOptions(n)...)
		}
		if n.together && n.Traced == nil {
			pl.sharedFirst(n)
		}
		traced, ok := pl.tracedOption(n)
		if !ok || n.triedTraced {
			continue
		}
		// Where an override would be shared as widely, the value is better changed where it stands.
		at := len(n.options)
		if found := keys[n.ResourceField]; len(found) > 0 && found[0].fieldCount >= len(n.Traced.Hits) && !pl.isDefault(n) {
			at = 0
		}
		n.options = slices.Insert(n.options, at, withAlias(traced)...)
	}
	return nil
}

// tracedOption returns the value that wins today as an option, if this app may edit it.
// One that other apps share is set aside until the app has no other place.
func (pl *Placer) tracedOption(n *Need) (option, bool) {
	binding := n.Traced
	if binding == nil {
		return option{}, false
	}
	file := binding.Source.File
	if why := pl.WhyNotEditable(n.Node, file); why != "" {
		n.blockedBy(note.ReadOnlySource,
			"%s is set in %s, which %s, and no override reaches it: change what the file is made from", n.Field, file, why)
		return option{}, false
	}
	other := otherApp(n, binding.Hits)
	if other != "" && !pl.mayShareWith(n, binding.Hits) {
		n.sharedWith(file, other)
		return option{}, false
	}
	// A template is the same for all its releases, even those that patch the value over today.
	if reader := pl.scope.OtherReader(n.Node, file); binding.InText && reader != nil && other == "" {
		n.sharedWith(file, reader.Name)
		return option{}, false
	}
	if other := pl.scope.MayAlsoRead(n.Node, file); other != "" {
		n.blockedBy(note.SharedWithApp, "%s in %s may also size app %s, which does not render: mend that app first", n.Field, file, other)
		return option{}, false
	}
	traced := option{Site: binding.Site, suffix: binding.Suffix, mayShare: true, traced: true}
	if other != "" && !n.together {
		n.setAside(traced)
		return option{}, false
	}
	return traced, true
}

// withAlias returns the option and, if it edits an anchor, then an override at the alias, in case the anchor sets something else too.
func withAlias(traced option) []option {
	at, ok := traced.Site.(draft.YAMLSite)
	if !ok || !at.AtAnchor {
		return []option{traced}
	}
	override := traced
	at.AtAnchor = false
	override.Site = at
	return []option{traced, override}
}

// isDefault reports whether the traced value is a chart's default that is better overridden than edited,
// because the app has a values file of its own or other releases may use the chart.
func (pl *Placer) isDefault(n *Need) bool {
	return n.Traced.InText || pl.IsChartDefault(n.Node, n.Traced.Source.File)
}

// IsChartDefault is isDefault for any value in a file.
func (pl *Placer) IsChartDefault(app *tree.Node, file string) bool {
	return slices.ContainsFunc(app.Sources, func(src spec.Source) bool {
		overrides := source.OverridesOf(src)
		layered := overrides.OwnValues != "" || pl.scope.ReadByOthers(app, file) || len(pl.scope.Unrendered) > 0
		isLayer := func(values string) bool { return pl.files.RealPath(values) == file }
		return overrides.Values && layered && app.Read(file) && !slices.ContainsFunc(overrides.ValuesFiles, isLayer)
	})
}

// sharersAgree reports whether all the fields that the traced value sets want the same new amount.
func (pl *Placer) sharersAgree(n *Need) bool {
	return !slices.ContainsFunc(n.Traced.Hits, func(hit trace.Hit) bool {
		w, ok := pl.wants[hit.Container]
		return !ok || w.Resources.Get(hit.Field) != n.amount
	})
}
