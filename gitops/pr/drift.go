package pr

import (
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A proposed value stands while it is this near to today's number, since each
// push dismisses approvals.
const (
	driftUnder  = 0.10         // stays inside the default buffers
	driftOver   = 0.25         // one step of rounding; too much only costs money
	driftCPU    = 5            // millicores: one step of rounding at the smallest sizes
	driftMemory = 16 * size.Mi // likewise
)

func near(f size.Field, proposed, today int64) bool {
	slack := int64(driftCPU)
	if f.Resource() == size.Memory {
		slack = driftMemory
	}
	if proposed < today {
		return today-proposed <= max(slack, int64(driftUnder*float64(today)))
	}
	return proposed-today <= max(slack, int64(driftOver*float64(today)))
}

// matches reports whether e is, give or take drift, the change from c's current values to today.
func (e entry) matches(c gitops.Container, today size.Resources) bool {
	fields := e.Old.Diff(e.New)
	return e.Old == c.Current && slices.Equal(fields, c.Current.Diff(today)) &&
		!slices.ContainsFunc(fields, func(f size.Field) bool { return !near(f, e.New.Get(f), today.Get(f)) })
}

// stands reports whether an open pull request's entry is still right for c.
func (e entry) stands(c gitops.Container) bool {
	if c.Action == recommend.Keep && !c.Changes() && !lacksData(c) {
		// The number has drifted back over the edge of the gate. Closing now
		// would mean opening again tomorrow.
		today := c.Current
		for _, f := range e.Old.Diff(e.New) {
			today = today.With(f, c.Recommended.Get(f))
		}
		return !e.Urgent && e.matches(c, today)
	}
	short := func(f size.Field) bool { return f.Resource() == size.Memory && e.New.Get(f) < c.Proposed.Get(f) }
	return e.matches(c, c.Proposed) && (!c.Urgent || !slices.ContainsFunc(e.Old.Diff(e.New), short))
}

// wanted returns the changes to propose for one app's containers: the open pull
// request's if they all stand and none is missing, or else the plan's.
func wanted(containers []gitops.Container, open *record) []gitops.Container {
	var steady []gitops.Container
	for _, c := range containers {
		e, proposed := open.find(c)
		switch {
		case proposed && e.stands(c):
			c.Proposed, c.Action = e.New, recommend.Change
			steady = append(steady, c)
		case proposed || c.Changes():
			return changed(containers)
		}
	}
	return steady
}

func changed(containers []gitops.Container) []gitops.Container {
	return slices.DeleteFunc(slices.Clone(containers), func(c gitops.Container) bool { return !c.Changes() })
}

// escalates reports whether c is in more danger than when the record was made.
func (r *record) escalates(c gitops.Container) bool {
	e, _ := r.find(c)
	return c.Urgent && (!e.Urgent || newEntry(c).OOMKills > e.OOMKills)
}

// covers reports whether the record already proposed all of these changes.
func (r *record) covers(changes []gitops.Container) bool {
	return !slices.ContainsFunc(changes, func(c gitops.Container) bool {
		e, found := r.find(c)
		return !found || !e.matches(c, c.Proposed) || r.escalates(c)
	})
}

// describes reports whether a body with this record is still true of changes.
// Evidence moves with every run, and alone is no reason to write.
func (r *record) describes(changes []gitops.Container) bool {
	return r != nil && len(r.Entries) == len(changes) && !slices.ContainsFunc(changes, func(c gitops.Container) bool {
		e, found := r.find(c)
		return !found || e.Old != c.Current || e.New != c.Proposed || c.Urgent && !e.Urgent
	})
}
