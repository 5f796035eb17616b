package heaps

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// A reading is the heap that one container gets in one render.
type reading struct {
	sizes heap.Sizes
	// configMaps are those of its own app that its pod names, and foreign is another app with one that declares some of the sizes.
	configMaps []*unstructured.Unstructured
	foreign    string
	// fromEnvFrom are the variables that the container could be given itself, with their texts.
	fromEnvFrom map[string]string
}

type readings map[inventory.Ref]reading

// A reader finds every container's heap, as the kubelet would but for Secrets, which no edit may change.
type reader struct {
	inventory *inventory.Inventory
	scope     *inventory.Scope
	workloads map[*tree.Result][]workload.Workload // of the untouched apps
}

type configMapKey struct{ cluster, namespace, name string }

type configMap struct {
	app    string
	object *unstructured.Unstructured
}

// read takes the apps that a trial has left out as they are in the untouched repository.
func (r *reader) read(rendered *tree.Tree) readings {
	var nodes []*tree.Node
	index := map[configMapKey][]configMap{}
	for _, n := range r.scope.Nodes {
		if now := rendered.Node(n.Name); now != nil && now.Err == nil {
			n = now
		}
		nodes = append(nodes, n)
		for _, o := range n.Objects() {
			if o.GetKind() == podspec.ConfigMap {
				key := configMapKey{n.Cluster, o.GetNamespace(), o.GetName()}
				index[key] = append(index[key], configMap{n.Name, o})
			}
		}
	}
	all := readings{}
	for i, n := range nodes {
		workloads, known := r.workloads[n.Result]
		if !known {
			workloads = r.inventory.FindWorkloads(n)
		}
		if n.Result == r.scope.Nodes[i].Result {
			r.workloads[n.Result] = workloads
		}
		for _, w := range workloads {
			all.add(n, w, index)
		}
	}
	return all
}

// add takes a ConfigMap from the workload's own app, and else from the other apps of its cluster.
func (all readings) add(n *tree.Node, w workload.Workload, index map[configMapKey][]configMap) {
	var own []*unstructured.Unstructured
	var foreign string
	resolve := func(anyApp bool) []podspec.Container {
		pod := &corev1.PodTemplateSpec{ObjectMeta: w.PodMeta, Spec: w.Pod}
		return podspec.Resolve(pod, func(kind, name string) []*unstructured.Unstructured {
			var others []*unstructured.Unstructured
			found := index[configMapKey{n.Cluster, w.ID.Namespace, name}]
			switch i := slices.IndexFunc(found, func(c configMap) bool { return c.app == n.Name }); {
			case kind != podspec.ConfigMap:
			case i >= 0:
				if !slices.Contains(own, found[i].object) {
					own = append(own, found[i].object)
				}
				return []*unstructured.Unstructured{found[i].object}
			case anyApp:
				for _, c := range found {
					others, foreign = append(others, c.object), c.app
				}
			}
			return others
		})
	}
	containers := resolve(true)
	alone := containers
	if foreign != "" {
		alone = resolve(false)
	}
	specs := slices.Concat(w.Pod.InitContainers, w.Pod.Containers)
	for i, c := range containers {
		found := reading{sizes: heap.Read(c).Sizes(), configMaps: own}
		if foreign != "" && !slices.Equal(found.sizes, heap.Read(alone[i]).Sizes()) {
			found.foreign = foreign
		}
		if len(found.sizes) > 0 {
			found.fromEnvFrom = fromEnvFrom(specs[i], c, found.sizes)
			all[inventory.Ref{App: n.Name, Workload: w.ID, Name: c.Name}] = found
		}
	}
}

// holds reports whether a container's heap may come from a place in its app. The number there may be any container's.
func (r reading) holds(c *inventory.Container, key object.Key, path object.Path) bool {
	under := func(keys ...string) bool {
		return slices.ContainsFunc(path, func(s object.Step) bool { return slices.Contains(keys, s.Key) })
	}
	if key == object.KeyOf(c.DefinedIn) {
		inPodMetadata := under("annotations", "labels") && path[0].Key != "metadata"
		return under("env", "args", "command", "jvmOptions", "extraEnvs") || inPodMetadata // the last two are operators'
	}
	isNamed := func(o *unstructured.Unstructured) bool { return object.KeyOf(o) == key }
	return len(path) > 1 && path[0].Key == "data" && slices.ContainsFunc(r.configMaps, isNamed)
}
