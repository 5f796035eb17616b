package converge

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A decrease that hurt is not tried again before the load has been through its daily round.
const trialBackoff = 24 * time.Hour

// judgeTrial ends the first pod's soak, well or badly, when it is time.
func (r *round) judgeTrial() {
	t := r.State.Trial
	if t == nil || t.Applied.IsZero() {
		return
	}
	pod := r.Pods[slices.IndexFunc(r.Pods, func(p *corev1.Pod) bool { return p.UID == t.Pod })]
	lowered := anyLower(t.From, t.To)
	end := t.Applied.Add(r.Settings.Soak)
	switch {
	case lowered && (restarts(pod) > t.Restarts || !ready(pod)):
		r.takeBack(t)
	case r.Now.Before(end):
		r.wakeAt(end)
	case lowered:
		r.State.Trial, r.State.Proven = nil, provenAll
	default:
		r.State.Trial, r.State.Proven = nil, provenRaises
	}
}

// takeBack puts what the trial lowered back into the target, as an urgent raise that needs no trial.
func (r *round) takeBack(t *Trial) {
	target := maps.Clone(r.State.Target)
	for name, to := range t.To {
		for _, f := range fields(to) {
			if t.From[name].Has(f) && lowers(t.From[name], f, to.Get(f)) {
				target[name] = target[name].With(f, t.From[name].Get(f))
			}
		}
	}
	r.State.setTarget(target, true)
	r.State.Proven, r.State.NoLowerUntil = provenRaises, r.Now.Add(trialBackoff)
}

func (r *round) trialFailed() Reason {
	return because(CodeTrialFailed, "the first pod restarted or lost readiness after a decrease; nothing is lowered until %s",
		r.State.NoLowerUntil.UTC().Format(time.RFC3339))
}

func restarts(pod *corev1.Pod) (n int32) {
	for _, cs := range statuses(pod) {
		n += cs.RestartCount
	}
	return n
}
