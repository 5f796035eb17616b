package converge

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snug-k8s/snug/size"
)

// A budget frees up with no event on this workload, and looking again costs no request.
const budgetRetry = 30 * time.Second

// An Eviction is the replacing of pods whose nodes have refused one target.
type Eviction struct {
	Target Sizes `json:"target,omitempty"`
	// Pods and Newest tell how many pods there were at the start, and when the youngest was created. A younger one is a replacement.
	Pods   int       `json:"pods"`
	Newest time.Time `json:"newest,omitzero"`
	// Done counts the evictions. There are never more than Pods.
	Done int `json:"done,omitempty"`
	// Futile says that a replacement was refused too.
	Futile bool `json:"futile,omitempty"`
	// Pod and Events are those of the eviction that was asked for at At, until the pod has gone.
	Pod    types.UID `json:"pod,omitempty"`
	Events []Event   `json:"events,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// NotBefore is set when the API server has refused one.
	NotBefore time.Time `json:"notBefore,omitzero"`
}

func (e *Eviction) refused(now time.Time) {
	if e != nil {
		e.Pod, e.Events, e.At, e.NotBefore = "", nil, time.Time{}, now.Add(10*budgetRetry)
	}
}

// holdDisruption says why a pod may not be restarted or evicted now. One that is not ready takes nothing from a budget.
func (r *round) holdDisruption(pod *corev1.Pod) (Reason, bool) {
	for _, resize := range r.State.Resizes {
		if resize.Restart {
			return because(CodeDisruption, "pods are restarted one at a time, and it is another's turn"), true
		}
	}
	if !ready(pod) {
		return Reason{}, false
	}
	for _, other := range r.Pods {
		if !ready(other) {
			r.awaitStart(startedAt(other, size.PodLevel))
			return because(CodeDisruption, "no pod is taken down while %s is not ready", other.Name), true
		}
	}
	switch {
	case r.departing:
		return because(CodeDisruption, "no pod is taken down while another is being deleted"), true
	case r.Workload.DisruptionsAllowed == 0:
		r.wakeAt(r.Now.Add(budgetRetry))
		return because(CodeDisruption, "a PodDisruptionBudget allows no disruption now"), true
	}
	return Reason{}, false
}

// awaitStart keeps the cycle open for a pod that is starting, and reports whether it may still be.
func (r *round) awaitStart(since time.Time) bool {
	end := since.Add(r.Settings.Timeout)
	starting := r.Now.Before(end)
	r.out.Busy = r.out.Busy || starting
	r.wakeAt(end)
	return starting
}

// noteEviction records an eviction when its pod has gone. One that was never sent is decided again.
func (r *round) noteEviction() {
	e := r.State.Eviction
	if e == nil || e.Pod == "" {
		return
	}
	if r.pod(e.Pod) == nil {
		r.out.Events = append(r.out.Events, e.Events...)
		e.Done++
	} else {
		e.At = time.Time{}
	}
	e.Pod, e.Events = "", nil
}

// replace reports the pods that have refused their move, and evicts one if that can help.
func (r *round) replace(refused []move) {
	if e := r.eviction(); e != nil && e.Done > 0 && slices.ContainsFunc(refused, func(m move) bool { return m.pod.CreationTimestamp.After(e.Newest) }) {
		e.Futile = true
	}
	for _, m := range refused {
		refusal, _ := r.refusalOf(m)
		if !r.Workload.Recreate || !refusal.byNode() {
			r.report(m.pod, Refused, refusal.Reason)
		} else if why := r.holdEviction(m); why != "" {
			r.report(m.pod, Refused, because(refusal.Reason.Code, "%s; not evicted: %s", refusal.Reason.Text, why))
		} else {
			r.evict(m)
		}
	}
}

// eviction returns the record for today's target, or nil.
func (r *round) eviction() *Eviction {
	if e := r.State.Eviction; e != nil && maps.Equal(e.Target, r.State.Target) {
		return e
	}
	return nil
}

func (r *round) holdEviction(m move) string {
	e := r.eviction()
	if e == nil {
		e = &Eviction{Pods: len(r.Pods)}
	}
	switch {
	case !r.helps(m):
		return "a new pod would not be created at these values"
	case r.Workload.ID.Kind == "DaemonSet":
		return "its replacement would need room on the same node"
	case len(r.Pods) == 1 && ready(m.pod) && r.Workload.DisruptionsAllowed < 0:
		return "it is the only pod, and its replacement may find no node; a PodDisruptionBudget with maxUnavailable: 1 allows it"
	case e.Futile || e.Done >= e.Pods:
		return "earlier evictions have not helped"
	case r.Workload.RollingOut:
		return "a rollout is under way"
	case r.Now.Before(e.NotBefore):
		r.wakeAt(e.NotBefore)
		return "the API server refused, and is asked again at " + stamp(e.NotBefore)
	case e.Pod != "" || len(r.State.Resizes) > 0:
		return "another pod goes first"
	case len(r.Pods) < e.Pods && r.awaitStart(e.At):
		return "the last replacement has not been created yet"
	case r.capped() && !m.revert:
		return capReached.Text
	}
	for _, pod := range r.Pods {
		if e.Done > 0 && pod.CreationTimestamp.After(e.Newest) && !ready(pod) {
			r.awaitStart(e.At)
			return "the replacement " + pod.Name + " is not ready"
		}
	}
	why, _ := r.holdDisruption(m.pod)
	return why.Text
}

// helps reports whether a new pod would have what the node has refused this one, and lose no other raise.
func (r *round) helps(m move) bool {
	s := r.State
	born := writable(s.goal())
	for k := range born.all() {
		born.set(k.name, k.field, s.base(k))
	}
	if r.Workload.Webhook {
		born = born.with(s.AtBirth(r.Workload, &corev1.Pod{Spec: r.Workload.Template}, r.Decisions))
	}
	needed := m.to.where(m.raises)
	if len(needed) == 0 {
		needed = m.to.where(m.changes)
	}
	return !s.goal().some(func(k slot, amount int64) bool { return born.at(k) < amount || needed.has(k) && born.at(k) != amount })
}

func (r *round) evict(m move) {
	e := r.eviction()
	if e == nil {
		e = &Eviction{Target: writable(r.State.Target), Pods: len(r.Pods)}
		for _, pod := range r.Pods {
			if pod.CreationTimestamp.After(e.Newest) {
				e.Newest = pod.CreationTimestamp.UTC()
			}
		}
	}
	e.Pod, e.At = m.pod.UID, r.Now
	e.Events = Resize{From: m.from, To: m.to, Mode: ModeRecreate}.events(m.pod.Name, OutcomeEvicted, r.Now)
	r.State.Eviction = e
	if !m.revert {
		r.counted++
	}
	r.out.Steps = append(r.out.Steps, Step{Pod: m.pod, To: m.to, Evict: true, Counted: !m.revert})
	r.report(m.pod, Resizing, because(CodeEvicting, "its node refused the resize, and a new pod is created at these values"))
}
