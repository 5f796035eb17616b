package recommend

import (
	"github.com/snug-k8s/snug/size"
)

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

func (m *move) known() bool { return m.seen.samples > 0 || m.res == size.Memory && m.killLimit > 0 }

func (m *move) raises() bool { return m.to.request > m.from.request || m.to.limit > m.from.limit }

func (m *move) lowers() bool { return m.to.request < m.from.request || m.to.limit < m.from.limit }

func (m *move) open() bool { return m.to != m.from && m.held == nil }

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

func (m *move) before() values { return m.from }

func (m *move) result() values {
	if m.taken {
		return m.to
	}
	return m.from
}
