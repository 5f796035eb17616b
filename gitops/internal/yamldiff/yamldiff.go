// Package yamldiff finds the nodes of a YAML file that an edit rewrites or copies.
package yamldiff

import (
	"bytes"
	"errors"
	"io"
	"slices"

	yaml "go.yaml.in/yaml/v3"
)

// A path is a node's place among the old file's documents, and then in each parent.
type path []int

// A Diff says what an edit does to the nodes of a file, as they are written.
type Diff struct {
	// rewritten are the scalars that differ, and the collections that gain, lose or rename an entry.
	rewritten []path
	// copied are the anchored nodes of the aliases that it writes out, and of the merge keys that it may override.
	copied []path
}

// Of takes the whole file for rewritten if either text is not YAML.
func Of(before, after []byte) Diff {
	a, b := parse(before), parse(after)
	if a == nil || b == nil {
		return Diff{rewritten: []path{nil}}
	}
	c := comparison{anchors: map[*yaml.Node]path{}}
	walk(a, nil, func(n *yaml.Node, at path) {
		if n.Anchor != "" {
			c.anchors[n] = slices.Clone(at)
		}
	})
	c.compare(a, b, nil)
	return c.Diff
}

// Overlaps reports whether one of two edits to a file rewrites something that the other rewrites or copies.
func (d Diff) Overlaps(other Diff) bool {
	return nested(d.rewritten, other.rewritten) || nested(d.rewritten, other.copied) || nested(d.copied, other.rewritten)
}

// Copies reports whether the edit may repeat lines of the file.
func (d Diff) Copies() bool { return len(d.copied) > 0 }

// nested reports whether a node in one list is, or lies within, a node in the other.
func nested(some, others []path) bool {
	return slices.ContainsFunc(some, func(a path) bool {
		return slices.ContainsFunc(others, func(b path) bool {
			shared := min(len(a), len(b))
			return slices.Equal(a[:shared], b[:shared])
		})
	})
}

// parse returns the documents as the content of one node, or nil.
func parse(text []byte) *yaml.Node {
	file, decoder := &yaml.Node{}, yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return file
		case err != nil:
			return nil
		}
		file.Content = append(file.Content, &document)
	}
}

// walk follows no alias.
func walk(n *yaml.Node, at path, visit func(*yaml.Node, path)) {
	visit(n, at)
	for i, child := range n.Content {
		walk(child, append(at, i), visit)
	}
}

type comparison struct {
	Diff
	anchors map[*yaml.Node]path
}

func (c *comparison) compare(a, b *yaml.Node, at path) {
	if isRewritten(a, b) {
		c.rewritten = append(c.rewritten, slices.Clone(at))
		c.findCopies(a, b)
		return
	}
	for i := range a.Content {
		c.compare(a.Content[i], b.Content[i], append(at, i))
	}
}

func isRewritten(a, b *yaml.Node) bool {
	if a.Kind != b.Kind || a.Value != b.Value || a.Tag != b.Tag || a.Anchor != b.Anchor || len(a.Content) != len(b.Content) {
		return true
	}
	for i := 0; a.Kind == yaml.MappingNode && i < len(a.Content); i += 2 {
		if isRewritten(a.Content[i], b.Content[i]) {
			return true
		}
	}
	return false
}

func (c *comparison) findCopies(a, b *yaml.Node) {
	left := map[string]int{}
	eachAlias(b, func(alias *yaml.Node) { left[alias.Value]++ })
	copies := func(alias *yaml.Node) { c.copied = append(c.copied, c.anchors[alias.Alias]) }
	eachAlias(a, func(alias *yaml.Node) {
		if left[alias.Value]--; left[alias.Value] < 0 {
			copies(alias)
		}
	})
	for i := 0; a.Kind == yaml.MappingNode && i < len(a.Content); i += 2 {
		if a.Content[i].Value == "<<" {
			eachAlias(a.Content[i+1], copies)
		}
	}
}

func eachAlias(within *yaml.Node, visit func(*yaml.Node)) {
	walk(within, nil, func(n *yaml.Node, _ path) {
		if n.Kind == yaml.AliasNode {
			visit(n)
		}
	})
}
