// Package inventory lists what a repository deploys: its apps, their workloads, and the resource fields
// of each container. A [Scope] is the apps that a trace or an edit has to look at.
package inventory

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/argocd"
	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// translators turn the objects of each GitOps tool into apps.
var translators = []tree.Translator{
	argocd.Apps,
	fluxApps,
}

// Options say which apps to load. They mean what render.Options does.
type Options struct {
	Listed    []spec.App // without any, the roots are discovered
	Declaring []Declaring
	URLs      []string
	Branch    string
	Clusters  []spec.Cluster
	Settings  map[string]cluster.Settings // by cluster, with those for all under ""
	Kinds     []workload.Kind
	ReadOnly  repofs.Globs
	Runaway   func(error)
	Progress  func(task string) (done func())
}

// An Inventory is a repository as it renders untouched. It is safe for concurrent use.
type Inventory struct {
	// Scope has the apps that were loaded, and no others.
	Scope
	Workloads  map[string][]workload.Workload // by app, until the caller takes them
	Containers map[Ref]*Container

	kinds  []workload.Kind
	listed bool // the roots were not discovered
	// undeclared are the discovered roots that may or may not be deployed, and so are only watched.
	undeclared []spec.App
	releases   []discover.Release // of helmfiles and fleet.yaml files

	clusters []spec.Cluster
	settings map[string]cluster.Settings
	findings map[cluster.Finding]bool // behind the survey
	apis     map[string][]string      // those that each app installs, by its ID
	// unsized are the discovered roots that were dropped for having nothing to size. They may still install or configure something.
	unsized []*tree.Node

	mu        sync.Mutex
	editScope *Scope // made by the first edit
}

// Load renders the repository, and finds the containers of each app.
func Load(ctx context.Context, files *repofs.FS, opts Options) (*Inventory, error) {
	self := newIdentity(files, opts.URLs)
	byName := func(a, b spec.Cluster) int { return strings.Compare(a.Name, b.Name) }
	env := spec.Env{IsSelf: self.isSelf, Follows: follows(opts.Branch), Clusters: slices.SortedFunc(slices.Values(opts.Clusters), byName)}
	others, outerRoots, err := mountDeclaring(ctx, files, self, opts)
	if err != nil {
		return nil, err
	}
	env.Declaring = others.find
	renderer := tree.New(files, tree.Config{
		Translators: translators, Env: env, Runaway: opts.Runaway, Progress: opts.Progress,
		Excluded: func(n *tree.Node) bool { return isExcluded(files.Excluded(), n) },
	})
	inv := &Inventory{
		Scope: Scope{
			Files: &Files{FS: files, configured: opts.ReadOnly}, Renderer: renderer,
			Roots: opts.Listed, Fields: map[string][]*ResourceField{},
		},
		Workloads: map[string][]workload.Workload{}, Containers: map[Ref]*Container{}, listed: len(opts.Listed) > 0, kinds: opts.Kinds,
		apis: map[string][]string{}, clusters: env.Clusters,
	}
	inv.outerRoots, inv.settings, inv.survey = outerRoots, opts.Settings, cluster.NewSurvey(opts.Settings, nil)
	if !inv.listed {
		if err := inv.discoverRoots(opts.Clusters); err != nil {
			return nil, err
		}
	}
	if err := inv.renderBaseline(ctx, others); err != nil {
		return nil, err
	}
	if !inv.listed { // otherwise only an edit renders every app
		if err := checkApplicationSets(inv.clusters, slices.Concat(inv.Baseline.Nodes, inv.unsized)); err != nil {
			return nil, err
		}
	}
	inv.trimRenders()
	inv.Policies = inv.policiesOf(inv.Baseline)
	inv.Nodes = slices.DeleteFunc(slices.Clone(inv.Baseline.Nodes), func(n *tree.Node) bool { return bootstraps(n) || inv.isTwin(n) })
	inv.Nodes = slices.DeleteFunc(inv.Nodes, func(n *tree.Node) bool { return n.Elsewhere || n.Excluded })
	rollouts := crossAppRollouts(inv.Baseline.Nodes)
	sizes := workload.Sizes{}
	for _, n := range inv.Nodes {
		inv.Workloads[n.Name] = workload.WithRollouts(inv.FindWorkloads(n), rolloutsInCluster(rollouts, n))
		sizes.Share(inv.Workloads[n.Name])
		for _, c := range inv.newContainers(n, inv.Workloads[n.Name]) {
			inv.Containers[c.Ref] = c
			inv.Fields[n.Name] = append(inv.Fields[n.Name], c.Fields...)
		}
	}
	return inv, nil
}

// Trim lets go of what only loading needed. A run goes on to read usage, which takes memory of its own.
func (inv *Inventory) Trim() {
	inv.trimRenders()
	inv.Files.Cache().Trim()
	inv.Files.parsed.Trim()
}

// trimRenders keeps one render of each app. Most directories were first rendered as roots, and then as the apps that declare them.
func (inv *Inventory) trimRenders() {
	needed := map[string]bool{}
	for _, n := range inv.Baseline.Nodes {
		needed[n.ID] = true
	}
	for _, root := range inv.undeclared {
		needed[root.Name] = true
	}
	inv.Renderer.Trim(needed)
}

// renderBaseline decides which roots count, and renders the repository as it is.
func (inv *Inventory) renderBaseline(ctx context.Context, others *declarers) error {
	// Each step learns something from the last render that the next one depends on. Only the apps that it concerns are rendered again.
	steps := []func(){func() {}, others.elect, func() { inv.findEntries(); inv.keepEntryPoints() }}
	if !inv.listed {
		steps = append(steps, inv.keepDeployed)
	}
	steps = append(steps, func() {
		inv.holdGoverned()
		inv.names = inv.Baseline.ShortNames()
	})
	for _, step := range steps {
		step()
		if err := inv.renderSurveyed(ctx); err != nil {
			return err
		}
	}
	return others.check(ctx, inv.Baseline)
}

// FindWorkloads returns those among an app's objects.
func (inv *Inventory) FindWorkloads(n *tree.Node) []workload.Workload {
	return workload.Find(n.Objects(), inv.kinds)
}

// appRollouts are the Rollouts of one app that take their pod template from another.
type appRollouts struct {
	app      *tree.Node
	rollouts []*unstructured.Unstructured
}

func crossAppRollouts(nodes []*tree.Node) []appRollouts {
	var all []appRollouts
	for _, n := range nodes {
		if rollouts := workload.CrossAppRollouts(n.Objects()); len(rollouts) > 0 {
			all = append(all, appRollouts{n, rollouts})
		}
	}
	return all
}

// rolloutsInCluster returns the Rollouts that may run in an app's cluster, those under its own root first.
func rolloutsInCluster(all []appRollouts, n *tree.Node) []*unstructured.Unstructured {
	var near, far []*unstructured.Unstructured
	for _, other := range all {
		switch {
		case other.app.Runs.Differs(n.Runs.Place):
		case other.app.Root() == n.Root():
			near = append(near, other.rollouts...)
		default:
			far = append(far, other.rollouts...)
		}
	}
	return slices.Concat(near, far)
}
