package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/object"
)

// Borrowers returns the Rollouts whose workloadRef names a Deployment that is not among objects.
func Borrowers(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	var found []*unstructured.Unstructured
	for _, o := range objects {
		if o.GetKind() != "Rollout" {
			continue
		}
		ref := workloadRef(o)
		if ref.Name != "" && !slices.ContainsFunc(objects, func(other *unstructured.Unstructured) bool { return object.KeyOf(other) == ref }) {
			found = append(found, o)
		}
	}
	return found
}

// Lend replaces each Deployment that one of another app's Rollouts borrows with
// that Rollout, whose pods are the ones that run. The Deployment stays the Holder.
func Lend(found []Workload, borrowers []*unstructured.Unstructured) []Workload {
	lent := map[*unstructured.Unstructured]bool{}
	for _, rollout := range borrowers {
		i := slices.IndexFunc(found, func(w Workload) bool { return object.KeyOf(w.Holder) == workloadRef(rollout) })
		if i < 0 || slices.ContainsFunc(found, func(w Workload) bool { return w.ID == idOf(rollout) }) {
			continue
		}
		w := found[i]
		w.ID, w.Object, lent[w.Holder] = idOf(rollout), rollout, true
		found = append(found, w)
	}
	return sorted(slices.DeleteFunc(found, func(w Workload) bool { return lent[w.Object] }))
}
