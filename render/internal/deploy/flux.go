package deploy

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/tree"
)

const fluxSourceGroup = "source.toolkit.fluxcd.io"

func configuresFlux(key object.Key) bool {
	return key.Group == fluxSourceGroup || key.Group == "kustomize.toolkit.fluxcd.io"
}

// fluxSpec is the part of a Kustomization's, a HelmRelease's or a source's spec that decides when and what Flux applies.
type fluxSpec struct {
	Suspend   bool        `json:"suspend"`
	Force     bool        `json:"force"`
	DependsOn []reference `json:"dependsOn"`
	SourceRef reference   `json:"sourceRef"`
	ChartRef  reference   `json:"chartRef"`
	Chart     struct {
		Spec struct {
			SourceRef reference `json:"sourceRef"`
		} `json:"spec"`
	} `json:"chart"`
	Ignore []struct {
		Paths  []string       `json:"paths"`
		Target types.Selector `json:"target"`
	} `json:"ignore"`
}

type reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// source returns the key of the source of an object in a namespace.
func (s fluxSpec) source(namespace string) object.Key {
	r := cmp.Or(s.SourceRef, s.ChartRef, s.Chart.Spec.SourceRef)
	return object.Key{Group: fluxSourceGroup, Kind: r.Kind, Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// flux is the policy of a Kustomization or a HelmRelease, or the default one of an app that nothing declares.
type flux struct {
	fluxSpec
	policies *Policies
	app      *tree.Node
	invalid  error
}

func newFlux(ps *Policies, n *tree.Node) *flux {
	f := &flux{policies: ps, app: n}
	if n.Parent != nil {
		f.invalid = decodeSpec(n.Declaration(), &f.fluxSpec)
	}
	return f
}

func isSuspended(o *unstructured.Unstructured) bool {
	return object.Keys("spec", "suspend").Get(o.Object) == true
}

func (f *flux) syncs() []Obstacle {
	if f.Suspend {
		return obstacle(MayDelay, "%s is suspended, so this deploys when it is resumed", f.app.Declared)
	}
	// A Kustomization waits until those that it depends on have applied the same revision of the same source.
	waiting := []object.Key{f.app.Declared}
	for i := 0; i < len(waiting) && len(f.DependsOn) > 0; i++ {
		for _, o := range f.policies.find(f.app, waiting[i]) {
			var s fluxSpec
			switch key := waiting[i]; {
			case decodeSpec(o, &s) != nil || s.source(key.Namespace) != f.source(f.app.Declared.Namespace):
				continue
			case s.Suspend:
				return obstacle(MayDelay, "%s depends on %s, which is suspended, so this deploys when that is resumed", f.app.Declared, key)
			}
			for _, r := range s.DependsOn {
				key := waiting[i]
				key.Namespace, key.Name = cmp.Or(r.Namespace, key.Namespace), r.Name
				if !slices.Contains(waiting, key) {
					waiting = append(waiting, key)
				}
			}
		}
	}
	return nil
}

func (f *flux) fetches([]string) []Obstacle {
	if key := f.source(f.app.Declared.Namespace); key.Name != "" && slices.ContainsFunc(f.policies.find(f.app, key), isSuspended) {
		return obstacle(MayDelay, "%s is suspended, so this deploys when it is resumed", key)
	}
	return nil
}

// A mark is a label or an annotation that kustomize-controller reads.
type mark struct{ key, value string }

var (
	skipMarks = []mark{
		{"kustomize.toolkit.fluxcd.io/reconcile", "disabled"},
		{"kustomize.toolkit.fluxcd.io/ssa", "Ignore"},
		{"kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent"},
	}
	forceMark = mark{"kustomize.toolkit.fluxcd.io/force", "enabled"}
)

// has reports whether an object has a mark that counts. In a release none does, since Helm applies its objects.
func (f *flux) has(o *unstructured.Unstructured, m mark) bool {
	on := func(field string) bool {
		return strings.EqualFold(object.Keys("metadata", field, m.key).Text(o.Object), m.value)
	}
	return (on("labels") || on("annotations")) && !slices.ContainsFunc(f.app.Sources, source.TakesValues)
}

func (f *flux) recreates(o *unstructured.Unstructured) bool { return f.Force || f.has(o, forceMark) }

func (f *flux) updates(o *unstructured.Unstructured, at object.Path) []Obstacle {
	if f.invalid != nil {
		return obstacle(Blocks, "the API server would refuse the sync settings of %s (%v): correct them", f.app.Declared, f.invalid)
	}
	for _, rule := range f.Ignore {
		for _, pointer := range rule.Paths {
			if covers(pointer, at) && targets(rule.Target, o) {
				return obstacle(Blocks, "spec.ignore of %s covers %s, so Flux would not apply the change: remove that path",
					f.app.Declared, cmp.Or(pointer, "all"))
			}
		}
	}
	for _, m := range skipMarks {
		if f.has(o, m) {
			return obstacle(Blocks, "%s has %s: %s, so Flux would not apply the change: remove that, or make the change in the cluster",
				object.KeyOf(o), m.key, m.value)
		}
	}
	return nil
}

// targets reports whether a selector matches an object. An invalid one matches all, since Flux applies nothing until it is corrected.
func targets(target types.Selector, o *unstructured.Unstructured) bool {
	has := func(selector, field string) bool {
		parsed, err := labels.Parse(selector)
		return err != nil || parsed.Matches(labels.Set(object.Metadata(o, field)))
	}
	id, err := types.NewSelectorRegex(&target)
	if err != nil {
		return true
	}
	kind := o.GroupVersionKind()
	return id.MatchGvk(resid.Gvk{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}) &&
		id.MatchName(o.GetName()) && id.MatchNamespace(o.GetNamespace()) &&
		has(target.LabelSelector, "labels") && has(target.AnnotationSelector, "annotations")
}
