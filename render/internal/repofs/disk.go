package repofs

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// A disk caches each answer of the underlying file system. It takes real paths.
type disk struct {
	fsys  fs.FS
	infos memo.Map[string, fs.FileInfo]
	links memo.Map[string, string]
	dirs  memo.Map[string, []fs.DirEntry]
	files memo.Map[string, []byte]
}

func (d *disk) lstat(name string) (fs.FileInfo, error) {
	return d.infos.Get(name, func() (fs.FileInfo, error) {
		info, err := fs.Lstat(d.fsys, name)
		if err != nil {
			return nil, err
		}
		return fileInfo{name: path.Base(name), size: info.Size(), mode: info.Mode()}, nil
	})
}

func (d *disk) readLink(name string) (string, error) {
	return d.links.Get(name, func() (string, error) {
		target, err := fs.ReadLink(d.fsys, name)
		if path.IsAbs(filepath.ToSlash(target)) || filepath.VolumeName(target) != "" {
			return "", ErrOutside
		}
		return filepath.ToSlash(target), err
	})
}

func (d *disk) readDir(name string) ([]fs.DirEntry, error) {
	return d.dirs.Get(name, func() ([]fs.DirEntry, error) {
		// Opening a named pipe would block.
		if info, err := d.lstat(name); err == nil && !info.IsDir() {
			return nil, fs.ErrInvalid
		}
		entries, err := fs.ReadDir(d.fsys, name)
		return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isGit(e.Name()) }), err
	})
}

func (d *disk) readFile(name string) ([]byte, error) {
	return d.files.Get(name, func() ([]byte, error) {
		info, err := d.lstat(name)
		switch {
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			return nil, errIrregular
		case info.Size() > maxFileSize:
			return nil, errTooLarge
		}
		data, err := fs.ReadFile(d.fsys, name)
		return slices.Clip(data), err
	})
}

// fileInfo is all that a render may know of a file or directory. The system's own takes five times the memory.
type fileInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }
