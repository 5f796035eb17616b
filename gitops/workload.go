package gitops

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// Owners returns what to ask a [UsageFunc] for, to learn a workload's usage.
func Owners(w render.Workload) []size.WorkloadID { return (&workload{Workload: w}).owners() }

// UsageOf returns a workload's usage from what a [UsageFunc] found, or nil.
func UsageOf(w render.Workload, found map[size.WorkloadID]*recommend.Usage) *recommend.Usage {
	return usageOf(Owners(w), found)
}

// SelectsApp reports whether App and Dir let an app in.
func (o Options) SelectsApp(app render.App) bool {
	return matches(o.App, app.Name) && under(cmp.Or(o.Dir, "."), app.Path)
}

// SelectsNamespace reports whether Namespace lets a namespace in.
func (o Options) SelectsNamespace(namespace string) bool { return matches(o.Namespace, namespace) }

// Reserved returns what removing a container from so many pods would save.
func (p Prices) Reserved(pod corev1.PodSpec, c render.Container, replicas float64) Saving {
	return p.orDefault().saving(Container{Container: c.Name, Current: c.Resources, Replicas: replicas}, pod)
}

// OrDefault returns the prices that a plan would use.
func (p Prices) OrDefault() Prices { return p.orDefault() }
