// Package pr carries a plan out as pull requests: by default one for each app, on a
// stable branch, opened, updated or closed so that a second run has nothing to do.
//
// All its state is on the forge and in Git, so a run that stops at any point is
// finished by the next.
package pr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

// Options say where to propose, and what.
type Options struct {
	// Repository is an HTTP(S) or SSH address, or the path of a repository.
	Repository string
	// Token is for Git over HTTP, and SSHKeyFile replaces the SSH agent.
	Token, SSHKeyFile string
	// Base is the branch to merge into. If empty, it is the settings', or else the default branch.
	Base string
	// Forge may be nil. Then branches are pushed, and nothing is opened or closed.
	Forge *forge.Host
	// Settings is called once, with the files at the head of Base or, if that is
	// empty, of the default branch. If nil, the defaults apply.
	Settings func(files fs.FS) (Settings, error)
	// Plan is called once, with the name of the base branch and the files at its head.
	// Its context tells [gitops.Build] of the changes that were merged there.
	Plan func(ctx context.Context, files fs.FS, base string) (*gitops.Plan, error)
	// Narrowed says that Plan leaves containers out, so that one that is missing
	// from the plan may still be in the repository.
	Narrowed bool
	// DryRun reads everything and writes nothing.
	DryRun bool
	// Now dates the commits. If zero, it is the present.
	Now time.Time
}

// An Outcome is what a run did, or in a dry run would do, for one pull request.
type Outcome string

// The outcomes. Only the first four write a branch or a pull request.
const (
	Opened    Outcome = "opened"
	Updated   Outcome = "updated"
	Closed    Outcome = "closed"
	Pushed    Outcome = "pushed"    // the branch only, as there is no forge
	Unchanged Outcome = "unchanged" // it already proposes the right values
	Skipped   Outcome = "skipped"   // left alone, for the Reason given
	Failed    Outcome = "failed"    // with the error as its Reason
)

// A PullRequest is the result for one group of changes.
type PullRequest struct {
	App      string  `json:"app"` // "" if it is for all apps
	Workload string  `json:"workload,omitempty"`
	Urgent   bool    `json:"urgent,omitempty"`
	Shared   string  `json:"shared,omitempty"` // the file, if it changes values that several apps read; App is then the first of them
	Branch   string  `json:"branch"`
	Outcome  Outcome `json:"outcome"`
	Reason   string  `json:"reason,omitempty"`
	Number   int     `json:"number,omitempty"`
	URL      string  `json:"url,omitempty"`
	Title    string  `json:"title,omitempty"`
	Body     string  `json:"body,omitempty"`
	// AutoMerge is "" if the forge's auto-merge plays no part.
	AutoMerge AutoMergeOutcome `json:"autoMerge,omitempty"`
	// Notified says that this run sent a message about it to the webhook.
	Notified bool `json:"notified,omitempty"`
	// Plan has its proved edits, or is nil if there are none.
	Plan *gitops.Plan `json:"-"`
}

// A Comment gives the verdict on a merged pull request.
type Comment struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	// State is that of the change which most needs attention.
	State  verify.State `json:"state"`
	Edited bool         `json:"edited,omitempty"` // it was there, and has changed
}

// A Result lists the pull requests that are open or needed, urgent ones first.
type Result struct {
	SchemaVersion int           `json:"schemaVersion"`
	Repository    string        `json:"repository"`
	Base          string        `json:"base"`
	BaseCommit    string        `json:"baseCommit"`
	DryRun        bool          `json:"dryRun"`
	PullRequests  []PullRequest `json:"pullRequests"`
	// Comments are the verdicts that this run wrote on merged pull requests.
	Comments []Comment `json:"comments,omitempty"`
	// Dashboard is nil unless [Settings.Dashboard] asks for something.
	Dashboard *Dashboard `json:"dashboard,omitempty"`
	// Warnings are the refusals that failed no pull request: of a label,
	// a comment, auto-merge, a message, the dashboard, or the deletion of a branch. Each has its remedy.
	Warnings []string `json:"warnings,omitempty"`
	// Plan is what [Options.Plan] returned. Its files are gone once Run has
	// returned, so it can be printed but not edited further.
	Plan *gitops.Plan `json:"-"`
	// Brief has the table and the Markdown show one row for all that are left alone, or fail, for a common cause.
	Brief bool `json:"-"`

	forge *forgeapi.Kind // for its words
}

// Run brings the pull requests in line with the plan. A failure that concerns one
// of them does not stop the others. Whatever fails, it returns what it did along with the error.
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	if o.Plan == nil {
		return nil, errors.New("pr.Run needs Options.Plan")
	}
	remote, err := gitrepo.ParseRemote(o.Repository)
	if err != nil {
		return nil, err
	}
	api := (*forgeapi.Client)(o.Forge)
	repo, err := gitrepo.Open(remote, gitrepo.Credentials{User: api.Kind().GitUser, Token: o.Token, SSHKeyFile: o.SSHKeyFile})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, repo.Close()) }()
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	r := &run{Options: o, api: api, git: &branches{repo: repo}, open: map[string]*pull{}, ended: map[string][]*pull{}}
	if err := r.read(ctx); err != nil {
		return nil, err
	}
	result := &Result{
		SchemaVersion: 1, Repository: remote.String(), Base: r.git.heads.BaseName, BaseCommit: r.git.heads.Base.String(),
		DryRun: o.DryRun, PullRequests: []PullRequest{}, Plan: r.plan, forge: api.Kind(),
	}
	err = failure.Each(r.groups.queue(r.open), func(g group) error {
		p, err := r.reconcile(ctx, g)
		if p.Outcome != "" {
			result.PullRequests = append(result.PullRequests, p)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", g, err)
		}
		return nil
	})
	if failure.ScopeOf(err) != failure.Run {
		err = errors.Join(err, r.deleteLeftoverBranches(ctx, result.PullRequests))
	}
	if failure.ScopeOf(err) != failure.Run {
		err = errors.Join(err, r.sayVerdicts(ctx, result))
	}
	if failure.ScopeOf(err) != failure.Run {
		var failed error
		result.Dashboard, failed = r.keepDashboard(ctx, result.PullRequests)
		err = errors.Join(err, failed)
	}
	result.Warnings = r.warnings
	return result, err
}
