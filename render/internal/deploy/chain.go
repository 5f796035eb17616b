package deploy

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/memo"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// An Edit is one commit, with what it changes in each app.
type Edit struct {
	Policies *Policies
	Overlay  map[string][]byte // the edited files
	After    *tree.Tree
	Diffs    map[string][]object.Difference // by app

	updated    map[*tree.Node]map[object.Key]*unstructured.Unstructured
	synced     map[*tree.Node]bool
	routes     memo.Map[*tree.Node, *route]
	diffPlaces memo.Map[string, map[object.Key][]int] // by app and object, in Diffs
}

// A Value is a text that an edit writes to a file, on its way to one field of an app.
type Value struct {
	File, Text string
	// Others are the texts that the edit writes for the app besides.
	Others []string

	App    *tree.Node
	Object object.Key
	Path   object.Path
}

// Follow returns all that stands between a value's file and the pods.
func (e *Edit) Follow(v Value) []Obstacle {
	found := e.applies(v.App, v.Object, v.Path)
	for _, p := range e.Policies.of(v.App) {
		found = append(found, p.syncs()...)
	}
	if o := e.object(v.App, v.Object); o != nil {
		found = append(found, RollsOut(o)...)
	}
	for _, o := range e.reaches(v.App, v, map[*tree.Node]bool{}) {
		o.Avoidable = !o.leftToCluster
		found = append(found, o)
	}
	return found
}

// Blocked returns the obstacle that keeps an app from ever applying a difference, or nil.
func (e *Edit) Blocked(n *tree.Node, diff object.Difference) error {
	if blocker, blocked := First(e.applies(n, diff.Object, diff.Path), Blocks); blocked {
		return blocker
	}
	return nil
}

// reaches returns what stands between a value's file and the sources of an app.
func (e *Edit) reaches(n *tree.Node, v Value, seen map[*tree.Node]bool) (found []Obstacle) {
	if seen[n] {
		return nil
	}
	seen[n] = true
	direct, r := n.Read(v.File), e.routeTo(n)
	if direct && n.Hold.Code == note.PinnedRevision {
		found = obstacle(Blocks, "the value comes through app %s, and %s", n.Name, n.Hold.Text)
	}
	if direct && !r.redeclares(n) {
		for _, p := range e.Policies.of(n) {
			found = append(found, p.fetches(r.files)...)
		}
	}
	if n.Parent == nil {
		return found
	}
	for _, diff := range v.among(r.generated, direct) {
		found = append(found, e.Policies.regenerates(n, diff.Path)...)
	}
	for _, from := range append([]*tree.Node{n.Parent}, n.Suppliers...) {
		if !from.DependsOn(v.File) {
			continue
		}
		diffs := v.among(r.inputs[from], direct)
		if len(diffs) == 0 {
			continue
		}
		for _, diff := range diffs {
			for _, o := range e.applies(from, diff.Object, diff.Path) {
				isVariable := n.Declared.Kind == "Kustomization" && diff.Object != n.Declared
				o.leftToCluster = isVariable && o.Effect == Blocks && !o.refused
				found = append(found, o)
			}
		}
		for _, p := range e.Policies.of(from) {
			found = append(found, p.syncs()...)
		}
		found = append(found, e.reaches(from, v, seen)...)
	}
	return found
}

// among returns the differences that carry the value. Unless the app reads the file itself, those that carry none of the edit's
// values count too, since the value may depend on them, as it does on the hash in a generated name.
func (v Value) among(all []carrier, direct bool) (found []carrier) {
	for _, c := range all {
		shows := func(value string) bool { return strings.Contains(c.text, value) }
		if shows(v.Text) || !direct && !slices.ContainsFunc(v.Others, shows) {
			found = append(found, c)
		}
	}
	return found
}

// applies returns what stands in the way of a change to one value of an app's object.
func (e *Edit) applies(n *tree.Node, key object.Key, path object.Path) []Obstacle {
	var found []Obstacle
	for _, o := range e.updates(n, key, path) {
		if o.Effect == unnoticed {
			if e.startsSync(n) {
				continue
			}
			o.Effect = Delays
		}
		found = append(found, o)
	}
	return found
}

// updates returns nothing for an object that the edit adds, removes or renames, since no rule keeps a tool from creating one.
func (e *Edit) updates(n *tree.Node, key object.Key, path object.Path) []Obstacle {
	if o := e.object(n, key); o != nil {
		return e.Policies.updates(n, o, path)
	}
	return nil
}

// startsSync reports whether the edit changes anything in an app that its tool compares.
func (e *Edit) startsSync(n *tree.Node) bool {
	if e.synced == nil {
		e.synced = map[*tree.Node]bool{}
	}
	if _, known := e.synced[n]; !known {
		e.synced[n] = slices.ContainsFunc(e.Diffs[n.Name], func(diff object.Difference) bool {
			return len(e.updates(n, diff.Object, diff.Path)) == 0
		})
	}
	return e.synced[n]
}

// object returns an object that an app renders both before and after the edit, as it was before, or nil.
func (e *Edit) object(n *tree.Node, key object.Key) *unstructured.Unstructured {
	if e.updated == nil {
		e.updated = map[*tree.Node]map[object.Key]*unstructured.Unstructured{}
	}
	if now := e.After.Node(n.Name); e.updated[n] == nil && now != nil {
		e.updated[n] = map[object.Key]*unstructured.Unstructured{}
		before := object.Index(n.Objects())
		for _, key := range now.Keys() {
			e.updated[n][key] = before[key]
		}
	}
	return e.updated[n][key]
}
