// Package tree renders all the apps of a repository, as it is or with some
// files replaced. It renders an app again only if something it reads differs.
package tree

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// A Tree is one render of a set of apps.
type Tree struct {
	Nodes  []*Node // parents before their children
	byName map[string]*Node
}

// Node returns the app of that name, or nil.
func (t *Tree) Node(name string) *Node { return t.byName[name] }

func (t *Tree) add(n *Node) {
	t.Nodes = append(t.Nodes, n)
	t.byName[n.Name] = n
}

// A Node is one app and what it rendered.
type Node struct {
	spec.App
	Parent *Node // the app that declares it; nil for a root
	*Result
}

// A Result is the outcome of rendering one app. Two nodes that share a Result
// were rendered from the same spec and the same bytes.
type Result struct {
	Objects []*unstructured.Unstructured
	Reads   []string // the files it read, sorted
	Err     error
}

// Read reports whether rendering read the file.
func (r *Result) Read(file string) bool {
	_, found := slices.BinarySearch(r.Reads, file)
	return found
}

// DependsOn reports whether the app, or one that declares it, read the file.
func (n *Node) DependsOn(file string) bool {
	return n.Read(file) || (n.Parent != nil && n.Parent.DependsOn(file))
}

// A Renderer renders trees of one repository. It is safe for concurrent use.
type Renderer struct {
	files *repofs.FS
	cache cache
}

// New returns a renderer for the repository.
func New(files *repofs.FS) *Renderer { return &Renderer{files: files} }

// A Request says what to render.
type Request struct {
	Roots []spec.App
	// Overlay replaces the content of existing files.
	Overlay map[string][]byte
	// Fresh names apps to render even if nothing they read differs.
	Fresh map[string]bool
}

// Render renders the roots. An app that fails has its error in its node; the
// error returned is the context's.
func (r *Renderer) Render(ctx context.Context, req Request) (*Tree, error) {
	t := &Tree{byName: map[string]*Node{}}
	nodes := make([]*Node, len(req.Roots))
	for i, app := range req.Roots {
		nodes[i] = &Node{App: app}
		t.add(nodes[i])
	}
	r.renderNodes(ctx, nodes, req)
	return t, ctx.Err()
}

func (r *Renderer) renderNodes(ctx context.Context, nodes []*Node, req Request) {
	files := r.files.Overlay(req.Overlay)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range nodes {
		group.Go(func() error {
			if req.Fresh[n.Name] {
				n.Result = renderApp(ctx, files, n.App)
				return nil
			}
			if n.Result = r.cache.get(n.App, req.Overlay); n.Result != nil {
				return nil
			}
			if n.Result = renderApp(ctx, files, n.App); ctx.Err() == nil {
				r.cache.put(n.App, req.Overlay, n.Result)
			}
			return nil
		})
	}
	_ = group.Wait() // no goroutine returns an error
}

// RenderApp renders one app by itself, from the repository as it is.
func (r *Renderer) RenderApp(ctx context.Context, app spec.App) *Result {
	return renderApp(ctx, r.files, app)
}

func renderApp(ctx context.Context, files *repofs.FS, app spec.App) *Result {
	tracked := files.Track()
	var all []*unstructured.Unstructured
	for _, src := range app.Sources {
		objects, err := source.Render(ctx, tracked, src)
		if err != nil {
			return &Result{Reads: tracked.Reads(), Err: err}
		}
		all = append(all, objects...)
	}
	for _, o := range all {
		if o.GetNamespace() == "" && !clusterScoped[o.GetKind()] {
			o.SetNamespace(cmp.Or(app.Namespace, "default"))
		}
	}
	return &Result{Objects: all, Reads: tracked.Reads()}
}

// clusterScoped lists the common kinds that have no namespace. Giving one to a
// rarer kind does no harm: snug never applies what it renders.
var clusterScoped = map[string]bool{
	"Namespace": true, "Node": true, "CustomResourceDefinition": true, "ClusterRole": true, "ClusterRoleBinding": true,
	"StorageClass": true, "PriorityClass": true, "IngressClass": true, "PersistentVolume": true, "APIService": true,
	"MutatingWebhookConfiguration": true, "ValidatingWebhookConfiguration": true,
}
