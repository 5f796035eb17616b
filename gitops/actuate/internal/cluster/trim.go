package cluster

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
)

// trim drops what the actuator never reads, before the cache keeps an object.
// A pod's environment, volumes and managed fields are most of its size.
func trim(obj client.Object) (client.Object, error) {
	switch o := obj.(type) {
	case *corev1.Pod:
		trimPod(o)
		TrimMetadata(o)
		return pack(o)
	case *appsv1.Deployment, *appsv1.StatefulSet, *appsv1.DaemonSet:
		TrimMetadata(o)
		return pack(o.(message))
	case *packed: // An informer trims again what it has listed.
		return o, nil
	case *metav1.PartialObjectMetadata: // A Deployment keeps up to ten old ReplicaSets.
		o.Labels, o.Annotations = nil, nil
	}
	obj.SetManagedFields(nil)
	return obj, nil
}

// TrimMetadata drops the managed fields, and every annotation that is not one of snug's settings, but for what tells of a boost.
func TrimMetadata(obj metav1.Object) {
	obj.SetManagedFields(converge.BoostFields(obj))
	var ours map[string]string
	for key, value := range obj.GetAnnotations() {
		if strings.HasPrefix(key, "snug/") || key == converge.BoostAnnotation {
			if ours == nil {
				ours = map[string]string{}
			}
			ours[key] = value
		}
	}
	obj.SetAnnotations(ours)
}

func trimPod(pod *corev1.Pod) {
	// A bare pod is its own template, where a heap may be declared.
	if spec := pod.Spec; metav1.GetControllerOfNoCopy(pod) != nil {
		pod.Spec = corev1.PodSpec{
			InitContainers: trimContainers(spec.InitContainers), Containers: trimContainers(spec.Containers), Resources: spec.Resources,
			OS: spec.OS, NodeSelector: spec.NodeSelector, NodeName: spec.NodeName, RestartPolicy: spec.RestartPolicy,
			Overhead: spec.Overhead, Priority: spec.Priority, PriorityClassName: spec.PriorityClassName,
			PreemptionPolicy: spec.PreemptionPolicy,
		}
	}
	s := pod.Status
	pod.Status = corev1.PodStatus{
		Phase: s.Phase, ObservedGeneration: s.ObservedGeneration, StartTime: s.StartTime, QOSClass: s.QOSClass,
		Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		InitContainerStatuses: trimStatuses(s.InitContainerStatuses), ContainerStatuses: trimStatuses(s.ContainerStatuses),
	}
	for _, c := range s.Conditions {
		switch c.Type {
		case corev1.PodReady, corev1.PodScheduled, corev1.PodResizePending, corev1.PodResizeInProgress:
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
			Name: s.Name, Ready: s.Ready, Started: s.Started, RestartCount: s.RestartCount,
			State: s.State, LastTerminationState: s.LastTerminationState,
			Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		}
	}
	return statuses
}
