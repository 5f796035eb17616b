package branchreview

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/workspace"
)

// Publish reports a review to the workflow and to the pull request, if there are any. A target without
// a number gets that of the workflow's event, or of the pipeline's merge request.
func Publish(ctx context.Context, w *workspace.Workspace, result *review.Result, target review.Target, opts Options) error {
	// The summary comes first, so that no failure of the forge can lose the review.
	if err := opts.Step.ReportReview(result); err != nil {
		return err
	}
	event, err := opts.Step.PullRequest()
	request := opts.Forge.Job.MergeRequest
	target.Number = cmp.Or(target.Number, event.Number, request.Number)
	switch {
	case err != nil || target.Number == 0:
		return err
	case request.Train:
		opts.Status("Nothing was posted: a merge train has the changes of other merge requests too.")
		return nil
	case !opts.Forge.CanSignIn():
		kind := opts.Forge.Kind
		return opts.notPosted(kind.Say("There is no token, so the review is not on the pull request. ") +
			"Set SNUG_TOKEN or " + kind.TokenVariable + ".")
	case opts.Step != nil && opts.Forge.HasApp() && !opts.Forge.HasAppKey():
		return opts.notPosted("The App has no key, so the review is not on the pull request. " +
			"That is usual for a fork; otherwise set SNUG_APP_KEY.")
	}
	if target.Number == event.Number && opts.Step.IsTestMerge(result.Head) {
		target.Commit = event.Head.SHA
	}
	if target.Number == request.Number {
		target.Commit = request.SourceOf(result.Head)
	}
	target.Forge, _, err = connect(ctx, w, opts.Forge)
	if err != nil {
		return err
	}
	done, err := review.Publish(ctx, result, target)
	if done != "" {
		opts.Status(done)
	}
	return opts.warnOfRefusals(err)
}

// connect opens the checkout's repository on the forge or, in a fork's pipeline, the one that has the merge request.
func connect(ctx context.Context, w *workspace.Workspace, f login.Forge) (host *forge.Host, token string, err error) {
	remote, err := gitrepo.RemoteOf(w.Root)
	if err == nil {
		remote, err = f.Job.TargetBeside(remote)
	}
	if err != nil {
		return nil, "", err
	}
	if f.Site(remote) == "" {
		return nil, "", badinput.Errorf("the remote is a directory, which has no pull requests: give --forge-url")
	}
	return f.Connect(ctx, remote)
}

// warnOfRefusals turns the forge's refusals into a warning, since the review is in the output anyway. It returns the other errors.
func (o Options) warnOfRefusals(err error) error {
	refusals, rest := failure.Warnings(err)
	if errors.Is(rest, forge.ErrForbidden) { // such as a token that may not even read the conversation
		refusals, rest = append(refusals, rest.Error()), nil
	}
	if len(refusals) == 0 {
		return rest
	}
	why := o.Forge.Kind.Say("Not all of the review is on the pull request: ") + strings.Join(refusals, "; ") + "."
	if errors.Is(err, forge.ErrForbidden) {
		why += " A fork's token cannot write, so there this is usual."
	}
	return errors.Join(rest, o.notPosted(why))
}

// notPosted says why a review is not on its pull request, where that is no failure.
func (o Options) notPosted(why string) error {
	o.Warn(why)
	return o.Step.ReportNote(why)
}
