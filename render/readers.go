package render

import (
	"slices"

	"github.com/snug-k8s/snug/render/internal/tree"
)

// Readers returns the names of the apps that are made from a file, given from the
// repository's root: those that read it, and those that they declare or supply.
func (r *Repo) Readers(file string) []string {
	var names []string
	for _, n := range r.loadedScope().nodes {
		if n.Read(file) || slices.ContainsFunc(n.Feeders(), func(feeder *tree.Node) bool { return feeder.Read(file) }) {
			names = append(names, n.Name)
		}
	}
	return names
}
