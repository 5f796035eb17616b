package pr

import (
	"context"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

// sweep deletes the branches that a run left behind when it stopped after
// closing their pull requests.
func (r *run) sweep(ctx context.Context, done []PullRequest) error {
	if r.api == nil || r.DryRun {
		return nil
	}
	for _, branch := range slices.Sorted(maps.Keys(r.heads.Branches)) {
		head := r.heads.Branches[branch]
		inUse := func(p PullRequest) bool { return p.Branch == branch && p.Outcome != Skipped }
		if r.open[branch] != nil || slices.ContainsFunc(done, inUse) || !r.isUnmerged(head) {
			continue
		}
		ended, err := r.listEnded(ctx, branch)
		if err != nil {
			return err
		}
		withdrawn := func(p *request) bool {
			return p.State == forgeapi.Closed && p.record != nil && p.record.Withdrawn && p.Commit == head.String()
		}
		if len(ended) > 0 && withdrawn(ended[0]) {
			if err := r.repo.Delete(ctx, branch, head); err != nil {
				return err
			}
		}
	}
	return nil
}

// isUnmerged reports whether head is snug's commit, and the base still has its
// files as they were. It spares a request for each merged branch that nobody deleted.
func (r *run) isUnmerged(head gitrepo.Hash) bool {
	commit, err := r.repo.Commit(head)
	if err != nil || !isSealed(commit) {
		return false
	}
	paths, err := r.repo.Changed(commit.Parents[0], head)
	return err == nil && !slices.ContainsFunc(paths, func(path string) bool {
		before, _ := r.readFile(commit.Parents[0], path) // a missing file counts as empty
		now, _ := r.readFile(r.heads.Base, path)
		return before != now
	})
}
