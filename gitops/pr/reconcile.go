package pr

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/forgeapi"
)

// errProposal marks a failure that concerns one pull request alone.
var errProposal = errors.New("cannot propose the change")

const (
	stoppedMarker = "<!-- snug:stopped:v1 -->"
	stoppedNotice = "This branch has a commit that snug did not make, so snug no longer updates or closes this pull request. " +
		"Merge it as it is, or remove that commit to hand it back.\n\n" + stoppedMarker
)

// reconcile observes, decides and acts for one group.
func (r *run) reconcile(ctx context.Context, g group) (PullRequest, error) {
	p := PullRequest{App: g.App, Workload: g.Workload, Urgent: g.Urgent, Branch: r.branch(g)}
	s, err := r.observe(ctx, g, &p)
	if err != nil {
		return p, err
	}
	next := decide(s)
	p.Outcome, p.Reason = next.outcome, next.reason
	if old := next.about; old != nil {
		p.Number, p.URL, p.Title, p.Body = old.Number, old.URL, old.Title, old.Body
	}
	switch {
	case next.withdraw:
		p.Body, err = withdrawnBody(s.open, next.reason)
	case next.describe, s.noForge && next.outcome != Skipped && p.Plan != nil:
		text := proposal{group: g, plan: p.Plan, changes: s.changes, containers: s.containers}
		p.Title = title(r.settings.TitlePrefix, g)
		p.Body, err = text.body()
	}
	if err != nil {
		return p, err
	}
	r.account(g, s, p)
	if r.DryRun {
		return p, nil
	}
	return p, r.act(ctx, g, &p, next)
}

// account keeps track of what is open once this step is taken.
func (r *run) account(g group, s situation, p PullRequest) {
	switch p.Outcome {
	case Closed:
		if !g.Urgent {
			r.places--
		}
	case Opened, Pushed, Updated, Unchanged:
		if r.ledger.note(newEntries(s.changes), p.Plan); s.open == nil && !g.Urgent {
			r.places++
		}
	default:
		if s.open != nil && s.open.record != nil {
			r.ledger.note(s.open.record.Entries, nil)
		}
	}
}

// act writes in an order that the next run can finish from any point.
func (r *run) act(ctx context.Context, g group, p *PullRequest, next step) error {
	if next.push {
		if err := r.push(ctx, g, p); err != nil {
			return err
		}
	}
	text := forgeapi.PullRequest{Number: p.Number, Title: p.Title, Body: p.Body, Branch: p.Branch, Base: r.heads.BaseName}
	switch {
	case next.describe && next.about == nil:
		text.Labels, text.Reviewers, text.Draft = r.labels(g), r.settings.Reviewers, r.settings.Draft
		made, err := r.api.Create(ctx, text)
		p.Number, p.URL = made.Number, made.URL
		return err
	case next.withdraw:
		// Deleting the branch first would close the pull request as if a person had.
		text.State = forgeapi.Closed
		if err := r.api.Update(ctx, text); err != nil {
			return err
		}
		return r.repo.Delete(ctx, p.Branch, r.heads.Branches[p.Branch])
	case next.notify:
		return r.notify(ctx, p.Number)
	case next.describe:
		if err := r.api.Update(ctx, text); err != nil {
			return err
		}
	}
	if next.about == nil || next.outcome == Skipped {
		return nil
	}
	return r.api.Finish(ctx, next.about.PullRequest, r.labels(g), r.settings.Reviewers)
}

func (r *run) labels(g group) []string {
	urgent := cmp.Or(r.settings.UrgentLabel, "urgent")
	if !g.Urgent || slices.Contains(r.settings.Labels, urgent) {
		return r.settings.Labels
	}
	return append(slices.Clip(r.settings.Labels), urgent)
}

func (r *run) notify(ctx context.Context, number int) error {
	comments, err := r.api.Comments(ctx, number)
	said := func(c forgeapi.Comment) bool { return c.Mine && strings.Contains(c.Body, stoppedMarker) }
	if err != nil || slices.ContainsFunc(comments, said) {
		return err
	}
	return r.api.Comment(ctx, number, stoppedNotice)
}
