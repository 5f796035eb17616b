package yamledit

import (
	"errors"
	"fmt"
	"sort"
)

// Edit sets the value at a path, making whatever parents are missing.
// An Index or Doc step just past the end adds an item or a document.
type Edit struct {
	Path  Path
	Value Value
	// Append adds Value to the list at Path, which is made if it is absent.
	Append bool
	// AtAnchor changes the physical node, so that all its aliases follow.
	AtAnchor bool
}

// EditError says which edit of a batch could not be made.
type EditError struct {
	Index int
	Path  Path
	Err   error
}

func (e *EditError) Error() string { return fmt.Sprintf("cannot edit %s: %v", e.Path, e.Err) }

func (e *EditError) Unwrap() error { return e.Err }

var errUnconfirmed = errors.New("the file's layout allows no safe edit here; change the value by hand")

// Apply parses data and makes the edits; see (*File).Apply.
func Apply(data []byte, edits []Edit) ([]byte, error) {
	f, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return f.Apply(edits)
}

// Apply returns the file's bytes with the edits made in order. The resolved tree
// changes at the edited paths and nowhere else, which is confirmed by parsing the
// result. Every error is an *EditError.
func (f *File) Apply(edits []Edit) ([]byte, error) {
	twins := f.twins(edits)
	wanted := make([]*tree, len(edits)+1) // wanted[n] is the file after n edits
	wanted[0] = f.src.stream()
	for i, e := range edits {
		next, err := f.plan(wanted[i], e, twins)
		if err != nil {
			return nil, &EditError{Index: i, Path: e.Path, Err: err}
		}
		wanted[i+1] = next
	}
	text, _, err := rewrite(f.src, wanted[len(edits)], defaultLayout)
	if err == nil {
		return []byte(text), nil
	}
	// The batch is written as a whole, so the edit at fault is found by bisection.
	i := sort.Search(len(edits)-1, func(i int) bool {
		_, _, err := rewrite(f.src, wanted[i+1], defaultLayout)
		return err != nil
	})
	return nil, &EditError{Index: i, Path: edits[i].Path, Err: err}
}

// stream gives the documents as one list.
func (s *source) stream() *tree {
	t := &tree{kind: ListKind}
	for _, doc := range s.docs {
		t.entries = append(t.entries, entry{value: doc.tree})
	}
	return t
}

// twins finds every path to each physical node that an AtAnchor edit names.
func (f *File) twins(edits []Edit) map[*tree][]Path {
	paths := map[*tree][]Path{}
	holders := map[*tree]bool{}
	for _, e := range edits {
		if !e.AtAnchor {
			continue
		}
		if n := f.Get(e.Path); n != nil {
			paths[n.tree] = nil
			for n = n.Parent; n != nil; n = n.Parent {
				holders[n.tree] = true
			}
		}
	}
	var visit func([]*Node)
	visit = func(nodes []*Node) {
		for _, n := range nodes {
			if found, ok := paths[n.tree]; ok {
				paths[n.tree] = append(found, n.Path())
			}
			visit(n.children)
			if holders[n.tree] {
				visit(n.Embedded())
			}
		}
	}
	if len(paths) > 0 {
		visit(f.docs)
	}
	return paths
}

// plan gives the wanted documents after one more edit.
func (f *File) plan(docs *tree, e Edit, twins map[*tree][]Path) (*tree, error) {
	if len(e.Path) == 0 || e.Path[0].Kind != DocStep {
		return nil, errors.New("a path must start with a document")
	}
	paths := []Path{e.Path}
	if n := f.Get(e.Path); e.AtAnchor && n != nil {
		paths = twins[n.tree]
	}
	for _, p := range paths {
		var err error
		if docs, err = setItem(docs, p, e); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// set gives a copy of t with the edit made at rest.
func set(t *tree, rest Path, e Edit) (*tree, error) {
	if len(rest) == 0 && !e.Append {
		return adapt(e.Value.get(), t), nil
	}
	if len(rest) > 0 && rest[0].Kind == DocStep {
		return setEmbedded(t, rest, e)
	}
	kind, name := ListKind, "list"
	if len(rest) > 0 && rest[0].Kind == KeyStep {
		kind, name = MapKind, "map"
	}
	if t.kind != kind {
		if t.kind == ScalarKind || len(t.entries) > 0 {
			return nil, fmt.Errorf("%s is not a %s", t.describe(), name)
		}
		t = &tree{kind: kind}
	}
	if len(rest) == 0 {
		return t.with(-1, "", e.Value.get()), nil
	}
	if kind == ListKind {
		return setItem(t, rest, e)
	}
	return setChild(t, t.find(rest[0].Key), rest, e)
}

func setItem(t *tree, rest Path, e Edit) (*tree, error) {
	i := rest[0].Index
	if i < 0 || i > len(t.entries) {
		return nil, fmt.Errorf("%s is out of range: there are %d", rest[:1], len(t.entries))
	}
	return setChild(t, i, rest, e)
}

func setChild(t *tree, i int, rest Path, e Edit) (*tree, error) {
	child := null
	if i >= 0 && i < len(t.entries) {
		child = t.entries[i].value
	}
	child, err := set(child, rest[1:], e)
	if err != nil {
		return nil, err
	}
	return t.with(i, rest[0].Key, child), nil
}

// adapt gives a new scalar the quoting of the one it replaces.
func adapt(t, old *tree) *tree {
	if !t.adapts || t.kind != ScalarKind || old.kind != ScalarKind || old.quote == bare {
		return t
	}
	return &tree{kind: ScalarKind, text: t.text, quote: old.quote}
}

func (t *tree) describe() string {
	if t.origin == nil {
		return "a value on the path"
	}
	return fmt.Sprintf("the value at line %d", newNode(entry{value: t}, nil, Step{}).Line)
}

// rewrite makes src mean the wanted documents, and confirms that it does.
func rewrite(src *source, docs *tree, outer layout) (string, []splice, error) {
	l := src.layout(outer)
	docs, err := settle(docs, l)
	if err != nil {
		return "", nil, err
	}
	w := writer{src: src, layout: l, anchors: map[*syntax]*tree{}}
	w.documents(docs)
	if len(w.splices) == 0 && equal(src.stream(), docs) {
		return src.text, nil, nil
	}
	text, ok := w.join()
	if !ok {
		return "", nil, errUnconfirmed
	}
	if len(text) > maxBytes {
		return "", nil, fmt.Errorf("the result is larger than the limit of %d MiB", maxBytes>>20)
	}
	if got, err := parseSource(text); err != nil || !equal(got.stream(), docs) {
		return "", nil, errUnconfirmed
	}
	return text, w.splices, nil
}
