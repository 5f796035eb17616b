package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops/internal/followup"
	"github.com/snug-k8s/snug/gitops/internal/verdict"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// This file has snug's merged changes judged, and tells the recommender what came of them.

// Verify is [Scan], and judges the merged changes as [Build] does. Package verify runs it, and gives the result.
func Verify(ctx context.Context, fsys fs.FS, opts Options) (*Plan, error) {
	r, err := loadToDecide(ctx, fsys, opts)
	if err != nil {
		return nil, err
	}
	list, err := r.listMerged(ctx)
	if err != nil {
		return nil, err
	}
	r.followUp(list)
	plan := r.list(time.Time{})
	plan.Prices = cmp.Or(opts.Prices, DefaultPrices())
	return plan, r.judgeMerged(ctx, r.selected, isMistake)
}

// Merged is for snug's own packages. Other programs get the same from verify.Of. It is nil if the plan has judged nothing.
func (p *Plan) Merged() *followup.Report {
	if p.repo == nil {
		return nil
	}
	return p.repo.merged
}

func (r *repository) listMerged(ctx context.Context) (*merged.List, error) {
	span := merged.Options{Since: followup.Since(r.opts.At), Horizon: r.opts.At.Add(-followup.RevertsKnownFor)}
	if source := merged.SourceOf(ctx); source != nil {
		span.OpenCuts = slices.ContainsFunc(r.containers, func(c *container) bool { return c.policy.After != recommend.Stage{} })
		return source(ctx, span)
	}
	if r.opts.Checkout == "" {
		return &merged.List{}, nil
	}
	span.Root = r.opts.Checkout
	return merged.Read(ctx, span)
}

// readMerged lets no fault in the history stop a plan, whose raises may be urgent. Only the cuts that wait for a verdict depend on it.
func (r *repository) readMerged(ctx context.Context) error {
	list, err := r.listMerged(ctx)
	switch {
	case errors.Is(err, gitrepo.ErrNoCheckout), errors.Is(err, gitrepo.ErrNoCommit):
		list = &merged.List{}
	case err != nil:
		list = &merged.List{Err: err}
	}
	r.followUp(list)
	return ctx.Err()
}

func (r *repository) followUp(list *merged.List) {
	prices := cmp.Or(r.opts.Prices, DefaultPrices())
	r.merged = followup.New(list, r.checkout, verdict.Options{
		Now: r.opts.At, After: cmp.Or(r.opts.VerifyAfter, verdict.DefaultAfter), CoreMonth: prices.CoreMonth, GiBMonth: prices.GiBMonth,
	})
}

func (r *repository) checkout() followup.Checkout {
	return followup.Checkout{
		Filter:   r.filter,
		Complete: !slices.ContainsFunc(r.rendered.Apps(), func(app render.App) bool { return app.Err != nil }),
		Apps: convert.Slice(r.apps, func(app App) followup.App {
			return followup.App{Name: app.Name, Cluster: app.Cluster, Failed: app.Error != ""}
		}),
		Containers: convert.Slice(r.containers, func(c *container) followup.Container {
			return followup.Container{
				Ref: c.ref(), Cluster: c.workload.app.Cluster, Current: c.Resources, Rendered: c.workload.Workload, Policy: c.policy,
			}
		}),
	}
}

// judgeMerged judges the changes to some workloads. It does not wait a second time for a cluster that has failed.
func (r *repository) judgeMerged(ctx context.Context, workloads []*workload, isFatal func(error) bool) error {
	unread := reasonf(CodeUnread, "The usage of its cluster could not be read. snug doctor says why.")
	for _, w := range workloads {
		how := followup.Selection{Hidden: w.leftOut}
		switch {
		case w.renderedBy != nil:
			how.Unclear = new(ambiguity(w.renderedBy, r.clusterAdvice))
		case w.unread:
			how.Unclear = &unread
		}
		for _, c := range w.containers {
			r.merged.Select(c.ref(), how)
		}
	}
	return r.merged.Judge(ctx, r.opts.Usage, unread, isFatal)
}

// mergedInto returns what a workload's own merged changes mean for one resource of a container.
func (r *repository) mergedInto(w *workload, name string, res size.Resource) (m recommend.Merged) {
	c := r.byRef[render.Ref{App: w.app.Name, Workload: w.ID, Container: name}]
	if r.merged == nil || c == nil {
		return m
	}
	m.Regression = r.merged.Regression(c.ref(), res, c.Resources).Regression
	if change, found := r.merged.Overdue(c.ref()); found {
		m.Wait = reasonf(recommend.CodeMergeNotDeployed, "%s has not been deployed. %s", change.Name(), change.Reasons[0].Text)
		return m
	}
	if c.policy.MaxCut > 0 {
		if why := r.unverified(c); why.Code != "" {
			m.Wait = reasonf(why.Code, "maxCut takes a step only once the last is verified, and it %s", why.Text)
		}
	}
	m.Wait = cmp.Or(m.Wait, c.waits[res])
	return m
}

// A Revert says that a change takes back a cut that regressed.
type Revert struct {
	// Fields are those that are taken back.
	Fields []size.Field `json:"fields"`
	// Commit made the cut. PullRequest and URL are known only from a forge.
	Commit      string `json:"commit,omitempty"`
	PullRequest int    `json:"pullRequest,omitempty"`
	URL         string `json:"url,omitempty"`
}

// noteRevert says what an entry's decision takes back, and has its autoscalers' targets go back too.
func (r *repository) noteRevert(entry *Container) {
	for _, f := range entry.Current.Diff(entry.Proposed) {
		if found := r.merged.Regression(entry.Ref(), f.Resource(), entry.Current); found.Stands && found.Before.Has(f) {
			entry.Reverts = cmp.Or(entry.Reverts, &Revert{Commit: found.Cut.Commit, PullRequest: found.Cut.PullRequest, URL: found.Cut.URL})
			entry.Reverts.Fields = append(entry.Reverts.Fields, f)
		}
	}
	for i, t := range entry.Retargets {
		if percent, found := r.merged.TargetBefore(entry.Ref(), t); found && entry.Reverts != nil {
			entry.Retargets[i].To, entry.Retargets[i].Point, entry.Retargets[i].Exact = percent, 0, true
		}
	}
}

// mergedWarnings name the changes that did not deploy, and say if some could not be judged.
func (p *Plan) mergedWarnings() (warnings []string) {
	report := p.Merged()
	if report == nil || p.At.IsZero() {
		return nil
	}
	var overdue []string
	for _, c := range report.Changes() {
		if name := fmt.Sprintf("%s in %s (%s)", c.Workload, c.App, c.Name()); c.Overdue && !slices.Contains(overdue, name) {
			overdue = append(overdue, name)
		}
	}
	if overdue != nil {
		warnings = append(warnings, fmt.Sprintf("Merged over a day ago and not deployed: %s. Check that Argo CD or Flux has synced.",
			words.Some(overdue, 3))) // each is half a line
	}
	if report.Err != nil || report.List.Err != nil {
		warnings = append(warnings, "Some merged changes could not be judged, so a regression may go unseen. snug verify says why.")
	}
	return warnings
}
