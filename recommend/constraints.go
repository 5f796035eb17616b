package recommend

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/size"
)

// Constraints are what other objects demand of a workload's values.
type Constraints struct {
	Autoscalers []Autoscaler
}

// An Autoscaler is another controller that acts on a workload.
type Autoscaler struct {
	// Kind is HorizontalPodAutoscaler, ScaledObject or VerticalPodAutoscaler.
	Kind, Name string
	// Targets are its utilization targets. Other kinds of target ignore requests and are left out.
	Targets []UtilizationTarget
}

// A UtilizationTarget scales a workload on usage as a share of requests.
type UtilizationTarget struct {
	Resource size.Resource
	// Container is "" if the target is on the whole pod.
	Container string
	// Percent is 0 if unknown.
	Percent int
}

// ConstraintsFrom finds a workload's constraints among rendered or live objects.
func ConstraintsFrom(_ size.WorkloadID, _ []*unstructured.Unstructured) Constraints {
	return Constraints{}
}
