package converge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// BarePod is the kind of a workload that is one pod with no controller.
const BarePod = "Pod"

// guards lists what keeps snug from asking for a resize. The first that applies is reported.
var guards = []struct {
	code, text string
	applies    func(Workload, move) bool
}{
	{CodeBarePod, "the pod has no controller, so it is itself the object in Git; change it there",
		func(w Workload, _ move) bool { return w.ID.Kind == BarePod }},
	{CodeAutoscaler, "an autoscaler acts on this workload, and two writers would fight; the pull request makes what changes it can",
		func(w Workload, _ move) bool { return w.Autoscaled }},
	{CodeWindows, "Kubernetes does not resize Windows pods; the pull request makes this change", isWindows},
	{CodeNotRunning, "the pod is not running yet",
		func(_ Workload, m move) bool { return m.pod.Status.Phase != corev1.PodRunning }},
	{CodeBestEffort, "a running BestEffort pod cannot be given requests; the pull request makes this change",
		func(_ Workload, m move) bool { return qos(&m.pod.Spec, nil) == corev1.PodQOSBestEffort }},
	{CodeQoSChange, "the new values would change the pod's QoS class, which a resize may not",
		func(_ Workload, m move) bool { return qos(&m.pod.Spec, nil) != qos(&m.pod.Spec, m.to) }},
	{CodeRestartContainer, "the container's resizePolicy would restart it; the pull request makes this change", wouldRestart},
	{CodeOtherResize, "the kubelet has not finished an earlier resize of this pod",
		func(_ Workload, m move) bool { return resizeUnderWay(m.pod) }},
}

func (r *round) guard(m move) (Reason, bool) {
	for _, g := range guards {
		if g.applies(r.Workload, m) {
			return Reason{Code: g.code, Text: g.text}, true
		}
	}
	return Reason{}, false
}

func isWindows(_ Workload, m move) bool {
	spec := &m.pod.Spec
	return spec.OS != nil && spec.OS.Name == corev1.Windows || spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows)
}

func wouldRestart(_ Workload, m move) bool {
	for c := range longRunning(&m.pod.Spec) {
		for _, f := range m.from[c.Name].Diff(m.to[c.Name]) {
			if restartsOn(c, f.Resource()) {
				return true
			}
		}
	}
	return false
}

func resizeUnderWay(pod *corev1.Pod) bool {
	return currentCondition(pod, corev1.PodResizePending) != nil || currentCondition(pod, corev1.PodResizeInProgress) != nil
}

// qos returns the class of a pod after a change. Every init container counts,
// and pod-level values, where there are any, count alone.
func qos(spec *corev1.PodSpec, change Sizes) corev1.PodQOSClass {
	var all []size.Resources
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		all = append(all, overlay(size.FromRequirements(c.Resources), change[c.Name]))
	}
	if spec.Resources != nil {
		if pod := size.FromRequirements(*spec.Resources); pod != (size.Resources{}) {
			all = []size.Resources{pod}
		}
	}
	some, equal := false, true
	for _, r := range all {
		for _, res := range []size.Resource{size.CPU, size.Memory} {
			request, limit := r.Request(res), r.Get(res.Limit())
			some = some || request > 0 || limit > 0
			equal = equal && limit > 0 && request == limit
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case equal:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
