package tree

import (
	"context"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/render/internal/object"
)

// A basis is all that the translators took from a tree's files and objects.
type basis struct {
	files   map[string]bool     // those that they read
	objects map[object.Key]bool // those that they looked up, found or not
	parents map[*Node]bool      // the apps that declare any
}

func newBasis() basis { return basis{map[string]bool{}, map[object.Key]bool{}, map[*Node]bool{}} }

// revise returns the request's untouched tree with new renders of the apps that read the overlay. That spares a trial of
// one app the translation of all the others. It returns nil unless the overlay is certain to change no app's declaration.
func (t *traversal) revise(ctx context.Context) *Tree {
	old := t.req.Untouched
	if old == nil || t.req.Only != nil || t.req.Fresh != nil {
		return nil
	}
	var reading []int
	for file, data := range t.req.Overlay {
		// A translator may go by which files there are.
		if _, _, isNew := t.repository.Missing(file); isNew || data == nil || old.basis.files[file] {
			return nil
		}
		reading = append(reading, old.readersOf(file)...)
	}
	slices.Sort(reading)
	revised := &Tree{Nodes: slices.Clone(old.Nodes), byName: map[string]*Node{}, revises: old}
	var touched []*Node
	for _, i := range slices.Compact(reading) {
		n := old.Nodes[i]
		if old.basis.parents[n] || n.doubt.Code != "" || old.basis.takesFrom(n) {
			return nil
		}
		again := new(*n)
		again.Sources = slices.Clone(n.Sources)
		revised.Nodes[i], revised.byName[n.Name], touched = again, again, append(touched, again)
	}
	t.renderNodes(ctx, touched)
	for _, n := range touched {
		n.holdInDoubt()
		if old.basis.takesFrom(n) {
			return nil
		}
		for i := range n.objects {
			t.appsOf(ctx, t.files.Track(), &declaration{parent: n, index: i})
		}
	}
	// With the overlay, one of them may have come to declare an app.
	if now := t.tree.basis; len(now.parents)+len(now.objects) > 0 {
		return nil
	}
	return revised
}

func (t *Tree) readersOf(file string) []int {
	t.indexed.Do(func() {
		t.readers = map[string][]int{}
		for i, n := range t.Nodes {
			for _, file := range n.Reads {
				t.readers[file] = append(t.readers[file], i)
			}
		}
	})
	return t.readers[file]
}

// Revised returns the names of the only apps that can differ from those of the request's untouched tree, if that is known.
func (t *Tree) Revised() (names []string, known bool) {
	return slices.Collect(maps.Keys(t.byName)), t.revises != nil
}

// takesFrom reports whether a translator has looked up any of the app's objects.
func (b basis) takesFrom(n *Node) bool {
	return slices.ContainsFunc(n.Keys(), func(key object.Key) bool { return b.objects[key] })
}
