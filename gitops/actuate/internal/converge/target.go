package converge

import (
	"maps"

	"github.com/snug-k8s/snug/size"
)

// A gate lets one resource come along when the other is due. If that other is held here, it stays due, and its
// rider would follow every tremor of usage. So the rider then has to be as large as the durable gate's least changes.
const (
	loneRaise = 1.1
	loneLower = 0.75
)

// retarget takes the decisions into the target, and reports whether that changed it.
func (r *round) retarget() bool {
	s := &r.State
	if s.Restoring || r.Workload.Autoscaled && len(s.Target) > 0 {
		return false
	}
	changes, urgent := Sizes{}, false
	for _, d := range r.Decisions {
		if _, ok := s.Template[d.Container]; !ok {
			continue
		}
		if change := r.liveChange(d); change != (size.Resources{}) {
			changes[d.Container], urgent = change, urgent || d.Urgent
		}
	}
	target := r.coverTarget(s.Target.with(changes))
	switch {
	case maps.Equal(target, s.Target):
		return false
	case urgent:
	case s.Trial != nil:
		r.out.Busy = true // one change at a time, so that harm has one cause
		return false
	case r.Workload.RollingOut && s.Urgent:
		return false // it would pass for urgent
	}
	s.Target, s.Trial, s.Urgent = target, nil, s.Urgent || urgent
	return true
}

// liveChange returns the fields of a decision that running pods can take.
func (r *round) liveChange(d Decision) size.Resources {
	name := d.Container
	asked, current := r.asked[name], overlay(r.State.Template[name], r.State.Target[name])
	if asked != current && !d.Urgent {
		return size.Resources{} // the target has just moved, so the decision is out of date
	}
	var change size.Resources
	whole := true
	for _, res := range resources() {
		var part size.Resources
		for _, f := range fieldsOf(res) {
			amount := effective(d.Proposed, name, f)
			if amount == effective(asked, name, f) || amount == effective(current, name, f) {
				continue
			}
			allowed, why := r.bound(d, current, f, amount)
			if why.Code != "" {
				whole = false
				r.note(slot{name, f}, why)
			}
			if allowed != effective(current, name, f) {
				part = part.With(f, allowed)
			}
		}
		if goTogether(current, overlay(current, part), d.Proposed, res) {
			change = overlay(change, part)
		}
	}
	if !whole {
		change = withoutRiders(current, change)
	}
	return change
}

// effective returns a field as a pod has it: a container's missing request has been filled in from the limit.
func effective(r size.Resources, name string, f size.Field) int64 {
	if f.IsLimit() || name == size.PodLevel {
		return r.Get(f)
	}
	return r.Request(f.Resource())
}

// bound returns how far towards an amount a field of the target may go, and why if that is not all the way.
func (r *round) bound(d Decision, current size.Resources, f size.Field, amount int64) (int64, Reason) {
	k := slot{d.Container, f}
	was := effective(current, k.name, f)
	if f.IsLimit() && current.Has(f) != d.Proposed.Has(f) {
		return was, notResizable
	}
	if why, held := r.holdChange(&r.Workload.Template, d, k); held {
		return was, why
	}
	if amount > was {
		return amount, Reason{}
	}
	if why, held := r.holdDecrease(d, k, amount); held {
		return was, why
	}
	floor, rejected := r.State.Floor.at(k), r.State.Rejected.at(k)
	switch {
	case amount < rejected && floor <= rejected:
		return min(was, rejected), because(CodeRejected, "Git did not take this decrease, so pods do not go under the template until its value changes")
	case amount < floor:
		return min(was, floor), because(CodeFloor, "not lowered under %s until %s, since %s", r.State.Floor[k.name].Text(f), stamp(r.State.FloorUntil), r.State.Harm)
	}
	return amount, Reason{}
}

func withoutRiders(current, change size.Resources) (kept size.Resources) {
	for _, res := range resources() {
		var part size.Resources
		large := false
		for _, f := range fieldsOf(res) {
			if change.Has(f) {
				part = part.With(f, change.Get(f))
				from, to := float64(effective(current, "", f)), float64(change.Get(f))
				large = large || to >= loneRaise*from || to <= loneLower*from || f == size.LimitMemory && to > from
			}
		}
		if large {
			kept = overlay(kept, part)
		}
	}
	return kept
}

func (r *round) note(k slot, why Reason) {
	r.out.Notes = append(r.out.Notes, because(why.Code, "%s %s: %s", k.name, k.field, why.Text))
}
