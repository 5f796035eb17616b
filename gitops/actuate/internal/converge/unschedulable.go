package converge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// A rollout gets through in an hour, and nodes may have been added by then.
const noRoomTime = time.Hour

// lighten gives the template's requests to a pod that was born with larger ones and finds no node:
// a small pod is better than none. It waits first, since a node may be on its way. It reports whether it has dealt with the pod.
func (r *round) lighten(pod *corev1.Pod) bool {
	since, s := unschedulableSince(pod), &r.State
	if since.IsZero() || r.paused() {
		return false
	}
	m := r.lighter(pod)
	if len(m.to) == 0 {
		return false
	}
	if refusal, before := r.refusalOf(m); before {
		r.report(pod, Refused, refusal.Reason)
		return true
	}
	if end := since.Add(r.Settings.Timeout); r.Now.Before(end) && s.NoRoomUntil.IsZero() {
		r.wakeAt(end)
		return false
	}
	if s.NoRoomUntil.IsZero() {
		s.NoRoomUntil = r.Now.Add(noRoomTime)
	}
	if e := r.eviction(); e != nil {
		e.Futile = true
	}
	// No kubelet will answer, so there is no resize to follow.
	r.out.Events = append(r.out.Events, slices.DeleteFunc(Resize{From: m.from, To: m.to}.events(pod.Name, CodeUnschedulable, r.Now), s.repeats)...)
	r.out.Steps = append(r.out.Steps, Step{Pod: pod, To: m.to})
	r.report(pod, Resizing, because(CodeUnschedulable, "no node has room for it at the target, so it gets the template's requests"))
	return true
}

// lighter keeps raised limits, which take no room, unless the pod is Guaranteed.
func (r *round) lighter(pod *corev1.Pod) move {
	s := &r.State
	m := move{pod: pod, from: Desired(&pod.Spec), to: Sizes{}}
	for k, amount := range m.from.all() {
		ours := s.Target.has(k) || s.Restoring && s.Template.has(k)
		if k.field.IsLimit() || !s.above(k, amount) || !ours {
			continue
		}
		next := overlay(m.from[k.name], m.to[k.name]).With(k.field, s.base(k))
		if limit := k.field.Resource().Limit(); qos(&pod.Spec, nil) == corev1.PodQOSGuaranteed && next.Get(limit) == amount {
			next = next.With(limit, s.base(k))
		}
		m.to[k.name] = next
	}
	r.coverPod(m)
	if m.to[size.PodLevel] != (size.Resources{}) && !r.Settings.PodLevel {
		delete(m.to, size.PodLevel)
	}
	return m
}

// unschedulableSince is zero unless the scheduler has found no node for the pod.
func unschedulableSince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && pod.Spec.NodeName == "" {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}
