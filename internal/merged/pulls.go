package merged

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/internal/words"
)

// slack covers the time from snug's commit to its pull request, and clocks that differ.
const slack = time.Hour

// A pull is a merged pull request with snug's data in its body.
type pull struct {
	forgeapi.Ended
	data   prdata.Body
	commit gitrepo.Hash
}

// readPulls returns them oldest first.
func (l *List) readPulls(ctx context.Context, opts Options) (pulls []pull) {
	if !opts.Forge.IsSet() {
		return nil
	}
	l.forge = opts.Forge.Kind()
	all, err := opts.Forge.ListMerged(ctx, opts.Since)
	if err != nil {
		l.Err = fmt.Errorf("a change that a squash left without trailers is missing: %w", err)
	}
	for _, p := range all {
		if data := prdata.Parse(p.Body); data.Record != nil || data.Newer {
			pulls = append(pulls, pull{p, data, plumbing.NewHash(p.MergeCommit)})
		}
	}
	slices.SortFunc(pulls, func(a, b pull) int { return a.MergedAt.Compare(b.MergedAt) })
	return pulls
}

func (p pull) changes() (changes []Change) {
	if p.data.Record == nil {
		return nil
	}
	for _, e := range p.data.Record.Entries {
		if c := ChangeOf(e); len(c.Moves) > 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

// addPulls adds what the trailers lack, and tells the others their pull request.
func (l *List) addPulls(pulls []pull, log gitrepo.Landings, base string) {
	landed, reverted := map[gitrepo.Hash]gitrepo.Landed{}, findReverts(log.Commits)
	for _, c := range log.Commits {
		landed[c.Hash] = c
	}
	var absent, newer, foreign []string
	for _, p := range pulls {
		commit, found := landed[p.commit]
		if !found && p.MergeCommit == p.Commit && p.Base == base {
			commit, found = landed[l.rebased(p)]
		}
		// Where the checkout cannot show the commit, the dates must do. Git's are in whole seconds, and GitLab's are not.
		mergedAt := p.MergedAt.Truncate(time.Second)
		unseen := p.commit.IsZero() || !mergedAt.After(log.ShallowAt)
		if !found && unseen && p.Base == base && !mergedAt.After(log.HeadAt) {
			commit, found = gitrepo.Landed{Hash: p.commit, By: p.commit, At: p.MergedAt}, true
		}
		switch number := l.forge.Ref(p.Number); {
		case !found && p.Mine && p.Base == base:
			absent = append(absent, number)
		case !found:
		case !p.Mine: // its author can write any data there, even after the merge
			if slices.ContainsFunc(p.changes(), func(c Change) bool { return l.inTrailers(p, commit, c) == nil }) {
				foreign = append(foreign, number)
			}
		case p.data.Newer:
			newer = append(newer, number)
		default:
			l.addPull(p, commit, reverted)
		}
	}
	l.leftOut(absent, "the checkout does not have the merge: check out "+base+", and run git pull")
	l.leftOut(newer, "a later snug wrote the data: upgrade snug")
	l.leftOut(foreign, l.forge.Say("the data counts only in pull requests of the token's own account: use the login that snug pr has"))
}

// rebased finds snug's commit by its trailers, or is zero. GitLab may rebase before a fast-forward, and then tells only the old head.
func (l *List) rebased(p pull) gitrepo.Hash {
	for _, c := range p.changes() {
		if known := l.inTrailers(p, gitrepo.Landed{At: p.MergedAt.Add(slack)}, c); known != nil {
			return known.Commit
		}
	}
	return gitrepo.Hash{}
}

func (l *List) leftOut(numbers []string, why string) {
	const most = 8 // fits a line
	if len(numbers) > 0 {
		l.Notices = append(l.Notices,
			fmt.Sprintf("left out %s (%s), as %s", words.Count(len(numbers), l.forge.Say("merged pull request")), words.Some(numbers, most), why))
	}
}

func (l *List) addPull(p pull, commit gitrepo.Landed, reverted reverts) {
	for _, c := range p.changes() {
		if known := l.inTrailers(p, commit, c); known != nil {
			known.App, known.Cluster, known.PullRequest, known.URL = c.App, c.Cluster, p.Number, p.URL
			if known.Time.Before(p.MergedAt.Add(-slack)) { // a fast-forward keeps the commit's date
				known.Time = p.MergedAt
			}
			continue
		}
		c.setCommit(commit, reverted)
		c.PullRequest, c.URL = p.Number, p.URL
		// The others stay in Git's order, which dates need not follow.
		at := len(l.Changes)
		for at > 0 && l.Changes[at-1].Time.After(c.Time) {
			at--
		}
		l.Changes = slices.Insert(l.Changes, at, c)
	}
}

// inTrailers finds a pull request's change among those of the trailers, or is nil. After a rebase, snug's commit may
// be any of the pull request's, so it is known by its date.
func (l *List) inTrailers(p pull, commit gitrepo.Landed, c Change) *Change {
	for i, known := range slices.Backward(l.Changes) {
		whileOpen := known.Time.After(p.OpenedAt.Add(-slack)) && known.Time.Before(p.MergedAt.Add(slack))
		switch {
		case known.PullRequest != 0 || !known.Of(c.App, c.Workload, c.Container):
		case known.Merge == p.commit: // whatever the values, since a run may have stopped between its push and the new body
			return &l.Changes[i]
		case (known.Merge == commit.By || whileOpen && !known.Time.After(commit.At)) && known.sameAs(c):
			return &l.Changes[i]
		}
	}
	return nil
}
