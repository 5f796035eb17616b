package recommend

import (
	"cmp"
	"slices"

	"github.com/snug-k8s/snug/size"
)

// An ActuatorReport is what the actuator last said about one workload.
type ActuatorReport struct {
	// PolicyHashes identify the rules of each actuator in the cluster, in order.
	PolicyHashes []string
	// Containers lacks those that it has left alone.
	Containers map[string]LiveValues
}

// LiveValues hold only the fields that the actuator reports.
type LiveValues struct {
	// Target has been applied to a pod and has soaked there.
	Target size.Resources
	// Floor is what a decrease was reverted to.
	Floor size.Resources
	// Template is what the cluster's pod template has.
	Template size.Resources
}

// report is empty for a live decision: the actuator has its own state.
func (c *container) report() LiveValues {
	if a := c.pod.Usage.Actuator; a != nil && !c.pod.Live {
		return a.Containers[c.spec.Name]
	}
	return LiveValues{}
}

// inferred reports whether the pods' requests must stand in for the actuator's word.
func (c *container) inferred() bool {
	return !c.pod.Live && c.pod.Usage.Actuator == nil && c.history != nil && c.policy.ResizesLive()
}

// ResizesLive reports whether both the workload and the container have opted in.
func (p Policy) ResizesLive() bool {
	return p.Mode.IsLive() && (p.Live == LiveOn || p.Live == LiveRaise)
}

// running returns the current values with what was resized in place, or zero if nothing was.
func (c *container) running() size.Resources {
	resized := c.report().Target
	if c.inferred() {
		resized = c.history.Agreed
	}
	r := c.current
	for _, f := range size.Fields() {
		was := c.admitted.Get(f)
		if !f.IsLimit() {
			was = c.admitted.Request(f.Resource())
		}
		if resized.Has(f) && resized.Get(f) != was {
			r = r.With(f, resized.Get(f))
		}
	}
	if r == c.current || c.isBudget() {
		return size.Resources{}
	}
	return r
}

func (m *move) runningValues() values {
	r := m.running()
	return values{cmp.Or(r.Get(m.res.Request()), m.from.request), cmp.Or(r.Get(m.res.Limit()), m.from.limit)}
}

// aimAboveFloor keeps any new request at or above the floor. The floor alone raises nothing.
func (m *move) aimAboveFloor() {
	floor := m.report().Floor.Get(m.res.Request())
	least := floor
	if m.target <= m.from.request {
		least = min(floor, m.from.request)
	}
	if least > m.target {
		m.note(CodeLiveFloor, "The actuator lowered %s on running pods and went back to %s, so the request stays at or above that.", label(m.res), m.res.Format(floor))
		m.target = m.step(m.res.Request(), CodeLiveFloor, least)
	}
}

func (m *move) keepLimitAboveFloor() {
	least := min(m.report().Floor.Get(m.res.Limit()), m.from.limit)
	if m.to.limit >= least {
		return
	}
	m.note(CodeLiveFloor, "The actuator lowered the %s limit on running pods and went back, so it stays at or above %s.", label(m.res), m.res.Format(least))
	if m.to.limit = least; m.tied() {
		m.to.request = least
	}
}

// judgeLive notes the running values if, once they were in Git, the gate would keep them.
func (m *move) judgeLive() {
	v := m.runningValues()
	if v == m.from || len(m.scaledBy()) > 0 {
		return
	}
	if m.inferred() { // Only requests are known.
		if v.limit = m.to.limit; m.tied() {
			v.limit = v.request
		}
	}
	merged := move{container: m.container, res: m.res, rule: m.rule, seen: m.seen, from: v, to: v}
	merged.aim()
	merged.shape()
	moves := merged.urgent || merged.passes() || m.gate == GateResponsive && merged.share() >= responsiveShare
	if !moves && !merged.outOfBounds() && m.allows(v) {
		m.live = &v
	}
}

// allows applies this side's rules, which may not be the actuator's.
func (m *move) allows(v values) bool {
	floor := m.report().Floor
	switch {
	case v.limit > 0 && (v.request > v.limit || v.limit < floor.Get(m.res.Limit())), v.request < floor.Get(m.res.Request()):
		return false
	case v.limit == m.from.limit:
		return true
	case !m.ownsLimit() || m.rule.Limit == LimitFixed:
		return false
	}
	return m.rule.Limit == LimitManage || v.limit > m.from.limit && (m.res == size.Memory || m.tied())
}

// followLive gives a change that is due the values that already run, so that the merge moves no pod's size.
func (c *container) followLive() {
	if c.moves[0].live == nil && c.moves[1].live == nil {
		return
	}
	c.take()
	if !slices.ContainsFunc(c.moves[:], func(m *move) bool { return m.taken }) {
		return
	}
	followed := map[*move]bool{}
	for i, m := range c.moves {
		// A cut waits while the other resource is raised urgently.
		if m.live != nil && (m.due || !c.moves[1-i].urgent || m.live.request >= m.from.request) {
			followed[m] = m.moveToLive()
		}
	}
	for i, m := range c.moves {
		if followed[c.moves[1-i]] && !followed[m] && !m.due && c.gate != GateResponsive {
			m.to = m.from // Pods run Git's value, and it would only have come along.
		}
	}
}

func (m *move) moveToLive() bool {
	own := *m
	if m.to, m.held = *m.live, nil; m.guard(guards) {
		*m = own
		return false
	}
	m.due = true
	m.step(m.res.Request(), CodeLiveTarget, m.to.request)
	if m.to.limit != m.from.limit {
		m.step(m.res.Limit(), CodeLiveTarget, m.to.limit)
	}
	m.note(CodeLiveTarget, "Pods already run with a %s request of %s, which fits the usage.", label(m.res), m.res.Format(m.to.request))
	return true
}

// raiseBase is the request from under which a recent raise counts. Live resizes
// show in the same series, and so does each new pod, which starts at the
// template's size. Neither is a raise of Git's value.
func (m *move) raiseBase() int64 {
	running := m.runningValues().request
	if changes := m.history.Requests; m.inferred() && !m.history.Agreed.Has(m.res.Request()) && len(changes) > 0 {
		running = changes[len(changes)-1].Requests.Request(m.res)
	}
	if running < m.from.request && (m.live != nil || m.to.request >= running) {
		return 0
	}
	return min(running, m.from.request)
}
