package place

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/helm"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/trace"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// A keyExperiment renders one release with probes at keys of its values.
type keyExperiment struct {
	scope    *inventory.Scope
	findings *Findings
	app      *tree.Node
	source   int
	chart    *helm.Chart
	accepted []*keyGroup // by the last run
}

// run tries the groups on top of those known to render, and returns the key that wins at each field.
func (x *keyExperiment) run(ctx context.Context, known, groups []*keyGroup) map[*inventory.ResourceField]valuesKey {
	var numbers trace.Numbers
	var seen []string
	byID := map[string]valuesKey{}
	try := func(groups []*keyGroup) error {
		var layer any = map[string]any{}
		for _, g := range slices.Concat(groups, known) {
			for _, k := range g.keys {
				k.group = g
				byID[k.path.Pointer()] = k
				layer = x.plant(layer, k.path, numbers.Literal(k.path.Pointer(), k.suffix))
			}
		}
		result := x.render(ctx, layer)
		if result.err == nil {
			seen = result.texts
		}
		return result.err
	}
	x.accepted = draft.Bisect(ctx, groups, try, map[*keyGroup]error{})
	reached := map[string][]*inventory.ResourceField{}
	for i, text := range seen {
		f := x.scope.Fields[x.app.Name][i]
		if id, _ := numbers.Read(text, f); id != "" {
			reached[id] = append(reached[id], f)
		}
	}
	winners := map[*inventory.ResourceField]valuesKey{}
	for id, fields := range reached {
		k := byID[id]
		k.source, k.chart, k.fieldCount = x.source, x.chart, len(fields)
		for _, f := range fields {
			winners[f] = k
		}
	}
	return winners
}

// plant sets a probe in the layer. Helm replaces lists, so one on the way is copied whole.
func (x *keyExperiment) plant(layer any, path object.Path, probe draft.Literal) any {
	if i := path.FirstList(); i >= 0 && path[:i].Get(layer) == nil {
		layer = path[:i].Set(layer, path[:i].Get(x.chart.Values))
	}
	if n, err := strconv.Atoi(probe.Text); err == nil {
		return path.Set(layer, n)
	}
	return path.Set(layer, probe.Text)
}

type experimentKey struct {
	chartRef
	layer [sha256.Size]byte
}

type experimentResult struct {
	texts []string // of the app's fields
	err   error
}

// render renders the release with one more layer of values, unless an earlier edit has.
func (x *keyExperiment) render(ctx context.Context, layer any) experimentResult {
	inline, _ := json.Marshal(layer) // decoded values always encode
	key := experimentKey{chartRef{x.app.Name, x.source}, sha256.Sum256(inline)}
	if known, ok := x.findings.experiments.Load(key); ok {
		return known.(experimentResult)
	}
	rendered := x.scope.Renderer.RenderApp(ctx, x.withLayer(inline))
	view := inventory.View(object.Index(rendered.Objects()))
	result := experimentResult{convert.Slice(x.scope.Fields[x.app.Name], view.Read), rendered.Err}
	if ctx.Err() == nil {
		x.findings.experiments.Store(key, result)
	}
	return result
}

func (x *keyExperiment) withLayer(inline []byte) spec.App {
	app := x.app.App
	src := app.Sources[x.source]
	release := *src.Helm()
	release.Values = append(slices.Clip(release.Values), spec.Values{Inline: string(inline)})
	// Whether the schema allows a key is learnt when it is tried in a file, for the few keys that matter.
	release.SkipSchemaValidation = true
	src.Options = &release
	app.Sources = []spec.Source{src}
	return app
}
