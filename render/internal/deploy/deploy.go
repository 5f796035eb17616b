// Package deploy says whether a merged edit reaches the pods, and when.
//
// An edit travels from a file through objects, such as a ConfigMap, an ApplicationSet or a HelmRelease, to a pod template.
// Each is applied by the app that renders it, and that app's [policy] can ignore, refuse or delay the change.
// [Edit.Follow] walks that chain. The policies are in argocd.go and flux.go, and what holds under any tool is in kubernetes.go.
package deploy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/snug-k8s/snug/render/internal/memo"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// An Effect is what an obstacle does to a change.
type Effect int

// The effects.
const (
	// Blocks: the change is never applied, or it makes the sync fail.
	Blocks Effect = iota
	// Delays: by a standing rule, the change waits for something that the merge does not bring.
	Delays
	// MayDelay: the change waits for a state that will pass, or one that Git does not show. That is no reason to edit elsewhere.
	MayDelay
	// unnoticed delays a change, unless another one starts a sync.
	unnoticed
)

// An Obstacle stands between a merge and the pods.
type Obstacle struct {
	Effect Effect
	Text   string
	// Avoidable is true if it lies between the file and the app, so that an edit in another place may pass.
	Avoidable bool

	refused bool // by the API server, and not ignored by the tool
	// leftToCluster is true of a variable that Git only gives its first value. A number in its place would take it from whoever sets it there.
	leftToCluster bool
}

func (o Obstacle) Error() string { return o.Text }

func obstacle(effect Effect, format string, args ...any) []Obstacle {
	return []Obstacle{{Effect: effect, Text: fmt.Sprintf(format, args...)}}
}

// First returns the first obstacle with an effect.
func First(obstacles []Obstacle, effect Effect) (Obstacle, bool) {
	if i := slices.IndexFunc(obstacles, func(o Obstacle) bool { return o.Effect == effect }); i >= 0 {
		return obstacles[i], true
	}
	return Obstacle{}, false
}

// A policy is how a tool keeps one app in step with Git.
type policy interface {
	// syncs returns what stands in the way of any change.
	syncs() []Obstacle
	// fetches returns what stands in the way of a commit that edits only these of the app's files.
	fetches(files []string) []Obstacle
	// updates returns what stands in the way of a change to one value of an object that exists.
	updates(o *unstructured.Unstructured, path object.Path) []Obstacle
	// recreates reports whether it deletes an object and makes it anew, where the API server refuses to update it.
	recreates(o *unstructured.Unstructured) bool
}

// Policies are those of the apps of one tree. They are safe for concurrent use.
type Policies struct {
	deployers map[string][]*tree.Node
	settings  map[object.Key][]rendered
	byApp     memo.Map[*tree.Node, []policy]
	queries   queries
}

type rendered struct {
	app    *tree.Node
	object *unstructured.Unstructured
}

// NewPolicies reads what the apps render. Deployers are, by the name of a listed app, the declared apps that deploy it.
func NewPolicies(apps []*tree.Node, deployers map[string][]*tree.Node) *Policies {
	ps := &Policies{deployers: deployers, settings: map[object.Key][]rendered{}}
	for _, n := range apps {
		for _, o := range n.Objects() {
			if key := object.KeyOf(o); configuresArgoCD(key) || configuresFlux(key) {
				ps.settings[key] = append(ps.settings[key], rendered{n, o})
			}
		}
	}
	return ps
}

// find returns the objects with a key that may be in the cluster where an app is declared. Those under its own root hide any others.
func (ps *Policies) find(n *tree.Node, key object.Key) []*unstructured.Unstructured {
	var near, far []*unstructured.Unstructured
	for _, r := range ps.settings[key] {
		switch {
		case r.app.Runs.Differs(n.Runs.Controller):
		case r.app.Root() == n.Root():
			near = append(near, r.object)
		default:
			far = append(far, r.object)
		}
	}
	if len(near) > 0 {
		return near
	}
	return far
}

// of returns an app's policy or, for a listed app, that of each declared one that deploys it.
func (ps *Policies) of(n *tree.Node) []policy {
	policies, _ := ps.byApp.Get(n, func() (all []policy, _ error) {
		for _, deployer := range ps.deployers[n.Name] {
			all = append(all, ps.of(deployer)...)
		}
		switch {
		case len(all) > 0:
			return all, nil
		case n.Declared.Group == argoGroup:
			return []policy{newApplication(ps, n)}, nil
		}
		// Flux may also deploy an app that this repository does not declare.
		return []policy{newFlux(ps, n)}, nil
	})
	return policies
}

// updates returns what stands in the way of a change to one value of an object that an app renders.
func (ps *Policies) updates(n *tree.Node, o *unstructured.Unstructured, path object.Path) (found []Obstacle) {
	for _, p := range ps.of(n) {
		found = append(found, p.updates(o, path)...)
		if why := whyImmutable(o, path); why != "" && !p.recreates(o) {
			found = append(found, Obstacle{Effect: Blocks, Text: why, refused: true})
		}
	}
	return found
}

// Ignores says why an app's tool would never change any of these values of one of its objects, or returns "".
func (ps *Policies) Ignores(n *tree.Node, o *unstructured.Unstructured, paths []object.Path) (why string) {
	for _, path := range slices.Backward(paths) {
		var found []Obstacle
		for _, p := range ps.of(n) {
			found = append(found, p.updates(o, path)...)
		}
		blocker, blocked := First(found, Blocks)
		if !blocked {
			return ""
		}
		why = blocker.Text
	}
	return why
}

// decodeSpec reads an object's spec as the API server does, which tells capital letters from small ones.
func decodeSpec(o *unstructured.Unstructured, into any) error {
	data, err := json.Marshal(o.Object["spec"])
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
