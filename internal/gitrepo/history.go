package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

var sparse = regexp.MustCompile(`(?im)^\s*sparseCheckout\s*=\s*true`)

// A History relates a checkout's HEAD to a base. What the checkout lacks is
// fetched from its remote into a temporary directory.
type History struct {
	// Head is checked out, Tip is where the base is now, and MergeBase is where the two parted.
	Head, Tip, MergeBase Hash

	root        string
	from        *Remote // where the base is; nil for the checkout, or else its remote
	credentials Credentials
	partial     bool    // the checkout has commits without their files
	repos       []*Repo // the checkout, and then its remote if that was needed
}

// OpenHistory finds the merge base of the checkout at root and base, which is a
// branch, a remote branch, a tag or a commit. The caller must close the result.
func OpenHistory(ctx context.Context, root, base string, credentials Credentials) (*History, error) {
	return openHistory(ctx, root, base, nil, credentials)
}

// FetchHistory is [OpenHistory] for a branch or commit of a given remote. No reference of the checkout can stand for it.
func FetchHistory(ctx context.Context, root, base string, from Remote, credentials Credentials) (*History, error) {
	return openHistory(ctx, root, base, &from, credentials)
}

func openHistory(ctx context.Context, root, base string, from *Remote, credentials Credentials) (*History, error) {
	if !isCheckout(root) {
		return nil, fmt.Errorf("%s is not in a Git checkout, so there is no base to compare with: run snug in one", root)
	}
	common := commonDirOf(gitDir(root))
	if err := checkNotSparse(root, common); err != nil {
		return nil, err
	}
	h, err := OpenCheckout(root)
	if err != nil {
		return nil, err
	}
	h.from, h.credentials, h.partial = from, credentials, isPartial(common)
	if err := h.findMergeBase(ctx, base); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Close removes what was fetched.
func (h *History) Close() (err error) {
	for _, r := range h.repos {
		err = errors.Join(err, r.Close())
	}
	return err
}

// FS returns the files of the tip, the merge base or the merged branch.
func (h *History) FS(commit Hash) (files fs.FS, err error) {
	for _, r := range slices.Backward(h.repos) {
		files, err = r.FS(commit)
		if err == nil {
			break
		}
	}
	return files, err
}

// isPartial reports whether the clone was filtered, and so lacks the files of other commits.
func isPartial(dir string) bool {
	packs, _ := os.ReadDir(filepath.Join(dir, "objects", "pack")) // there may be none
	return slices.ContainsFunc(packs, func(e fs.DirEntry) bool { return filepath.Ext(e.Name()) == ".promisor" })
}

// checkNotSparse refuses a sparse checkout. The setting is in the common directory's configuration, or in a worktree's own.
func checkNotSparse(root, common string) error {
	for _, file := range []string{filepath.Join(common, "config"), filepath.Join(gitDir(root), "config.worktree")} {
		if data, err := os.ReadFile(file); err == nil && sparse.Match(data) {
			return errors.New("the checkout is sparse, so the apps that it leaves out would seem removed: run git sparse-checkout disable")
		}
	}
	return nil
}

// ErrNoCommit says that a checkout has no history yet, as after git init.
var ErrNoCommit = errors.New("HEAD names no commit: commit the manifests first")

// OpenCheckout returns a history that knows only its Head. The caller must close it.
func OpenCheckout(root string) (*History, error) {
	checkout, err := openLocal(root)
	if err != nil {
		return nil, err
	}
	h := &History{root: root, repos: []*Repo{checkout}}
	data, err := os.ReadFile(filepath.Join(gitDir(root), "HEAD"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: repair the checkout", err), h.Close())
	}
	h.Head = h.resolve(strings.TrimPrefix(strings.TrimSpace(string(data)), "ref: "))
	if h.Head.IsZero() {
		return nil, errors.Join(ErrNoCommit, h.Close())
	}
	return h, nil
}

// resolve looks in the checkout as Git would, and then among origin's branches. It is zero for no match.
func (h *History) resolve(revision string) Hash {
	name, steps := revision, ""
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		name, steps = revision[:i], revision[i:]
	}
	store, start := h.repos[0].store, name
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/", "refs/remotes/origin/"} {
		if ref, err := storer.ResolveReference(store, plumbing.ReferenceName(prefix+name)); err == nil {
			start = ref.Hash().String()
			break
		}
	}
	if name == "HEAD" {
		start = h.Head.String() // a linked worktree has its own
	}
	hash, err := (&git.Repository{Storer: store}).ResolveRevision(plumbing.Revision(start + steps))
	if err != nil {
		return Hash{}
	}
	return *hash
}

// commit returns nil for one that is in neither place.
func (h *History) commit(hash Hash) *object.Commit {
	for _, r := range h.repos {
		if c, err := object.GetCommit(r.store, hash); err == nil {
			return c
		}
	}
	return nil
}

// setMergeBase sets MergeBase, unless history that is missing could hold a better one.
func (h *History) setMergeBase() bool {
	found, complete := mergeBase(h.Head, h.Tip, h.commit)
	if found.IsZero() || h.commit(found) == nil {
		return false
	}
	h.MergeBase = found
	return complete || found == h.Tip || found == h.Head || slices.Contains(h.commit(h.Head).ParentHashes, found)
}

// historyDepths are fetched in turn: the tip, a busy week or two, and all of it.
var historyDepths = []int{1, 200, 0}

// findMergeBase fetches more and more history, until the merge base is certain.
func (h *History) findMergeBase(ctx context.Context, base string) error {
	if h.from == nil {
		h.Tip = h.resolve(base)
	}
	if !h.Tip.IsZero() && !h.partial && h.setMergeBase() {
		return nil
	}
	remote, err := h.remote()
	switch {
	case err != nil && h.Tip.IsZero():
		return fmt.Errorf("the checkout has no branch or commit %q, and no remote to fetch it from: check --base", base)
	case err != nil:
		return noMergeBase(base)
	}
	lacking := h.missingParents()
	choose := func(refs references) ([]Hash, error) { return h.wants(base, refs, lacking) }
	for _, depth := range historyDepths {
		err := h.fetch(ctx, remote, depth, choose)
		if err != nil && len(lacking) > 0 {
			// A server may refuse commits that a forced push left unreachable. The base's history can still be enough.
			lacking = nil
			err = h.fetch(ctx, remote, depth, choose)
		}
		if err != nil {
			return fmt.Errorf("fetch the base from %s: %w", remote, err)
		}
		if h.setMergeBase() {
			return nil
		}
	}
	return noMergeBase(base)
}

func (h *History) remote() (Remote, error) {
	if h.from != nil {
		return *h.from, nil
	}
	return RemoteOf(h.root)
}

func noMergeBase(base string) error {
	return fmt.Errorf("found no commit that HEAD and %q share: "+
		"check --base, or fetch more history (git fetch --unshallow; in a workflow, fetch-depth: 0; in a pipeline, GIT_DEPTH: 0)", base)
}

func (h *History) fetch(ctx context.Context, remote Remote, depth int, choose func(references) ([]Hash, error)) error {
	if len(h.repos) == 1 {
		repo, err := Open(remote, h.credentials)
		if err != nil {
			return err
		}
		h.repos = append(h.repos, repo)
	}
	peer := h.repos[1].peer
	if s, ok := peer.(*server); ok {
		s.depth = depth
	}
	return peer.fetch(ctx, choose)
}

// missingParents returns the parents at which a shallow checkout's history stops.
func (h *History) missingParents() (parents []Hash) {
	shallow, _ := h.repos[0].store.Shallow() // a full checkout has none
	for _, hash := range shallow {
		if c := h.commit(hash); c != nil {
			parents = append(parents, c.ParentHashes...)
		}
	}
	return parents
}

// wants sets Tip, and returns the commits to fetch: the tip and the head. If a later push has moved the
// head's branch, the server no longer offers the head, and the parents that the checkout lacks take its place.
func (h *History) wants(base string, refs references, lacking []Hash) ([]Hash, error) {
	branch := base
	for _, prefix := range []string{"refs/heads/", "refs/remotes/", "origin/"} {
		branch = strings.TrimPrefix(branch, prefix)
	}
	switch tip, found := refs.branches[branch]; {
	case found:
		h.Tip = tip
	case plumbing.IsHash(base):
		h.Tip = plumbing.NewHash(base)
	case h.Tip.IsZero():
		return nil, missingBase(branch, refs)
	}
	wants := []Hash{h.Tip}
	if !refs.anyCommit && !refs.offered[h.Tip] {
		wants = slices.Collect(maps.Values(refs.branches))
	}
	if refs.offered[h.Head] {
		lacking = []Hash{h.Head}
	}
	wants = append(wants, lacking...)
	plumbing.HashesSort(wants)
	return slices.Compact(wants), nil
}

// MergedBranch returns the second parent of a Head that is a merge, and makes it readable with [History.FS].
func (h *History) MergedBranch(ctx context.Context) (Hash, error) {
	parents := h.commit(h.Head).ParentHashes
	if len(parents) != 2 {
		return Hash{}, fmt.Errorf("%.7s is not a merge of two commits", h.Head)
	}
	return parents[1], h.Fetch(ctx, parents[1])
}

// Fetch makes a commit readable with [History.FS].
func (h *History) Fetch(ctx context.Context, commit Hash) error {
	if !h.partial && h.commit(commit) != nil {
		return nil
	}
	remote, err := h.remote()
	if err == nil {
		err = h.fetch(ctx, remote, 1, func(references) ([]Hash, error) { return []Hash{commit}, nil })
	}
	if err != nil {
		return fmt.Errorf("fetch %.7s: %w", commit, err)
	}
	return nil
}
