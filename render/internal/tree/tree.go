// Package tree renders all the apps of a repository, as it is or with some
// files replaced. It renders an app again only if something it reads differs.
package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// A Tree is one render of a set of apps.
type Tree struct {
	Nodes  []*Node // parents before their children
	byName map[string]*Node
	// basis is what decided which apps there are, and their specs.
	basis basis
	// revises is the tree of which this one has new renders of some apps, or nil. Then byName has only those.
	revises *Tree

	indexed sync.Once
	readers map[string][]int // of each file, as places in Nodes
}

// Node returns the app of that name, or nil.
func (t *Tree) Node(name string) *Node {
	if n := t.byName[name]; n != nil || t.revises == nil {
		return n
	}
	return t.revises.Node(name)
}

// A Node is one app and what it rendered.
type Node struct {
	spec.App
	*Result
	Short  string // the name that its declaration gives it
	Parent *Node  // the app that declares it; nil for a root
	// Suppliers are the apps that render its Inputs.
	Suppliers []*Node
	// Via are the files that were read to translate its declaration, such as those of a Git generator.
	Via []string
	// Excluded is true if it runs nowhere, and so was not rendered.
	Excluded bool

	doubt      note.Note // its own, or that of an app that it is made from
	declaredAt int       // among Parent's objects
}

// Declaration returns the object of Parent that declares the app, or nil for a root. In a trial, each call puts it together anew.
func (n *Node) Declaration() *unstructured.Unstructured {
	if n.Parent == nil {
		return nil
	}
	return n.Parent.object(n.declaredAt)
}

// Root returns the app's first ancestor, or the app itself.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

// Dependencies returns the apps that this one is made from: its parent and suppliers, and theirs.
func (n *Node) Dependencies() []*Node {
	found := []*Node{n}
	for i := 0; i < len(found); i++ {
		for _, f := range append([]*Node{found[i].Parent}, found[i].Suppliers...) {
			if f != nil && !slices.Contains(found, f) {
				found = append(found, f)
			}
		}
	}
	return found[1:]
}

// DependsOn reports whether the app, or anything that it is made from, read the file.
func (n *Node) DependsOn(file string) bool {
	return slices.ContainsFunc(append(n.Dependencies(), n), func(f *Node) bool { return f.Read(file) || slices.Contains(f.Via, file) })
}

// DependsOnAny is [Node.DependsOn] for the files of an overlay.
func (n *Node) DependsOnAny(overlay map[string][]byte) bool {
	replaced := func(file string) bool {
		_, ok := overlay[file]
		return ok
	}
	return slices.ContainsFunc(append(n.Dependencies(), n), func(f *Node) bool {
		return slices.ContainsFunc(f.Reads, replaced) || slices.ContainsFunc(f.Via, replaced)
	})
}

// ShortNames returns, by ID, the shortest name that tells each declared app from
// all others. Of two that share a name, as a Flux Kustomization and its
// HelmRelease often do, the one that declares no apps keeps it.
func (t *Tree) ShortNames() map[string]string {
	parents := map[*Node]bool{}
	taken := map[string]bool{}
	for _, n := range t.Nodes {
		parents[n.Parent] = true
		if n.Parent == nil {
			taken[n.Name] = true
		}
	}
	names := map[string]string{}
	for _, wantParents := range []bool{false, true} {
		left := slices.DeleteFunc(slices.Clone(t.Nodes), func(n *Node) bool {
			return n.Parent == nil || n.Elsewhere || parents[n] != wantParents
		})
		for _, form := range nameForms {
			uses := map[string]int{}
			for _, n := range left {
				uses[form(n)]++
			}
			left = slices.DeleteFunc(left, func(n *Node) bool {
				name := form(n)
				if uses[name] > 1 || taken[name] {
					return false
				}
				names[n.ID], taken[name] = name, true
				return true
			})
		}
		for _, n := range left {
			names[n.ID] = Unique(n.ID, taken)
		}
	}
	return names
}

// nameForms are tried in order, until one is unique.
var nameForms = []func(*Node) string{
	func(n *Node) string { return n.Short },
	func(n *Node) string { return rootName(n) + "/" + n.Short },
	func(n *Node) string { return n.Namespace + "/" + n.Short },
	func(n *Node) string { return rootName(n) + "/" + n.Namespace + "/" + n.Short },
	func(n *Node) string { return rootName(n) + "/" + strings.ToLower(n.Declared.Kind) + "/" + n.Short },
}

// rootName names the root that an app descends from, which is usually a cluster or an environment.
func rootName(n *Node) string { return cmp.Or(n.Root().Destination, n.Root().Name) }

// Unique returns name, numbered if it is taken, and marks the result as taken.
func Unique(name string, taken map[string]bool) string {
	unique := name
	for n := 2; taken[unique]; n++ {
		unique = fmt.Sprintf("%s-%d", name, n)
	}
	taken[unique] = true
	return unique
}
