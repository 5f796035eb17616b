// Package scaffold makes the files that a repository needs to start with snug.
package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/forgeapi"
)

// Options say what to make.
type Options struct {
	Prometheus string // a URL without secrets, or ""
	Workflows  bool
	Forge      *forgeapi.Kind
	// Action is what the workflows use. Without it they have [Placeholder].
	Action string
	// Image is what a pipeline on GitLab runs in. Without it the pipeline has [ImagePlaceholder].
	Image string
	// Scan lists the whole repository under a configuration.
	Scan func(*config.Config) (*gitops.Plan, error)
	// Survey is [Survey], and is called only for a new configuration.
	Survey func() (*Fleet, error)
}

// A File is one that does not exist yet.
type File struct {
	Path string // from the repository's root, with slashes
	Data []byte
}

// A Scaffold is what to write. Nothing has been written.
type Scaffold struct {
	Files []File
	// Kept are the files that are there already, in place of new ones.
	Kept []string
	// Config and Plan are how the repository will read afterwards.
	Config *config.Config
	Plan   *gitops.Plan
	// Forge runs the workflows. It is the options' unless the repository has another's directory for them.
	Forge *forgeapi.Kind
	// Unnamed are the workflows, new or kept, that have [Placeholder].
	Unnamed []string
	// Warnings are for a person.
	Warnings []string

	mapping  mapping   // of a new configuration
	pipeline *pipeline // nil except on GitLab
}

// Make looks at the repository at the root of files.
func Make(files fs.FS, o Options) (*Scaffold, error) {
	s := &Scaffold{Forge: o.Forge}
	existing, _, err := config.Find(files, ".", path.Clean)
	if err != nil {
		return nil, err
	}
	s.Config = cmp.Or(existing, config.Default())
	s.Plan, err = o.Scan(s.Config)
	if err != nil {
		return nil, err
	}
	if existing == nil {
		err = s.addConfig(o)
	} else {
		s.Kept = append(s.Kept, firstOf(files, config.FileName, ".snug.yml"))
	}
	if err == nil && o.Workflows {
		err = s.addWorkflows(files, o)
	}
	if err == nil && len(s.Files) > 0 {
		err = s.excludeFromSync(files)
	}
	return s, err
}

// Unfinished says what keeps the workflows or the pipeline from running, or is "".
func (s *Scaffold) Unfinished() string {
	switch {
	case len(s.Unnamed) > 0:
		return "Without --action, the workflows cannot run until you replace " + Placeholder + "."
	case s.pipeline != nil && s.pipeline.unnamed != "":
		return "Without --image, the pipeline cannot run until you replace " + ImagePlaceholder + "."
	}
	return ""
}

// firstOf returns the first name that exists, or "".
func firstOf(files fs.FS, names ...string) string {
	for _, name := range names {
		if _, err := fs.Lstat(files, name); err == nil {
			return name
		}
	}
	return ""
}

// Write creates the files below dir, all of them or none. It replaces nothing,
// and follows no symlink out of dir.
func (s *Scaffold) Write(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // only a directory handle
	c := creation{root: root}
	for _, f := range s.Files {
		if err := c.file(f); err != nil {
			if left := c.undo(); left != nil {
				return fmt.Errorf("%s: %w; remove what was written before it: %w", f.Path, err, left)
			}
			return fmt.Errorf("nothing was written: %s: %w; check the path, its permissions and free space", f.Path, err)
		}
	}
	return nil
}

// A creation remembers the files and directories that it made.
type creation struct {
	root *os.Root
	made []string
}

func (c *creation) file(f File) error {
	if err := c.directory(path.Dir(f.Path)); err != nil {
		return err
	}
	out, err := c.root.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	c.made = append(c.made, f.Path)
	_, err = out.Write(f.Data)
	return errors.Join(err, out.Close())
}

func (c *creation) directory(dir string) error {
	if _, err := c.root.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := c.directory(path.Dir(dir))
	if err == nil {
		err = c.root.Mkdir(dir, 0o755)
	}
	if err == nil {
		c.made = append(c.made, dir)
	}
	return err
}

func (c *creation) undo() (err error) {
	for _, name := range slices.Backward(c.made) {
		err = errors.Join(err, c.root.Remove(name))
	}
	return err
}
