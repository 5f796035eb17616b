package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
)

// Init makes a bare repository in dir whose branch main has one commit, of the
// regular files in fsys.
func Init(ctx context.Context, dir string, fsys fs.FS, author Author, when time.Time) (err error) {
	var edits []Edit
	err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		edits = append(edits, Edit{Path: name, Content: data})
		return err
	})
	if err != nil {
		return err
	}
	options := &git.PlainInitOptions{Bare: true, InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}}
	if _, err := git.PlainInitWithOptions(dir, options); err != nil {
		return fmt.Errorf("make a repository in %s: %w", dir, err)
	}
	r, err := openLocal(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	draft, err := r.Draft(Hash{}, edits, author, when, func(Hash) string { return "Add the manifests\n" })
	if err != nil {
		return err
	}
	return r.Push(ctx, "main", Hash{}, draft)
}
