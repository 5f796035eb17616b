package deploy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// A route is what an edit changes on the way to one app. Each of the app's values asks,
// and none may have to go through the files and differences of the other apps.
type route struct {
	// files are the edited ones that the app reads.
	files []string
	// generated is how the object changes that a controller makes from the app's declaration.
	generated []carrier
	// inputs are, by its parent and suppliers, how the objects change that the app is made from.
	inputs map[*tree.Node][]carrier
}

// A carrier is a difference that may pass a value on.
type carrier struct {
	*object.Difference
	text string // of the new value
}

func carrierOf(diff *object.Difference) carrier { return carrier{diff, fmt.Sprint(diff.New)} }

func (e *Edit) routeTo(n *tree.Node) *route {
	found, _ := e.routes.Get(n, func() (*route, error) { return e.newRoute(n), nil })
	return found
}

func (e *Edit) newRoute(n *tree.Node) *route {
	r := &route{inputs: map[*tree.Node][]carrier{}}
	for _, file := range n.Reads {
		if _, edited := e.Overlay[file]; edited {
			r.files = append(r.files, file)
		}
	}
	if n.Parent == nil {
		return r
	}
	if now := e.After.Node(n.Name); n.Generated != nil && now != nil && now.Generated != nil {
		for _, diff := range object.Diff([]*unstructured.Unstructured{n.Generated}, []*unstructured.Unstructured{now.Generated}) {
			r.generated = append(r.generated, carrierOf(&diff))
		}
	}
	for _, from := range append([]*tree.Node{n.Parent}, n.Suppliers...) {
		r.inputs[from] = e.diffsIn(from, append([]object.Key{n.Declared}, n.Inputs...))
	}
	return r
}

// diffsIn returns the differences in some of an app's objects, in their order.
func (e *Edit) diffsIn(n *tree.Node, objects []object.Key) []carrier {
	diffs := e.Diffs[n.Name]
	byObject, _ := e.diffPlaces.Get(n.Name, func() (map[object.Key][]int, error) {
		places := map[object.Key][]int{}
		for i, diff := range diffs {
			places[diff.Object] = append(places[diff.Object], i)
		}
		return places, nil
	})
	var places []int
	for _, key := range objects {
		places = append(places, byObject[key]...)
	}
	slices.Sort(places)
	return convert.Slice(slices.Compact(places), func(i int) carrier { return carrierOf(&diffs[i]) })
}

// redeclares reports whether the edit changes an Application itself, which makes Argo CD render it again.
func (r *route) redeclares(n *tree.Node) bool {
	if n.Generated != nil {
		return len(r.generated) > 0
	}
	return n.Declared.Group == argoGroup && slices.ContainsFunc(r.inputs[n.Parent], func(c carrier) bool { return c.Object == n.Declared })
}
