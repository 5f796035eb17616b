package pr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/linediff"
	"github.com/snug-k8s/snug/render"
)

// branches is the Git side of a run: the base and snug's branches, as they were fetched.
type branches struct {
	repo  *gitrepo.Repo
	heads gitrepo.Heads
	files fs.FS     // of the base
	at    time.Time // when the fetch began
}

func (b *branches) fetch(ctx context.Context, base string) (err error) {
	b.at = time.Now()
	b.heads, err = b.repo.Fetch(ctx, base, branchPrefix)
	if err != nil {
		return err
	}
	b.files, err = b.repo.FS(b.heads.Base)
	return err
}

// readTip judges a branch's head against the proved plan, which may be nil.
func (b *branches) readTip(branch string, plan *gitops.Plan) (tip, error) {
	hash, found := b.heads.Branches[branch]
	if !found {
		return tip{}, nil
	}
	commit, err := b.repo.Commit(hash)
	t := tip{hash: hash.String(), ours: err == nil && isSealed(commit)}
	if t.ours && plan != nil {
		t.current, err = b.givesFiles(commit.Parents[0], hash, plan.Change().Files)
	}
	return t, err
}

// givesFiles reports whether merging head into today's base makes exactly these edits.
func (b *branches) givesFiles(parent, head gitrepo.Hash, files []render.File) (bool, error) {
	paths, err := b.repo.Changed(parent, head)
	if err != nil || !slices.EqualFunc(paths, files, func(path string, f render.File) bool { return path == f.Path }) {
		return false, err
	}
	for _, f := range files {
		ancestor, err := b.readFile(parent, f.Path)
		created := errors.Is(err, fs.ErrNotExist)
		if err != nil && !created {
			return false, err
		}
		if created != f.Create { // The base has gained or lost the file, and Git would see a conflict.
			return false, nil
		}
		ours, err := b.readFile(head, f.Path)
		if err != nil {
			return false, err
		}
		if merged, clean := linediff.Merge(ancestor, ours, string(f.Old)); !clean || merged != string(f.New) {
			return false, nil
		}
	}
	return true, nil
}

func (b *branches) readFile(commit gitrepo.Hash, path string) (string, error) {
	files, err := b.repo.FS(commit)
	if err != nil {
		return "", err
	}
	data, err := fs.ReadFile(files, path)
	return string(data), err
}

// isUnmerged reports whether head is snug's commit, and the files that it edits have not changed in the base since.
func (b *branches) isUnmerged(head gitrepo.Hash) bool {
	commit, err := b.repo.Commit(head)
	if err != nil || !isSealed(commit) {
		return false
	}
	paths, err := b.repo.Changed(commit.Parents[0], head)
	return err == nil && !slices.ContainsFunc(paths, func(path string) bool {
		before, _ := b.readFile(commit.Parents[0], path) // a missing file counts as empty
		now, _ := b.readFile(b.heads.Base, path)
		return before != now
	})
}

// push replaces a branch with one commit on the base, unless it moved since the fetch. A signer, if given, makes the commit.
func (b *branches) push(
	ctx context.Context, branch, message string, files []render.File, now time.Time, signer forgeapi.Signer,
) (commit string, err error) {
	if name := b.heads.InTheWay; name != "" {
		err := fmt.Errorf("the repository has a branch named %s, and Git cannot have %s beside it: rename or delete it", name, branch)
		return "", failure.Mark(failure.Run, err)
	}
	edits := convert.Slice(files, func(f render.File) gitrepo.Edit { return gitrepo.Edit{Path: f.Path, Content: f.New} })
	request := forgeapi.CommitRequest{Parent: b.heads.Base.String()}
	draft, err := b.repo.Draft(b.heads.Base, edits, author, now, func(tree gitrepo.Hash) string {
		request.Message, request.Tree = seal(message, b.heads.Base, tree), tree.String()
		return request.Message
	})
	if err != nil {
		return "", fmt.Errorf("%w: %w", errProposal, err)
	}
	if signer == nil {
		return draft.Hash.String(), b.repo.Push(ctx, branch, b.heads.Branches[branch], draft)
	}
	for _, f := range files {
		info, err := fs.Stat(b.files, f.Path) // fails for a new file
		executable := err == nil && info.Mode()&0o100 != 0
		request.Files = append(request.Files, forgeapi.File{Path: f.Path, Content: f.New, Executable: executable})
	}
	hash, err := signer.Commit(ctx, request)
	if err != nil {
		return "", err
	}
	return hash, b.repo.Move(ctx, branch, b.heads.Branches[branch], hash)
}

// delete removes a branch, unless it moved since the fetch.
func (b *branches) delete(ctx context.Context, branch string) error {
	return b.repo.Delete(ctx, branch, b.heads.Branches[branch])
}
