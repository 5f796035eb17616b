// Package repofs is a caching, read-only view of an untrusted repository. No
// path or symbolic link leads out of it, and .git does not exist in it.
package repofs

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// maxFileSize is well above the largest bundles of CRDs, which have about 5 MiB.
const maxFileSize = 16 << 20

// Reasons to refuse a path, inside an [fs.PathError].
var (
	ErrOutside   = errors.New("leads outside the repository; keep the file inside it, and make links relative")
	errLoop      = errors.New("is a loop of symbolic links; remove one of them")
	errTooLarge  = errors.New("is larger than 16 MiB; split it, or move it out of the app")
	errIrregular = errors.New("is not a regular file; name a file instead")
)

// An FS is one view of a repository. Paths are slash-separated and start at the
// root, which is ".". It is safe for concurrent use. Returned bytes are shared
// and must not be changed.
type FS struct {
	disk     *disk
	mounts   *mounts
	cache    *memo.Cache
	excluded Globs
	overlay  map[string][]byte
	overlaid map[string]map[string]bool // for each directory above a file of overlay, the names in it that lead to one
	hide     func(name string, mode fs.FileMode) Hidden
	trackers []*sync.Map // sets of real paths, of each listedDir and of remotes; the last is this view's own
}

// New returns a view of fsys, which must not change while the view is in use.
func New(fsys fs.FS) *FS {
	return &FS{disk: &disk{fsys: fsys}, cache: new(memo.Cache)}
}

// Cache returns what has been parsed from the repository's texts. All its views share that, and it ends with them.
func (f *FS) Cache() *memo.Cache { return f.cache }

// Overlay returns a view in which files, given by real path, replace or add to
// those of f. A nil one is deleted. Its reads count as reads of f.
func (f *FS) Overlay(files map[string][]byte) *FS {
	view := *f
	view.overlay = make(map[string][]byte, len(f.overlay)+len(files))
	maps.Copy(view.overlay, f.overlay)
	maps.Copy(view.overlay, files)
	view.overlaid = map[string]map[string]bool{}
	for name := range view.overlay {
		for dir := path.Dir(name); dir != name; name, dir = dir, path.Dir(dir) {
			if view.overlaid[dir] == nil {
				view.overlaid[dir] = map[string]bool{}
			}
			view.overlaid[dir][path.Base(name)] = true
		}
	}
	return &view
}

// Hidden says why a view lacks a path that the repository has, and what to do. It is an [fs.ErrNotExist].
type Hidden string

func (h Hidden) Error() string { return string(h) }

// Unwrap returns [fs.ErrNotExist].
func (Hidden) Unwrap() error { return fs.ErrNotExist }

// Hiding returns a view without the real paths for which hide gives a reason. Its reads count as reads of f.
func (f *FS) Hiding(hide func(name string, mode fs.FileMode) Hidden) *FS {
	view := *f
	view.hide = hide
	return &view
}

// Untracked returns a view whose reads are not recorded.
func (f *FS) Untracked() *FS {
	view := *f
	view.trackers = nil
	return &view
}

// Track returns a view that starts an empty record of [FS.Reads]. Its reads
// also count as reads of f.
func (f *FS) Track() *FS {
	view := *f
	view.trackers = append(slices.Clip(f.trackers), new(sync.Map))
	return &view
}

// Reads returns the sorted real paths of the files read since [FS.Track].
func (f *FS) Reads() []string { return tracked[string](f) }

// Listed returns the sorted real paths of the directories listed since [FS.Track].
func (f *FS) Listed() []string { return tracked[listedDir](f) }

type listedDir string

func tracked[T ~string](f *FS) []string {
	var names []string
	for _, name := range trackedKeys[T](f) {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return names
}

func trackedKeys[T comparable](f *FS) []T {
	if len(f.trackers) == 0 {
		return nil
	}
	var keys []T
	for key := range f.trackers[len(f.trackers)-1].Range {
		if key, ok := key.(T); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func track[T comparable](f *FS, name T) {
	for _, reads := range f.trackers {
		reads.Store(name, nil)
	}
}

// ReadFile returns the content of a regular file.
func (f *FS) ReadFile(name string) ([]byte, error) {
	resolved, err := f.Resolve(name)
	if err != nil {
		return nil, err
	}
	data, ok := f.overlay[resolved]
	if !ok {
		on, file := f.locate(resolved)
		data, err = on.readFile(file)
		if err != nil {
			return nil, pathError(name, err)
		}
		if on != f.disk {
			return data, nil
		}
	}
	track(f, resolved)
	return data, nil
}

// Stat describes the file or directory that name leads to.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	resolved, err := f.Resolve(name)
	if err != nil {
		return nil, err
	}
	info, err := f.lstat(resolved)
	if err != nil {
		return nil, pathError(name, err)
	}
	return info, nil
}

// ReadDir lists a directory, sorted by name. As with [fs.ReadDir], a symbolic
// link is listed as a link; [FS.Stat] says what it leads to.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := f.Resolve(name)
	if err != nil {
		return nil, err
	}
	on, there := f.locate(dir)
	entries, err := on.readDir(there)
	if err != nil && !f.overlaysDir(dir) {
		return nil, pathError(name, err)
	}
	track(f, listedDir(dir))
	entries = slices.Clone(entries)
	for child := range f.overlaid[dir] {
		at, listed := slices.BinarySearchFunc(entries, child, func(e fs.DirEntry, name string) int {
			return strings.Compare(e.Name(), name)
		})
		if listed {
			if data, isFile := f.overlay[path.Join(dir, child)]; isFile && data == nil {
				entries = slices.Delete(entries, at, at+1)
			}
			continue
		}
		if info, err := f.lstat(path.Join(dir, child)); err == nil {
			entries = slices.Insert(entries, at, fs.FileInfoToDirEntry(info))
		}
	}
	if f.hide != nil {
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return f.hide(path.Join(dir, e.Name()), e.Type()) != "" })
	}
	return entries, nil
}

// lstat describes a path whose directory is real.
func (f *FS) lstat(name string) (fs.FileInfo, error) {
	info, err := f.lstatHidden(name)
	if err == nil && f.hide != nil {
		if why := f.hide(name, info.Mode()); why != "" {
			return nil, why
		}
	}
	return info, err
}

// lstatHidden is lstat, also for what the view hides.
func (f *FS) lstatHidden(name string) (fs.FileInfo, error) {
	if isGit(path.Base(name)) {
		return nil, fs.ErrNotExist
	}
	if data, ok := f.overlay[name]; ok && data == nil {
		return nil, fs.ErrNotExist
	} else if ok {
		return fileInfo{name: path.Base(name), size: int64(len(data)), mode: 0o644}, nil
	}
	on, there := f.locate(name)
	info, err := on.lstat(there)
	if err != nil && f.overlaysDir(name) {
		return fileInfo{name: path.Base(name), mode: fs.ModeDir | 0o755}, nil
	}
	return info, err
}

func (f *FS) overlaysDir(dir string) bool { return dir != "." && f.overlaid[dir] != nil }

// isGit ignores case because some file systems do.
func isGit(name string) bool { return strings.EqualFold(name, ".git") }

// pathError names the path as the repository knows it, not as the machine does.
func pathError(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}

// maxLinks is Linux's own limit on the links followed for one path.
const maxLinks = 40

// Resolve returns the real path of an existing file or directory: clean, and
// with no symbolic link in it.
func (f *FS) Resolve(name string) (string, error) {
	if path.IsAbs(name) {
		return "", pathError(name, ErrOutside)
	}
	resolved, rest, links := ".", name, 0
	for rest != "" {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if _, there := f.locate(resolved); part == ".." && there == "." {
			return "", pathError(name, ErrOutside)
		}
		next := path.Join(resolved, part)
		info, err := f.lstat(next)
		if err != nil {
			return "", pathError(name, err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if rest != "" && !info.IsDir() {
				return "", pathError(name, fs.ErrNotExist)
			}
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", pathError(name, errLoop)
		}
		on, there := f.locate(next)
		target, err := on.readLink(there)
		if err == nil && strings.Contains(target, mountPrefix) {
			err = ErrOutside
		}
		if err != nil {
			return "", pathError(name, err)
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// Within reports whether a clean path is dir, or lies below it.
func Within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// RealPath is [FS.Resolve] for a path that may not resolve. A missing file has the path that it would have,
// and any other is returned as it is, for whoever reads it to report.
func (f *FS) RealPath(name string) string {
	if resolved, err := f.Resolve(name); err == nil {
		return resolved
	}
	if dir, rest, ok := f.Missing(name); ok {
		return path.Join(dir, rest)
	}
	return name
}
