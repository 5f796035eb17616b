package workload

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/size"
)

// Primaries returns, for each workload that a Flagger Canary among objects targets, the
// copy that serves the traffic. The workload itself runs only during a release.
func Primaries(objects []*unstructured.Unstructured) map[size.WorkloadID][]size.WorkloadID {
	primaries := map[size.WorkloadID][]size.WorkloadID{}
	for _, o := range objects {
		if key := object.KeyOf(o); key.Group != "flagger.app" || key.Kind != "Canary" {
			continue
		}
		ref, target := object.Keys("spec", "targetRef"), idOf(o)
		target.Kind, target.Name = ref.Key("kind").Text(o.Object), ref.Key("name").Text(o.Object)
		primaries[target] = []size.WorkloadID{{Namespace: target.Namespace, Kind: target.Kind, Name: target.Name + "-primary"}}
	}
	return primaries
}
