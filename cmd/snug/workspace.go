package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/render"
)

// A workspace is DIR, the repository around it, and its configuration.
type workspace struct {
	root   string // on disk: the Git repository's root, or else DIR
	dir    string // DIR from the root, with slashes
	config *config.Config
	// configDir is where the configuration's app paths start, from the root.
	configDir string
	checkout
}

// locateWorkspace finds the repository that holds DIR, since an overlay may reach
// up to a base outside DIR. It reads no configuration.
func (o *commonOptions) locateWorkspace() (*workspace, error) {
	dir, err := realDir(o.dir)
	if err != nil {
		return nil, usageErrorf("%s: %w: give the directory of a GitOps repository", o.dir, err)
	}
	w := &workspace{root: repositoryRoot(dir), config: config.Default()}
	if w.dir, err = filepath.Rel(w.root, dir); err != nil {
		return nil, err
	}
	w.dir, w.checkout = filepath.ToSlash(w.dir), readCheckout(w.root)
	return w, nil
}

// openWorkspace is locateWorkspace, with the configuration on disk.
func (o *commonOptions) openWorkspace() (*workspace, error) {
	w, err := o.locateWorkspace()
	if err != nil {
		return nil, err
	}
	if o.configFile == "" {
		return w, w.findConfigOnDisk(o.dir)
	}
	w.configDir = w.dir
	// A file that the search could have found means the same when it is named.
	if home, err := realDir(filepath.Dir(o.configFile)); err == nil && within(w.root, home) && within(home, filepath.Join(w.root, w.dir)) {
		home, _ = filepath.Rel(w.root, home)
		w.configDir = filepath.ToSlash(home)
	}
	w.config, err = config.Load(o.configFile)
	return w, err
}

func within(dir, file string) bool {
	rel, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(rel)
}

// findConfigOnDisk follows no symlink out of the repository. Errors name the file by way of DIR as it was typed, if it is there.
func (w *workspace) findConfigOnDisk(typed string) error {
	root, err := os.OpenRoot(w.root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // only a directory handle
	return w.findConfig(root.FS(), func(file string) string {
		if path.Dir(file) == w.dir {
			return filepath.Join(typed, path.Base(file))
		}
		return filepath.Join(w.root, file)
	})
}

func (w *workspace) findConfig(files fs.FS, display func(file string) string) error {
	found, dir, err := config.Find(files, w.dir, display)
	if found != nil {
		w.config, w.configDir = found, dir
	}
	return err
}

func realDir(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if !info.IsDir() {
		return "", errors.New("not a directory")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// repositoryRoot returns the nearest directory with a .git, or dir if none has one.
func repositoryRoot(dir string) string {
	for up := dir; ; up = filepath.Dir(up) {
		if _, err := os.Lstat(filepath.Join(up, ".git")); err == nil {
			return up
		}
		if up == filepath.Dir(up) {
			return dir
		}
	}
}

func (w *workspace) files() fs.FS { return os.DirFS(w.root) }

// gitopsOptions joins the flags and the configuration.
func (o *commonOptions) gitopsOptions(p *process, w *workspace) gitops.Options {
	prices := w.config.Prices
	rendering := o.renderOptions(w)
	rendering.Progress = p.progress.begin
	return gitops.Options{
		Render: rendering,
		Usage:  o.usageWithStatus(p, w.config),
		Policy: w.config.Policy, ResizePolicy: w.config.ResizePolicy, PolicyHash: w.config.PolicyHash(),
		At:  o.end(p),
		App: o.app, Namespace: o.namespace, Dir: w.dir,
		Prices: gitops.Prices{Currency: prices.Currency, CoreMonth: prices.CPUCoreMonth, GiBMonth: prices.MemoryGiBMonth},
	}
}

func (o *commonOptions) renderOptions(w *workspace) render.Options {
	opts := render.Options{Offline: o.offline, URLs: slices.Clone(w.urls), Branch: cmp.Or(o.base, w.branch), Runaway: abort}
	opts.EditTemplates = w.config.EditTemplates
	if w.config.Repository != "" {
		opts.URLs = append(opts.URLs, w.config.Repository)
	}
	for _, name := range slices.Sorted(maps.Keys(w.config.Clusters)) {
		c := w.config.Clusters[name]
		opts.Clusters = append(opts.Clusters, render.Cluster{Name: name, Server: c.Server, Labels: c.Labels})
	}
	for _, app := range w.config.Apps {
		opts.Apps = append(opts.Apps, render.AppSpec{
			Name: app.Name, Path: path.Join(w.configDir, app.Path), Values: app.Values,
			Release: app.Release, Namespace: app.Namespace, Cluster: app.Cluster,
		})
	}
	for _, k := range w.config.Kinds {
		opts.Kinds = append(opts.Kinds, render.Kind{
			Group: k.Group, Kind: k.Kind, Resources: string(k.Resources), Container: k.Container,
			PodSpec: string(k.PodSpec), PodsKind: k.Pods.Kind, PodsName: k.Pods.Name,
		})
	}
	return opts
}

// warnOfIdleRules judges by the whole repository, since a filter leaves out what other rules are for.
func (w *workspace) warnOfIdleRules(p *process, plan *gitops.Plan) {
	if containers, complete := plan.Rendered(); complete {
		for _, warning := range w.config.IdleRules(containers) {
			p.statusf("snug: warning: %s", terminal.Line(warning))
		}
	}
}

// checkApps reports warnings, and the apps that did not render. The others go on, unless
// there are none or --strict is given.
func (o *commonOptions) checkApps(p *process, plan *gitops.Plan) error {
	for _, warning := range plan.Warnings() {
		p.statusf("snug: warning: %s", terminal.Line(warning))
	}
	failed := plan.Failed()
	for _, app := range failed {
		p.statusf("snug: app %s does not render: %s", terminal.Line(app.Name), terminal.Text(app.Error))
	}
	switch {
	case len(failed) == 0:
	case len(failed) == len(plan.Apps):
		return errors.New("no app renders: mend the files above, or list the apps with their values in " + config.FileName)
	case o.strict:
		return fmt.Errorf("%d of %d apps did not render: mend them, or leave out --strict to go on without them", len(failed), len(plan.Apps))
	}
	return nil
}
