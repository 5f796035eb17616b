package recommend

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// A pod is the state of one call to Decide.
type pod struct {
	Input
	containers  []*container
	budget      *container // the last of containers, if the pod has resources of its own
	scalings    []*scaling
	autoscalers []Autoscaler
	class       corev1.PodQOSClass
}

type container struct {
	pod  *pod
	spec *corev1.Container
	init bool
	// current is what the spec says; admitted adds a LimitRange's defaults.
	current, admitted size.Resources
	policy            Policy
	gate              Gate
	history           *History
	evidence
	moves [2]*move
}

// A move is the change considered for one resource of one container. A limit of 0 is no limit.
type move struct {
	*container
	res          size.Resource
	rule         ResourcePolicy
	from, to     values
	seen         extent
	estimate     int64
	target       int64 // the request that usage asks for, before limits have their say
	recommended  values
	due, urgent  bool
	taken        bool
	live         *values // what running pods were resized to, if the gate accepts it
	derived      bool    // the pod has no request of its own: it follows the containers'
	refused      bool    // held for the sake of the whole pod
	held         *Reason
	heldAlways   bool // the hold is shown even if the gate would have kept the value
	cause, notes []Reason
	steps        []Step
	cleared      []string // the guards that were asked and did not hold it, under Explain
}

type values struct{ request, limit int64 }

// Decide returns a decision for each container, init containers first. A
// last one named [size.PodLevel] is for the pod's own resources, if it has any.
// Deciding again on the proposed values changes nothing.
func Decide(in Input) []Decision {
	p := newPod(in)
	moves := slices.DeleteFunc(p.moves(), (*move).isBudget)
	for _, m := range moves {
		m.consider()
	}
	for _, c := range p.containers {
		c.followLive()
	}
	p.fitTargets(moves)
	// A hold on one move can take away the change that another rode along with.
	for again := true; again; again = p.holdOne() {
		for _, c := range p.containers {
			if c.isBudget() {
				p.sizeBudget()
				continue
			}
			c.take()
			c.dropRiders()
		}
	}
	decisions := make([]Decision, len(p.containers))
	for i, c := range p.containers {
		decisions[i] = c.decision()
	}
	return decisions
}

// consider finds the move's values, whether it is due, and what holds it.
func (m *move) consider() {
	if !m.known() || m.unset() {
		return
	}
	m.aim()
	m.shape()
	if m.isBudget() {
		if m.onlyCovers() {
			m.to, m.urgent, m.cause = m.from, false, nil
		}
		m.coverContainers()
	}
	verdict := m.verdict()
	m.traceGate(verdict)
	m.due = m.due || m.urgent || verdict.passes()
	m.judgeLive()
	m.guard(guards)
}

func newPod(in Input) *pod {
	if in.Usage == nil || in.Usage.Step <= 0 {
		in.Usage = &Usage{Step: time.Minute}
	}
	if in.Now.IsZero() {
		in.Now = in.Usage.end()
	}
	if in.Policy == nil {
		in.Policy = func(string) Policy { return DefaultPolicy() }
	}
	p := &pod{Input: in, autoscalers: slices.Concat(in.Constraints.Autoscalers, in.Usage.Autoscalers)}
	slices.SortStableFunc(p.autoscalers, compareAutoscalers)
	for i := range in.Pod.InitContainers {
		p.containers = append(p.containers, p.newContainer(&in.Pod.InitContainers[i], true))
	}
	for i := range in.Pod.Containers {
		p.containers = append(p.containers, p.newContainer(&in.Pod.Containers[i], false))
	}
	if p.hasOwnResources() {
		p.addBudget()
	}
	p.class = p.qos()
	p.findScalings()
	return p
}

func (u *Usage) end() time.Time {
	steps := 0
	for _, h := range u.Containers {
		if h != nil {
			steps = max(steps, len(h.CPU), len(h.Memory))
		}
	}
	return u.Start.Add(time.Duration(steps) * u.Step)
}

func (p *pod) newContainer(spec *corev1.Container, init bool) *container {
	c := &container{pod: p, spec: spec, init: init, current: size.FromRequirements(spec.Resources), policy: p.Policy(spec.Name)}
	c.admitted = c.admit(c.current)
	if c.gate = c.policy.PRGate; p.Live {
		c.gate = c.policy.Gate
	}
	c.history = p.Usage.Containers[spec.Name]
	// The only container is the whole pod, and a reader makes no sum of it.
	if c.history == nil && c.isBudget() && len(p.Usage.Containers) == 1 && len(p.Pod.Containers)+len(p.Pod.InitContainers) == 1 {
		c.history = p.Usage.Containers[p.containers[0].spec.Name]
	}
	if c.history != nil {
		c.evidence = gather(p.Usage, c.history, p.Now, c.window())
	}
	for i, res := range [...]size.Resource{size.CPU, size.Memory} {
		from := values{c.admitted.Request(res), c.admitted.Get(res.Limit())}
		c.moves[i] = &move{container: c, res: res, rule: c.policy.of(res), from: from, to: from, recommended: from}
	}
	c.moves[0].seen, c.moves[1].seen = c.cpu, c.memory
	return c
}

// admit adds a LimitRange's defaults, which are for containers only.
func (c *container) admit(r size.Resources) size.Resources {
	if c.isBudget() {
		return r
	}
	return c.pod.Constraints.admit(r)
}

func (p *pod) moves() []*move {
	var moves []*move
	for _, c := range p.containers {
		moves = append(moves, c.moves[:]...)
	}
	return moves
}

func (c *container) window() time.Duration {
	if c.gate == GateAggressive {
		return shortWindow
	}
	return Window
}

// runsOnce reports whether this is an init container that is not a sidecar.
func (c *container) runsOnce() bool {
	return c.init && (c.spec.RestartPolicy == nil || *c.spec.RestartPolicy != corev1.ContainerRestartPolicyAlways)
}

func (m *move) known() bool  { return m.seen.samples > 0 || m.res == size.Memory && m.killLimit > 0 }
func (m *move) raises() bool { return m.to.request > m.from.request || m.to.limit > m.from.limit }
func (m *move) lowers() bool { return m.to.request < m.from.request || m.to.limit < m.from.limit }
func (m *move) open() bool   { return m.to != m.from && m.held == nil }

func reason(code, format string, args ...any) Reason {
	return Reason{code, fmt.Sprintf(format, args...)}
}

func (m *move) note(code, format string, args ...any) {
	m.notes = append(m.notes, reason(code, format, args...))
}

// write puts values into r. A request that only follows the limit stays unwritten.
func (m *move) write(r size.Resources, v values) size.Resources {
	if v.limit != m.from.limit {
		r = r.With(m.res.Limit(), v.limit)
	}
	if v != m.from && !m.derived && v.request != m.admit(r).Request(m.res) {
		r = r.With(m.res.Request(), v.request)
	}
	return r
}

func (c *container) proposed() size.Resources {
	r := c.current
	for _, m := range c.moves {
		if m.taken {
			r = m.write(r, m.to)
		}
	}
	return r
}

func (c *container) decision() Decision {
	d := Decision{Container: c.spec.Name, Current: c.current, Proposed: c.proposed(), Recommended: c.current, Action: Keep, Summary: c.summary, Retargets: c.retargets()}
	var causes, holds, notes []Reason
	if c.policy.Mode == ModeOff {
		holds = append(holds, modeOff)
	}
	for _, m := range c.moves {
		d.Recommended = m.write(d.Recommended, m.recommended)
		m.traceOutcome()
		d.Steps = append(d.Steps, m.steps...)
		notes = append(notes, m.notes...)
		switch {
		case m.unset() && m.isBudget():
		case m.unset():
			notes = append(notes, reason(CodePodLevel, "It draws %s from the pod's spec.resources, and gets no request of its own.", label(m.res)))
		case !m.known():
			holds = append(holds, m.noUsage())
		case c.policy.Mode == ModeOff:
			notes = append(notes, m.cause...)
		case m.taken && m.urgent:
			d.Urgent, causes = true, append(m.explain(), causes...)
		case m.taken:
			causes = append(causes, m.explain()...)
		case m.held != nil && (m.due || m.heldAlways):
			holds, notes = append(holds, *m.held), append(notes, m.cause...)
		case m.to == m.from && len(m.cause) > 0:
			// Something is wrong and no value may move: the notes say what is in the way.
			if m.target > m.to.request || m.limitHit() {
				holds = append(holds, m.cause...)
			}
		}
	}
	switch {
	case d.Proposed != d.Current:
		d.Action = Change
	case len(holds) > 0:
		d.Action = Hold
	default:
		causes = append(causes, c.withinBand())
	}
	d.Running, d.Floor = c.running(), c.report().Floor
	d.Reasons = slices.Concat(causes, slices.Compact(holds), notes, c.caveats())
	return d
}
