package converge

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// retarget takes the decisions into the target, and reports whether that changed it.
func (r *round) retarget() bool {
	target, urgent := maps.Clone(r.State.Target), false
	containers := map[string]*corev1.Container{}
	for c := range longRunning(&r.Workload.Template) {
		containers[c.Name] = c
	}
	for _, d := range r.Decisions {
		c, ok := containers[d.Container]
		if !ok {
			continue
		}
		current := overlay(r.State.Template[c.Name], target[c.Name])
		if change := r.liveChange(c, current, d); change != (size.Resources{}) {
			target[c.Name] = overlay(target[c.Name], change)
			urgent = urgent || d.Urgent
		}
	}
	if maps.Equal(target, r.State.Target) {
		return false
	}
	// An earlier urgent raise stays urgent for as long as the target holds it.
	r.State.setTarget(target, urgent || r.State.Urgent)
	return true
}

// liveChange returns the fields of a decision that running pods can take.
func (r *round) liveChange(c *corev1.Container, current size.Resources, d Decision) size.Resources {
	var change size.Resources
	for _, f := range size.Fields() {
		was, amount := current.Get(f), d.Proposed.Get(f)
		if !f.IsLimit() {
			// On a pod, a missing request has been filled in from the limit.
			was, amount = current.Request(f.Resource()), d.Proposed.Request(f.Resource())
		}
		if was == amount {
			continue
		}
		if why, held := r.holdField(c, current, d, f, amount); held {
			r.out.Notes = append(r.out.Notes, because(why.Code, "%s %s: %s", c.Name, f, why.Text))
			continue
		}
		change = change.With(f, amount)
	}
	return change
}

func (r *round) holdField(c *corev1.Container, current size.Resources, d Decision, f size.Field, amount int64) (Reason, bool) {
	lower := lowers(current, f, amount)
	switch {
	case f.IsLimit() && current.Has(f) != d.Proposed.Has(f):
		return because(CodeNotResizable, "a limit is not added to or removed from a running pod; the pull request makes this change"), true
	case restartsOn(c, f.Resource()):
		return because(CodeRestartContainer, "its resizePolicy would restart the container; the pull request makes this change"), true
	case lower && d.RaiseOnly:
		return because(CodeRaiseOnly, "not lowered under live: raise; set live: true to allow it"), true
	case lower && !r.State.NoLowerUntil.IsZero():
		return r.trialFailed(), true
	}
	return Reason{}, false
}

func restartsOn(c *corev1.Container, res size.Resource) bool {
	for _, p := range c.ResizePolicy {
		if string(p.ResourceName) == string(res) && p.RestartPolicy == corev1.RestartContainer {
			return true
		}
	}
	return false
}
