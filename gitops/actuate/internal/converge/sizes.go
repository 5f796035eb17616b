package converge

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// Sizes are values by container name.
type Sizes map[string]size.Resources

// Names returns the containers in alphabetical order.
func (s Sizes) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Within reports whether all has each of these containers at the same values.
func (s Sizes) Within(all Sizes) bool {
	for name, r := range s {
		if got, ok := all[name]; !ok || got != r {
			return false
		}
	}
	return true
}

// Desired returns the values in a spec's long-running containers.
func Desired(spec *corev1.PodSpec) Sizes {
	sizes := Sizes{}
	for c := range longRunning(spec) {
		sizes[c.Name] = size.FromRequirements(c.Resources)
	}
	return sizes
}

// Applied returns the values that the kubelet says a pod's containers run with.
func Applied(pod *corev1.Pod) Sizes {
	sizes := Sizes{}
	for _, cs := range statuses(pod) {
		if cs.Resources != nil {
			sizes[cs.Name] = size.FromRequirements(*cs.Resources)
		}
	}
	return sizes
}

// Allocated returns the requests that the kubelet has admitted.
func Allocated(pod *corev1.Pod) Sizes {
	sizes := Sizes{}
	for _, cs := range statuses(pod) {
		sizes[cs.Name] = size.FromRequirements(corev1.ResourceRequirements{Requests: cs.AllocatedResources})
	}
	return sizes
}

// longRunning yields native sidecars and containers: those worth resizing.
func longRunning(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for i := range spec.InitContainers {
			c := &spec.InitContainers[i]
			if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways && !yield(c) {
				return
			}
		}
		for i := range spec.Containers {
			if !yield(&spec.Containers[i]) {
				return
			}
		}
	}
}

func statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// fields returns the fields that are set.
func fields(r size.Resources) []size.Field { return size.Resources{}.Diff(r) }

// overlay returns base with the fields that top sets.
func overlay(base, top size.Resources) size.Resources {
	for _, f := range fields(top) {
		base = base.With(f, top.Get(f))
	}
	return base
}

// lowers reports whether an amount leaves the container with less. So does a first limit.
func lowers(from size.Resources, f size.Field, amount int64) bool {
	if f.IsLimit() {
		return !from.Has(f) || amount < from.Get(f)
	}
	return amount < from.Request(f.Resource())
}

// raises returns the fields of to that lower nothing in from.
func raises(from, to size.Resources) size.Resources {
	for _, f := range fields(to) {
		if lowers(from, f, to.Get(f)) {
			to = to.Without(f)
		}
	}
	return to
}

func anyLower(from, to Sizes) bool {
	for name, r := range to {
		if raises(from[name], r) != r {
			return true
		}
	}
	return false
}
