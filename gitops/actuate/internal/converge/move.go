package converge

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// Each resize under way is in the state, whose ConfigMap has to hold them.
const mostUnderWay = 100

var tooManyUnderWay = because(CodeCap, "follows when fewer than %d of this workload's pods are being resized", mostUnderWay)

// A move is the change that one pod is to have.
type move struct {
	pod      *corev1.Pod
	from, to Sizes // complete values of the containers that change
	revert   bool  // it takes back a decrease that hurt
	relief   bool  // it ends OOM kills of this very pod
	rescue   bool  // it holds what [round.rescue] gives
}

func (m move) changes(k slot, amount int64) bool { return amount != m.from.at(k) }
func (m move) lowers(k slot, amount int64) bool  { return lowers(m.from[k.name], k.field, amount) }
func (m move) raises(k slot, amount int64) bool  { return amount > m.from.at(k) }

// restarted returns the fields whose change restarts their container.
func (m move) restarted() Sizes {
	return m.to.where(func(k slot, amount int64) bool { return m.changes(k, amount) && restartsOn(&m.pod.Spec, k) })
}

// rank puts pods in trouble first, and then those that take the whole target, which make the better first pod.
func (m move) rank() int {
	switch {
	case m.relief, m.revert && !ready(m.pod):
		return 0
	case m.to.some(m.lowers):
		return 1
	}
	return 2
}

// move asks for the target on the pods that may have it now. It reports
// whether there are pods, and all of them have it already.
func (r *round) move(pods []*corev1.Pod) (reached bool) {
	reached = len(pods) > 0
	goal := r.State.goal()
	var ranks [3][]move
	var refused []move
	for _, pod := range pods {
		if r.lighten(pod) {
			reached = false
			continue
		}
		m, held := r.wantNow(pod, goal)
		barred := r.autoscaled() || r.Workload.ID.Kind == BarePod
		if len(m.to) == 0 && held.Code == "" && !barred && !resizeUnderWay(pod) {
			r.report(pod, InSync, Reason{})
			continue
		}
		reached = false
		refusal, before := r.refusalOf(m)
		switch why, skip := r.guard(m); {
		case before && skip:
			r.report(pod, Refused, refusal.Reason)
		case before:
			refused = append(refused, m)
		case skip || len(m.to) == 0:
			r.report(pod, Skipped, cmp.Or(why, held))
		default:
			ranks[m.rank()] = append(ranks[m.rank()], m)
		}
	}
	for _, m := range slices.Concat(ranks[:]...) {
		r.start(m)
	}
	r.replace(refused)
	return reached
}

// want returns what is to change in a pod, and why a part of the goal is left out.
func (r *round) want(pod *corev1.Pod, goal Sizes) (m move, held Reason) {
	m = move{pod: pod, from: Desired(&pod.Spec), to: Sizes{}}
	for _, name := range goal.Names() {
		from, exists := m.from[name]
		d, live := r.decision(name)
		if !exists || !live && !r.State.Restoring {
			continue
		}
		next := from
		for _, res := range resources() {
			part := next
			for _, f := range fieldsOf(res) {
				k := slot{name, f}
				if !goal.has(k) || goal.at(k) == from.Get(f) {
					continue
				}
				if why, hold := r.holdOnPod(pod, d, from, k, goal.at(k)); hold {
					held = why
				} else {
					part = part.With(f, goal.at(k))
				}
			}
			if goTogether(from, part, overlay(from, goal[name]), res) {
				next = part
			} else if held.Code == "" {
				held = because(CodeNotResizable, "the %s request of %s would pass this pod's limit, which is not the template's", res, name)
			}
		}
		if next != from {
			m.to[name] = next
		}
	}
	r.coverPod(m)
	maps.DeleteFunc(m.from, func(name string, _ size.Resources) bool { _, ok := m.to[name]; return !ok })
	m.relief = r.relieves(m)
	m.revert = !r.State.NoLowerUntil.IsZero() && m.to.some(func(k slot, amount int64) bool {
		return m.from.at(k) < r.State.Floor.at(k) && r.State.Floor.at(k) <= amount
	})
	return m, held
}

// start records and asks for a move, unless it has to wait its turn.
func (r *round) start(m move) {
	s := &r.State
	first := !r.proven(m) && !r.Settings.Preview
	resize := Resize{From: m.from, To: m.to, At: r.Now, Revert: m.revert, Restart: len(m.restarted()) > 0}
	counted := !m.revert && !m.relief && !s.Restoring
	switch {
	case first && s.Trial != nil && !m.relief && !m.revert:
		r.wait(m.pod, because(CodeSoak, "follows when the first pod has run at the new size for %s (--soak)", r.Settings.Soak))
		return
	case counted && r.capped():
		r.report(m.pod, Skipped, capReached)
		return
	case r.Settings.Preview:
	case len(s.Resizes) >= mostUnderWay:
		r.wait(m.pod, tooManyUnderWay)
		return
	case resize.Restart:
		if why, held := r.holdDisruption(m.pod); held {
			r.report(m.pod, Skipped, why)
			return
		}
	}
	if first && s.Trial == nil {
		s.Trial = &Trial{Pod: m.pod.UID, Restart: resize.Restart}
	}
	if s.Restoring {
		resize.Mode = ModeRestore
	}
	if counted {
		r.counted++
	}
	r.noteAdmitted(m)
	r.watch(m)
	s.Resizes[m.pod.UID] = resize
	r.out.Steps = append(r.out.Steps, Step{Pod: m.pod, To: m.to, Counted: counted})
	r.report(m.pod, Resizing, Reason{})
}

var capReached = Reason{CodeCap, "this cycle has had as many resizes as it may; the next goes on"}

func (r *round) capped() bool { return r.Settings.Budget != 0 && r.counted >= r.Settings.Budget }

func (r *round) wait(pod *corev1.Pod, why Reason) {
	r.out.Busy = true
	r.report(pod, Waiting, why)
}

// noteAdmitted keeps the values that pods go back to where the template has none.
func (r *round) noteAdmitted(m move) {
	s := &r.State
	for k := range m.to.where(m.changes).all() {
		if s.Target.has(k) && !s.Template.has(k) && !s.Admitted.has(k) && !s.Soaked.has(k) {
			s.Admitted.set(k.name, k.field, m.from.at(k))
		}
	}
}
