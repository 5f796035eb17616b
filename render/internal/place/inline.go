package place

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/manifest"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// markerPrefix starts the key that is planted in a map to see where the map goes.
const markerPrefix = "snugMarker"

var valuesKeyName = regexp.MustCompile(`(?i)values(object|inline)?(\.ya?ml)?$`)

// An inlineMap is a map in some file that becomes the inline values of a release:
// a HelmRelease's values, a ConfigMap's, or an entry in the values of a chart that renders Applications.
type inlineMap struct {
	file string
	path yamledit.Path
	// under is where its content lands in the release's values; usually at the top.
	under object.Path
}

// inlineMaps are the maps that feed only one release. They are traced when an edit first needs them.
type inlineMaps struct {
	mu        sync.Mutex
	byRelease map[chartRef][]inlineMap
}

func (m *inlineMap) WrittenFor() (string, []string) { return "", []string{m.file} }

// findInlineMaps traces maps as probes trace scalars: it plants a marker in every
// map that could be values, renders the apps that declare others, and looks for
// the markers in what they declare. It keeps the maps that reach a single release.
func (vs *valuesSites) findInlineMaps(ctx context.Context) error {
	vs.findings.inline.mu.Lock()
	defer vs.findings.inline.mu.Unlock()
	s := vs.scope
	if vs.findings.inline.byRelease != nil {
		return nil
	}
	dependencies, candidates := vs.inlineCandidates()
	var rendered *tree.Tree
	_, err := draft.Isolate(ctx, s, candidates, func(planted []*inlineMap) (failures []draft.Failure) {
		var d draft.Draft
		for _, m := range planted {
			marker := markerPrefix + strconv.Itoa(slices.Index(candidates, m))
			d.Edit(m.file, yamledit.Edit{Path: m.path.Child(yamledit.Key(marker)), Value: yamledit.String("x")}, true)
		}
		rendered, _, failures = d.Render(ctx, s, dependencies)
		return failures
	})
	if err != nil {
		return err
	}
	type use struct {
		release chartRef
		under   object.Path
	}
	uses := make([][]use, len(candidates))
	for _, before := range s.Nodes {
		if n := rendered.Node(before.Name); n != nil {
			eachMarker(n.App, func(source, marker int, under object.Path) {
				if marker < len(uses) {
					uses[marker] = append(uses[marker], use{chartRef{n.Name, source}, under})
				}
			})
		}
	}
	vs.findings.inline.byRelease = map[chartRef][]inlineMap{}
	for i, m := range candidates {
		if len(uses[i]) == 1 {
			only := uses[i][0]
			vs.findings.inline.byRelease[only.release] = append(vs.findings.inline.byRelease[only.release], inlineMap{m.file, m.path, only.under})
		}
	}
	return nil
}

// inlineCandidates returns the apps that others are made from, and the maps in their files that could be values.
func (vs *valuesSites) inlineCandidates() (dependencies map[string]bool, candidates []*inlineMap) {
	dependencies = map[string]bool{}
	files := map[string]bool{} // true if the whole file could be values
	for _, n := range vs.scope.Nodes {
		for _, file := range n.Via {
			files[file] = false
		}
		for _, dependency := range n.Dependencies() {
			dependencies[dependency.Name] = true
			if dependency.Root().Unlisted {
				continue
			}
			for _, file := range dependency.Reads {
				files[file] = !slices.ContainsFunc(dependency.Sources, source.TakesValues)
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if !slices.Contains(manifest.Extensions, path.Ext(file)) {
			continue
		}
		data, err := vs.files.ReadFile(file)
		if err != nil || inventory.IsTemplate(file, data) || vs.files.WhyReadOnly(file) != "" {
			continue
		}
		if parsed, err := vs.files.Parse(file); err == nil {
			whole := files[file] && !manifest.IsManifest(data) && !strings.Contains(strings.ToLower(file), "kustomiz")
			for _, at := range valuesMaps(parsed, whole) {
				candidates = append(candidates, &inlineMap{file: file, path: at})
			}
		}
	}
	return dependencies, candidates
}

// valuesMaps returns the maps in a file that could be a release's values. With whole, a document itself could.
func valuesMaps(parsed *yamledit.File, whole bool) []yamledit.Path {
	var paths []yamledit.Path
	parsed.Walk(func(n *yamledit.Node) bool {
		named := valuesKeyName.MatchString(n.Key) || (n.Key == "value" && valuesKeyName.MatchString(n.Parent.Text("path")))
		inConfigMap := n.Parent != nil && n.Parent.Key == "data" && n.Parent.Parent.Text("kind") == "ConfigMap"
		switch embedded := n.Embedded(); {
		case (named || (whole && n.Parent == nil)) && n.Kind == yamledit.MapKind:
			paths = append(paths, n.Path())
		case (named || inConfigMap) && len(embedded) == 1 && embedded[0].Kind == yamledit.MapKind:
			paths = append(paths, embedded[0].Path())
		case n.Kind == yamledit.ListKind:
			paths = append(paths, absentValues(n)...)
		case named && n.Kind == yamledit.ScalarKind && strings.TrimSpace(n.Value) == "":
			paths = append(paths, n.Path().Child(yamledit.Doc(0)))
		}
		return n.Key != "openAPIV3Schema"
	})
	return paths
}

// absentValues returns, for a list whose entries have values, where those that have none would get them.
func absentValues(list *yamledit.Node) []yamledit.Path {
	key := ""
	for _, entry := range list.Children() {
		for _, field := range entry.Children() {
			if field.Kind == yamledit.MapKind && valuesKeyName.MatchString(field.Key) {
				key = field.Key
			}
		}
	}
	var paths []yamledit.Path
	for _, entry := range list.Children() {
		if key != "" && entry.Kind == yamledit.MapKind && entry.Get(key) == nil {
			paths = append(paths, entry.Path().Child(yamledit.Key(key)))
		}
	}
	return paths
}

// eachMarker reports the markers in the inline values of an app's releases.
func eachMarker(app spec.App, found func(source, marker int, under object.Path)) {
	for i, src := range app.Sources {
		if !source.TakesValues(src) {
			continue
		}
		for _, layer := range src.Helm().Values {
			var values any
			if !strings.Contains(layer.Inline, markerPrefix) || yaml.Unmarshal([]byte(layer.Inline), &values) != nil {
				continue
			}
			object.Walk(nil, values, func(path object.Path, _ any) bool {
				if len(path) > 0 {
					number, isMarker := strings.CutPrefix(path[len(path)-1].Key, markerPrefix)
					if marker, err := strconv.Atoi(number); isMarker && err == nil && marker >= 0 {
						found(i, marker, path[:len(path)-1])
					}
				}
				return true
			})
		}
	}
}

// inlineLayers returns the maps that feed only this release.
func (vs *valuesSites) inlineLayers(app *tree.Node, source int) []layer {
	var layers []layer
	for _, m := range vs.findings.inline.byRelease[chartRef{app.Name, source}] {
		sitesIn := vs.fileLayer(m.file, m.path)
		layers = append(layers, func(key object.Path, copies []object.Entry) []draft.Site {
			if !key.HasPrefix(m.under) {
				return nil
			}
			return sitesIn(key[len(m.under):], moveCopies(copies, func(p object.Path) object.Path { return p[min(len(p), len(m.under)):] }))
		})
	}
	return layers
}

// declarationLayers returns the values that the object which declares the release could be given, if it can.
func (vs *valuesSites) declarationLayers(app *tree.Node, source int) []layer {
	at := app.Sources[source].ValuesAt
	if at == nil || app.Parent == nil {
		return nil
	}
	inValues := func(p object.Path) object.Path { return slices.Concat(at, p) }
	return []layer{func(key object.Path, copies []object.Entry) []draft.Site {
		return vs.manifests.objectSites(app.Parent, app.Declaration(), inValues(key), moveCopies(copies, inValues))
	}}
}

func moveCopies(copies []object.Entry, move func(object.Path) object.Path) []object.Entry {
	return convert.Slice(copies, func(s object.Entry) object.Entry { return object.Entry{Path: move(s.Path), Value: s.Value} })
}
