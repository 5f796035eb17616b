package pr

import (
	"io/fs"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/render"
)

// readTip judges a branch's head against the proved plan, which may be nil.
func (r *run) readTip(branch string, plan *gitops.Plan) (tip, error) {
	hash, found := r.heads.Branches[branch]
	if !found {
		return tip{}, nil
	}
	commit, err := r.repo.Commit(hash)
	t := tip{hash: hash.String(), ours: err == nil && isSealed(commit)}
	if t.ours && plan != nil {
		t.current, err = r.givesFiles(commit.Parents[0], hash, plan.Change().Files)
	}
	return t, err
}

// givesFiles reports whether merging head into today's base makes exactly these edits.
func (r *run) givesFiles(parent, head gitrepo.Hash, files []render.File) (bool, error) {
	paths, err := r.repo.Changed(parent, head)
	if err != nil || !slices.EqualFunc(paths, files, func(path string, f render.File) bool { return path == f.Path }) {
		return false, err
	}
	for _, f := range files {
		ancestor, err := r.readFile(parent, f.Path)
		if err != nil {
			return false, err
		}
		ours, err := r.readFile(head, f.Path)
		if err != nil {
			return false, err
		}
		if merged, clean := merge(ancestor, ours, string(f.Old)); !clean || merged != string(f.New) {
			return false, nil
		}
	}
	return true, nil
}

func (r *run) readFile(commit gitrepo.Hash, path string) (string, error) {
	files, err := r.repo.FS(commit)
	if err != nil {
		return "", err
	}
	data, err := fs.ReadFile(files, path)
	return string(data), err
}

// merge joins two sets of line edits. As in Git, edits that touch conflict.
func merge(ancestor, ours, theirs string) (merged string, clean bool) {
	mine, others := udiff.Lines(ancestor, ours), udiff.Lines(ancestor, theirs)
	for _, a := range mine {
		if slices.ContainsFunc(others, func(b udiff.Edit) bool { return a.Start <= b.End && b.Start <= a.End }) {
			return "", false
		}
	}
	merged, err := udiff.Apply(ancestor, slices.Concat(mine, others))
	return merged, err == nil
}
