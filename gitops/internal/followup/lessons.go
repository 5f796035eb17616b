package followup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/gitops/internal/verdict"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/harm"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// This file says what a container's merged changes mean for its next one.

// Name calls a change by its pull request or commit, and its day.
func (c Change) Name() string {
	switch {
	case c.PullRequest != 0:
		return fmt.Sprintf(forgeapi.WordsOf(c.URL).Say("pull request %d of %s"), c.PullRequest, date(c.MergedAt))
	case c.Commit != "":
		return fmt.Sprintf("commit %.7s of %s", c.Commit, date(c.MergedAt))
	}
	return "the merge of " + date(c.MergedAt)
}

// A Regression is a cut of one resource that did harm. Cut names it, if it still stands.
type Regression struct {
	recommend.Regression
	Cut prdata.Revert
}

// Regression is zero unless a cut of the resource has regressed.
// Whoever sets that cut's value again by hand, or a lower one, has decided to try anew.
func (r *Report) Regression(ref render.Ref, res size.Resource, current size.Resources) Regression {
	for _, s := range r.byRef[ref] {
		if before := part(s.Harm.Before, res); before != (size.Resources{}) {
			return Regression{
				recommend.Regression{Before: before, Stands: true, MovedHeap: s.movedHeap, Text: describeHarm(s.Change, s.Harm)},
				prdata.Revert{Commit: s.Commit, PullRequest: s.PullRequest, URL: s.URL},
			}
		}
	}
	// The metrics lose the evidence in time, and that must not close the pull request which has it.
	for _, e := range r.open[ref] {
		before := part(only(e.New, e.TakesBack()), res)
		if before != (size.Resources{}) && part(e.Old, res) == part(current, res) {
			text := "An earlier cut regressed, as snug found when it opened the pull request that takes it back."
			text = forgeapi.WordsOf(e.Reverts.URL).Say(text)
			return Regression{recommend.Regression{Before: before, Stands: true, MovedHeap: len(e.Heaps) > 0, Text: text}, *e.Reverts}
		}
	}
	return Regression{Regression: r.undone(ref, res, current)}
}

// TargetBefore returns what an autoscaler's target was before a container's regressed cut, which may have moved the scaling point.
// There is none to go back to if the target has changed since, or if another container that it counts keeps its cut.
func (r *Report) TargetBefore(ref render.Ref, t recommend.Retarget) (percent int, found bool) {
	request, key := t.Resource.Request(), merged.TargetKey(t)
	for _, s := range r.byRef[ref] {
		i := slices.IndexFunc(s.moves, func(m merged.Move) bool { return m.Key == key && m.New == fmt.Sprint(t.From, "%") })
		keepsCut := func(other *subject) bool {
			return other.Commit == s.Commit && other.App == s.App && other.Workload == s.Workload && !other.Harm.Before.Has(request) &&
				slices.ContainsFunc(other.moves, func(m merged.Move) bool { return m.Key == key })
		}
		if i >= 0 && s.Harm.Before.Has(request) && !slices.ContainsFunc(r.subjects, keepsCut) {
			percent, err := strconv.Atoi(strings.TrimSuffix(s.moves[i].Old, "%"))
			return percent, err == nil && percent > 0
		}
	}
	for _, e := range r.open[ref] {
		i := slices.IndexFunc(e.Retargets, func(open recommend.Retarget) bool { return merged.TargetKey(open) == key && open.From == t.From })
		if i >= 0 && e.Reverts != nil && e.Retargets[i].Exact {
			return e.Retargets[i].To, true
		}
	}
	return 0, false
}

// undone returns a regression that snug or a person has taken back.
func (r *Report) undone(ref render.Ref, res size.Resource, current size.Resources) recommend.Regression {
	for _, s := range r.reverts[ref] {
		if floor := Floor(only(s.Old, s.takesBack), s.New, current, res); floor != (size.Resources{}) {
			return recommend.Regression{Before: floor, Text: "An earlier cut regressed, and " + s.Name() + " took it back."}
		}
	}
	for _, s := range r.byRef[ref] {
		if floor := Floor(s.New, s.earlierHarm.Before, current, res); floor != (size.Resources{}) {
			return recommend.Regression{Before: floor, Text: describeHarm(s.Change, s.earlierHarm)}
		}
	}
	return recommend.Regression{}
}

// Floor returns the values of one resource under which a container is not lowered, after a cut to harmful ones was undone.
func Floor(harmful, before, current size.Resources, res size.Resource) (floor size.Resources) {
	for _, f := range []size.Field{res.Request(), res.Limit()} {
		if harmful.Has(f) && before.Has(f) && current.Get(f) > harmful.Get(f) {
			floor = floor.With(f, before.Get(f))
		}
	}
	return floor
}

func part(r size.Resources, res size.Resource) size.Resources {
	return only(r, []size.Field{res.Request(), res.Limit()})
}

func describeHarm(c Change, h verdict.Harm) string {
	texts := convert.Slice(h.Reasons, func(why recommend.Reason) string { return why.Text })
	return "The cut in " + c.Name() + " regressed. " + strings.Join(texts, " ")
}

// Overdue returns a change to a container that should have been deployed by now, and is not.
func (r *Report) Overdue(ref render.Ref) (Change, bool) {
	if i := slices.IndexFunc(r.byRef[ref], func(s *subject) bool { return s.Overdue }); i >= 0 {
		return r.byRef[ref][i].Change, true
	}
	return Change{}, false
}

// LastCut returns, of the cuts that Git still has, the one that is furthest from being verified.
func (r *Report) LastCut(ref render.Ref) (Change, bool) {
	var cuts []Change
	for _, s := range r.byRef[ref] {
		if len(harm.Lowered(only(s.Old, s.standing), only(s.New, s.standing))) > 0 {
			cut := s.Change
			cut.State = cmp.Or(s.standingState, s.State)
			cuts = append(cuts, cut)
		}
	}
	// A pod's own resources cannot be dated. Its containers tell.
	if len(cuts) == 0 || ref.Container == size.PodLevel {
		return Change{}, false
	}
	return slices.MinFunc(cuts, func(a, b Change) int {
		return cmp.Compare(slices.Index(verdict.States, a.State), slices.Index(verdict.States, b.State))
	}), true
}

// HasOpenCut reports whether one of snug's open pull requests lowers a container.
func (r *Report) HasOpenCut(ref render.Ref) bool {
	return slices.ContainsFunc(r.open[ref], func(e prdata.Entry) bool { return len(harm.Lowered(e.Old, e.New)) > 0 })
}
