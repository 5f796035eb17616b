// Package branchreview reviews a checkout's working tree against its merge base, and publishes the result.
// It decides which files make each side, and trusts nothing of the working tree.
package branchreview

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/command/actions"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/internal/workspace"
	"github.com/snug-k8s/snug/size"
)

// Options say what to compare with, and where to report.
type Options struct {
	Base       string // a branch, remote branch, tag or commit
	ConfigFile string // "" for the base's own
	Forge      login.Forge
	Strict     bool
	Step       *actions.Step // nil outside a workflow
	// Gitops is called once the workspace has the base's configuration.
	Gitops       func() gitops.Options
	Progress     func(task string) (done func())
	Status, Warn func(text string)
}

// Run gives the workspace the base's configuration, and reviews it. It does not touch the checkout.
func Run(ctx context.Context, w *workspace.Workspace, opts Options) (_ *review.Result, err error) {
	history, err := openHistory(ctx, w, opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, history.Close()) }()
	// The configuration is the tip's: the head's author chooses the merge base, and could choose an old one.
	tip, tipErr := history.FS(history.Tip)
	base, baseErr := history.FS(history.MergeBase)
	head, headErr := history.WorkingTree(!opts.reviewsPullRequest(history.Head.String()))
	if err := errors.Join(tipErr, baseErr, headErr); err != nil {
		return nil, err
	}
	trusted := &trustedFiles{root: w.Root, ref: opts.Base, files: tip, warn: opts.Warn}
	defer func() { err = errors.Join(err, trusted.close()) }()
	if err := trusted.configure(w, opts.ConfigFile); err != nil {
		return nil, err
	}
	result, err := review.Run(ctx, review.Options{Options: gitopsOptions(w, opts), Base: base, Head: head, Strict: opts.Strict})
	for _, name := range gitrepo.IgnoredReads(head) {
		opts.Warn(fmt.Sprintf("the head lacks %s: %v", name, gitrepo.ErrIgnored))
	}
	if err != nil {
		return nil, err
	}
	result.Base, result.Head = history.MergeBase.String(), history.Head.String()
	source := opts.Forge.Job.MergeRequest.SourceOf(result.Head)
	if (source != "" || opts.Step.IsTestMerge(result.Head)) && len(result.Remarks()) > 0 {
		if err := relocate(ctx, result, history, head, plumbing.NewHash(source)); err != nil {
			opts.Warn("lines are those of the test merge, so nothing is suggested: " + err.Error())
		}
	}
	return result, nil
}

// gitopsOptions has no Usage if there is nowhere to read from. It warns of why a read fails, which the report does not say.
func gitopsOptions(w *workspace.Workspace, opts Options) gitops.Options {
	joined := opts.Gitops()
	joined.Render.Branch = branchOf(opts.Base)
	if !w.Usage.HasAny(w.Config) {
		joined.Usage = nil
		return joined
	}
	read := joined.Usage
	joined.Usage = func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (usage.ByWorkload, error) {
		found, err := read(ctx, cluster, workloads, end)
		if err != nil && ctx.Err() == nil {
			opts.Warn("going on without usage: " + err.Error())
		}
		return found, err
	}
	return joined
}

// relocate gives the review of a test merge the lines of the pull request's commit. If that is zero, it is the second parent.
func relocate(ctx context.Context, result *review.Result, history *gitrepo.History, merge fs.FS, commit gitrepo.Hash) (err error) {
	if commit.IsZero() {
		commit, err = history.MergedBranch(ctx)
	} else {
		err = history.Fetch(ctx, commit)
	}
	if err != nil {
		return err
	}
	branch, err := history.FS(commit)
	if err == nil {
		result.Relocate(merge, branch, commit.String())
	}
	return err
}
