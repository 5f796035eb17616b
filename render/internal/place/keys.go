package place

import (
	"context"
	"regexp"
	"slices"

	"github.com/snug-k8s/snug/render/internal/helm"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/trace"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/size"
)

// A valuesKey is a key of a chart's values that reaches a field.
type valuesKey struct {
	source     int // of the app's sources
	chart      *helm.Chart
	group      *keyGroup
	path       object.Path
	suffix     string
	fieldCount int // how many fields it reaches
}

// findKeys returns, for each field, the keys of the app's charts that reach it: the least shared first, and of those
// the most usual. It writes a probe at every candidate key at once, in a layer of values above all others, and renders.
func (vs *valuesSites) findKeys(ctx context.Context, app *tree.Node, needs []*Need) (map[*inventory.ResourceField][]valuesKey, error) {
	keys := map[*inventory.ResourceField][]valuesKey{}
	for i, src := range app.Sources {
		if !source.TakesValues(src) {
			continue
		}
		chart, err := vs.chart(app, i)
		if err != nil {
			return nil, err
		}
		x := keyExperiment{scope: vs.scope, findings: vs.findings, app: app, source: i, chart: chart}
		mentioned := mentionedKeys(chart, trace.RenderedAmounts(vs.scope.Fields[app.Name]))
		guessed := guessedKeys(chart, vs.scope.Fields[app.Name])
		addLessShared(keys, x.run(ctx, nil, mentioned))
		lacksOwnKey := func(n *Need) bool { return len(keys[n.ResourceField]) == 0 || keys[n.ResourceField][0].fieldCount > 1 }
		if slices.ContainsFunc(needs, lacksOwnKey) {
			addLessShared(keys, x.run(ctx, x.accepted, guessed))
		}
		x.addMoreUsual(ctx, keys, needs, slices.Concat(mentioned, guessed), vs.usageOf(app, i, chart))
	}
	return keys, ctx.Err()
}

// addLessShared puts each key before those found for its field, if it sizes fewer.
func addLessShared(found map[*inventory.ResourceField][]valuesKey, reached map[*inventory.ResourceField]valuesKey) {
	for f, k := range reached {
		if best := found[f]; len(best) == 0 || (k.fieldCount < best[0].fieldCount && best[0].path.Pointer() != k.path.Pointer()) {
			found[f] = slices.Insert(best, 0, k)
		}
	}
}

// A keyGroup is keys that stand or fall together, such as the four of one resources block.
type keyGroup struct {
	path object.Path // of the block, or of the only key
	keys []valuesKey
}

// maxGuesses bounds the keys tried beyond those that a chart mentions. The largest public charts need under a hundred.
const maxGuesses = 256

var (
	blockKey  = regexp.MustCompile(`(?i)resources?$`)
	memoryKey = regexp.MustCompile(`(?i)mem`)
	flatKey   = regexp.MustCompile(`(?i)^(cpu|mem(ory)?)$|(cpu|mem(ory)?)_?(requests?|limits?)$|(requests?|limits?)_?(cpu|mem(ory)?)$`)
)

func blockAt(path object.Path) *keyGroup {
	g := keyGroup{path: path}
	for _, f := range size.Fields() {
		g.keys = append(g.keys, valuesKey{path: path.Key(f.Section(), string(f.Resource())), suffix: probeSuffix(f)})
	}
	return &g
}

// mentionedKeys returns the keys that the values have, or the templates or schema name, and that look like sizes.
func mentionedKeys(chart *helm.Chart, current trace.Amounts) []*keyGroup {
	var blocks, scalars []*keyGroup
	seen := map[string]bool{}
	consider := func(path object.Path, value any) {
		if len(path) == 0 || seen[path.Pointer()] {
			return
		}
		seen[path.Pointer()] = true
		name, text := path[len(path)-1].Key, object.Text(value)
		_, isMap := value.(map[string]any)
		_, suffix := object.SplitQuantity(text)
		switch {
		case blockKey.MatchString(name) && (isMap || value == nil):
			blocks = append(blocks, blockAt(path))
		case current.Match(text) && (suffix != "" || trace.SizeWord.MatchString(path[max(0, len(path)-2):].String())):
			scalars = append(scalars, &keyGroup{path, []valuesKey{{path: path, suffix: suffix}}})
		case flatKey.MatchString(name) && (value == nil || value == ""):
			suffix = probeSuffix(size.RequestCPU)
			if memoryKey.MatchString(name) {
				suffix = probeSuffix(size.RequestMemory)
			}
			scalars = append(scalars, &keyGroup{path, []valuesKey{{path: path, suffix: suffix}}})
		}
	}
	walkValues(chart, consider)
	for _, keys := range chart.References {
		if path := object.Keys(keys...); canSet(chart.Values, path) {
			consider(path, path.Get(chart.Values))
		}
	}
	return append(blocks, scalars...)
}

// canSet reports whether path can be set without replacing a scalar or a list on the way.
func canSet(values map[string]any, path object.Path) bool {
	for i := 1; i < len(path); i++ {
		if v := path[:i].Get(values); v != nil && path[:i].Map(values) == nil {
			return false
		}
	}
	return true
}

// guessedKeys returns a resources block under each map that looks like a
// component, for charts that range over their values and so name no key.
func guessedKeys(chart *helm.Chart, fields []*inventory.ResourceField) []*keyGroup {
	containers := map[string]bool{}
	for _, f := range fields {
		containers[f.Name] = true
	}
	var groups []*keyGroup
	walkValues(chart, func(path object.Path, value any) {
		m, ok := value.(map[string]any)
		if _, has := m["resources"]; !ok || has || len(groups) == maxGuesses {
			return
		}
		if len(path) == 0 || containers[path[len(path)-1].Key] || containers[object.NameOf(m)] || isComponent(m) {
			groups = append(groups, blockAt(path.Key("resources")))
		}
	})
	return groups
}

// isComponent reports whether a map of values has settings of a container or its workload.
func isComponent(m map[string]any) bool {
	keys := []string{"image", "command", "args", "schedule", "replicas", "replicaCount"}
	return slices.ContainsFunc(keys, func(key string) bool { return m[key] != nil })
}

// walkValues visits a release's values, but not the copy of the globals that each subchart gets.
func walkValues(chart *helm.Chart, visit func(object.Path, any)) {
	object.Walk(nil, chart.Values, func(path object.Path, value any) bool {
		if len(path) > 1 && path[len(path)-1].Key == "global" {
			return false
		}
		visit(path, value)
		return true
	})
}
