// Package yamldiff finds the nodes of a YAML file that an edit rewrites. It goes by what is written, and follows no alias.
package yamldiff

import (
	"bytes"
	"errors"
	"io"
	"slices"

	yaml "go.yaml.in/yaml/v3"
)

// Nodes has a path for each node: its place in the old file's documents, and then in each parent.
type Nodes [][]int

// Changed returns the scalars that differ, and the collections that gain, lose or rename an entry.
// If either text is not YAML, that is the whole file.
func Changed(before, after []byte) Nodes {
	a, b := parse(before), parse(after)
	if a == nil || b == nil {
		return Nodes{nil}
	}
	return changed(a, b, nil)
}

// Overlap reports whether a node of one edit is a node of another edit to the same file, or lies within it.
func (ns Nodes) Overlap(others Nodes) bool {
	return slices.ContainsFunc(ns, func(a []int) bool {
		return slices.ContainsFunc(others, func(b []int) bool {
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

func changed(a, b *yaml.Node, path []int) (nodes Nodes) {
	if a.Kind != b.Kind || a.Value != b.Value || a.Tag != b.Tag || a.Anchor != b.Anchor || len(a.Content) != len(b.Content) {
		return Nodes{slices.Clone(path)}
	}
	for i := range a.Content {
		within := changed(a.Content[i], b.Content[i], append(path, i))
		if isKey := a.Kind == yaml.MappingNode && i%2 == 0; isKey && within != nil {
			return Nodes{slices.Clone(path)}
		}
		nodes = append(nodes, within...)
	}
	return nodes
}
