package review

import (
	"io"
	"io/fs"
	"strings"
)

// An overlay gives existing files other content.
type overlay struct {
	under fs.FS
	files map[string]string
}

func (o overlay) ReadLink(name string) (string, error) { return fs.ReadLink(o.under, name) }

func (o overlay) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(o.under, name) }

func (o overlay) Stat(name string) (fs.FileInfo, error) { return fs.Stat(o.under, name) }

func (o overlay) Open(name string) (fs.File, error) {
	file, err := o.under.Open(name)
	if text, ok := o.files[name]; ok && err == nil {
		return overlaid{file, strings.NewReader(text)}, nil
	}
	return file, err
}

type overlaid struct {
	fs.File
	content io.Reader
}

func (f overlaid) Read(p []byte) (int, error) { return f.content.Read(p) }
