package inventory

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/deploy"
	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// A Scope is the set of apps that a probe or a proof renders.
//
// An edit's scope is wider than the apps that were loaded. A configuration that
// lists only production must not have its base edited under staging, so
// whatever else renders in the repository is watched as an unlisted app.
type Scope struct {
	Files    *Files
	Renderer *tree.Renderer
	Roots    []spec.App
	Baseline *tree.Tree                  // without the unlisted apps
	Nodes    []*tree.Node                // as rendered from the untouched repository
	Fields   map[string][]*ResourceField // by app
	Policies *deploy.Policies
	names    map[string]string // of declared apps, by their IDs
	// outerRoots are the roots of the declaring repositories.
	outerRoots []spec.App
	// survey is made of the untouched repository, so that a trial sees the same clusters.
	survey *cluster.Survey

	// Only an edit's scope has the rest.
	Unrendered []possibleReads // of each app that does not render
	// Untraced are the files that an unlisted app, or one that does not render, is made from. Loading did not see what they set there.
	Untraced   map[string]bool
	readers    map[string][]*tree.Node // the apps that read each file
	groups     map[string]string       // see [Scope.Group]
	fileGroups map[string]string       // see [Scope.FileGroup]
	fence      *fence                  // nil unless it is from [Scope.Fenced]
	untouched  *tree.Tree              // with the unlisted apps
	// places has each app's in Nodes. It is nil unless untouched has just the renders of Nodes, and no app that they lack.
	places map[string]int
}

// Render renders the scope's roots. It fills in the request's Roots, Names, Survey and Untouched.
func (s *Scope) Render(ctx context.Context, req tree.Request) (*tree.Tree, error) {
	req.Roots, req.Names, req.Survey = slices.Concat(s.outerRoots, s.Roots), s.names, s.survey
	req.Untouched = s.untouched
	rendered, err := s.Renderer.Render(ctx, req)
	if len(req.Overlay) > 0 {
		s.noteTrial(rendered)
	}
	return rendered, err
}

// Node returns the app of that name, or nil.
func (s *Scope) Node(name string) *tree.Node {
	if i, ok := s.places[name]; ok {
		return s.Nodes[i]
	}
	if i := slices.IndexFunc(s.Nodes, func(n *tree.Node) bool { return n.Name == name }); i >= 0 {
		return s.Nodes[i]
	}
	return nil
}

// Reached returns the apps that may render otherwise in a trial, and those named besides, in the order of Nodes.
// Unless all is true, the trial has the same apps as the scope, and no other depends on a file that it replaces.
func (s *Scope) Reached(trial *tree.Tree, besides ...string) (nodes []*tree.Node, all bool) {
	names, known := trial.Revised()
	if !known || s.places == nil {
		return s.Nodes, true
	}
	var places []int
	for _, name := range append(names, besides...) {
		if i, ok := s.places[name]; ok {
			places = append(places, i)
		}
	}
	slices.Sort(places)
	return convert.Slice(slices.Compact(places), func(i int) *tree.Node { return s.Nodes[i] }), false
}

// Appears reports whether an app of a trial is a declared one that the untouched repository lacks.
func (s *Scope) Appears(n *tree.Node) bool {
	return n.Parent != nil && !n.Root().Unlisted && s.Baseline.Node(n.Name) == nil
}

func (s *Scope) indexPlaces() {
	places := map[string]int{}
	for i, n := range s.Nodes {
		if same := s.untouched.Node(n.Name); same == nil || same.Result != n.Result {
			return
		}
		places[n.Name] = i
	}
	if !slices.ContainsFunc(s.untouched.Nodes, s.Appears) {
		s.places = places
	}
}

// CountReaders returns how many apps read the file.
func (s *Scope) CountReaders(file string) int { return len(s.readers[file]) }

// OtherReader returns an app besides n that reads the file, or nil.
func (s *Scope) OtherReader(n *tree.Node, file string) *tree.Node {
	for _, other := range s.readers[file] {
		if other.Name != n.Name {
			return other
		}
	}
	return nil
}

// ReadByOthers reports whether an app besides n reads the file.
func (s *Scope) ReadByOthers(n *tree.Node, file string) bool { return s.OtherReader(n, file) != nil }

func (s *Scope) indexFiles() {
	s.readers, s.Untraced = map[string][]*tree.Node{}, map[string]bool{}
	for _, n := range s.Nodes {
		for _, file := range n.Reads {
			s.readers[file] = append(s.readers[file], n)
		}
		if n.Err == nil && !n.Root().Unlisted {
			continue
		}
		for _, from := range append(n.Dependencies(), n) {
			for _, file := range slices.Concat(from.Reads, from.Via) {
				s.Untraced[file] = true
			}
		}
	}
}

// EditScope returns the loaded and the unlisted apps. The first call renders the latter.
func (inv *Inventory) EditScope(ctx context.Context) (*Scope, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.editScope != nil {
		return inv.editScope, nil
	}
	s := new(inv.Scope) // a copy
	unlisted, err := inv.unlistedRoots()
	if err == nil && len(unlisted) > 0 {
		err = inv.addUnlisted(ctx, s, unlisted)
	}
	if err == nil {
		s.untouched, err = s.Render(ctx, tree.Request{})
	}
	if err == nil && inv.listed {
		err = checkApplicationSets(inv.clusters, s.untouched.Nodes)
	}
	if err != nil {
		return nil, err
	}
	s.Unrendered = possibleReadsOf(inv.Files.FS, s.Nodes)
	s.indexFiles()
	s.indexPlaces()
	s.groups, s.fileGroups = groupApps(inv.Files, s.untouched.Nodes, true), groupApps(inv.Files, s.untouched.Nodes, false)
	inv.editScope = s
	return s, nil
}

// unlistedSuffix keeps an unlisted app's name apart from the loaded apps', and tells a reader what it is.
const unlistedSuffix = " (not listed)"

func (inv *Inventory) unlistedRoots() ([]spec.App, error) {
	if !inv.listed {
		return inv.undeclared, nil
	}
	candidates, err := discover.Candidates(inv.Files.FS)
	for _, root := range inv.Roots {
		candidates = append(candidates, inv.siblingReleases(root)...)
	}
	for _, r := range inv.releases {
		if r.Name != "" && slices.ContainsFunc(inv.Baseline.Nodes, func(n *tree.Node) bool { return inv.hasSource(n, r.Dir) }) {
			candidates = append(candidates, discover.Candidate{App: r.App()})
		}
	}
	var roots []spec.App
	for _, c := range candidates {
		layer := source.OwnLayer(inv.Files.FS, c.Sources[0])
		if !slices.ContainsFunc(inv.Baseline.Nodes, func(n *tree.Node) bool { return n.Read(layer) && inv.includes(n, c.App) }) {
			roots = append(roots, c.App)
		}
	}
	return roots, err
}

func (inv *Inventory) addUnlisted(ctx context.Context, s *Scope, unlisted []spec.App) error {
	s.Roots, s.Nodes, s.Fields = slices.Clone(s.Roots), slices.Clone(s.Nodes), maps.Clone(s.Fields)
	taken := map[string]bool{}
	for _, root := range unlisted {
		root.Name, root.Unlisted = tree.Unique(root.Name+unlistedSuffix, taken), true
		s.Roots = append(s.Roots, root)
	}
	all, err := s.Render(ctx, tree.Request{})
	if err != nil {
		return err
	}
	s.Roots = inv.withoutAccounted(s.Roots, all)
	all, err = s.Render(ctx, tree.Request{})
	if err != nil {
		return err
	}
	s.Policies = inv.policiesOf(all)
	meantToFollow := map[*tree.Node]bool{}
	for _, n := range all.Nodes {
		if !n.Root().Unlisted || n.Elsewhere || n.Excluded {
			continue
		}
		isBase := func(root spec.App) bool { return inv.buildsOn(n, inv.Baseline.Node(root.Name)) }
		meantToFollow[n] = meantToFollow[n.Parent] || (inv.listed && slices.ContainsFunc(inv.Roots, isBase))
		if meantToFollow[n] {
			continue
		}
		s.Nodes = append(s.Nodes, n)
		for _, c := range s.newContainers(n, inv.FindWorkloads(n)) {
			s.Fields[n.Name] = append(s.Fields[n.Name], c.Fields...)
		}
	}
	return nil
}

// siblingReleases guesses that the files beside a release's values file, such
// as envs/staging.yaml beside envs/prod.yaml, are other releases of its chart.
func (inv *Inventory) siblingReleases(app spec.App) []discover.Candidate {
	src := app.Sources[0]
	own := source.OverridesOf(src).OwnValues
	if own == "" || path.Dir(own) == src.Path {
		return nil
	}
	var siblings []discover.Candidate
	for _, file := range discover.ValuesFiles(inv.Files.FS, path.Dir(own)) {
		release := *src.Helm()
		release.Values = append(slices.Clone(release.Values[:len(release.Values)-1]), spec.Values{File: file})
		sources := []spec.Source{{Path: src.Path, Remote: src.Remote, Options: &release}}
		sibling := spec.App{Name: file, Path: app.Path, Namespace: app.Namespace, Sources: sources}
		siblings = append(siblings, discover.Candidate{App: sibling})
	}
	return siblings
}
