package tree

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/incluster"
	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/note"
	"github.com/snug-k8s/snug/render/internal/object"
)

// viewOf returns what is known of the cluster that an app goes to.
func (t *traversal) viewOf(n *Node) cluster.View {
	view := cluster.View{Survey: t.req.Survey, Place: cluster.Place{Environment: n.Environment}}
	if n.Parent != nil {
		view.Place, view.Controller = n.Parent.Runs.Place, n.Parent.Runs.Place
	}
	view.Configured = n.Cluster
	if name := cmp.Or(n.Cluster, n.Destination); name != "" && name != incluster.Name {
		view.Name = name
	}
	return view
}

// holdInDoubt holds an app that would render otherwise with another version of its controller, or that is made from one.
func (n *Node) holdInDoubt() {
	n.doubt = n.DoubtAbout("")
	for _, from := range append([]*Node{n.Parent}, n.Suppliers...) {
		isInput := func(key object.Key) bool { return slices.Contains(n.Inputs, key) }
		if n.doubt.Code == "" && from != nil && from.doubt.Code != "" && (from == n.Parent || slices.ContainsFunc(from.Keys(), isInput)) {
			n.doubt = from.doubt
		}
	}
	if !n.Elsewhere {
		n.Hold = cmp.Or(n.Hold, n.doubt)
	}
}

// DoubtAbout returns the hold of a workload, or with "" of the whole app, for what is not known of its cluster.
func (r *Result) DoubtAbout(workload string) note.Note {
	for _, d := range r.doubts {
		// A kustomization may have renamed the workload since its chart rendered.
		renamed := workload != "" && d.Workload != "" &&
			!slices.ContainsFunc(r.Objects(), func(o *unstructured.Unstructured) bool { return o.GetName() == d.Workload })
		if d.Workload == workload || renamed {
			return d.Note
		}
	}
	return note.Note{}
}
