// Package pr carries a plan out as pull requests: one for each app, on a stable
// branch, opened, updated or closed so that a second run has nothing to do.
//
// All its state is on the forge and in Git, so a run that stops at any point is
// finished by the next.
package pr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

// A Forge holds a repository's pull requests. [forge.GitHub] is one.
type Forge interface {
	ListOpen(ctx context.Context, base string) ([]forge.PullRequest, error)
	ListEnded(ctx context.Context, base, branch string) ([]forge.PullRequest, error)
	Create(ctx context.Context, p forge.PullRequest) (forge.PullRequest, error)
	Update(ctx context.Context, p forge.PullRequest) error
	Comments(ctx context.Context, number int) ([]forge.Comment, error)
	Comment(ctx context.Context, number int, body string) error
}

// Options say where to propose, and what.
type Options struct {
	// Repository is an HTTP(S) or SSH address, or the path of a repository.
	Repository string
	// Token is for Git over HTTP, and SSHKeyFile replaces the SSH agent.
	Token, SSHKeyFile string
	// Base is the branch to merge into. If empty, it is the default branch.
	Base string
	// Forge may be nil. Then branches are pushed, and nothing is opened or closed.
	Forge Forge
	// Plan is called once, with the files at the head of the remote's base branch.
	Plan func(ctx context.Context, files fs.FS) (*gitops.Plan, error)
	// Narrowed says that Plan leaves containers out, so that one that is missing
	// from the plan may still be in the repository.
	Narrowed bool
	// DryRun reads everything and writes nothing.
	DryRun bool
	// Now dates the commits. If zero, it is the present.
	Now time.Time
}

// An Outcome is what a run did, or in a dry run would do, for one app.
type Outcome string

// The outcomes. Only the first four write a branch or a pull request.
const (
	Opened    Outcome = "opened"
	Updated   Outcome = "updated"
	Closed    Outcome = "closed"
	Pushed    Outcome = "pushed"    // the branch only, as there is no forge
	Unchanged Outcome = "unchanged" // it already proposes the right values
	Skipped   Outcome = "skipped"   // left alone, for the Reason given
	Failed    Outcome = "failed"
)

// A PullRequest is the result for one app.
type PullRequest struct {
	App     string  `json:"app"`
	Branch  string  `json:"branch"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	Number  int     `json:"number,omitempty"`
	URL     string  `json:"url,omitempty"`
	Title   string  `json:"title,omitempty"`
	Body    string  `json:"body,omitempty"`
	// Plan has this app's proved edits, or is nil if there are none.
	Plan *gitops.Plan `json:"-"`
}

// A Result lists the apps that have or need a pull request, by name.
type Result struct {
	SchemaVersion int           `json:"schemaVersion"`
	Repository    string        `json:"repository"`
	Base          string        `json:"base"`
	BaseCommit    string        `json:"baseCommit"`
	DryRun        bool          `json:"dryRun"`
	PullRequests  []PullRequest `json:"pullRequests"`
	// Plan is what [Options.Plan] returned. Its files are gone once Run has
	// returned, so it can be printed but not edited further.
	Plan *gitops.Plan `json:"-"`
}

// Run brings the pull requests in line with the plan. If it fails part of the
// way, it returns what it did along with the error.
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	remote, err := gitrepo.ParseRemote(o.Repository)
	if err != nil {
		return nil, err
	}
	repo, err := gitrepo.Open(remote, gitrepo.Credentials{Token: o.Token, SSHKeyFile: o.SSHKeyFile})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, repo.Close()) }()
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	r := &run{Options: o, repo: repo}
	if err := r.read(ctx); err != nil {
		return nil, err
	}
	result := &Result{
		SchemaVersion: 1, Repository: remote.String(), Base: r.heads.BaseName, BaseCommit: r.heads.Base.String(),
		DryRun: o.DryRun, PullRequests: []PullRequest{}, Plan: r.plan,
	}
	var failures []error
	for _, app := range r.apps() {
		p, err := r.reconcile(ctx, app)
		if err != nil {
			p.Outcome = Failed
			failures = append(failures, fmt.Errorf("app %s: %w", app, err))
		}
		if p.Outcome != "" {
			result.PullRequests = append(result.PullRequests, p)
		}
		// Any other failure is the server's, and would only repeat for each app.
		if err != nil && !errors.Is(err, gitrepo.ErrLease) && !errors.Is(err, errProposal) {
			break
		}
	}
	return result, errors.Join(failures...)
}

// A run is what was read before anything is written.
type run struct {
	Options
	repo  *gitrepo.Repo
	heads gitrepo.Heads
	files fs.FS
	plan  *gitops.Plan
	open  map[string]*request // by branch
}

func (r *run) read(ctx context.Context) (err error) {
	if r.heads, err = r.repo.Fetch(ctx, r.Base, branchPrefix); err != nil {
		return err
	}
	if r.files, err = r.repo.FS(r.heads.Base); err != nil {
		return err
	}
	if r.plan, err = r.Plan(ctx, r.files); err != nil {
		return err
	}
	hasUsage := func(c gitops.Container) bool { return c.Usage != nil || c.Changes() }
	if len(r.plan.Containers) > 0 && !slices.ContainsFunc(r.plan.Containers, hasUsage) {
		return errors.New("no container has any usage, so pull requests stay as they are: " +
			"check the Prometheus URL, its matchers and --at, and that cAdvisor and kube-state-metrics are scraped")
	}
	if r.Forge == nil {
		return nil
	}
	open, err := r.Forge.ListOpen(ctx, r.heads.BaseName)
	r.open = map[string]*request{}
	for _, p := range open {
		r.open[p.Branch] = newRequest(p)
	}
	return err
}

// apps names those that need a change or have an open pull request of snug's.
func (r *run) apps() []string {
	var names []string
	for _, c := range r.plan.Containers {
		if c.Changes() {
			names = append(names, c.App)
		}
	}
	for branch, p := range r.open {
		if p.record != nil && branch == r.branch(p.record.App) {
			names = append(names, p.record.App)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *run) branch(app string) string {
	if r.heads.Default {
		return branchName("", app)
	}
	return branchName(r.heads.BaseName, app)
}
