package tree

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// A Result is the outcome of rendering one app. Two nodes that share a Result
// were rendered from the same spec, the same bytes and the same answers about their clusters.
type Result struct {
	// IfNullsKept are the objects of the app's WithNulls, if it has those and they render.
	IfNullsKept []*unstructured.Unstructured
	Reads       []string // the files it read, or would if they were not missing, sorted
	Listed      []string // the directories it listed
	Err         error
	// Remotes are those that it asked for, if it failed.
	Remotes []spec.Remote

	objects []*unstructured.Unstructured
	deltas  []object.Delta   // unless nil, objects are those of the untouched app, and each has one
	inquiry *cluster.Inquiry // what it asked about its cluster
	doubts  []cluster.Doubt
}

// Objects returns what the app renders, which must not be changed. Those of a trial are put together anew
// for each call, so that only the apps being looked at take memory twice.
func (r *Result) Objects() []*unstructured.Unstructured {
	if r.deltas == nil {
		return r.objects
	}
	objects := make([]*unstructured.Unstructured, len(r.objects))
	for i := range objects {
		objects[i] = r.object(i)
	}
	return objects
}

// Keys returns those of the objects, in order, without putting them together.
func (r *Result) Keys() []object.Key { return convert.Slice(r.objects, object.KeyOf) } // a delta changes no key

func (r *Result) object(i int) *unstructured.Unstructured {
	if r.deltas == nil {
		return r.objects[i]
	}
	return r.deltas[i].Apply(r.objects[i])
}

// keepAsDeltas replaces a trial's objects with their differences from the untouched app's. One that is new is kept whole.
func (r *Result) keepAsDeltas(untouched *Result) {
	if slices.Equal(r.Reads, untouched.Reads) && slices.Equal(r.Listed, untouched.Listed) {
		r.Reads, r.Listed = untouched.Reads, untouched.Listed
	}
	known := object.Index(untouched.objects)
	r.deltas = make([]object.Delta, len(r.objects))
	for i, o := range r.objects {
		if before := known[object.KeyOf(o)]; before != nil {
			r.objects[i], r.deltas[i] = before, object.NewDelta(before, o)
		}
	}
}

// Read reports whether rendering read the file.
func (r *Result) Read(file string) bool {
	_, found := slices.BinarySearch(r.Reads, file)
	return found
}
