package place

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/kustomize"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/yamledit"
)

// manifestSites finds the places in manifests and Kustomize patches that can set a field.
type manifestSites struct{ *editable }

// manifestOptions returns the places, in manifests and Kustomize patches, that could set the field.
func (ms *manifestSites) manifestOptions(n *Need) []option {
	var options []option
	for _, at := range ms.objectSites(n.Node, n.DefinedIn, n.Path().Shared(), nil) {
		options = append(options, option{Site: at, suffix: probeSuffix(n.Field)})
	}
	if len(options) == 0 {
		for _, doc := range ms.documents(n.Node, n.DefinedIn) {
			if why := ms.WhyNotEditable(n.Node, doc.File); why != "" {
				n.blockedBy(note.ReadOnlySource, "%s would go in %s, which %s: change what the file is made from", n.Field, doc.File, why)
			}
		}
	}
	return options
}

// objectSites returns the places that could give an app's object a value at
// path, best first: the documents that the app alone reads, then a new patch.
func (ms *manifestSites) objectSites(app *tree.Node, o *unstructured.Unstructured, path object.Path, copies []object.Entry) []draft.Site {
	if !slices.ContainsFunc(app.Sources, func(src spec.Source) bool { return source.OverridesOf(src).Documents }) {
		return nil
	}
	docs := ms.documents(app, o)
	var own, shared []draft.Site
	for _, doc := range rankDocuments(app, docs, path) {
		at, _, ok := locate(doc.Node, path)
		if !ok && len(copies) > 0 {
			at, ok = path, true // the copies bring the list
		}
		if !ok || !ms.mayEdit(app, doc.File) {
			continue
		}
		s := draft.YAMLSite{Name: doc.File, Root: doc.Node.Path(), Path: at, Copies: missingCopies(doc.Parsed, doc.Node.Path(), copies)}
		if app.Read(doc.File) && ms.scope.ReadByOthers(app, doc.File) {
			shared = append(shared, s)
		} else {
			own = append(own, s)
		}
	}
	own = append(own, ms.operationSites(app, path, copies)...)
	for _, list := range ms.patchLists(app, docs) {
		for _, name := range ms.patchNames(app, o, docs) {
			target := draft.PatchTarget{Object: o, Name: name, Namespace: distinguishingNamespace(app, o)}
			own = append(own, draft.PatchSite{List: list, Target: target, Path: path, Copies: copies})
		}
	}
	// A shared document comes last, so that its probe can name the app that shares it.
	return append(own, shared[:min(1, len(shared))]...)
}

// operationSites returns the places inside the app's own JSON patches that set a whole map on the way to path.
func (ms *manifestSites) operationSites(app *tree.Node, path object.Path, copies []object.Entry) []draft.Site {
	var sites []draft.Site
	for _, file := range app.Reads {
		for _, op := range ms.files.Documents(file)[inventory.OperationKind] {
			depth := strings.Count(op.Name, "/")
			if depth < len(path) && path[:depth].Pointer() == op.Name && path[depth:].FirstList() < 0 && len(copies) == 0 &&
				ms.mayEdit(app, file) && !ms.scope.ReadByOthers(app, file) {
				sites = append(sites, draft.YAMLSite{Name: file, Root: op.Path, Path: path[depth:]})
			}
		}
	}
	return sites
}

// documents returns those of the object's kind whose name could have become the
// object's, in the app's files and in the patches that its parents pass down.
func (ms *manifestSites) documents(app *tree.Node, o *unstructured.Unstructured) []inventory.Document {
	var docs []inventory.Document
	seen := map[string]bool{}
	for n := app; n != nil; n = n.Parent {
		for _, file := range n.Reads {
			if seen[file] {
				continue
			}
			seen[file] = true
			for _, doc := range ms.files.Documents(file)[o.GetKind()] {
				if strings.Contains(object.KeyOf(o).Name, doc.Name) || strings.Contains(doc.Name, "${") {
					docs = append(docs, ms.files.Open(doc))
				}
			}
		}
	}
	return docs
}

// rankDocuments puts first the closest name, then the app's own directory, then the document that has most of the path.
func rankDocuments(app *tree.Node, docs []inventory.Document, path object.Path) []inventory.Document {
	distance := func(d inventory.Document) int {
		if slices.ContainsFunc(app.Sources, func(src spec.Source) bool { return repofs.Within(src.Path, d.File) }) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(docs), func(a, b inventory.Document) int {
		_, depthA, _ := locate(a.Node, path)
		_, depthB, _ := locate(b.Node, path)
		return cmp.Or(len(b.Name)-len(a.Name), distance(a)-distance(b), depthB-depthA)
	})
}

// locate translates an object's path into a document, whose lists may be shorter
// or in another order. It returns how many steps exist. Maps may be missing, but
// list items must be there: a container that a patch invents has no image.
func locate(n *yamledit.Node, path object.Path) (at object.Path, depth int, ok bool) {
	at = slices.Clone(path)
	for i, step := range path {
		if step.InList {
			if n == nil || n.Kind != yamledit.ListKind {
				return nil, 0, false
			}
			items := n.Children()
			if step.Name != "" {
				at[i].Index = slices.IndexFunc(items, func(item *yamledit.Node) bool { return item.Text("name") == step.Name })
			}
			if at[i].Index < 0 || at[i].Index >= len(items) {
				return nil, 0, false
			}
			n = items[at[i].Index]
		} else {
			n = n.Get(step.Key)
		}
		if n != nil {
			depth++
		}
	}
	return at.Shared(), depth, true
}

// patchLists returns the lists to which a patch for this app alone can be added.
func (ms *manifestSites) patchLists(app *tree.Node, docs []inventory.Document) []draft.PatchList {
	var lists []draft.PatchList
	add := func(dir string, own bool) {
		file, ok := kustomize.File(ms.files.FS, dir)
		file = ms.files.RealPath(file)
		if !ok || !app.Read(file) || !ms.mayEdit(app, file) || (!own && ms.scope.ReadByOthers(app, file)) {
			return
		}
		if !slices.ContainsFunc(lists, func(l draft.PatchList) bool { return l.Name == file }) {
			lists = append(lists, draft.PatchList{Name: file, Path: ms.files.FirstDocument(file).Child(yamledit.Key("patches"))})
		}
	}
	for _, src := range app.Sources {
		dir := source.OverridesOf(src).Kustomization
		if dir != "" {
			add(dir, true)
		}
	}
	for _, doc := range docs {
		add(path.Dir(doc.File), false) // a kustomization below a generated one
	}
	declaration := app.Declaration()
	for _, src := range app.Sources {
		if src.PatchesAt == nil || declaration == nil {
			continue
		}
		for _, doc := range rankDocuments(app.Parent, ms.documents(app.Parent, declaration), src.PatchesAt) {
			// A patch of the declaration that lacks the list would replace it, not add to it.
			at, depth, ok := locate(doc.Node, src.PatchesAt)
			hasList := src.PatchesAt.Get(declaration.Object) != nil
			if ok && hasList == (depth == len(at)) && ms.files.WhyReadOnly(doc.File) == "" {
				lists = append(lists, draft.PatchList{Name: doc.File, Path: draft.YAMLPath(doc.Node.Path(), at)})
			}
		}
	}
	return lists
}

// patchNames returns the names that the object may have when the app's patches
// run, which is before its own prefix and suffix are added.
func (ms *manifestSites) patchNames(app *tree.Node, o *unstructured.Unstructured, docs []inventory.Document) []string {
	name := o.GetName()
	for _, src := range app.Sources {
		file, _ := kustomize.File(ms.files.FS, src.Path)
		if parsed, err := ms.files.Parse(ms.files.RealPath(file)); err == nil {
			k := parsed.Get(ms.files.FirstDocument(ms.files.RealPath(file)))
			edits := src.Kustomize()
			name = strings.TrimPrefix(name, cmp.Or(edits.NamePrefix, k.Text("namePrefix")))
			name = strings.TrimSuffix(name, cmp.Or(edits.NameSuffix, k.Text("nameSuffix")))
		}
	}
	names := []string{name}
	for _, doc := range docs {
		if !slices.Contains(names, doc.Name) {
			names = append(names, doc.Name)
		}
	}
	return names
}

// distinguishingNamespace returns the object's namespace if the app has one of that kind and name in another.
func distinguishingNamespace(app *tree.Node, o *unstructured.Unstructured) string {
	for _, other := range app.Objects() {
		if other.GetKind() == o.GetKind() && other.GetName() == o.GetName() && other.GetNamespace() != o.GetNamespace() {
			return o.GetNamespace()
		}
	}
	return ""
}
