package gitrepo

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A node is an entry of a tree, and its own [fs.FileInfo].
type node struct {
	repo  *Repo
	entry object.TreeEntry
}

func (n node) Name() string     { return n.entry.Name }
func (n node) IsDir() bool      { return n.Mode().IsDir() }
func (node) ModTime() time.Time { return time.Time{} }
func (node) Sys() any           { return nil }

func (n node) Mode() fs.FileMode {
	switch n.entry.Mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	}
	return 0o644
}

func (n node) Size() int64 {
	if n.IsDir() {
		return 0
	}
	n.repo.mu.Lock()
	defer n.repo.mu.Unlock()
	size, _ := n.repo.store.EncodedObjectSize(n.entry.Hash) // reading the file reports the error
	return size
}

func (n node) children() ([]object.TreeEntry, error) {
	if n.entry.Mode == filemode.Submodule {
		return nil, nil
	}
	return n.repo.entries(n.entry.Hash)
}

func (n node) child(name string) (node, error) {
	entries, err := n.children()
	if err != nil {
		return node{}, err
	}
	for _, e := range entries {
		if e.Name == name {
			return node{n.repo, e}, nil
		}
	}
	return node{}, fs.ErrNotExist
}

func (n node) content() ([]byte, error) {
	n.repo.mu.Lock()
	defer n.repo.mu.Unlock()
	blob, err := n.repo.store.EncodedObject(plumbing.BlobObject, n.entry.Hash)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(reader)
	return data, errors.Join(err, reader.Close())
}

func (n node) open() (fs.File, error) {
	if !n.IsDir() {
		data, err := n.content()
		return openFile{bytes.NewReader(data), n}, err
	}
	entries, err := n.children()
	dir := &openDir{info: n}
	for _, e := range entries {
		dir.rest = append(dir.rest, fs.FileInfoToDirEntry(node{n.repo, e}))
	}
	slices.SortFunc(dir.rest, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return dir, err
}

type openFile struct {
	*bytes.Reader
	info node
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (openFile) Close() error                 { return nil }

type openDir struct {
	info node
	rest []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (*openDir) Close() error                 { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.rest) {
		n = len(d.rest)
	}
	entries := d.rest[:n:n]
	d.rest = d.rest[n:]
	return entries, nil
}
