package pr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

// errProposal marks a failure that concerns one app alone.
var errProposal = errors.New("cannot propose the change")

const (
	stoppedMarker = "<!-- snug:stopped:v1 -->"
	stoppedNotice = "This branch has a commit that snug did not make, so snug no longer updates or closes this pull request. " +
		"Merge it as it is, or remove that commit to hand it back.\n\n" + stoppedMarker
)

// reconcile observes, decides and acts for one app.
func (r *run) reconcile(ctx context.Context, app string) (PullRequest, error) {
	p := PullRequest{App: app, Branch: r.branch(app)}
	s, err := r.observe(ctx, &p)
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
		text := proposal{app: *s.app, plan: p.Plan, changes: s.changes, containers: s.containers}
		p.Title = title(app, s.changes)
		p.Body, err = text.body()
	}
	if err != nil || r.DryRun {
		return p, err
	}
	return p, r.act(ctx, &p, next)
}

// observe gathers the situation, and sets p.Plan to the app's proved edits.
func (r *run) observe(ctx context.Context, p *PullRequest) (s situation, err error) {
	s = situation{narrowed: r.Narrowed, noForge: r.Forge == nil, open: r.open[p.Branch]}
	if i := slices.IndexFunc(r.plan.Apps, func(a gitops.App) bool { return a.Name == p.App }); i >= 0 {
		s.app = &r.plan.Apps[i]
	}
	for _, c := range r.plan.Containers {
		if c.App == p.App {
			s.containers = append(s.containers, c)
		}
	}
	var proposed *record
	if s.open != nil && s.open.record != nil {
		proposed = s.open.record
		_, err := fs.Stat(r.files, proposed.Path)
		s.removed = errors.Is(err, fs.ErrNotExist)
	}
	if want := wanted(s.containers, proposed); len(want) > 0 {
		subset, err := r.plan.Subset(ctx, want)
		if err != nil {
			return s, fmt.Errorf("%w: %w", errProposal, err)
		}
		if len(subset.Change().Files) > 0 {
			p.Plan, s.changes = subset, changed(subset.Containers)
		}
	}
	if s.tip, err = r.readTip(p.Branch, p.Plan); err != nil || s.noForge || s.open != nil {
		return s, err
	}
	ended, err := r.Forge.ListEnded(ctx, r.heads.BaseName, p.Branch)
	for _, old := range ended {
		if old.Branch == p.Branch {
			s.ended = append(s.ended, newRequest(old))
		}
	}
	return s, err
}

// act writes in an order that the next run can finish from any point.
func (r *run) act(ctx context.Context, p *PullRequest, next step) error {
	lease := r.heads.Branches[p.Branch]
	if next.push {
		draft, err := r.draft(p.App, p.Plan)
		if err != nil {
			return fmt.Errorf("%w: %w", errProposal, err)
		}
		if err := r.repo.Push(ctx, p.Branch, lease, draft); err != nil {
			return err
		}
	}
	text := forge.PullRequest{Number: p.Number, Title: p.Title, Body: p.Body, Branch: p.Branch, Base: r.heads.BaseName}
	switch {
	case next.describe && next.about == nil:
		made, err := r.Forge.Create(ctx, text)
		p.Number, p.URL = made.Number, made.URL
		return err
	case next.describe:
		return r.Forge.Update(ctx, text)
	case next.withdraw:
		// Deleting the branch first would close the pull request as if a person had.
		text.State = forge.Closed
		if err := r.Forge.Update(ctx, text); err != nil {
			return err
		}
		return r.repo.Delete(ctx, p.Branch, lease)
	case next.notify:
		return r.notify(ctx, p.Number)
	}
	return nil
}

func (r *run) draft(app string, plan *gitops.Plan) (*gitrepo.Draft, error) {
	var edits []gitrepo.Edit
	for _, f := range plan.Change().Files {
		edits = append(edits, gitrepo.Edit{Path: f.Path, Content: f.New})
	}
	return r.repo.Draft(r.heads.Base, edits, author, r.Now, func(tree gitrepo.Hash) string {
		return seal(commitMessage(app, changed(plan.Containers)), r.heads.Base, tree)
	})
}

func (r *run) notify(ctx context.Context, number int) error {
	comments, err := r.Forge.Comments(ctx, number)
	said := func(c forge.Comment) bool { return c.Mine && strings.Contains(c.Body, stoppedMarker) }
	if err != nil || slices.ContainsFunc(comments, said) {
		return err
	}
	return r.Forge.Comment(ctx, number, stoppedNotice)
}
