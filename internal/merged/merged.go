// Package merged lists snug's merged changes, from the trailers of a checkout's commits and
// the data in merged pull requests, and tells what a value was before them.
package merged

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

// None stands for a value that was not set.
const None = "none"

// A Change is what one commit or pull request did to one container.
type Change struct {
	Commit gitrepo.Hash
	Parent gitrepo.Hash // has the files as they were before; zero if that is not known
	// Merge brought the commit in, at Time. After a squash or a rebase it is the commit itself.
	Merge gitrepo.Hash
	Time  time.Time
	// App and Cluster may be spelled as [Plain] does. Cluster is "" if the app had none, or snug did not yet record it.
	App, Cluster string
	Workload     size.WorkloadID
	Container    string
	Moves        []Move
	// TakesBack are the fields in which it undid a cut that had regressed.
	TakesBack []size.Field
	// Reverted says that git revert has undone it.
	Reverted bool
	// PullRequest and URL are set if the forge was asked, and has it.
	PullRequest int
	URL         string
}

// A Move is one value's part of a change. Key is a field, "resizePolicy.cpu", "heap.-Xmx"
// or an autoscaler's "Kind/name.cpu".
type Move struct{ Key, Old, New string }

// Sizes returns the requests and limits that changed.
func (c Change) Sizes() (before, after size.Resources) {
	for _, m := range c.Moves {
		if r, err := size.Parse(m.Key + "=" + m.Old); err == nil {
			before = before.With(size.Field(m.Key), r.Get(size.Field(m.Key)))
		}
		if r, err := size.Parse(m.Key + "=" + m.New); err == nil {
			after = after.With(size.Field(m.Key), r.Get(size.Field(m.Key)))
		}
	}
	return before, after
}

// CommitText is the commit's hash, or "" if the forge did not name it.
func (c Change) CommitText() string {
	if c.Commit.IsZero() {
		return ""
	}
	return c.Commit.String()
}

// OfApp reports whether the change is to this app.
func (c Change) OfApp(app string) bool { return c.App == app || c.App == Plain(app) }

// Of reports whether the change is to this container.
func (c Change) Of(app string, id size.WorkloadID, container string) bool {
	return c.Container == container && (c.Workload == id || c.Workload.String() == Plain(id.String())) && c.OfApp(app)
}

// Options say where to read.
type Options struct {
	Root string // of the checkout
	// Fetched, unless nil, is read in place of a checkout.
	Fetched *Fetched
	// Forge, unless nil, is asked for the pull requests that were merged since Since. Base is the branch that they usually go to.
	Forge *forgeapi.Client
	Since time.Time
	Base  string
	// OpenCuts asks a [Source] for all of [List.Open]. Otherwise the reverts are enough.
	OpenCuts bool
	// Horizon, unless zero, is how far back commits must be read.
	Horizon time.Time
}

// Fetched is a branch's head as the remote had it at a time. It has every pull request that was merged by then.
type Fetched struct {
	Repo *gitrepo.Repo
	Head gitrepo.Hash
	At   time.Time
}

func (o Options) log(ctx context.Context, keep func(gitrepo.Hash, string) bool) (gitrepo.Landings, error) {
	filter := gitrepo.LogFilter{Keep: keep, Since: o.Horizon}
	if o.Fetched == nil {
		return gitrepo.Log(ctx, o.Root, filter)
	}
	log, err := o.Fetched.Repo.Log(ctx, o.Fetched.Head, filter)
	if !log.ShallowAt.IsZero() {
		// Commits' dates cannot tell which merges the little that was fetched leaves out.
		log.ShallowAt, log.HeadAt = o.Fetched.At, o.Fetched.At
	}
	return log, err
}

// A List is the changes that a checkout contains, oldest first, and what may be missing from them.
type List struct {
	Changes []Change
	// ShallowAt is zero unless the checkout is shallow. Then commits up to that time may be missing.
	ShallowAt time.Time
	// Notices name the pull requests that were left out, each with a remedy.
	Notices []string
	// Err says why some could not be read. If the forge failed, the changes in trailers are listed all the same.
	Err error
	// Open is what snug's open pull requests propose, if the reader knows them.
	Open []prdata.Entry

	// FromForge says that pull requests were asked for.
	FromForge bool
	fetched   bool
	forge     *forgeapi.Kind // nil unless one was asked
}

// Incomplete says why changes since a time may be missing, with a remedy, or is "".
func (l *List) Incomplete(since time.Time) string {
	switch {
	case l.Err != nil:
		return "the merged changes could not be read, and snug verify says why"
	case l.FromForge || !l.ShallowAt.After(since):
		return ""
	case l.fetched:
		return "merged pull requests are not read without a login: set SNUG_TOKEN"
	}
	return l.Shallow()
}

// Shallow says what a shallow checkout could not show, and the remedy.
func (l *List) Shallow() string {
	return fmt.Sprintf("the history is shallow, so commits before %s may be missing: "+
		"run git fetch --unshallow, or in a workflow set fetch-depth: 0 (on GitLab, GIT_DEPTH: 0)", words.Minute(l.ShallowAt))
}

// Read joins the trailers with the pull requests' data, so that a squash that rewrites the message loses nothing.
func Read(ctx context.Context, opts Options) (*List, error) {
	list := &List{FromForge: opts.Forge.IsSet(), fetched: opts.Fetched != nil}
	pulls := list.readPulls(ctx, opts)
	merges := map[gitrepo.Hash]bool{}
	for _, p := range pulls {
		merges[p.commit] = true
	}
	log, err := opts.log(ctx, func(hash gitrepo.Hash, message string) bool {
		return merges[hash] || strings.Contains(message, "Snug-") || strings.Contains(message, "This reverts ")
	})
	if err != nil {
		return nil, err
	}
	list.ShallowAt = log.ShallowAt
	if err := list.addTrailers(log.Commits, findReverts(log.Commits)); err != nil {
		return nil, err
	}
	list.addPulls(pulls, log, opts.Base)
	return list, nil
}

func (l *List) addTrailers(commits []gitrepo.Landed, reverted reverts) error {
	for _, c := range commits {
		if later := laterSeal.FindStringSubmatch(c.Message); later != nil && !reverted.has(c) {
			return fmt.Errorf("commit %.12s has trailers of version %s, and this snug reads version 1: upgrade snug", c.Hash, later[1])
		}
		for _, change := range parseTrailers(c.Message) {
			change.setCommit(c, reverted)
			if !repeats(l.Changes, change) {
				l.Changes = append(l.Changes, change)
			}
		}
	}
	return nil
}

func (c *Change) setCommit(commit gitrepo.Landed, reverted reverts) {
	c.Commit, c.Parent, c.Merge, c.Time, c.Reverted = commit.Hash, commit.Parent, commit.By, commit.At, reverted.has(commit)
}

// sameAs reports whether a change from a trailer says what another says.
func (c Change) sameAs(other Change) bool {
	return c.Of(other.App, other.Workload, other.Container) && slices.Equal(c.Moves, other.Moves)
}

// repeats reports a change that a merge's own message quotes.
func repeats(earlier []Change, c Change) bool {
	for _, e := range slices.Backward(earlier) {
		if e.Merge != c.Merge {
			break
		}
		if c.Commit == c.Merge && e.sameAs(c) {
			return true
		}
	}
	return false
}

// reverts has the hashes of the reverted commits.
type reverts map[string]bool

func (r reverts) has(c gitrepo.Landed) bool { return r[c.Hash.String()] || r[c.By.String()] }

// findReverts goes from the newest commit, so that a revert that was itself reverted does not count.
func findReverts(commits []gitrepo.Landed) reverts {
	reverted := reverts{}
	for _, c := range slices.Backward(commits) {
		if !reverted.has(c) {
			for _, match := range revert.FindAllStringSubmatch(c.Message, -1) {
				reverted[match[1]] = true
			}
		}
	}
	return reverted
}
