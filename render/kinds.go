package render

import (
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

// A Kind maps one place in an operator's resource to the containers that it
// sizes. Prometheus Operator's and CloudNativePG's kinds are built in, and
// entries for one of them replace the built-in ones.
type Kind struct {
	Group, Kind string // an empty Group matches any
	// Resources is the path of one resources block, such as spec.pools[0].resources,
	// and Container is the name that its container has in the pods.
	Resources, Container string
	// PodSpec, in their place, is the path of a whole pod spec.
	PodSpec string
	// PodsKind and PodsName name the pods' owner, by default the resource
	// itself. In PodsName, {name} stands for the resource's name.
	PodsKind, PodsName string
}

func (r *Repo) workloads(n *tree.Node) []workload.Workload { return workload.Find(n.Objects, r.kinds) }
