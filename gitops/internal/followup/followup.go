// Package followup finds snug's merged changes in what Git renders now, has each judged by its
// usage, and says what follows for the next decision. A plan and snug verify both go by it.
package followup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops/internal/selection"
	"github.com/snug-k8s/snug/gitops/internal/verdict"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// Days is how far back changes are judged: a month's report, and twice the time in which harm counts.
const Days = 30

// RevertsKnownFor is how far back commits are read for snug's reverts. Each plan pays for it, and a busy repository has
// thousands of commits a month. snug pr finds older ones in its pull requests.
const RevertsKnownFor = 90 * 24 * time.Hour

// deployTime is how long a merged change may take to reach pods: a nightly sync window is in it.
const deployTime = 24 * time.Hour

// Since returns when the changes that are judged at a time begin.
func Since(now time.Time) time.Time { return now.Add(-Days * 24 * time.Hour) }

// A Checkout is what the files render to, and the part of that which a command was asked about.
type Checkout struct {
	Apps       []App // the selected ones
	Containers []Container
	Filter     selection.Filter
	// Complete says that every app rendered.
	Complete bool
}

// An App is one that is selected.
type App struct {
	Name, Cluster string
	Failed        bool // it did not render
}

// A Container is one that Git renders, in any app.
type Container struct {
	render.Ref
	Cluster  string
	Current  size.Resources
	Rendered *render.Workload
	Policy   *recommend.Policy
}

// A Change is what one merge did to one container, and what came of it.
type Change struct {
	render.Ref
	Cluster string
	// Old and New have only the values that changed.
	Old, New size.Resources
	Commit   string
	// PullRequest and URL are known only from a forge.
	PullRequest int
	URL         string
	MergedAt    time.Time
	verdict.Verdict
	// Overdue says that it should have been deployed by now, and is not.
	Overdue bool
}

// A Report is the merged changes of one checkout. Each is judged once its container is selected.
type Report struct {
	List    *merged.List
	Options verdict.Options
	// Err says why a cluster's usage could not be read. It may name servers.
	Err error

	subjects []*subject // since the days began, newest first
	byRef    map[render.Ref][]*subject
	// reverts are snug's own, older ones too.
	reverts map[render.Ref][]*subject
	open    map[render.Ref][]prdata.Entry
}

// New finds each change's container. The changes whose container is gone are judged at once, if the filter lets them in.
func New(list *merged.List, checkout func() Checkout, opts verdict.Options) *Report {
	r := &Report{List: list, Options: opts, byRef: map[render.Ref][]*subject{}, reverts: map[render.Ref][]*subject{}}
	r.open = map[render.Ref][]prdata.Entry{}
	for _, e := range list.Open {
		ref := render.Ref{App: e.App, Workload: e.Workload, Container: e.Container}
		r.open[ref] = append(r.open[ref], e)
	}
	if len(list.Changes) > 0 {
		r.findSubjects(newIndex(checkout()))
	}
	return r
}

// A Selection says how one container comes into a report.
type Selection struct {
	// Hidden says that it is judged only for the sake of others.
	Hidden bool
	// Unclear, unless nil, says why its usage cannot tell.
	Unclear *recommend.Reason
}

// Select has the next call to [Report.Judge] judge a container's changes.
func (r *Report) Select(ref render.Ref, how Selection) {
	for _, s := range r.byRef[ref] {
		s.selected, s.hidden = true, how.Hidden
		switch {
		case how.Unclear != nil:
			s.settle(verdict.Unknown, *how.Unclear)
		case s.MergedAt.After(r.Options.Now):
			s.settle(verdict.Unknown, reasonf(verdict.CodeUnseen, "It was merged after the usage ends. Give a later --at, or a newer snapshot."))
		}
	}
}

// Judge reads usage for the changes that are selected and have no state yet. Those of a cluster that cannot
// be read get the reason unread. It fails only if the run is cancelled, or if isFatal says so of an error.
func (r *Report) Judge(ctx context.Context, read usage.ReadFunc, unread recommend.Reason, isFatal func(error) bool) error {
	byCluster := map[string][]*subject{}
	for _, s := range r.subjects {
		if s.selected && s.State == "" {
			byCluster[s.Cluster] = append(byCluster[s.Cluster], s)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		err := r.judgeCluster(usage.WithHealth(ctx), read, byCluster[cluster], unread)
		if err != nil && cluster != "" {
			err = fmt.Errorf("cluster %s: %w", cluster, err)
		}
		if err != nil && (ctx.Err() != nil || isFatal(err)) {
			return err
		}
		r.Err = errors.Join(r.Err, err)
	}
	return ctx.Err()
}

// judgeCluster gives each subject a state, and returns the first failure. It does not wait a second time for a server that gave nothing.
func (r *Report) judgeCluster(ctx context.Context, read usage.ReadFunc, subjects []*subject, unread recommend.Reason) (first error) {
	describe := func(s *subject) batch.Item {
		// Each of its windows is in memory at once.
		return batch.Item{Workload: s.Workload, Containers: len(verdict.Windows(verdict.Change{Merged: s.MergedAt}, r.Options.Now))}
	}
	down := false
	for ctx, some := range batch.Split(ctx, subjects, describe) {
		var windows []usage.ByWorkload
		if !down {
			var err error
			windows, err = readWindows(ctx, read, some, r.Options.Now)
			first, down = cmp.Or(first, err), windows == nil
		}
		for _, s := range some {
			s.judge(windows, r.Options, unread)
		}
	}
	return first
}

// Changes returns those of the selected containers, newest first.
func (r *Report) Changes() (changes []Change) {
	for _, s := range r.subjects {
		if s.selected && !s.hidden {
			changes = append(changes, s.Change)
		}
	}
	return changes
}

func reasonf(code, format string, args ...any) recommend.Reason {
	return recommend.Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }
