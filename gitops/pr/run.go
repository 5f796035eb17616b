package pr

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/notify"
	"github.com/snug-k8s/snug/internal/prdata"
)

// A run is what was read, and what has been proposed so far.
type run struct {
	Options
	settings Settings
	git      *branches
	plan     *gitops.Plan
	verdicts *verify.Result // nil if the plan has judged nothing
	groups   *groups

	api   *forgeapi.Client   // not set without a forge
	open  map[string]*pull   // by branch
	ended map[string][]*pull // by branch, read when needed

	earlier  openChanges
	quota    quota
	warnings []string

	baseRules *baseRules      // nil until needed
	webhook   *notify.Webhook // nil if no message can be sent
}

// read fetches the base, makes the plan, and lists the open pull requests.
func (r *run) read(ctx context.Context) (err error) {
	if err := r.readBase(ctx); err != nil {
		return err
	}
	r.openWebhook()
	r.plan, err = r.Plan(merged.WithSource(ctx, r.listMerged), r.git.files, r.git.heads.BaseName)
	if err != nil {
		return err
	}
	r.verdicts = verify.Of(r.plan)
	hasUsage := func(c gitops.Container) bool { return c.Usage != nil || c.Changes() }
	if len(r.plan.Containers) > 0 && !slices.ContainsFunc(r.plan.Containers, hasUsage) {
		return errors.New(r.api.Kind().Say("no container has any usage, so pull requests stay as they are: ") +
			"check the Prometheus URL, its matchers and --at, and that cAdvisor and kube-state-metrics are scraped")
	}
	err = r.readOpen(ctx)
	r.groups = newGroups(r.plan.Containers, r.settings.GroupBy, r.git.heads, r.open)
	return err
}

func (r *run) readOpen(ctx context.Context) error {
	if !r.api.IsSet() {
		return nil
	}
	open, err := r.api.ListOpen(ctx, r.git.heads.BaseName)
	for _, p := range open {
		r.open[p.Branch] = parsePull(p)
		if p.Mine && strings.HasPrefix(p.Branch, branchPrefix) && !strings.HasSuffix(p.Branch, urgentSuffix) {
			r.quota.open++
		}
	}
	return err
}

// readBase fetches a second time only if the settings name another base.
func (r *run) readBase(ctx context.Context) (err error) {
	if err := r.git.fetch(ctx, r.Base); err != nil || r.Settings == nil {
		return err
	}
	r.settings, err = r.Settings(r.git.files)
	if err != nil {
		return err
	}
	if r.settings.SignCommits && r.api.Signer() == nil && !r.DryRun {
		return errors.New("pullRequests.signCommits needs GitHub's API: turn it off for this remote")
	}
	if base := r.settings.Base; r.Base == "" && base != "" && base != r.git.heads.BaseName {
		return r.git.fetch(ctx, base)
	}
	return nil
}

// errProposal marks a change that cannot be proved or put into words.
var errProposal = errors.New("cannot propose the change")

const (
	stoppedMarker = "<!-- snug:stopped:v1 -->"
	stoppedNotice = "This branch has a commit that snug did not make, so snug no longer updates or closes this pull request. " +
		"Merge it as it is, or remove that commit to hand it back.\n\n" + stoppedMarker
)

// A maybeOpenedError is a request to open a pull request that failed without a refusal, and so may have been carried out.
type maybeOpenedError struct{ error }

func (e maybeOpenedError) Unwrap() error { return e.error }

// reconcile brings one group's pull request in line, and keeps track of what is open afterwards.
func (r *run) reconcile(ctx context.Context, g group) (PullRequest, error) {
	p := PullRequest{App: g.App, Workload: g.Workload, Urgent: g.Urgent, Shared: g.Shared, Branch: g.branch(r.groups.base)}
	if members := r.groups.members[g]; g.Shared != "" && len(members) > 0 {
		p.App = members[0].App
	}
	s, err := r.observe(ctx, g, &p)
	if err == nil {
		err = r.carryOut(ctx, g, s, &p)
	}
	if err == nil {
		r.track(g, s, p)
		return p, nil
	}
	if errors.Is(err, errProposal) {
		// What is open may be out of date, and cannot be replaced, so it must not merge unattended.
		auto, unread := r.planAutoMerge(ctx, g, s, step{outcome: Failed})
		if err = errors.Join(err, unread); auto.disable && !r.DryRun {
			err = errors.Join(err, r.disableAutoMerge(ctx, s.open, auto))
		}
	}
	r.trackFailure(g, s, p, err)
	p.Outcome, p.Reason = Failed, err.Error()
	if s.open != nil {
		p.Number, p.URL = s.open.Number, s.open.URL
	}
	return p, errors.Join(err, ctx.Err())
}

// carryOut decides on a step, fills in p and, unless this is a dry run, takes the step.
func (r *run) carryOut(ctx context.Context, g group, s situation, p *PullRequest) (err error) {
	next := decide(s)
	next.reason = r.api.Kind().Say(next.reason)
	p.Outcome, p.Reason = next.outcome, next.reason
	if old := next.existing; old != nil {
		p.Number, p.URL, p.Title, p.Body = old.Number, old.URL, old.Title, old.Body
	}
	switch {
	case next.withdraw:
		p.Body, err = withdrawnBody(s.open, next.reason)
	case next.describe, s.noForge && next.outcome != Skipped && p.Plan != nil:
		text := proposal{forge: r.api.Kind(), group: g, plan: p.Plan, changes: s.changes, containers: s.containers, verdicts: r.verdicts}
		p.Title = title(r.settings.TitlePrefix, g, s.changes)
		p.Body, err = text.body()
	}
	if err != nil {
		return err
	}
	auto, err := r.planAutoMerge(ctx, g, s, next)
	if err != nil {
		return err
	}
	if r.DryRun {
		if p.AutoMerge = auto.outcomeUntilEnabled(); auto.enable {
			p.AutoMerge = AutoMergeEnabled
		}
		return nil
	}
	return r.take(ctx, g, s, next, auto, p)
}

// take has auto-merge off while the values change, and turns it on last, when the pull request is whole.
func (r *run) take(ctx context.Context, g group, s situation, next step, auto autoMergeStep, p *PullRequest) (err error) {
	unsent := s.open.progress().Unsent || r.settings.NotifyEnv != "" && hasNews(s, next)
	progress := prdata.Progress{AutoMerge: auto.note, Unsent: unsent}
	if next.describe || next.withdraw || s.noForge {
		if p.Body, err = withProgress(p.Body, progress); err != nil {
			return err
		}
	}
	if err := r.disableAutoMerge(ctx, s.open, auto); err != nil {
		return err
	}
	p.AutoMerge = auto.outcomeUntilEnabled()
	commit := s.tip.hash
	if next.push {
		if commit, err = r.push(ctx, g, p); err != nil {
			return err
		}
	}
	err = r.write(ctx, g, p, next)
	open := asWritten(s, next, p)
	if mayNotify(s, next, p, err) {
		var unsaved error
		p.Notified, unsaved = r.notify(ctx, open)
		err = errors.Join(err, unsaved)
	}
	if err != nil || !auto.enable {
		return err
	}
	progress.Unsent = open.progress().Unsent
	if err := r.saveProgress(ctx, open, progress); err != nil {
		return err
	}
	return r.enableAutoMerge(ctx, p, commit)
}

// warnIfRefused takes the result of work that a pull request can do without, and keeps its refusals as warnings.
func (r *run) warnIfRefused(err error) error {
	warnings, rest := failure.Warnings(err)
	r.warnings = append(r.warnings, warnings...)
	return rest
}

func (r *run) push(ctx context.Context, g group, p *PullRequest) (commit string, err error) {
	var signer forgeapi.Signer
	if r.settings.SignCommits {
		signer = r.api.Signer()
	}
	changes := changed(p.Plan.Containers)
	message := commitMessage(title(r.settings.TitlePrefix, g, changes), changes)
	return r.git.push(ctx, p.Branch, message, p.Plan.Change().Files, r.Now, signer)
}

// write calls the forge after any push, in an order that the next run can finish from any point.
func (r *run) write(ctx context.Context, g group, p *PullRequest, next step) error {
	text := forgeapi.PullRequest{Number: p.Number, Title: p.Title, Body: p.Body, Branch: p.Branch, Base: r.git.heads.BaseName}
	switch {
	case next.describe && next.existing == nil:
		text.Labels, text.Reviewers = r.settings.labelsAndReviewers(g, p.Plan)
		text.Draft = r.settings.Draft
		made, err := r.api.Create(ctx, text)
		p.Number, p.URL = made.Number, made.URL
		switch {
		case made.Number != 0:
			return r.warnIfRefused(err)
		case failure.ScopeOf(err) == failure.One:
			return maybeOpenedError{err}
		}
		return err
	case next.withdraw:
		// Deleting the branch first would close the pull request as if a person had.
		text.State = forgeapi.Closed
		if err := r.api.Update(ctx, text); err != nil {
			return err
		}
		return r.warnIfRefused(r.git.delete(ctx, p.Branch))
	case next.sayStopped:
		return r.warnIfRefused(r.sayStopped(ctx, p.Number))
	case next.describe:
		if err := r.api.Update(ctx, text); err != nil {
			return err
		}
	}
	if next.existing == nil || next.outcome == Skipped {
		return nil
	}
	labels, reviewers := r.settings.labelsAndReviewers(g, p.Plan)
	return r.warnIfRefused(r.api.Finish(ctx, next.existing.PullRequest, labels, reviewers))
}

func (r *run) sayStopped(ctx context.Context, number int) error {
	comments, err := r.api.Comments(ctx, number)
	said := func(c forgeapi.Comment) bool { return c.Mine && strings.Contains(c.Body, stoppedMarker) }
	if err != nil || slices.ContainsFunc(comments, said) {
		return err
	}
	return r.api.Comment(ctx, number, r.api.Kind().Say(stoppedNotice))
}

// track notes what is open once a step is taken.
func (r *run) track(g group, s situation, p PullRequest) {
	switch p.Outcome {
	case Closed:
		if !g.Urgent {
			r.quota.open--
		}
	case Opened, Pushed, Updated, Unchanged:
		r.earlier.add(entriesOf(s.changes), p.Plan)
		if s.open == nil && !g.Urgent {
			r.quota.open++
		}
	default:
		r.earlier.add(s.recorded(), nil)
	}
}

// trackFailure notes what may be open after a step that failed.
func (r *run) trackFailure(g group, s situation, p PullRequest, err error) {
	if failure.ScopeOf(err) == failure.Opening {
		r.quota.cannotOpen = true
	}
	switch {
	case s.open != nil:
		// Its branch has the old changes or the new ones.
		r.earlier.add(entriesOf(s.changes), p.Plan)
		r.earlier.add(s.recorded(), nil)
	case p.Outcome == Opened && (p.Number != 0 || errors.As(err, new(maybeOpenedError))):
		r.track(g, s, p)
	case g.Urgent:
		// These containers need more memory, so an open pull request that cuts them must still be withdrawn.
		r.earlier.add(entriesOf(s.changes), nil)
	default:
		r.quota.failedToOpen++
	}
}

// deleteLeftoverBranches deletes the branches that a run left behind when it stopped after
// closing their pull requests.
func (r *run) deleteLeftoverBranches(ctx context.Context, done []PullRequest) error {
	if !r.api.IsSet() || r.DryRun {
		return nil
	}
	return r.warnIfRefused(failure.Each(slices.Sorted(maps.Keys(r.git.heads.Branches)), func(branch string) error {
		head := r.git.heads.Branches[branch]
		inUse := func(p PullRequest) bool { return p.Branch == branch && p.Outcome != Skipped }
		// Asking Git first spares a request for each merged branch that nobody deleted.
		if r.open[branch] != nil || slices.ContainsFunc(done, inUse) || !r.git.isUnmerged(head) {
			return nil
		}
		ended, err := r.listEnded(ctx, branch)
		if err != nil || len(ended) == 0 {
			return err
		}
		last := ended[0]
		if last.State != forgeapi.Closed || last.record == nil || !last.record.Withdrawn || last.Commit != head.String() {
			return nil
		}
		return r.git.delete(ctx, branch)
	}))
}
