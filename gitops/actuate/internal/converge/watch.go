package converge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snug-k8s/snug/size"
)

const (
	// Harm may not show before the load has been through its daily round.
	watchTime = 24 * time.Hour
	// Within this time of a decrease, one restart or failed probe is laid to it. Later it takes more.
	closeWatch = time.Hour
	// Later than that, this many restarts of a pod are no accident.
	lateRestarts = 2
	// Later than that, a pod that stays unready for this long has not just missed a probe.
	lateUnready = 5 * time.Minute
	// A Deployment's default progress deadline: a container that takes longer to get ready has failed.
	startPatience = 10 * time.Minute
	// The kubelet may report the loss of readiness in a restart only after the new start.
	restartLag = 30 * time.Second

	// A decrease that hurt stops all others for a daily round, and its floor lasts until the whole usage window is new.
	firstBackoff = 24 * time.Hour
	firstFloor   = 14 * 24 * time.Hour
	// Both double with each revert, up to a month and over a year.
	mostDoublings = 5
)

// A Watch is a decrease that is taken back if harm follows it.
type Watch struct {
	// From and To hold only the lowered fields.
	From    Sizes     `json:"from"`
	To      Sizes     `json:"to"`
	Asked   time.Time `json:"asked"`
	Applied time.Time `json:"applied,omitzero"`
	// Restarts counts each pod's restarts that are not the decrease's doing.
	Restarts map[types.UID]int32 `json:"restarts,omitempty"`
}

// watch begins or widens the watch if a move tries a new decrease, and excuses the restarts that its pod has had or is to have.
func (r *round) watch(m move) {
	s := &r.State
	if r.Settings.Preview {
		return
	}
	for k, amount := range m.to.where(m.lowers).all() {
		known := s.Soaked.has(k) && s.Soaked.at(k) <= amount
		if known || !s.Target.is(k, amount) || s.Watch != nil && s.Watch.To.is(k, amount) && !s.Watch.Applied.IsZero() {
			continue
		}
		w := &Watch{From: Sizes{}, To: Sizes{}, Asked: r.Now, Restarts: map[types.UID]int32{}}
		if s.Watch != nil {
			w.From, w.To = s.Watch.From, s.Watch.To
		}
		w.To.set(k.name, k.field, amount)
		w.From.set(k.name, k.field, m.from.at(k))
		if s.Soaked.has(k) {
			w.From.set(k.name, k.field, s.Soaked.at(k))
		}
		for _, pod := range r.Pods {
			w.excuse(pod, nil)
		}
		s.Watch = w
	}
	if s.Watch != nil {
		s.Watch.excuse(m.pod, m.restarted())
	}
}

func (w *Watch) excuse(pod *corev1.Pod, restarting Sizes) {
	n := w.restarts(pod)
	for name := range restarting {
		if w.concerns(name) {
			n++
		}
	}
	if delete(w.Restarts, pod.UID); n > 0 {
		w.Restarts[pod.UID] = n
	}
}

func (w *Watch) concerns(container string) bool {
	return w.To[container] != size.Resources{} || w.To[size.PodLevel] != size.Resources{}
}

func (w *Watch) restarts(pod *corev1.Pod) (n int32) {
	for _, cs := range statuses(pod) {
		if w.concerns(cs.Name) {
			n += cs.RestartCount
		}
	}
	return n
}

// covers reports whether a pod has been given any of the decrease.
func (w *Watch) covers(pod *corev1.Pod) bool {
	return w.To.some(Desired(&pod.Spec).is) && currentCondition(pod, corev1.PodResizePending) == nil
}

// judgeWatch takes a decrease back if it has hurt any pod, and ends the watch when its time is over.
func (r *round) judgeWatch() {
	w := r.State.Watch
	if w == nil {
		return
	}
	if r.State.Trial == nil {
		if w.Applied.IsZero() && slices.ContainsFunc(r.Pods, w.covers) {
			w.Applied = r.Now // the first pod has gone, and another was born at that size
		}
		if lasted(w.Applied, r.Now, watchTime) || w.Applied.IsZero() && !w.To.some(r.State.Target.is) {
			r.State.Watch = nil
			return
		}
	}
	for _, d := range r.Decisions {
		if d.Throttled && !w.Applied.IsZero() && w.To.some(func(k slot, _ int64) bool {
			return k.field.Resource() == size.CPU && (k.name == d.Container || k.podLevel())
		}) {
			r.revert(d.Container + " was heavily throttled")
			return
		}
	}
	for _, pod := range r.Pods {
		if harm := r.harm(w, pod); harm != "" {
			r.revert(fmt.Sprintf("pod %s %s", pod.Name, harm))
			return
		}
	}
}

func (r *round) harm(w *Watch, pod *corev1.Pod) string {
	if !w.covers(pod) {
		return ""
	}
	asked := w.Asked.Truncate(time.Second) // as a pod's times are
	early := w.Applied.IsZero() || r.Now.Sub(w.Applied) <= max(closeWatch, r.Settings.Soak)
	restarts := w.restarts(pod) - w.Restarts[pod.UID]
	// The count goes up only at the next start.
	died := restarts > 0 || waiting(pod, size.PodLevel)
	switch {
	case died && slices.ContainsFunc(r.State.Kills, func(k Kill) bool {
		return k.Pod == pod.Name && w.concerns(k.Container) && !k.At.Before(asked)
	}):
		return "was OOM-killed"
	case restarts >= lateRestarts, restarts > 0 && early:
		return "restarted"
	case ready(pod):
		return ""
	}
	since, started := unreadySince(pod), startedAt(pod, size.PodLevel)
	trial := r.State.Trial != nil && r.State.Trial.Pod == pod.UID && w.To.some(r.State.Target.is)
	if trial && !r.State.Trial.Restart && w.To.some(func(k slot, amount int64) bool { return !r.State.Soaked.is(k, amount) }) {
		return "lost readiness"
	}
	if since.Before(asked) && !trial {
		return ""
	}
	patience, lag := lateUnready, time.Duration(0)
	if w.To.some(func(k slot, _ int64) bool { return restartsOn(&pod.Spec, k) }) {
		lag = restartLag
	}
	switch {
	case pod.Status.Phase != corev1.PodRunning:
		return "" // a node or an image is missing, not room
	case !since.After(started.Add(lag)) || waiting(pod, size.PodLevel) || r.State.Resizes[pod.UID].Restart:
		patience = startPatience
	case early:
		patience = 0
	}
	if since.Before(asked) {
		since = asked
	}
	if end := since.Add(patience); patience > 0 && r.Now.Before(end) {
		r.wakeAt(end)
		return ""
	}
	return "lost readiness"
}

// revert puts what the watched decrease took back into the target, as an urgent raise that needs no trial.
func (r *round) revert(harm string) {
	s := &r.State
	for k, was := range s.Watch.From.all() {
		s.Floor.set(k.name, k.field, max(was, s.Floor.at(k)))
		if !s.Target.has(k) || s.Target.at(k) < was {
			s.Target.set(k.name, k.field, was)
			s.Soaked.set(k.name, k.field, was)
		}
	}
	doublings := min(s.Reverts, mostDoublings)
	s.NoLowerUntil, s.FloorUntil = r.Now.Add(firstBackoff<<doublings), r.Now.Add(firstFloor<<doublings)
	s.Reverts, s.Harm = s.Reverts+1, harm+" after a decrease"
	s.Urgent, s.Trial, s.Watch = true, nil, nil
	r.out.Notes = append(r.out.Notes, because(CodeTrialFailed, "%s, so it is taken back; nothing is lowered until %s", s.Harm, stamp(s.NoLowerUntil)))
}
