package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/merged"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/internal/workspace"
	"github.com/snug-k8s/snug/render"
)

// pullRequestAge bounds what is asked of the forge, which lists everyone's pull requests, 100 to a request at most.
const pullRequestAge = 365 * 24 * time.Hour

// Merged reads a checkout's merged changes, for snug history and snug restore --git.
type Merged struct {
	Forge login.Forge
	Now   time.Time
	Warn  func(text string)
}

// Read makes do with the trailers if the forge fails, and warns.
func (m Merged) Read(ctx context.Context, w *workspace.Workspace) (*merged.List, error) {
	host, loginErr := m.Forge.ConnectIfSet(ctx, w.Root)
	list, err := merged.Read(ctx, merged.Options{
		Root: w.Root, Base: cmp.Or(w.Origin.Branch, m.Forge.Job.DefaultBranchOf(w.Root)),
		Forge: (*forgeapi.Client)(host), Since: m.Now.Add(-pullRequestAge),
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(loginErr, list.Err); err != nil {
		m.Warn(err.Error())
	}
	for _, notice := range list.Notices {
		m.Warn(notice)
	}
	return list, nil
}

// addClusters gives a change that records no cluster that of its app. It renders only if the configuration names any.
func addClusters(ctx context.Context, from Options, changes []merged.Change) error {
	if !slices.ContainsFunc(changes, func(c merged.Change) bool { return c.Cluster == "" }) {
		return nil
	}
	w, err := workspace.Open(from.Dir, "", &usage.Source{Now: time.Now})
	if err != nil {
		return err
	}
	opts := from.Gitops(w)
	hasCluster := func(app render.AppSpec) bool { return app.Cluster != "" }
	if len(opts.Render.Clusters) == 0 && !slices.ContainsFunc(opts.Render.Apps, hasCluster) {
		return nil
	}
	opts.Dir, opts.Namespace = ".", ""
	scan, err := gitops.Scan(ctx, w.Files(), opts)
	if err != nil {
		return err
	}
	for _, app := range scan.Apps {
		for i, c := range changes {
			if c.Cluster == "" && c.OfApp(app.Name) {
				changes[i].Cluster = app.Cluster
			}
		}
	}
	return nil
}
