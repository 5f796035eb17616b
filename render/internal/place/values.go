package place

import (
	"context"
	"path"
	"slices"

	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/memo"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// valuesSites finds the places in a release's values that can set a field.
type valuesSites struct {
	*editable
	manifests     *manifestSites // for the values in the object that declares a release
	findings      *Findings
	editTemplates bool
	given         memo.Map[chartRef, map[string]any] // the values that each release gives its chart
	containers    memo.Map[string, []containerLine]  // of each template
}

// A layer is a place in the repository whose content becomes values of a release. It returns its sites for a key.
type layer func(key object.Path, copies []object.Entry) []draft.Site

// valuesOptions returns each of the keys in each layer of values that the app could call its own.
func (vs *valuesSites) valuesOptions(n *Need, keys []valuesKey) []option {
	var options []option
	for _, k := range keys {
		others := restatement(n, k)
		for _, sitesIn := range vs.layers(n.Node, k.source) {
			for _, at := range sitesIn(k.path, listCopy(k)) {
				options = append(options, option{Site: at, suffix: k.suffix, mayShare: true})
			}
			if len(others) == 0 {
				continue
			}
			for _, at := range sitesIn(k.path, append(listCopy(k), others...)) {
				options = append(options, option{Site: at, suffix: k.suffix, mayShare: true, Restates: true})
			}
		}
	}
	return options
}

// listCopy returns the list that the key passes through, if any. Helm replaces
// lists, so a layer that sets one item's resources must hold the whole list.
func listCopy(k valuesKey) []object.Entry {
	i := k.path.FirstList()
	if i < 0 {
		return nil
	}
	return []object.Entry{{Path: k.path[:i], Value: k.path[:i].Get(k.chart.Values)}}
}

// restatement returns the container's values that do not come from the key's
// block. They come from a preset or a fallback, which setting the block may switch off.
func restatement(n *Need, k valuesKey) []object.Entry {
	if len(k.path) < 3 || k.path[len(k.path)-2].Key != n.Field.Section() {
		return nil
	}
	block := k.path[:len(k.path)-2]
	var copies []object.Entry
	for _, entry := range n.Entries() {
		if at := slices.Concat(block, entry.Path); at.Get(k.chart.Values) == nil {
			copies = append(copies, object.Entry{Path: at, Value: entry.Value})
		}
	}
	// Defaults that a null had cleared come back once the block has content.
	object.Walk(block, block.Get(k.chart.Defaults), func(at object.Path, value any) bool {
		if object.Text(value) != "" && at.Get(k.chart.Values) == nil &&
			slices.Concat(n.Block, at[len(block):]).Get(n.DefinedIn.Object) == nil {
			copies = append(copies, object.Entry{Path: at, Value: nil})
		}
		return true
	})
	return copies
}

// prepareLayers traces the maps that feed inline values, if any of the apps may have some.
func (vs *valuesSites) prepareLayers(ctx context.Context, apps []*tree.Node) error {
	for _, app := range apps {
		if app.Parent != nil && slices.ContainsFunc(app.Sources, source.TakesValues) {
			return vs.findInlineMaps(ctx)
		}
	}
	return nil
}

// layers returns the app's layers of values, best first: its own files from the highest down, its inline values,
// the files that it alone names and that are missing, new inline values, the files it shares, and the chart's own values.yaml.
func (vs *valuesSites) layers(app *tree.Node, sourceIndex int) []layer {
	overrides := source.OverridesOf(app.Sources[sourceIndex])
	var own, missing, shared []layer
	for _, values := range slices.Backward(overrides.ValuesFiles) {
		file := vs.files.RealPath(values)
		switch dir, _, isMissing := vs.files.Missing(file); {
		case !app.Read(file) || !vs.mayEdit(app, file):
		case isMissing:
			if !vs.scope.ReadByOthers(app, file) && vs.gitWouldTrack(dir, file) {
				missing = append(missing, vs.fileLayer(file, vs.files.FirstDocument(file)))
			}
		case vs.scope.ReadByOthers(app, file):
			shared = append(shared, vs.fileLayer(file, vs.files.FirstDocument(file)))
		default:
			own = append(own, vs.fileLayer(file, vs.files.FirstDocument(file)))
		}
	}
	defaults := vs.files.RealPath(path.Join(overrides.Chart, "values.yaml"))
	if overrides.Chart != "" && app.Read(defaults) && vs.mayEdit(app, defaults) {
		shared = append(shared, vs.fileLayer(defaults, vs.files.FirstDocument(defaults)))
	}
	return slices.Concat(own, vs.inlineLayers(app, sourceIndex), missing, vs.declarationLayers(app, sourceIndex), shared)
}

// gitWouldTrack reports whether a new file below dir would be part of the repository. An empty directory is a submodule.
func (vs *valuesSites) gitWouldTrack(dir, file string) bool {
	entries, err := vs.files.ReadDir(dir)
	return err == nil && len(entries) > 0 && !gitrepo.Ignores(vs.files.ReadFile, file)
}

func (vs *valuesSites) fileLayer(file string, root yamledit.Path) layer {
	return func(key object.Path, copies []object.Entry) []draft.Site {
		parsed, err := draft.Parse(vs.files, file)
		if err != nil {
			return nil
		}
		return []draft.Site{draft.YAMLSite{Name: file, Root: root, Path: key, Copies: missingCopies(parsed, root, copies)}}
	}
}

// missingCopies leaves out those that the file has already.
func missingCopies(parsed *yamledit.File, root yamledit.Path, copies []object.Entry) []object.Entry {
	return slices.DeleteFunc(slices.Clone(copies), func(s object.Entry) bool {
		there := parsed.Get(draft.YAMLPath(root, s.Path))
		return there != nil && there.Kind != yamledit.NullKind
	})
}
