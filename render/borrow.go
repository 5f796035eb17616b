package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// A loan is the Rollouts of one app that take their pod template from another.
type loan struct {
	app      *tree.Node
	rollouts []*unstructured.Unstructured
}

func (r *Repo) loans() []loan {
	var loans []loan
	for _, n := range r.baseline.Nodes {
		if rollouts := workload.Borrowers(n.Objects); len(rollouts) > 0 {
			loans = append(loans, loan{n, rollouts})
		}
	}
	return loans
}

// borrowers returns the Rollouts that may run in an app's cluster, those under its own root first.
func borrowers(loans []loan, n *tree.Node) []*unstructured.Unstructured {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	var near, far []*unstructured.Unstructured
	for _, l := range loans {
		switch {
		case differ(l.app.Cluster, n.Cluster), n.Cluster == "" && differ(l.app.Destination, n.Destination):
		case l.app.Root() == n.Root():
			near = append(near, l.rollouts...)
		default:
			far = append(far, l.rollouts...)
		}
	}
	return slices.Concat(near, far)
}
