package pr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/size"
)

// This file has what is particular to values that several apps read: one pull request changes them for all readers.

// sharedFiles ties workloads to the files in which they share a changed value with other apps.
// Files that one workload ties together are one group, since a workload is changed whole.
type sharedFiles struct {
	byWorkload map[workload]string
	files      disjointSets[string]
}

// findShared also keeps together what an open pull request has, which the plan may no longer ask for.
func (gs *groups) findShared(containers []gitops.Container, open map[string]*pull, urgent bool) *sharedFiles {
	s := &sharedFiles{byWorkload: map[workload]string{}, files: newDisjointSets(cmp.Compare[string])}
	for _, c := range containers {
		for f, source := range c.Shared {
			if !urgent || raises(c, f) {
				s.add(gs.linked.first(workloadOf(c)), source.File)
			}
		}
	}
	for branch, p := range open {
		if r := p.record; r != nil && r.Shared != "" && r.Urgent == urgent && branch == r.group().branch(gs.base) {
			for _, e := range r.entries() {
				s.add(gs.linked.first(workload{e.App, e.Workload}), r.Shared)
			}
		}
	}
	return s
}

func (s *sharedFiles) add(w workload, file string) {
	s.files.join(file, cmp.Or(s.of(w), file))
	s.byWorkload[w] = file
}

// of returns the file that names the workload's group, or "".
func (s *sharedFiles) of(w workload) string { return s.files.first(s.byWorkload[w]) }

// ownValues returns what a container would get if it shared nothing with other apps.
func ownValues(c gitops.Container) size.Resources { return *cmp.Or(c.Wanted, &c.Proposed) }

// follows reports whether the entry has a value for another reader's sake, and c still needs no more than that.
func (e entry) follows(c gitops.Container, f size.Field) bool {
	return e.Wanted != nil && slices.Contains(e.Shared, f) && max(e.Wanted.Get(f)+1, ownValues(c).Get(f)) <= e.New.Get(f)
}

// apartFromReaders returns today's values for c, less the say that other readers have in those that the entry shares.
// Each reader's entry is so judged by that reader's own usage.
func (e entry) apartFromReaders(c gitops.Container) size.Resources {
	today := c.Proposed
	for _, f := range e.Shared {
		switch {
		case e.follows(c, f):
			today = today.With(f, e.New.Get(f))
		case ownValues(c).Has(f):
			today = today.With(f, ownValues(c).Get(f))
		}
	}
	return today
}

// toAskFor returns what keeps the entry as it is. A value that it only follows is left to the reader that needs it,
// so that the plan checks again that c can take it.
func (e entry) toAskFor(c gitops.Container) size.Resources {
	c.Proposed, c.Wanted = e.New, new(ownValues(c))
	for _, f := range e.Shared {
		switch {
		case !e.follows(c, f):
		case c.Wanted.Has(f):
			c.Proposed = c.Proposed.With(f, c.Wanted.Get(f))
		default:
			c.Proposed = withCurrent(c, f)
		}
	}
	return c.Proposed
}

// hasOwnChanges reports whether the entry changes a value that no other app reads.
func (e entry) hasOwnChanges() bool {
	return len(e.Old.Diff(e.New)) > len(e.Shared) || len(e.ResizePolicy) > 0
}

func sharedFields(c gitops.Container) []size.Field { return slices.Sorted(maps.Keys(c.Shared)) }

// readerRows has a row for each container that reads a changed value with other apps.
func (p proposal) readerRows() (rows []string) {
	for _, c := range p.changes {
		if len(c.Shared) == 0 {
			continue
		}
		own := ""
		for _, f := range sharedFields(c) {
			own += ", " + string(f) + " " + value(ownValues(c), f)
		}
		saving := fmt.Sprintf("%.2f %s", c.Saving.PerMonth, markdown.Text(p.plan.Prices.Currency))
		rows = append(rows, markdown.Row(p.name(c), markdown.Code(c.Cluster), own[len(", "):], saving))
	}
	return rows
}

const readersLead = "**Several apps read these values**, so each takes the largest need among them.\n\n"

var readersHeader = markdown.Header("Reader", "Cluster", "By itself it would have", "Saves a month")
