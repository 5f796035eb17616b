package converge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

func ready(pod *corev1.Pod) bool { return condition(pod, corev1.PodReady) != nil }

// unreadySince is zero if the pod does not say.
func unreadySince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

// statusesOf returns one container's status, or for [size.PodLevel] every container's.
func statusesOf(pod *corev1.Pod, name string) []corev1.ContainerStatus {
	return slices.DeleteFunc(statuses(pod), func(cs corev1.ContainerStatus) bool { return name != size.PodLevel && cs.Name != name })
}

func startedAt(pod *corev1.Pod, name string) (latest time.Time) {
	for _, cs := range statusesOf(pod, name) {
		if cs.State.Running != nil && cs.State.Running.StartedAt.After(latest) {
			latest = cs.State.Running.StartedAt.Time
		}
	}
	if latest.IsZero() {
		return pod.CreationTimestamp.Time
	}
	return latest
}

// waiting reports a container that is between two runs.
func waiting(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(statusesOf(pod, name), func(cs corev1.ContainerStatus) bool {
		return cs.State.Waiting != nil || cs.State.Terminated != nil && cs.State.Terminated.ExitCode != 0
	})
}
