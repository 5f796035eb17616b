package yamledit

import (
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// File is a parsed file. It never changes, and is safe for concurrent use.
type File struct {
	src  *source
	docs []*Node
}

// Node is a node of the resolved tree, in which aliases and merge keys are followed.
// Its methods accept a nil receiver.
type Node struct {
	Kind   Kind
	Value  string // of a scalar
	Key    string // its key, if the parent is a map
	Parent *Node  // for an embedded document, the string that holds it

	// Line (from 1) and Offset locate the physical node in the outer file. Scalars
	// with the same Offset are the same bytes; a block map shares its first key's.
	Line, Offset int
	// Aliased is set when the path to the node passes an alias or a merge key.
	Aliased bool

	step     Step
	tree     *tree
	children []*Node
	once     sync.Once
	embedded []*Node
}

// Parse reads YAML or JSON. Of duplicate keys the last wins, as in Helm.
func Parse(data []byte) (*File, error) {
	src, err := parseSource(string(data))
	if err != nil {
		return nil, err
	}
	return &File{src: src, docs: src.nodes(nil)}, nil
}

func (s *source) nodes(parent *Node) []*Node {
	docs := make([]*Node, len(s.docs))
	for i, doc := range s.docs {
		docs[i] = newNode(entry{value: doc.tree}, parent, Doc(i))
	}
	return docs
}

func newNode(e entry, parent *Node, step Step) *Node {
	t := e.value
	n := &Node{Kind: t.kind, Value: t.text, Key: e.key, Parent: parent, step: step, tree: t}
	n.Aliased = e.aliased || parent != nil && parent.Aliased
	src, at := t.origin.src, t.origin.start
	if t.kind == ScalarKind {
		at = t.origin.content()
	}
	for ; src.outer != nil; src = src.outer.src {
		at = src.outer.offsets[at]
	}
	n.Line, n.Offset = src.line(at), at
	n.children = make([]*Node, len(t.entries))
	for i, child := range t.entries {
		next := Index(i)
		if t.kind == MapKind {
			next = Key(child.key)
		}
		n.children[i] = newNode(child, n, next)
	}
	return n
}

// Docs gives the root of each document; that of an empty one is null.
func (f *File) Docs() []*Node { return f.docs }

// Get gives the node at p, or nil.
func (f *File) Get(p Path) *Node {
	if len(p) == 0 || p[0].Kind != DocStep {
		return nil
	}
	n := nth(f.docs, p[0].Index)
	for _, step := range p[1:] {
		switch {
		case step.Kind == KeyStep:
			n = n.Get(step.Key)
		case step.Kind == DocStep:
			n = nth(n.Embedded(), step.Index)
		case n != nil && n.Kind == ListKind:
			n = nth(n.children, step.Index)
		default:
			return nil
		}
	}
	return n
}

func nth(nodes []*Node, i int) *Node {
	if i < 0 || i >= len(nodes) {
		return nil
	}
	return nodes[i]
}

// Walk visits the resolved tree in order, parents first, and skips what is below
// a node for which visit returns false. It enters literal blocks, multi-line strings and one-line
// JSON that hold a map or list.
func (f *File) Walk(visit func(*Node) bool) { walk(f.docs, visit) }

func walk(nodes []*Node, visit func(*Node) bool) {
	for _, n := range nodes {
		if !visit(n) {
			continue
		}
		walk(n.children, visit)
		text := strings.TrimSpace(n.Value)
		isBlock := n.Kind == ScalarKind && n.tree.quote == literal
		if isBlock || strings.Contains(n.Value, "\n") || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
			walk(n.Embedded(), visit)
		}
	}
}

var sharedPaths memo.Slices[Step]

// Path gives the path by which n was reached. It shares its memory with equal paths, and must not be changed.
func (n *Node) Path() Path {
	var p Path
	for ; n != nil; n = n.Parent {
		p = append(p, n.step)
	}
	slices.Reverse(p)
	return sharedPaths.Share(p)
}

// Get gives the value of a key of a map, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != MapKind {
		return nil
	}
	return nth(n.children, n.tree.find(key))
}

// Text gives the scalar value of a key of a map, or "".
func (n *Node) Text(key string) string {
	if child := n.Get(key); child != nil {
		return child.Value
	}
	return ""
}

// Children gives the values of a map or the items of a list.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	return n.children
}

// Embedded gives the documents that a string holds, or nil unless one of them is a map or list.
func (n *Node) Embedded() []*Node {
	if n == nil || n.Kind != ScalarKind {
		return nil
	}
	n.once.Do(func() {
		src := n.tree.origin.parseContent()
		if src != nil && slices.ContainsFunc(src.docs, func(d *syntax) bool { return d.tree.isCollection() }) {
			n.embedded = src.nodes(n)
		}
	})
	return n.embedded
}
