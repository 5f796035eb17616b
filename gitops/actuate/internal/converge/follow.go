package converge

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// follow looks after the resize recorded for a pod, and reports whether the pod is still taken up with it.
func (r *round) follow(pod *corev1.Pod) bool {
	resize, ok := r.State.Resizes[pod.UID]
	if !ok {
		return false
	}
	if !resize.To.Within(Desired(&pod.Spec)) {
		// It was never sent, or is withdrawn, or someone else has set other values since.
		r.State.drop(pod.UID)
		return false
	}
	why, done := progress(pod, resize.To)
	if done {
		delete(r.State.Resizes, pod.UID)
		delete(r.State.Refusals, pod.UID)
		if t := r.State.Trial; t != nil && t.Pod == pod.UID && t.Applied.IsZero() {
			t.Applied = r.Now
		}
		return false
	}
	r.out.Busy = true
	deadline := resize.At.Add(r.Settings.Timeout)
	if why.Code != CodeInfeasible && r.Now.Before(deadline) {
		r.wakeAt(deadline)
		r.report(pod, Resizing, why)
		return true
	}
	if why.Code != CodeInfeasible {
		why = because(why.Code, "not applied within %s: %s", r.Settings.Timeout, why.Text)
	}
	why.Text = "withdrawn: " + why.Text
	// The record stays until the pod shows the old values, so a lost withdrawal is sent again.
	r.State.Refusals[pod.UID] = Refusal{To: resize.To, Reason: why}
	r.out.Steps = append(r.out.Steps, Step{Pod: pod, To: undo(resize), Withdraw: true})
	r.report(pod, Refused, why)
	return true
}

// progress tells how far the kubelet has come with the pod's current generation.
func progress(pod *corev1.Pod, to Sizes) (why Reason, done bool) {
	if c := currentCondition(pod, corev1.PodResizePending); c != nil {
		if c.Reason == corev1.PodReasonInfeasible {
			return because(CodeInfeasible, "the node cannot do it: %s", c.Message), false
		}
		return because(CodeDeferred, "the node has no room now: %s", c.Message), false
	}
	if c := currentCondition(pod, corev1.PodResizeInProgress); c != nil && c.Reason == corev1.PodReasonError {
		return because(CodeResizeError, "the kubelet failed to apply it: %s", c.Message), false
	}
	// Kubernetes 1.33 reports no observed generation: there the values alone decide.
	seen := pod.Status.ObservedGeneration == 0 || pod.Status.ObservedGeneration >= pod.Generation
	quiet := condition(pod, corev1.PodResizePending) == nil && condition(pod, corev1.PodResizeInProgress) == nil
	if seen && quiet && runsAt(pod, to) {
		return Reason{}, true
	}
	return because(CodeInProgress, "the kubelet has not confirmed the new values"), false
}

func runsAt(pod *corev1.Pod, to Sizes) bool {
	applied := Applied(pod)
	for name, want := range to {
		for _, f := range fields(want) {
			// A request of zero is reported as none, or as the least that the kernel takes.
			if want.Get(f) != 0 && applied[name].Get(f) != want.Get(f) {
				return false
			}
		}
	}
	return true
}

// undo returns the values from before a resize. A request that it added cannot be removed, so it becomes zero.
func undo(resize Resize) Sizes {
	back := maps.Clone(resize.From)
	for name, to := range resize.To {
		for _, f := range fields(to) {
			if !back[name].Has(f) && !f.IsLimit() {
				back[name] = back[name].With(f, 0)
			}
		}
	}
	return back
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// currentCondition ignores a condition left from an earlier generation of the pod.
func currentCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	c := condition(pod, kind)
	if c == nil || c.ObservedGeneration != 0 && c.ObservedGeneration < pod.Generation {
		return nil
	}
	return c
}
