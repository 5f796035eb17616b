package converge

import (
	"time"

	"github.com/snug-k8s/snug/size"
)

const (
	// A gate that has been content through a daily round has not just met a quiet hour.
	acceptance = 24 * time.Hour
	// A week lets a pull request wait out a holiday.
	gitPatience = 7 * 24 * time.Hour
)

// A GitClock says since when each thing has been true of one container's values in the template.
type GitClock struct {
	Accepted time.Time `json:"accepted,omitzero"` // the live gate would keep them
	LowerDue time.Time `json:"lowerDue,omitzero"` // a change is due in Git, and pods run under them
	RaiseDue time.Time `json:"raiseDue,omitzero"` // a change is due in Git, and pods run over them
	NotDue   time.Time `json:"notDue,omitzero"`   // no change has been due, after one was
}

func lasted(since, now time.Time, d time.Duration) bool {
	return !since.IsZero() && now.Sub(since) >= d
}

// timeGit starts and stops the clocks. Without usage they stay as they are.
func (r *round) timeGit() {
	s := &r.State
	clocks, overdue := map[string]GitClock{}, Sizes{}
	for _, name := range s.Target.Names() {
		own := Sizes{name: s.Target[name]}
		raised, lowered := own.where(s.above), own.where(s.below)
		d, live := r.decision(name)
		if !live || len(raised)+len(lowered) == 0 {
			continue
		}
		c := s.Git[name]
		run := func(since *time.Time, on bool) {
			if !on {
				*since = time.Time{}
			} else if since.IsZero() {
				*since = r.Now
			}
		}
		if !d.NoUsage {
			// A change that is due on most days stays due: its pull request stays open too.
			due := d.DueInGit || !lasted(c.NotDue, r.Now, acceptance)
			run(&c.LowerDue, len(lowered) > 0 && due && (d.DueInGit || !c.LowerDue.IsZero()))
			run(&c.RaiseDue, len(raised) > 0 && due && (d.DueInGit || !c.RaiseDue.IsZero()))
			run(&c.NotDue, !d.DueInGit && (!c.LowerDue.IsZero() || !c.RaiseDue.IsZero()))
			run(&c.Accepted, d.GitAccepted)
		}
		if c != (GitClock{}) {
			clocks[name] = c
		}
		if lasted(c.RaiseDue, r.Now, gitPatience) {
			for k, amount := range raised.all() {
				overdue.set(name, k.field, amount)
				r.note(k, because(CodeOverdue, "pods have run at %s since %s, and Git still lacks it; merge snug's pull request", raised[name].Text(k.field), stamp(c.RaiseDue)))
			}
		}
	}
	s.Git, s.Overdue = clocks, overdue
}

// followGit puts the template's values back into the target where the gate accepts them again, or where Git has not taken a decrease.
func (r *round) followGit() {
	s := &r.State
	if r.paused() || r.Workload.Autoscaled {
		return
	}
	for _, d := range r.Decisions {
		c := s.Git[d.Container]
		rejected := d.DueInGit && lasted(c.LowerDue, r.Now, gitPatience)
		accepted := d.GitAccepted && !d.Urgent && lasted(c.Accepted, r.Now, acceptance)
		if d.NoUsage || !rejected && !accepted {
			continue
		}
		for _, res := range resources() {
			r.goBack(d, res, accepted, rejected)
		}
	}
}

// goBack returns one resource's request and limit to the template, both or neither if they would not go together.
func (r *round) goBack(d Decision, res size.Resource, accepted, rejected bool) {
	s, name := &r.State, d.Container
	current := overlay(s.Template[name], s.Target[name])
	back, whole := Sizes{}, current
	for _, f := range fieldsOf(res) {
		k := slot{name, f}
		if !s.Target.has(k) || s.Target.at(k) == s.base(k) {
			continue
		}
		whole = whole.With(f, s.base(k))
		if s.below(k, s.Target.at(k)) || accepted && s.NoLowerUntil.IsZero() && s.Floor.at(k) <= s.base(k) {
			back.set(name, f, s.base(k))
		}
	}
	if !goTogether(current, overlay(current, back[name]), whole, res) {
		return
	}
	for k, amount := range back.all() {
		if rejected && s.below(k, s.Target.at(k)) {
			s.Rejected.set(name, k.field, amount)
			r.note(k, because(CodeRejected, "Git has not taken this decrease in seven days, so it is undone"))
		}
		s.Target.set(name, k.field, amount)
		s.Soaked.unset(name, k.field)
		s.Trial = nil
	}
}
