package gitrepo

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxLinks is Linux's limit on the symlinks in one path.
const maxLinks = 40

var errOutside = fmt.Errorf("a symlink leads outside the repository: %w", fs.ErrNotExist)

// FS returns the files of a fetched commit. It implements [fs.ReadLinkFS], is
// safe for concurrent use, and shows a submodule as an empty directory.
func (r *Repo) FS(commit Hash) (fs.FS, error) {
	c, err := r.Commit(commit)
	if err != nil {
		return nil, err
	}
	return treeFS{node{r, object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: c.Tree}}}, nil
}

func (r *Repo) entries(hash Hash) ([]object.TreeEntry, error) {
	if hash.IsZero() {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trees[hash] == nil {
		tree, err := object.GetTree(r.store, hash)
		if err != nil {
			return nil, err
		}
		r.trees[hash] = tree
	}
	return r.trees[hash].Entries, nil
}

type treeFS struct{ root node }

// find walks to name as a kernel would, so ".." after a symlink leaves its target.
func (t treeFS) find(name string, followLast bool) (node, error) {
	if !fs.ValidPath(name) {
		return node{}, fs.ErrInvalid
	}
	stack, rest := []node{t.root}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		part, here := rest[0], stack[len(stack)-1]
		rest = rest[1:]
		switch {
		case !here.IsDir():
			return node{}, syscall.ENOTDIR
		case part == "." || part == "":
			continue
		case part == ".." && len(stack) == 1:
			return node{}, errOutside
		case part == "..":
			stack = stack[:len(stack)-1]
			continue
		}
		next, err := here.child(part)
		if err != nil {
			return node{}, err
		}
		if next.entry.Mode != filemode.Symlink || len(rest) == 0 && !followLast {
			stack = append(stack, next)
			continue
		}
		target, err := next.content()
		switch links++; {
		case err != nil:
			return node{}, err
		case links > maxLinks:
			return node{}, syscall.ELOOP
		case path.IsAbs(string(target)):
			return node{}, errOutside
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	found := stack[len(stack)-1]
	found.entry.Name = path.Base(name)
	return found, nil
}

func (t treeFS) Open(name string) (fs.File, error) {
	n, err := t.find(name, true)
	if err == nil {
		var f fs.File
		if f, err = n.open(); err == nil {
			return f, nil
		}
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: err}
}

func (t treeFS) Stat(name string) (fs.FileInfo, error)  { return t.stat(name, true) }
func (t treeFS) Lstat(name string) (fs.FileInfo, error) { return t.stat(name, false) }

func (t treeFS) stat(name string, follow bool) (fs.FileInfo, error) {
	n, err := t.find(name, follow)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return n, nil
}

func (t treeFS) ReadLink(name string) (string, error) {
	var target []byte
	n, err := t.find(name, false)
	if err == nil && n.entry.Mode != filemode.Symlink {
		err = fs.ErrInvalid
	}
	if err == nil {
		target, err = n.content()
	}
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	return string(target), nil
}
