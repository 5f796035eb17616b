package actuate

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trim drops what the actuator never reads, before the cache keeps an object.
// A pod's environment, volumes and managed fields are most of its size.
func trim(in any) (any, error) {
	obj, ok := in.(metav1.Object)
	if !ok {
		return in, nil
	}
	obj.SetManagedFields(nil)
	switch o := in.(type) {
	case *corev1.Pod:
		trimPod(o)
	case *appsv1.Deployment, *appsv1.StatefulSet, *appsv1.DaemonSet, *metav1.PartialObjectMetadata:
	default:
		return in, nil
	}
	var ours map[string]string
	for key, value := range obj.GetAnnotations() {
		if strings.HasPrefix(key, "snug/") {
			if ours == nil {
				ours = map[string]string{}
			}
			ours[key] = value
		}
	}
	obj.SetAnnotations(ours)
	return in, nil
}

func trimPod(pod *corev1.Pod) {
	// A bare pod is its own template, where a heap may be declared.
	if spec := pod.Spec; metav1.GetControllerOfNoCopy(pod) != nil {
		pod.Spec = corev1.PodSpec{
			InitContainers: trimContainers(spec.InitContainers), Containers: trimContainers(spec.Containers), Resources: spec.Resources,
			OS: spec.OS, NodeSelector: spec.NodeSelector, NodeName: spec.NodeName, RestartPolicy: spec.RestartPolicy, Overhead: spec.Overhead,
		}
	}
	s := pod.Status
	pod.Status = corev1.PodStatus{
		Phase: s.Phase, ObservedGeneration: s.ObservedGeneration, StartTime: s.StartTime, QOSClass: s.QOSClass,
		Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		InitContainerStatuses: trimStatuses(s.InitContainerStatuses), ContainerStatuses: trimStatuses(s.ContainerStatuses),
	}
	for _, c := range s.Conditions {
		if slices.Contains([]corev1.PodConditionType{corev1.PodReady, corev1.PodScheduled, corev1.PodResizePending, corev1.PodResizeInProgress}, c.Type) {
			pod.Status.Conditions = append(pod.Status.Conditions, c)
		}
	}
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{Name: c.Name, Resources: c.Resources, ResizePolicy: c.ResizePolicy, RestartPolicy: c.RestartPolicy}
	}
	return containers
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{
			Name: s.Name, Ready: s.Ready, Started: s.Started, RestartCount: s.RestartCount, State: s.State, LastTerminationState: s.LastTerminationState,
			Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		}
	}
	return statuses
}
