package converge

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Trial is the first pod to get a target.
type Trial struct {
	Pod     types.UID `json:"pod"`
	Restart bool      `json:"restart,omitempty"` // the resize restarts it, so it is unready for a while
	Applied time.Time `json:"applied,omitzero"`
}

// proven reports whether a move sets only values that a pod has soaked.
func (r *round) proven(m move) bool {
	return !m.to.some(func(k slot, amount int64) bool {
		return m.changes(k, amount) && r.State.Target.is(k, amount) && !r.State.Soaked.is(k, amount)
	})
}

// judgeTrial ends the first pod's soak when it is time. A young pod takes only the raises, and so proves only those.
func (r *round) judgeTrial() {
	s := &r.State
	if s.Trial == nil || s.Trial.Applied.IsZero() {
		return
	}
	pod := r.pod(s.Trial.Pod)
	switch end := s.Trial.Applied.Add(r.Settings.Soak); {
	case r.Now.Before(end):
		r.wakeAt(end)
	case !ready(pod) && s.Watch != nil && s.Watch.covers(pod):
		// It is starting again. The watch decides when that has taken too long.
	default:
		s.Soaked, s.Trial = s.Soaked.with(r.unsoakedOn(pod)), nil
	}
}

func (r *round) unsoakedOn(pod *corev1.Pod) Sizes {
	has := Desired(&pod.Spec)
	return r.State.Target.where(func(k slot, amount int64) bool { return has.is(k, amount) && !r.State.Soaked.is(k, amount) })
}

// adopt lets a pod soak a target that it has without a trial: it was born with it, or the first pod has gone.
func (r *round) adopt() {
	s := &r.State
	if s.Trial != nil || r.Settings.Preview {
		return
	}
	for _, status := range r.out.Pods {
		if status.Phase != InSync || !ready(status.Pod) {
			continue
		}
		news := r.unsoakedOn(status.Pod).where(func(k slot, amount int64) bool { return amount != s.base(k) })
		if len(news) > 0 && runsAt(status.Pod, news) {
			s.Trial = &Trial{Pod: status.Pod.UID, Applied: r.Now}
			r.judgeTrial()
			return
		}
	}
}
