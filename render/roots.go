package render

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// findRoots returns the apps that no other app declares.
func (r *Repo) findRoots(ctx context.Context, opts Options) ([]spec.App, error) {
	if len(opts.Apps) == 0 {
		return r.discoverRoots(ctx)
	}
	taken := map[string]bool{}
	for _, listed := range opts.Apps {
		if listed.Name != "" && taken[listed.Name] {
			return nil, fmt.Errorf("two apps are named %q: give each its own name", listed.Name)
		}
		taken[listed.Name] = true
	}
	var roots []spec.App
	for _, listed := range opts.Apps {
		app, err := r.listedRoot(listed)
		if err != nil {
			return nil, fmt.Errorf("app %s: %w", cmp.Or(listed.Name, listed.Path), err)
		}
		if app.Name == "" {
			app.Name = discover.Unique(discover.Name(app), taken)
		}
		roots = append(roots, app)
	}
	return roots, nil
}

func (r *Repo) listedRoot(listed AppSpec) (spec.App, error) {
	dir := path.Clean(strings.TrimPrefix(listed.Path, "/"))
	if !fs.ValidPath(dir) {
		return spec.App{}, fmt.Errorf("path %s leaves the repository: give it from the repository's root", listed.Path)
	}
	src := source.Detect(r.files, spec.Source{Path: dir})
	if _, err := r.files.Stat(dir); err == nil && src.Helm == nil && (len(listed.Values) > 0 || listed.Release != "") {
		return spec.App{}, fmt.Errorf("values and release are for Helm charts, and %s has no Chart.yaml: remove them or correct the path", dir)
	}
	if src.Helm != nil {
		src.Helm = &spec.Helm{
			Release:   cmp.Or(listed.Release, listed.Name, discover.ReadChart(r.files, dir).Name),
			Namespace: cmp.Or(listed.Namespace, "default"),
		}
		for _, file := range listed.Values {
			if !path.IsAbs(file) {
				file = path.Join(dir, file)
			}
			src.Helm.Values = append(src.Helm.Values, spec.Values{File: strings.TrimPrefix(file, "/")})
		}
	}
	return spec.App{Name: listed.Name, Path: dir, Cluster: listed.Cluster, Namespace: listed.Namespace, Sources: []spec.Source{src}}, nil
}

// discoverRoots returns everything that renders and that nothing else includes.
func (r *Repo) discoverRoots(ctx context.Context) ([]spec.App, error) {
	candidates, err := discover.Candidates(r.files)
	if err != nil {
		return nil, err
	}
	var roots []spec.App
	for _, c := range candidates {
		if !c.Base {
			roots = append(roots, c.App)
		}
	}
	all, err := r.renderer.Render(ctx, tree.Request{Roots: roots})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(roots, func(app spec.App) bool { return !worthListing(all.Node(app.Name)) }), nil
}

// worthListing reports whether a discovered app has anything to size, to limit sizes, or to report.
func worthListing(n *tree.Node) bool {
	if n.Err != nil || len(workload.Find(n.Objects)) > 0 {
		return true
	}
	for _, o := range n.Objects {
		switch o.GetKind() {
		case "HorizontalPodAutoscaler", "VerticalPodAutoscaler", "ScaledObject", "LimitRange", "ResourceQuota":
			return true
		}
	}
	return false
}
