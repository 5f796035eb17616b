package repofs

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// disk asks the underlying file system each question once. It takes real paths.
type disk struct {
	fsys  fs.FS
	infos answers[fs.FileInfo]
	links answers[string]
	dirs  answers[[]fs.DirEntry]
	files answers[[]byte]
}

type answers[T any] struct{ byPath sync.Map }

func (a *answers[T]) get(name string, ask func() (T, error)) (T, error) {
	answer, ok := a.byPath.Load(name)
	if !ok {
		answer, _ = a.byPath.LoadOrStore(name, sync.OnceValues(ask))
	}
	return answer.(func() (T, error))()
}

func (d *disk) lstat(name string) (fs.FileInfo, error) {
	return d.infos.get(name, func() (fs.FileInfo, error) { return fs.Lstat(d.fsys, name) })
}

func (d *disk) readLink(name string) (string, error) {
	return d.links.get(name, func() (string, error) {
		target, err := fs.ReadLink(d.fsys, name)
		if path.IsAbs(filepath.ToSlash(target)) || filepath.VolumeName(target) != "" {
			return "", ErrOutside
		}
		return filepath.ToSlash(target), err
	})
}

func (d *disk) readDir(name string) ([]fs.DirEntry, error) {
	return d.dirs.get(name, func() ([]fs.DirEntry, error) {
		// Opening a named pipe would block.
		if info, err := d.lstat(name); err == nil && !info.IsDir() {
			return nil, fs.ErrInvalid
		}
		entries, err := fs.ReadDir(d.fsys, name)
		return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isGit(e.Name()) }), err
	})
}

func (d *disk) readFile(name string) ([]byte, error) {
	return d.files.get(name, func() ([]byte, error) {
		info, err := d.lstat(name)
		switch {
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			return nil, ErrIrregular
		case info.Size() > MaxFileSize:
			return nil, ErrTooLarge
		}
		data, err := fs.ReadFile(d.fsys, name)
		return slices.Clip(data), err
	})
}

// overlayInfo describes a file or directory that exists in an overlay.
type overlayInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i overlayInfo) Name() string       { return i.name }
func (i overlayInfo) Size() int64        { return i.size }
func (i overlayInfo) Mode() fs.FileMode  { return i.mode }
func (i overlayInfo) ModTime() time.Time { return time.Time{} }
func (i overlayInfo) IsDir() bool        { return i.mode.IsDir() }
func (i overlayInfo) Sys() any           { return nil }
