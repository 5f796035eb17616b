package converge

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// A move is a resize that no guard objects to.
type move struct {
	pod      *corev1.Pod
	from, to Sizes
}

// move asks for the target on the pods that may have it now. It reports
// whether there are pods, and all of them have it already.
func (r *round) move(pods []*corev1.Pod) (reached bool) {
	reached = len(pods) > 0
	var lowering, raising []move
	for _, pod := range pods {
		to, held := r.want(pod)
		barred := r.Workload.Autoscaled || r.Workload.ID.Kind == BarePod
		if len(to) == 0 && held.Code == "" && !barred && !resizeUnderWay(pod) {
			r.report(pod, InSync, Reason{})
			continue
		}
		reached = false
		m := move{pod: pod, from: Desired(&pod.Spec), to: to}
		maps.DeleteFunc(m.from, func(name string, _ size.Resources) bool { _, ok := to[name]; return !ok })
		refusal, refused := r.State.Refusals[pod.UID]
		switch why, skip := r.guard(m); {
		case refused && maps.Equal(refusal.To, to):
			r.report(pod, Refused, refusal.Reason)
		case skip:
			r.report(pod, Skipped, why)
		case len(to) == 0:
			r.report(pod, Skipped, held)
		case anyLower(m.from, to):
			lowering = append(lowering, m)
		default:
			raising = append(raising, m)
		}
	}
	// A pod that takes the whole target makes the better first pod.
	for _, m := range slices.Concat(lowering, raising) {
		r.start(m)
	}
	return reached
}

// want returns the containers that are to change in a pod, and why a part of the target is left out.
func (r *round) want(pod *corev1.Pod) (to Sizes, held Reason) {
	to = Sizes{}
	for c := range longRunning(&pod.Spec) {
		name, from := c.Name, size.FromRequirements(c.Resources)
		d, ok := r.decision(name)
		if !ok {
			continue
		}
		whole := overlay(from, r.State.Target[name])
		up := overlay(from, raises(from, r.State.Target[name]))
		next := whole
		if why, hold := r.holdLowering(pod, d); hold && up != whole {
			next, held = up, why
		}
		if r.Workload.RollingOut && whole != from {
			next, held = from, because(CodeRollout, "a rollout is under way; the pod is resized when it has ended")
			if r.State.Urgent {
				next = up
			}
		}
		if next != from {
			to[name] = next
		}
	}
	return to, held
}

func (r *round) holdLowering(pod *corev1.Pod, d Decision) (Reason, bool) {
	grown := startedAt(pod, d.Container).Add(r.Settings.StartupGrace)
	switch {
	case d.RaiseOnly:
		return because(CodeRaiseOnly, "not lowered under live: raise; set live: true to allow it"), true
	case d.NoUsage:
		return because(CodeNoUsage, "nothing is lowered while usage cannot be read"), true
	case !r.State.NoLowerUntil.IsZero():
		return r.trialFailed(), true
	case !ready(pod):
		return because(CodeNotReady, "a pod that is not ready is not lowered"), true
	case r.Settings.StartupGrace > 0 && r.Now.Before(grown):
		r.wakeAt(grown)
		return because(CodeStartupGrace, "%s started less than %s ago and is not lowered yet (--startup-grace)", d.Container, r.Settings.StartupGrace), true
	}
	return Reason{}, false
}

// start records and asks for a move, unless it has to wait for the first pod.
func (r *round) start(m move) {
	proven := r.State.Proven == provenAll || r.State.Proven == provenRaises && !anyLower(m.from, m.to)
	if !proven && !r.Settings.Preview {
		if r.State.Trial != nil {
			r.out.Busy = true
			r.report(m.pod, Waiting, because(CodeSoak, "follows when the first pod has run at the new size for %s (--soak)", r.Settings.Soak))
			return
		}
		r.State.Trial = &Trial{Pod: m.pod.UID, From: m.from, To: m.to, Restarts: restarts(m.pod)}
	}
	delete(r.State.Refusals, m.pod.UID)
	r.State.Resizes[m.pod.UID] = Resize{From: m.from, To: m.to, At: r.Now}
	r.out.Steps = append(r.out.Steps, Step{Pod: m.pod, To: m.to})
	r.report(m.pod, Resizing, Reason{})
}

func ready(pod *corev1.Pod) bool {
	return condition(pod, corev1.PodReady) != nil
}

func startedAt(pod *corev1.Pod, container string) time.Time {
	for _, cs := range statuses(pod) {
		if cs.Name == container && cs.State.Running != nil {
			return cs.State.Running.StartedAt.Time
		}
	}
	return pod.CreationTimestamp.Time
}
