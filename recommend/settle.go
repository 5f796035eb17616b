package recommend

import (
	"maps"
	"slices"

	"github.com/snug-k8s/snug/size"
)

// This file keeps a second run silent where values depend on each other. A target that is rounded to a whole percent, a cut that
// memoryPerCore took back or a limit that follows a step can each make room for one more change, which only deciding again finds.

// settleRounds is how often a pod is decided again. Most need one round and a few two, so four leave room to spare.
const settleRounds = 4

// tiesValues reports a policy under which one value's change can call for another's.
func (p Policy) tiesValues() bool {
	return p.CPU.Limit == LimitEqual || p.Memory.Limit == LimitEqual || p.CPUStep > 0 ||
		p.MinMemoryPerCore > 0 || p.MaxMemoryPerCore > 0 || p.HPA.MovesTargets() || p.Heap == HeapManage
}

func (p *pod) hasChanges() bool {
	return slices.ContainsFunc(p.containers, func(c *container) bool { return c.proposed() != c.current })
}

// settle takes the changes on to where further runs would take them.
// If they come to no end that the guards allow, it returns the resources that went on moving.
func (p *pod) settle() (unsettled []size.Resource) {
	if !slices.ContainsFunc(p.containers, func(c *container) bool { return c.policy.tiesValues() }) || !p.hasChanges() {
		return nil
	}
	var latest *pod
	for range settleRounds {
		next := decidePod(p.onceMerged())
		if !next.hasChanges() {
			if latest != nil {
				p.takeReasonsOf(next, latest)
			}
			return nil
		}
		latest = next
		for _, ch := range next.changes {
			if ch.accepted {
				unsettled = append(unsettled, ch.res)
			}
		}
		if !p.takeChangesOf(next) {
			break
		}
	}
	return unsettled
}

// onceMerged returns the input of a run that finds the proposed values deployed, with their targets and heaps.
func (p *pod) onceMerged() Input {
	in := p.Input
	in.first = p
	if in.Template == nil {
		in.Template = &p.Pod
	}
	in.Pod.InitContainers, in.Pod.Containers = slices.Clone(p.Pod.InitContainers), slices.Clone(p.Pod.Containers)
	in.Settings.heaps = maps.Clone(p.Settings.heaps)
	for i, c := range p.containers {
		switch r := c.proposed().Requirements(); {
		case c.isPodLevel():
			in.Pod.Resources = &r
		case c.init:
			in.Pod.InitContainers[i].Resources = r
		default:
			in.Pod.Containers[i-len(in.Pod.InitContainers)].Resources = r
		}
		if ch := c.changes[1]; ch.accepted && ch.movesHeap() {
			in.Settings.heaps[c.spec.Name] = p.Settings.heaps[c.spec.Name].With(movedHeap(ch))
		}
	}
	in.Constraints.Autoscalers = p.retargetedAutoscalers()
	return in
}

func (p *pod) retargetedAutoscalers() []Autoscaler {
	all := slices.Clone(p.Constraints.Autoscalers)
	for i, a := range all {
		all[i].Targets = slices.Clone(a.Targets)
		for _, s := range p.scalings {
			at, sum := slices.Index(a.Targets, s.UtilizationTarget), s.sum((*change).result)
			if at >= 0 && compareAutoscalers(a, s.by) == 0 && sum > 0 && s.point() > 0 {
				all[i].Targets[at].Percent = s.newPercent()
			}
		}
	}
	return all
}

// fromStart returns a later round's change as one that starts at today's values. In the first round it is the change itself.
func (ch *change) fromStart() *change {
	if ch.pod.first == nil {
		return ch
	}
	whole := *findChange(ch.pod.first.changes, ch.spec.Name, ch.res)
	whole.to = ch.to
	return &whole
}

// takeChangesOf adds a later round's changes, and reports whether the guards allow the whole way from today's values.
func (p *pod) takeChangesOf(next *pod) bool {
	for i, ch := range p.changes {
		if later := next.changes[i]; later.accepted {
			ch.goOnWith(later)
		}
		if ch.defaulted {
			ch.from.request = p.requested(ch.res)
			ch.to.request = ch.from.request
		}
	}
	refuses := func(ch *change) bool {
		if ch.reverts {
			return false
		}
		return slices.ContainsFunc(allHolds(ch, slices.Concat(guards, podGuards)), func(r Reason) bool {
			return r.Code != CodeTargetRange || slices.ContainsFunc(ch.scalings, (*scaling).roundsOutOfRange)
		})
	}
	for i, ch := range p.changes {
		if next.changes[i].accepted && ch.hasUsage() && refuses(ch) {
			return false
		}
	}
	return true
}

// roundsOutOfRange judges the target as it is written. A later run knows no other, and may use the room that rounding has made.
func (s *scaling) roundsOutOfRange() bool {
	sum := s.sum((*change).result)
	least, most := s.bounds(sum)
	r := s.retarget(sum)
	return sum < least && (r.Point > 0 || r.To > s.highest()) || sum > most && r.To < min(lowestTarget, s.Percent)
}

// goOnWith gives the change the values of a later round, and that round's reasons for them.
func (ch *change) goOnWith(later *change) {
	if ch.pod.Explain {
		ch.noteStep("again", later.from.request, "The next run would go on from the pod's new values, so these steps are taken now.")
	}
	if later.to.request != later.from.request {
		ch.perCoreFloor = later.perCoreFloor
	}
	if ch.to = later.to; later.defaulted {
		ch.to.request = ch.from.request
	}
	ch.recommended, ch.target, ch.held = later.recommended, later.target, nil
	ch.accepted, ch.due = ch.to != ch.from, ch.due || later.due
	ch.urgent = (ch.urgent || later.urgent) && ch.raises()
	ch.steps, ch.cleared = append(ch.steps, later.steps...), later.cleared
	// To a later round, the limit of a kill has been raised already.
	isKill := func(r Reason) bool { return r.Code == CodeOOMKilled && len(ch.cause) > 0 }
	ch.notes = slices.DeleteFunc(slices.Clone(later.notes), isKill)
}

// takeReasonsOf replaces what was said of values that have moved on, by what the silent round says. latest is the round before it.
func (p *pod) takeReasonsOf(silent, latest *pod) {
	isOfOthers := func(r Reason) bool { return r.Code == CodeMemoryPerCore || r.Code == CodePodLevel }
	for i, ch := range p.changes {
		switch final := silent.changes[i]; {
		case !ch.accepted:
			final.container, final.scalings = ch.container, ch.scalings
			*ch = *final
		case !latest.changes[i].accepted:
			ch.notes = slices.DeleteFunc(ch.notes, isOfOthers)
			ch.notes = append(ch.notes, slices.DeleteFunc(final.notes, func(r Reason) bool { return !isOfOthers(r) })...)
		}
	}
}

// holdUnsettled holds resources in all containers, so that the next run finds the same values and holds them too.
// An urgent raise cannot wait, and is made with all that goes with it.
func (p *pod) holdUnsettled(unsettled []size.Resource) {
	changes := slices.DeleteFunc(slices.Clone(p.changes), func(ch *change) bool {
		return !slices.Contains(unsettled, ch.res) && p.perCore() == perCore{}
	})
	if slices.ContainsFunc(changes, func(ch *change) bool { return ch.accepted && ch.urgent }) {
		return
	}
	for _, ch := range changes {
		if ch.accepted {
			ch.held = &Reason{CodeUnsettled, ch.wouldBut("the next run would change the pod again, and snug finds no safe " +
				"values that stay. Set the recommended values by hand, together with any autoscaler's target.")}
		}
		ch.heldForPod = true
		ch.notes = slices.DeleteFunc(ch.notes, func(r Reason) bool { return r.Code == CodeMemoryPerCore || r.Code == CodeTargetRange })
		ch.showHold = ch.showHold || ch.accepted
	}
	p.accept()
	p.notePerCore()
}
