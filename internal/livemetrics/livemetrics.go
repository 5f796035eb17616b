// Package livemetrics names the series through which the actuator tells the
// pull request's side what runs. One side exports them and the other reads them.
package livemetrics

import "github.com/snug-k8s/snug/size"

// The metrics. A reader takes a target or floor only from the latest scrape that
// has Policy, so all must come from one endpoint.
const (
	// Target has every field that is set in a container's verified live target.
	Target = "snug_live_target"
	// Floor has the fields that a reverted decrease forbids going under.
	Floor = "snug_live_floor"
	// Template has the pod template's values for a container that has a target or a floor.
	Template = "snug_live_template"
	// Policy is 1, and carries the hash of the actuator's rules.
	Policy = "snug_policy_info"
)

// The labels. Their prefix keeps them apart from those that a scrape adds about the actuator's own pod.
const (
	LabelNamespace = "workload_namespace"
	LabelKind      = "workload_kind"
	LabelWorkload  = "workload"
	LabelContainer = "workload_container"
	LabelField     = "field"
	LabelHash      = "hash"
)

// Labels returns the label names of Target, Floor and Template.
func Labels() []string {
	return []string{LabelNamespace, LabelKind, LabelWorkload, LabelContainer, LabelField}
}

// LabelValues returns the values that go with [Labels].
func LabelValues(id size.WorkloadID, container string, f size.Field) []string {
	return []string{id.Namespace, id.Kind, id.Name, container, string(f)}
}

// Value turns millicores into cores, and leaves bytes as they are.
func Value(f size.Field, amount int64) float64 {
	if f.Resource() == size.CPU {
		return float64(amount) / 1000
	}
	return float64(amount)
}
