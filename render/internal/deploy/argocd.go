package deploy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/snug-k8s/snug/render/internal/argocd"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
)

const (
	argoGroup = "argoproj.io"
	// The ConfigMaps with Argo CD's settings, and the namespace that it is usually installed in.
	argoSettings, argoParameters, argoNamespace = "argocd-cm", "argocd-cmd-params-cm", "argocd"

	generatePaths = "argocd.argoproj.io/manifest-generate-paths"
	skipReconcile = "argocd.argoproj.io/skip-reconcile"
)

func configuresArgoCD(key object.Key) bool {
	return key.Kind == "ConfigMap" && (key.Name == argoSettings || key.Name == argoParameters) ||
		key.Group == argoGroup && key.Kind == "AppProject"
}

// findInArgoCD looks beside an app's declaration, and else where Argo CD usually is.
func (ps *Policies) findInArgoCD(n *tree.Node, key object.Key) []*unstructured.Unstructured {
	key.Namespace = n.Declared.Namespace
	if found := ps.find(n, key); len(found) > 0 {
		return found
	}
	key.Namespace = argoNamespace
	return ps.find(n, key)
}

// applicationSpec is the part of an Application's spec that decides when and what Argo CD syncs.
type applicationSpec struct {
	Project     string `json:"project"`
	Destination struct {
		Name      string `json:"name"`
		Server    string `json:"server"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
	IgnoreDifferences []ignoreRule `json:"ignoreDifferences"`
	SyncPolicy        struct {
		Automated *struct {
			Enabled *bool `json:"enabled"`
		} `json:"automated"`
	} `json:"syncPolicy"`
	SourceHydrator struct {
		HydrateTo struct {
			TargetBranch string `json:"targetBranch"`
		} `json:"hydrateTo"`
	} `json:"sourceHydrator"`
}

// An application is the policy of an Application, written or generated.
type application struct {
	applicationSpec
	policies    *Policies
	app         *tree.Node
	name        string
	annotations map[string]string
	invalid     error
}

func newApplication(ps *Policies, n *tree.Node) *application {
	o := cmp.Or(n.Generated, n.Declaration())
	a := &application{policies: ps, app: n, name: "Application " + n.Short, annotations: object.Metadata(o, "annotations")}
	a.invalid = decodeSpec(o, &a.applicationSpec)
	for _, settings := range ps.findInArgoCD(n, object.Key{Kind: "ConfigMap", Name: argoSettings}) {
		a.IgnoreDifferences = append(a.IgnoreDifferences, systemRules(settings)...)
	}
	return a
}

func (a *application) syncs() []Obstacle {
	automated := a.SyncPolicy.Automated
	rolling, reached := rollingSync(a.app)
	switch branch := a.SourceHydrator.HydrateTo.TargetBranch; {
	case a.invalid != nil:
		return nil
	case a.annotations[skipReconcile] == "true":
		return obstacle(MayDelay, "%s has %s, so this deploys when that is removed", a.name, skipReconcile)
	case rolling && !reached:
		return obstacle(Delays, "no step of the RollingSync of %s syncs %s, so this deploys when someone syncs it", a.app.Declared, a.name)
	case !rolling && (automated == nil || automated.Enabled != nil && !*automated.Enabled):
		return obstacle(Delays, "%s has no automated sync, so this deploys when someone syncs it", a.name)
	case branch != "":
		return obstacle(Delays, "%s is hydrated to the branch %s, so this deploys when it is promoted from there", a.name, branch)
	case a.hasSyncWindow():
		return obstacle(MayDelay, "AppProject %s has sync windows for %s, so this deploys when they allow it", a.Project, a.name)
	}
	return nil
}

func (a *application) hasSyncWindow() bool {
	for _, o := range a.policies.findInArgoCD(a.app, object.Key{Group: argoGroup, Kind: "AppProject", Name: a.Project}) {
		var project struct {
			SyncWindows []syncWindow `json:"syncWindows"`
		}
		if decodeSpec(o, &project) == nil && slices.ContainsFunc(project.SyncWindows, a.isIn) {
			return true
		}
	}
	return false
}

type syncWindow struct {
	Applications []string `json:"applications"`
	Clusters     []string `json:"clusters"`
	Namespaces   []string `json:"namespaces"`
	AndOperator  bool     `json:"andOperator"`
}

func (a *application) isIn(w syncWindow) bool {
	var matched []bool
	check := func(globs []string, name string) {
		if len(globs) > 0 {
			matched = append(matched, slices.ContainsFunc(globs, func(pattern string) bool { return matches(pattern, name) }))
		}
	}
	check(w.Applications, a.app.Short)
	check(w.Clusters, cmp.Or(a.Destination.Name, a.Destination.Server))
	check(w.Namespaces, a.Destination.Namespace)
	return slices.Contains(matched, true) && (!w.AndOperator || !slices.Contains(matched, false))
}

func (a *application) fetches(files []string) []Obstacle {
	var watched []string
	for _, src := range a.app.Sources {
		for item := range strings.SplitSeq(a.annotations[generatePaths], ";") {
			switch {
			case item == "" || src.Remote != nil:
			case path.IsAbs(item):
				watched = append(watched, path.Join(".", item))
			default:
				watched = append(watched, path.Join(src.Path, item))
			}
		}
	}
	isWatched := func(file string) bool {
		return slices.ContainsFunc(watched, func(item string) bool {
			matched, _ := path.Match(item, file) // to Argo CD too, a bad pattern matches nothing
			return matched || repofs.Within(item, file)
		})
	}
	if len(watched) == 0 || slices.ContainsFunc(files, isWatched) {
		return nil
	}
	return obstacle(Delays, "%s of %s leaves out %s, so this deploys with a hard refresh, or the next change that it covers",
		generatePaths, a.name, files[0])
}

func (a *application) hasOption(option string) bool {
	return slices.Contains(a.app.SyncOptions, option)
}

func (a *application) updates(o *unstructured.Unstructured, at object.Path) []Obstacle {
	key := object.KeyOf(o)
	switch {
	case a.invalid != nil:
		return obstacle(Blocks, "the API server would refuse the sync settings of %s (%v): correct them", a.name, a.invalid)
	case object.Metadata(o, "annotations")["argocd.argoproj.io/hook"] == "Skip":
		return obstacle(Blocks, "%s has argocd.argoproj.io/hook: Skip, so Argo CD would not apply the change: remove that", key)
	case workload.IsHook(o):
		return obstacle(unnoticed, "%s is a hook, which Argo CD does not compare, so this deploys with the next sync of %s", key, a.name)
	}
	var found []Obstacle
	for _, rule := range a.IgnoreDifferences {
		if rule.selects(key) {
			found = append(found, a.ignores(rule, o, at)...)
		}
	}
	return found
}

func (a *application) ignores(rule ignoreRule, o *unstructured.Unstructured, at object.Path) []Obstacle {
	owner := cmp.Or(rule.owner, a.name)
	respected := a.hasOption("RespectIgnoreDifferences=true")
	field, err := a.policies.queries.covering(rule, o, at)
	if list := replacedList(o, at); respected && field == "" && err == nil && list != nil {
		if field, err = a.policies.queries.within(rule, o, list); field != "" {
			return obstacle(Blocks, "ignoreDifferences of %s covers %s of %s and RespectIgnoreDifferences is on, so Argo CD keeps all of %s "+
				"as it is; remove that entry, or move the value out of that list", owner, field, o.GetKind(), list)
		}
	}
	switch manager := rule.otherManager(); {
	case err != nil:
		return obstacle(Blocks, "in ignoreDifferences of %s, %v: correct that entry", owner, err)
	case field != "" && respected:
		return obstacle(Blocks, "ignoreDifferences of %s covers %s of %s and RespectIgnoreDifferences is on, "+
			"so Argo CD would not apply the change; remove that entry", owner, field, o.GetKind())
	case field != "" && a.hasOption("ApplyOutOfSyncOnly=true"):
		return obstacle(Delays, "ignoreDifferences of %s covers %s of %s, so this deploys with the next other change to that %[3]s",
			owner, field, o.GetKind())
	case field != "":
		return obstacle(unnoticed, "ignoreDifferences of %s covers %s of %s, so this deploys with the next sync of %s",
			owner, field, o.GetKind(), a.name)
	case manager != "":
		return obstacle(MayDelay, "ignoreDifferences of %s covers what %s manages in a %s, so if that has set these values, "+
			"this deploys only once the entry is removed", owner, manager, o.GetKind())
	}
	return nil
}

// replacedList returns the outermost list on a path, if Argo CD restores that whole from the cluster for one ignored value in it.
// It can merge by item only where a built-in type gives the list a key, as for containers.
func replacedList(o *unstructured.Unstructured, at object.Path) object.Path {
	switch first := at.FirstList(); {
	case scheme.Scheme.Recognizes(o.GroupVersionKind()) && o.GetKind() != "HorizontalPodAutoscaler":
	case first >= 0:
		return at[:first]
	case at.List(o.Object) != nil:
		return at
	}
	return nil
}

func (a *application) recreates(o *unstructured.Unstructured) bool {
	own := argocd.SyncOptions(o)
	return slices.Contains(own, "Force=true") && (slices.Contains(own, "Replace=true") || a.hasOption("Replace=true"))
}
