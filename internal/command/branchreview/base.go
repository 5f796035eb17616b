package branchreview

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/workspace"
)

// openHistory finds the base. It fetches what the checkout lacks.
func openHistory(ctx context.Context, w *workspace.Workspace, opts Options) (*gitrepo.History, error) {
	credentials := opts.Forge.GitCredentials(fetchToken(ctx, w, opts))
	defer opts.Progress("Finding the merge base with " + opts.Base)()
	job := opts.Forge.Job
	origin, err := gitrepo.RemoteOf(w.Root)
	if err == nil { // otherwise the checkout must have the base
		credentials = cmp.Or(job.Credentials(origin), credentials)
	}
	if err != nil || job.MergeRequest.Number == 0 || branchOf(opts.Base) != job.MergeRequest.Target {
		return gitrepo.OpenHistory(ctx, w.Root, opts.Base, credentials)
	}
	// The runner fetches no target branch. One that the checkout has is left from an earlier job, or is a fork's own.
	target, err := job.Target()
	if err != nil {
		return nil, fmt.Errorf("CI_SERVER_URL: %w", err)
	}
	history, err := gitrepo.FetchHistory(ctx, w.Root, opts.Base, target, job.Credentials(target))
	switch {
	case err == nil || ctx.Err() != nil:
		return history, err
	case job.InFork() && job.MergeRequest.DiffBase != "":
		// A fork's author chooses its pipeline and its secrets anyway, so an old configuration gives nothing away.
		opts.Warn(fmt.Sprintf("this fork's job cannot fetch %s from %s, so the configuration is that of the merge request's diff base. "+
			"Add the fork to that project's job token allowlist, or run the pipeline there", job.MergeRequest.Target, target))
		return gitrepo.FetchHistory(ctx, w.Root, job.MergeRequest.DiffBase, origin, credentials)
	case !job.InFork() && !job.Serves(origin.String()): // the runner reaches GitLab by another name
		return gitrepo.FetchHistory(ctx, w.Root, opts.Base, origin, credentials)
	}
	return nil, err
}

// branchOf returns a branch's own name.
func branchOf(ref string) string {
	for _, prefix := range []string{"refs/heads/", "refs/remotes/", "origin/"} {
		ref = strings.TrimPrefix(ref, prefix)
	}
	return ref
}

// fetchToken is for fetching the base. An App is asked for one only if there is no other.
func fetchToken(ctx context.Context, w *workspace.Workspace, opts Options) string {
	if opts.Forge.Token() != "" || !opts.Forge.HasApp() {
		return opts.Forge.Token()
	}
	_, token, err := connect(ctx, w, opts.Forge)
	if err != nil { // the checkout may have all that is needed
		opts.Warn(err.Error())
	}
	return token
}
