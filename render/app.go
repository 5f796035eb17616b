package render

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
	"github.com/snug-k8s/snug/size"
)

// An App is one unit of deployment: a directory of manifests, a Kustomize
// overlay or a Helm release.
type App struct {
	Name    string // unique in the repository
	Path    string // the directory it renders from, or the file that declares it
	Cluster string // one of Options.Clusters or an AppSpec's, else ""
	// Destination is the cluster as Argo CD or Flux names it, whether configured or not.
	Destination string
	Err         error // why it did not render
	// Root names the entry of [Repo.Roots] that it is, or that declares it through any number of apps.
	Root string
	// ClusterNames are the names of a cluster that its root would go to, in order of precedence: the root's own name,
	// its directories and its environment. A listed root has none.
	ClusterNames []string
	// ApplicationSetPath is the Path of the app that declares it, if a clusters generator makes it, or fails for want of clusters.
	ApplicationSetPath string
	// Hold says why no edit to this repository would reach it, if so.
	Hold *Note

	Workloads []Workload
	// Objects is everything that the app renders, with namespaces filled in.
	// Callers must not change them.
	Objects []*unstructured.Unstructured
}

// A Workload is a rendered object that runs pods.
type Workload struct {
	ID          size.WorkloadID
	Annotations map[string]string // of the workload itself, not of its pod template
	Labels      map[string]string // likewise
	Replicas    *int32            // nil if the object does not say
	Pod         corev1.PodSpec
	// PodLabels and PodAnnotations are those of the pod template.
	PodLabels, PodAnnotations map[string]string
	// Pods names the owners of the pods that an operator or Flagger makes of it.
	// It is nil for a workload that owns its pods.
	Pods []size.WorkloadID
	// Autoscalers stand for those that an operator makes of it. They are not among the app's objects, and cannot be edited.
	Autoscalers []*unstructured.Unstructured
	// Containers has init containers first, and ends with one named
	// [size.PodLevel] if the pod has resources of its own.
	Containers []Container
	// Hold says why no container of this workload can be edited, if so.
	Hold *Note
}

// A Container is the current size of one container, and where Git sets it.
type Container struct {
	Name      string
	Resources size.Resources
	// Sources lacks the fields that are not set, or not set by this repository.
	Sources map[size.Field]Source
}

// A Source is the line that sets a value.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// A Note explains a hold, or something about an edit that a reviewer should know.
type Note struct {
	Code string
	Text string
}

// describe returns the public form of a rendered app, without its containers' sources.
func (r *Repo) describe(ctx context.Context, n *tree.Node) App {
	app := App{
		Name: n.Name, Path: n.Path, Cluster: n.Cluster, Destination: n.Destination,
		Err: r.inventory.Files.SafeError(ctx, n), Objects: n.Objects(), Root: n.Root().Name, ClusterNames: n.Root().ClusterNames,
	}
	if n.PerCluster {
		app.ApplicationSetPath = n.Parent.Path
	}
	if n.Hold.Code != "" {
		app.Hold = &Note{n.Hold.Code, n.Hold.Text}
	}
	primaries := workload.Primaries(n.Objects())
	workloads := r.inventory.Workloads[n.Name]
	delete(r.inventory.Workloads, n.Name) // one copy of each pod is enough
	app.Workloads = slices.Grow(app.Workloads, len(workloads))
	for i, w := range workloads {
		app.Workloads = append(app.Workloads, Workload{
			ID: w.ID, Annotations: object.Metadata(w.Object, "annotations"), Labels: object.Metadata(w.Object, "labels"),
			Replicas: workload.Replicas(w.Object), Pod: w.Pod, Pods: w.Pods, Autoscalers: w.Autoscalers,
		})
		described := &app.Workloads[i]
		described.PodLabels, described.PodAnnotations = w.PodMeta.Labels, w.PodMeta.Annotations
		if primary, ok := primaries[w.ID]; ok {
			described.Pods = primary
		}
		for _, c := range w.Containers {
			container := r.inventory.Containers[inventory.Ref{App: n.Name, Workload: w.ID, Name: c.Name}]
			container.Pod = &described.Pod
			described.Hold = (*Note)(container.Hold)
			described.Containers = append(described.Containers, Container{Name: c.Name, Resources: c.Resources, Sources: map[size.Field]Source{}})
		}
	}
	if app.Hold == nil {
		app.Hold = ignoredThroughout(app.Workloads)
	}
	return app
}

func (r *Repo) addSources() {
	for _, app := range r.apps {
		for _, w := range app.Workloads {
			for _, c := range w.Containers {
				for _, f := range r.inventory.Containers[inventory.Ref{App: app.Name, Workload: w.ID, Name: c.Name}].Fields {
					if b := r.bindings[f]; b != nil {
						c.Sources[f.Field] = Source(b.Source)
					}
				}
			}
		}
	}
}

// ignoredThroughout returns the hold of a rule that keeps every workload as it is, or nil.
func ignoredThroughout(workloads []Workload) *Note {
	for _, w := range workloads {
		if w.Hold == nil || w.Hold.Code != CodeNotDeployed || *w.Hold != *workloads[0].Hold {
			return nil
		}
	}
	if len(workloads) == 0 {
		return nil
	}
	return workloads[0].Hold
}
