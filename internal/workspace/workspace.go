// Package workspace finds the repository around a directory, and its configuration.
// It stands beneath gitops.Open and every command.
package workspace

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/render"
)

// A Workspace is a directory, the repository around it, and its configuration.
type Workspace struct {
	Root   string // on disk: the Git repository's root, or else the directory
	Dir    string // from the root, with slashes
	Origin gitrepo.Origin
	Config *config.Config
	// ConfigDir is where the configuration's app paths start, from the root. It is "" until a configuration is read.
	ConfigDir string
	Usage     *usage.Source
}

// A Handle carries a Workspace through the public API, which so promises none of its fields.
type Handle struct{ workspace *Workspace }

// Handle wraps the workspace.
func (w *Workspace) Handle() *Handle { return &Handle{w} }

// Workspace unwraps the handle.
func (h *Handle) Workspace() *Workspace { return h.workspace }

// Locate finds the repository that holds dir, since an overlay may reach up to
// a base outside dir. It reads no configuration.
func Locate(dir string, source *usage.Source) (*Workspace, error) {
	resolved, err := realDir(dir)
	if err != nil {
		return nil, badinput.Errorf("%s: %w: give the directory of a GitOps repository", dir, err)
	}
	root := gitrepo.RootOf(resolved)
	fromRoot, err := filepath.Rel(root, resolved)
	if err != nil {
		return nil, err
	}
	origin := gitrepo.OriginOf(root)
	if source != nil {
		source.Checkout = root
	}
	return &Workspace{Root: root, Dir: filepath.ToSlash(fromRoot), Origin: origin, Config: config.Default(), Usage: source}, nil
}

// Open is [Locate] with the configuration in configFile or, if that is "", the nearest one on disk.
func Open(dir, configFile string, source *usage.Source) (*Workspace, error) {
	w, err := Locate(dir, source)
	if err != nil {
		return nil, err
	}
	if configFile == "" {
		return w, w.findConfigOnDisk(dir)
	}
	if err := w.LoadConfig(configFile); err != nil {
		return nil, err
	}
	// A file that the search could have found means the same when it is named.
	home, err := realDir(filepath.Dir(configFile))
	if err == nil && Within(w.Root, home) && Within(home, filepath.Join(w.Root, w.Dir)) {
		home, _ = filepath.Rel(w.Root, home)
		w.ConfigDir = filepath.ToSlash(home)
	}
	return w, nil
}

// Remote is the workspace of a directory in a repository that is not on disk. configFile may be "".
func Remote(dir, configFile string, source *usage.Source) (*Workspace, error) {
	w := &Workspace{Dir: path.Clean(filepath.ToSlash(dir)), Config: config.Default(), Usage: source}
	if !fs.ValidPath(w.Dir) {
		return nil, badinput.Errorf("%s: with --repo, DIR is a directory inside that repository, such as apps/prod", dir)
	}
	if configFile == "" {
		return w, nil
	}
	return w, w.LoadConfig(configFile)
}

// Files returns the working tree, from the root.
func (w *Workspace) Files() fs.FS { return os.DirFS(w.Root) }

// LoadConfig reads a file from anywhere. Its app paths start at the workspace's directory.
func (w *Workspace) LoadConfig(file string) (err error) {
	w.ConfigDir = w.Dir
	w.Config, err = config.Load(file)
	return err
}

// FindConfig takes the nearest configuration in files, if there is one. display names a file for messages.
func (w *Workspace) FindConfig(files fs.FS, display func(file string) string) error {
	found, dir, err := config.Find(files, w.Dir, display)
	if found != nil {
		w.Config, w.ConfigDir = found, dir
	}
	return err
}

// findConfigOnDisk follows no symlink out of the repository. Errors name a file in the directory as that was typed.
func (w *Workspace) findConfigOnDisk(typed string) error {
	root, err := os.OpenRoot(w.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // only a directory handle
	return w.FindConfig(root.FS(), func(file string) string {
		if path.Dir(file) == w.Dir {
			return filepath.Join(typed, path.Base(file))
		}
		return filepath.Join(w.Root, file)
	})
}

// RenderOptions says what the checkout and the configuration tell of the apps.
func (w *Workspace) RenderOptions() render.Options {
	opts := render.Options{URLs: slices.Clone(w.Origin.URLs), Branch: w.Origin.Branch, EditTemplates: w.Config.EditTemplates}
	opts.Exclude, opts.ReadOnly, opts.GlobDir = w.Config.Exclude, w.Config.ReadOnly, w.ConfigDir
	if w.Config.Repository != "" {
		opts.URLs = append(opts.URLs, w.Config.Repository)
	}
	opts.Root, opts.Platform = w.Root, render.Platform(w.Config.Platform)
	for _, entry := range w.Config.DeclaredIn {
		if w.ConfigDir != "." && !filepath.IsAbs(entry) && !strings.Contains(entry, ":") {
			entry = w.ConfigDir + "/" + entry // not cleaned, which would lose its //
		}
		opts.DeclaredIn = append(opts.DeclaredIn, entry)
	}
	for _, name := range slices.Sorted(maps.Keys(w.Config.Clusters)) {
		c := w.Config.Clusters[name]
		opts.Clusters = append(opts.Clusters, render.Cluster{
			Name: name, Server: c.Server, Labels: c.Labels, Annotations: c.Annotations, Platform: render.Platform(c.Platform),
			ApplicationSets: c.ApplicationSets,
		})
	}
	for _, app := range w.Config.Apps {
		opts.Apps = append(opts.Apps, render.AppSpec{
			Name: app.Name, Path: path.Join(w.ConfigDir, app.Path), Values: app.Values,
			Release: app.Release, Namespace: app.Namespace, Cluster: app.Cluster, Chart: render.Chart(app.Chart),
		})
	}
	for _, k := range w.Config.Kinds {
		opts.Kinds = append(opts.Kinds, render.Kind{
			Group: k.Group, Kind: k.Kind, Resources: string(k.Resources), Container: k.Container,
			PodSpec: string(k.PodSpec), PodsKind: k.Pods.Kind, PodsName: k.Pods.Name,
		})
	}
	return opts
}

// Within reports whether file is dir or lies under it.
func Within(dir, file string) bool {
	rel, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(rel)
}

func realDir(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if !info.IsDir() {
		return "", errors.New("not a directory")
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
