// Package workload finds the objects that run pods among those that an app
// renders, and the place of each container's resources in them.
package workload

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/size"
)

// A Workload is an object that runs pods.
type Workload struct {
	ID     size.WorkloadID
	Object *unstructured.Unstructured
	// DefinedIn has the pod template. It is Object, except for a Rollout that
	// takes a Deployment's through workloadRef.
	DefinedIn  *unstructured.Unstructured
	Pod        corev1.PodSpec
	PodMeta    metav1.ObjectMeta // only its labels and annotations
	Containers []Container
	// Pods are the owners of an operator's pods. It is nil for Kubernetes' own kinds.
	Pods []size.WorkloadID
	// Autoscalers stand for those that an operator makes.
	Autoscalers []*unstructured.Unstructured
	// Unmapped is, for a custom resource that no Kind maps, the configuration that would.
	Unmapped string
	// Immutable is true for a Job that nothing deletes before it is applied again.
	Immutable bool
	// Err says which quantity the API server would refuse.
	Err error
}

// A Container is one resources block.
type Container struct {
	Name      string
	Block     object.Path // in DefinedIn; it may not exist yet
	Resources size.Resources
	// Defaulted says why a resource that an operator gives a default cannot get a first value, with the remedy.
	Defaulted map[size.Resource]string
}

var template = object.Keys("spec", "template", "spec")

// podSpecs says where each kind keeps its pod spec.
var podSpecs = map[schema.GroupKind]object.Path{
	{Group: "apps", Kind: "Deployment"}:                    template,
	{Group: "apps", Kind: "StatefulSet"}:                   template,
	{Group: "apps", Kind: "DaemonSet"}:                     template,
	{Group: "batch", Kind: "Job"}:                          template,
	{Group: "batch", Kind: "CronJob"}:                      object.Keys("spec", "jobTemplate", "spec", "template", "spec"),
	{Group: "argoproj.io", Kind: "Rollout"}:                template,
	{Group: "apps.openshift.io", Kind: "DeploymentConfig"}: template,
	{Kind: "DeploymentConfig"}:                             template, // OpenShift's old apiVersion: v1
}

// Find returns the workloads among objects, sorted.
func Find(objects []*unstructured.Unstructured, kinds []Kind) []Workload {
	index := object.Index(objects)
	referenced := map[*unstructured.Unstructured]bool{}
	var found []Workload
	for _, o := range objects {
		key := object.KeyOf(o)
		if index[key] != o {
			continue
		}
		at, ok := podSpecs[o.GroupVersionKind().GroupKind()]
		if !ok {
			found = append(found, custom(o, objects, kinds)...)
			continue
		}
		w := Workload{ID: idOf(o), Object: o, DefinedIn: o}
		if deployment := index[workloadRef(o)]; deployment != nil {
			w.DefinedIn = deployment
			referenced[deployment] = true
		}
		w.Immutable = key.Kind == "Job" && !IsHook(o)
		w.readPod(at)
		if len(w.Containers) > 0 {
			found = append(found, w)
		}
	}
	return sorted(slices.DeleteFunc(found, func(w Workload) bool { return referenced[w.Object] }))
}

func custom(o *unstructured.Unstructured, app []*unstructured.Unstructured, kinds []Kind) []Workload {
	kinds = mappings(o, kinds)
	if len(kinds) > 0 {
		return operated(o, kinds)
	}
	if read, ok := readers[o.GroupVersionKind().GroupKind()]; ok {
		return resource{o, app}.workloads(read)
	}
	return unmapped(o)
}

func idOf(o *unstructured.Unstructured) size.WorkloadID {
	key := object.KeyOf(o)
	return size.WorkloadID{Namespace: key.Namespace, Kind: key.Kind, Name: key.Name}
}

func sorted(found []Workload) []Workload {
	slices.SortStableFunc(found, func(a, b Workload) int { return a.ID.Compare(b.ID) })
	return found
}

func workloadRef(o *unstructured.Unstructured) object.Key {
	ref := object.Keys("spec", "workloadRef")
	return object.Key{
		Group: "apps", Kind: ref.Key("kind").Text(o.Object), Namespace: o.GetNamespace(), Name: ref.Key("name").Text(o.Object),
	}
}

// IsHook reports whether an object is a hook, which is made anew for each release.
func IsHook(o *unstructured.Unstructured) bool {
	annotations := object.Metadata(o, "annotations")
	helm := annotations["helm.sh/hook"]
	return (helm != "" && helm != "crd-install") || // a mark of Helm 2, which Argo CD takes for no hook
		(annotations["argocd.argoproj.io/hook"] != "" && annotations["argocd.argoproj.io/hook"] != "Skip")
}

func (w *Workload) readPod(at object.Path) {
	for _, list := range []string{"initContainers", "containers"} {
		for i, item := range at.Key(list).List(w.DefinedIn.Object) {
			if name := object.NameOf(item); name != "" {
				w.addContainer(name, at.Key(list).Item(i, name).Key("resources"))
			}
		}
	}
	if len(at.Key("resources").Map(w.DefinedIn.Object)) > 0 {
		w.addContainer(size.PodLevel, at.Key("resources"))
	}
	if w.Err == nil {
		decode(at.Get(w.DefinedIn.Object), &w.Pod)
	}
	if len(at) > 0 {
		w.readPodMeta(at[:len(at)-1].Key("metadata"))
	}
	w.completePod()
}

func (w *Workload) readPodMeta(at object.Path) {
	metadata := &unstructured.Unstructured{Object: map[string]any{"metadata": at.Get(w.DefinedIn.Object)}}
	w.PodMeta.Labels, w.PodMeta.Annotations = object.Metadata(metadata, "labels"), object.Metadata(metadata, "annotations")
}

// decode passes over a field of the wrong type, such as an unquoted number in env, which is
// the API server's to refuse. What does decode is enough to size the pod.
func decode(value, into any) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, into)
}

func (w *Workload) addContainer(name string, block object.Path) {
	c := Container{Name: name, Block: block.Shared()}
	for _, f := range size.Fields() {
		text := FieldPath(block, f).Text(w.DefinedIn.Object)
		if text == "" {
			continue
		}
		amount, err := f.Resource().Parse(text)
		if err != nil {
			w.Err = fmt.Errorf("%s of container %s: %w", f, name, err)
			continue
		}
		c.Resources = c.Resources.With(f, amount)
	}
	if slices.ContainsFunc(w.Containers, func(other Container) bool { return other.Name == name }) {
		w.Err = fmt.Errorf("two containers are named %s: rename one", name)
		return
	}
	w.Containers = append(w.Containers, c)
}

// completePod makes Pod agree with Containers, however far decoding came.
func (w *Workload) completePod() {
	for _, c := range w.Containers {
		requirements := c.Resources.Requirements()
		if c.Name == size.PodLevel {
			w.Pod.Resources = &requirements
			continue
		}
		list := &w.Pod.Containers
		if slices.Contains(c.Block, object.Step{Key: "initContainers"}) {
			list = &w.Pod.InitContainers
		}
		i := slices.IndexFunc(*list, func(other corev1.Container) bool { return other.Name == c.Name })
		if i < 0 {
			i = len(*list)
			*list = append(*list, corev1.Container{Name: c.Name})
		}
		(*list)[i].Resources = requirements
	}
}

// FieldPath returns the place of one field in a resources block.
func FieldPath(block object.Path, f size.Field) object.Path {
	return block.Key(f.Section(), string(f.Resource()))
}

// Replicas returns spec.replicas, or nil if the object does not say.
func Replicas(o *unstructured.Unstructured) *int32 {
	n, err := strconv.ParseInt(object.Keys("spec", "replicas").Text(o.Object), 10, 32)
	if err != nil {
		return nil
	}
	return new(int32(n))
}

// Sizes makes the pods' equal requests and limits share memory. A fleet has few different ones, and each takes 700 bytes.
type Sizes map[size.Resources]corev1.ResourceList

// Share replaces the lists in the workloads' containers. Nobody may change them afterwards.
func (s Sizes) Share(workloads []Workload) {
	for _, w := range workloads {
		for _, containers := range [][]corev1.Container{w.Pod.InitContainers, w.Pod.Containers} {
			for i := range containers {
				r := &containers[i].Resources
				r.Requests, r.Limits = s.shared(r.Requests), s.shared(r.Limits)
			}
		}
	}
}

func (s Sizes) shared(list corev1.ResourceList) corev1.ResourceList {
	key := size.Resources{}.With(size.RequestCPU, list.Cpu().MilliValue()).With(size.RequestMemory, list.Memory().Value())
	if known, ok := s[key]; ok && reflect.DeepEqual(known, list) {
		return known
	}
	s[key] = list
	return list
}
