package tree

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// Limits on what apps may declare. Real repositories nest four deep, and a fleet of 50,000 containers may have an app for each.
const (
	maxDepth = 16
	maxApps  = 60_000
)

// A Translator returns the apps that an object declares: none, for most objects.
type Translator func(*repofs.FS, spec.Env, *unstructured.Unstructured) []spec.App

// A declaration is a rendered object, which may declare apps.
type declaration struct {
	parent  *Node
	index   int // among the parent's objects
	missing int // its [missingWeight] when it was last translated
}

func (d *declaration) object() *unstructured.Unstructured { return d.parent.object(d.index) }

// missingWeight ranks a declaration by the objects that it refers to and that no app has rendered yet. The lightest
// goes first. Flux Kustomizations go before all others, since they may render what is missing. Then one
// that misses only sources and Secrets, which are often not in Git at all, goes before one that misses a ConfigMap.
func missingWeight(o *unstructured.Unstructured, missed map[object.Key]bool) int {
	const configMap, notKustomization = 1 << 8, 1 << 16 // each outweighs any real count of the one before
	total := len(missed)
	for key := range missed {
		if key.Kind == "ConfigMap" {
			total += configMap
		}
	}
	if total > 0 && o.GetKind() != "Kustomization" && o.GetKind() != "FluxInstance" {
		total += notKustomization
	}
	return total
}

// translate returns the apps of the waiting declarations whose [missingWeight] is at most tolerated. The others go on waiting.
func (t *traversal) translate(ctx context.Context, tolerated int) []*Node {
	var nodes []*Node
	var waiting []*declaration
	for _, d := range t.waiting {
		files := t.files.Track()
		apps, suppliers := t.appsOf(ctx, files, d)
		if d.missing > tolerated {
			waiting = append(waiting, d)
			continue
		}
		for _, app := range apps {
			if n := t.child(d, app); n != nil {
				n.Via, n.Suppliers = files.Reads(), suppliers
				t.markElsewhere(n)
				nodes = append(nodes, n)
			}
		}
	}
	t.waiting = waiting
	return nodes
}

// appsOf runs the translators on a declaration, and sets d.missing. Suppliers are the apps that render the objects it refers to.
func (t *traversal) appsOf(ctx context.Context, files *repofs.FS, d *declaration) (apps []spec.App, suppliers []*Node) {
	o, missed := d.object(), map[object.Key]bool{}
	env := t.config.Env
	env.Parent, env.Survey = d.parent.App, t.req.Survey
	if root := d.parent.Root(); root.Elsewhere {
		env.Home = root.Sources[0].Remote
	}
	env.Run = func(templates func()) error { return t.runTemplates(ctx, d, templates) }
	env.Lookup = func(key object.Key) *unstructured.Unstructured {
		t.tree.basis.objects[key] = true
		found, near := t.objects.find(d.parent, key)
		if !near {
			missed[key] = true
		}
		if found == nil {
			return nil
		}
		if !slices.Contains(suppliers, found.parent) {
			suppliers = append(suppliers, found.parent)
		}
		return found.object()
	}
	for _, translator := range t.config.Translators {
		apps = append(apps, translator(files, env, o)...)
	}
	d.missing = missingWeight(o, missed)
	if len(apps) > 0 {
		t.tree.basis.parents[d.parent] = true
	}
	for _, file := range files.Reads() {
		t.tree.basis.files[file] = true
	}
	return apps, suppliers
}

// child returns the node for a declared app, or nil if that is one of its own ancestors managing itself.
func (t *traversal) child(d *declaration, app spec.App) *Node {
	if t.repeatsEntryPoint(d.parent, app) {
		return nil
	}
	depth := 0
	for above := d.parent; above != nil; above = above.Parent {
		depth++
		if above.Parent == nil || above.Declared != app.Declared || above.Short != app.Name {
			continue
		}
		if above == d.parent || above.Path == app.Path {
			return nil
		}
		app.Problem = fmt.Errorf("%s is declared again, differently, by an app that it declares (%s): remove one of the two",
			app.Declared, d.parent.Name)
	}
	switch {
	case depth >= maxDepth:
		app.Problem = fmt.Errorf("apps declare each other more than %d deep: look for a cycle that renames %s each time",
			maxDepth, app.Declared)
	case len(t.ids) == maxApps:
		app.Problem = fmt.Errorf("the repository declares more than %d apps, and the rest are left out: list those to size in .snug.yaml",
			maxApps)
	case len(t.ids) > maxApps:
		return nil
	}
	n := &Node{App: app, Parent: d.parent, Short: app.Name, declaredAt: d.index}
	id := d.parent.ID + "/" + app.Name
	if t.ids[id] {
		id = d.parent.ID + "/" + app.Declared.Namespace + "/" + app.Name
	}
	n.ID = Unique(id, t.ids)
	n.Name = cmp.Or(t.req.Names[n.ID], n.ID)
	if n.Hold.Code == "" && d.parent.Hold.Code == note.PinnedRevision && !slices.ContainsFunc(n.Sources, isLocal) {
		n.Hold = d.parent.Hold // all that could be edited is its declaration, which is pinned
	}
	return n
}

func isLocal(src spec.Source) bool { return src.Remote == nil }

// An objectIndex holds every object rendered so far, for declarations that refer to one.
type objectIndex map[object.Key][]*declaration

// find prefers the asker's own object, then one from the same root, which stands for a cluster.
// Failing that it takes one from other roots, if all of theirs are equal, and near is false.
func (index objectIndex) find(asker *Node, key object.Key) (found *declaration, near bool) {
	all := index[key]
	if i := slices.IndexFunc(all, func(d *declaration) bool { return d.parent == asker }); i >= 0 {
		return all[i], true
	}
	if i := slices.IndexFunc(all, func(d *declaration) bool { return d.parent.Root() == asker.Root() }); i >= 0 {
		return all[i], true
	}
	for _, d := range all {
		otherCluster := d.parent.Cluster != "" && asker.Cluster != "" && d.parent.Cluster != asker.Cluster
		switch {
		case otherCluster, d.parent.Root().Unlisted && !asker.Root().Unlisted:
		case found == nil:
			found = d
		case !object.Equal(found.object().Object, d.object().Object):
			return nil, false
		}
	}
	return found, false
}
