package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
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

// openWorkspace finds the repository that holds DIR, since an overlay may reach
// up to a base outside DIR.
func (o *commonOptions) openWorkspace() (*workspace, error) {
	dir, err := realDir(o.dir)
	if err != nil {
		return nil, usageErrorf("%s: %w: give the directory of a GitOps repository", o.dir, err)
	}
	w := &workspace{root: repositoryRoot(dir), config: config.Default()}
	if w.dir, err = filepath.Rel(w.root, dir); err != nil {
		return nil, err
	}
	w.dir, w.checkout = filepath.ToSlash(w.dir), readCheckout(w.root)
	file := o.configFile
	if file == "" {
		file = firstExisting(filepath.Join(o.dir, config.FileName), filepath.Join(w.root, config.FileName))
	}
	if file == "" {
		return w, nil
	}
	w.configDir = w.dir
	if home, err := realDir(filepath.Dir(file)); err == nil && home == w.root {
		w.configDir = "."
	}
	w.config, err = config.Load(file)
	return w, err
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

func firstExisting(files ...string) string {
	for _, file := range files {
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			return file
		}
	}
	return ""
}

func (w *workspace) files() fs.FS { return os.DirFS(w.root) }

// gitopsOptions joins the flags and the configuration.
func (o *commonOptions) gitopsOptions(p *process, w *workspace) gitops.Options {
	prices := w.config.Prices
	return gitops.Options{
		Render: o.renderOptions(w),
		Usage:  o.usage(w.config),
		Policy: w.config.Policy, ResizePolicy: w.config.ResizePolicy,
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

// prometheusFor returns a cluster's settings. The cluster "" has the shared ones.
func (o *commonOptions) prometheusFor(c *config.Config, cluster string) config.Prometheus {
	shared := c.Prometheus
	if o.prometheus != "" {
		shared.URL = o.prometheus
	}
	return c.Clusters[cluster].Prometheus.Over(shared)
}

func (o *commonOptions) usage(c *config.Config) gitops.UsageFunc {
	return func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
		reader, err := o.prometheusFor(c, cluster).Open()
		if err != nil {
			return nil, usageError{err}
		}
		return reader.Read(ctx, workloads, end)
	}
}

// checkApps reports the apps that did not render. The others go on, unless
// there are none or --strict is given.
func (o *commonOptions) checkApps(p *process, plan *gitops.Plan) error {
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
