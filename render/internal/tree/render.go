package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/supervise"
	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// A Config says how apps declare other apps.
type Config struct {
	Translators []Translator
	Env         spec.Env // without Parent, Survey, Lookup and Run
	// Excluded, unless nil, selects the apps that are declared and left empty.
	Excluded func(*Node) bool
	// Runaway, unless nil, is told of a render that is using up the memory.
	Runaway func(error)
	// Progress, unless nil, is told of each render.
	Progress func(task string) (done func())
}

// A Renderer renders trees of one repository. It is safe for concurrent use.
type Renderer struct {
	repository *repofs.FS
	config     Config
	cache      cache
	parts      object.Interner // makes equal parts of rendered objects share memory
}

// New returns a renderer for the repository.
func New(files *repofs.FS, config Config) *Renderer {
	return &Renderer{
		repository: files, config: config,
		cache: cache{baseline: map[specHash][]*Result{}, trials: map[string][]trial{}, before: map[string]*Result{}},
	}
}

// Trim lets go of the table of the objects' parts, and of all renders but the last untouched one of the apps with these IDs.
func (r *Renderer) Trim(ids map[string]bool) {
	r.parts.Forget()
	r.cache.trim(ids)
}

// A Request says what to render.
type Request struct {
	Roots []spec.App
	// Overlay replaces or adds files.
	Overlay map[string][]byte
	// Fresh names apps to render even if nothing they read differs.
	Fresh map[string]bool
	// Only, unless nil, names the apps to render. The others are declared and left empty.
	Only map[string]bool
	// Names are the names of declared apps, by ID. One that has none goes by its ID.
	Names map[string]string
	// Survey is what is known of the clusters.
	Survey *cluster.Survey
	// Untouched, unless nil, is the render of the same roots, names and survey without an overlay. It only saves time.
	Untouched *Tree
}

// Render renders the roots and all that they declare. An app that fails has its
// error in its node; the error returned is the context's.
func (r *Renderer) Render(ctx context.Context, req Request) (*Tree, error) {
	t := r.newTraversal(req)
	if revised := t.revise(ctx); revised != nil {
		return revised, ctx.Err()
	}
	t.tree.basis = newBasis()
	roots := make([]*Node, len(req.Roots))
	for i, app := range req.Roots {
		app.ID = app.Name
		roots[i] = &Node{App: app, Short: app.Name}
		t.ids[app.ID] = true
	}
	t.renderAll(ctx, roots)
	return t.tree, ctx.Err()
}

// A traversal is the state of one render of a tree.
type traversal struct {
	*Renderer
	req     Request
	changes changes
	tree    *Tree
	files   *repofs.FS
	objects objectIndex
	ids     map[string]bool     // those that are taken
	entered map[repetition]bool // what the entry points of declaring repositories declare
	waiting []*declaration      // not translated yet
}

func (r *Renderer) newTraversal(req Request) *traversal {
	return &traversal{
		Renderer: r, req: req, tree: &Tree{byName: map[string]*Node{}, basis: newBasis()}, changes: changesOf(r.repository, req.Overlay),
		files: r.repository.Overlay(req.Overlay), objects: objectIndex{}, ids: map[string]bool{}, entered: map[repetition]bool{},
	}
}

// renderAll renders a generation of apps, then those that they declare, and so on.
func (t *traversal) renderAll(ctx context.Context, generation []*Node) {
	for len(generation) > 0 && ctx.Err() == nil {
		t.renderNodes(ctx, generation)
		for _, n := range generation {
			n.holdInDoubt()
			t.tree.Nodes = append(t.tree.Nodes, n)
			t.tree.byName[n.Name] = n
			for i, key := range n.Keys() {
				d := &declaration{parent: n, index: i}
				t.objects[key] = append(t.objects[key], d)
				if n.Entry == (object.Key{}) || n.Entry == key {
					t.waiting = append(t.waiting, d)
				}
			}
		}
		// A declaration that refers to an object not seen yet waits until nothing else is left to render.
		// Then those that miss least go on without it, since they may render what the others miss.
		generation = t.translate(ctx, 0)
		for len(generation) == 0 && len(t.waiting) > 0 {
			least := slices.MinFunc(t.waiting, func(a, b *declaration) int { return a.missing - b.missing })
			generation = t.translate(ctx, least.missing)
		}
	}
}

func (t *traversal) renderNodes(ctx context.Context, nodes []*Node) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range nodes {
		n.Runs = t.viewOf(n)
		if t.config.Excluded != nil && t.config.Excluded(n) {
			n.Excluded, n.Result = true, &Result{}
			continue
		}
		group.Go(func() error {
			if err := supervise.Failed(ctx, n.ID); err != nil {
				n.Problem = fmt.Errorf("%s: %w", n.Path, err)
			}
			for i, src := range n.Sources {
				if src.Remote != nil && n.Problem == nil && !n.isThirdParty() {
					n.Sources[i], _ = source.DetectRemote(ctx, t.files, src, n.Short, n.Namespace) // the render reports a failure
				}
			}
			n.Result = t.result(ctx, n)
			return nil
		})
	}
	_ = group.Wait() // no goroutine returns an error
}

// result renders an app, unless the cache has a render from the same spec and the same bytes.
func (t *traversal) result(ctx context.Context, n *Node) *Result {
	switch {
	case t.req.Only != nil && !t.req.Only[n.Name], n.isThirdParty():
		return &Result{}
	case t.req.Fresh[n.Name]:
		return t.renderApp(ctx, t.files, n.App, t.isTrial())
	}
	key := fingerprint(n.App)
	if cached := t.cache.get(n.ID, key, t.changes, n.Runs); cached != nil {
		return cached
	}
	result := t.renderApp(ctx, t.files, n.App, t.isTrial())
	if ctx.Err() != nil {
		return result
	}
	if t.isTrial() {
		t.keepTrial(n.ID, key, t.changes, result)
		return result
	}
	for _, o := range result.objects {
		t.parts.Share(o.Object)
	}
	return t.cache.putUntouched(n.ID, key, n.Runs, result)
}

func (r *Renderer) keepTrial(id string, key specHash, changed changes, result *Result) {
	if untouched := r.cache.lastUntouched(id); untouched != nil {
		result.keepAsDeltas(untouched)
	}
	r.cache.putTrial(id, key, changed, result)
}

// isTrial reports whether the render tries out edits, rather than reading the repository as it is.
func (t *traversal) isTrial() bool { return len(t.req.Overlay) > 0 }

// RenderApp renders a changed copy of a node's app by itself, from the repository as it is. It keeps nothing.
func (r *Renderer) RenderApp(ctx context.Context, app spec.App) *Result {
	return r.renderApp(ctx, r.repository, app, true)
}

func (r *Renderer) renderApp(ctx context.Context, files *repofs.FS, app spec.App, trial bool) *Result {
	if errors.As(app.Problem, new(supervise.Failure)) {
		return &Result{Reads: chartFiles(ctx, files, app), Err: app.Problem}
	}
	if app.Problem != nil {
		return &Result{Err: app.Problem}
	}
	if r.config.Progress != nil {
		defer r.config.Progress("Rendering " + app.Name)()
	}
	defer r.watch(ctx, app, trial)()
	tracked := files.Track()
	ctx, inquiry := cluster.Inquire(ctx, app.Runs, trial)
	var all []*unstructured.Unstructured
	for _, src := range app.Sources {
		objects, err := source.Render(ctx, tracked, src)
		if err != nil {
			return &Result{Reads: tracked.Reads(), Err: err, Remotes: tracked.Remotes(), Listed: tracked.Listed(), inquiry: inquiry}
		}
		all = append(all, objects...)
	}
	for _, o := range all {
		if o.GetNamespace() == "" && !clusterScoped[o.GetKind()] {
			o.SetNamespace(cmp.Or(app.Namespace, "default"))
		}
	}
	result := &Result{objects: source.Synced(app.Sources, all), Reads: tracked.Reads(), Listed: tracked.Listed()}
	result.inquiry, result.doubts = inquiry, inquiry.Doubts()
	if app.WithNulls != nil {
		other := app
		other.Sources, other.WithNulls = app.WithNulls, nil
		result.IfNullsKept = r.renderApp(ctx, files, other, trial).objects
	}
	weigh(ctx, files, app, result, trial)
	return result
}

// clusterScoped lists the common kinds that have no namespace. Giving one to a
// rarer kind does no harm: snug never applies what it renders.
var clusterScoped = map[string]bool{
	"Namespace": true, "Node": true, "CustomResourceDefinition": true, "ClusterRole": true, "ClusterRoleBinding": true,
	"StorageClass": true, "PriorityClass": true, "IngressClass": true, "PersistentVolume": true, "APIService": true,
	"MutatingWebhookConfiguration": true, "ValidatingWebhookConfiguration": true,
}
