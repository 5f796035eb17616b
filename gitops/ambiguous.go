package gitops

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
)

// ambiguity says whether another selected app renders the same workload in the
// same cluster. The usage would be one app's, and the edit perhaps the other's.
func (inv *inventory) ambiguity(w *workload) (recommend.Reason, bool) {
	var names, clusters, apps []string
	for _, twin := range inv.renderers[w.identity()] {
		if !twin.selected || slices.Contains(names, twin.app.Name) {
			continue
		}
		names = append(names, twin.app.Name)
		cluster := "cluster-" + strconv.Itoa(len(names))
		clusters = append(clusters, fmt.Sprintf("  %s: {prometheus: {matchers: {cluster: %[1]s}}}", cluster))
		apps = append(apps, fmt.Sprintf("  - {name: %q, path: %q, cluster: %s}", twin.app.Name, twin.app.Path, cluster))
	}
	if len(names) < 2 {
		return recommend.Reason{}, false
	}
	return reasonf(CodeAmbiguous, "The apps %s render the same workload, so its usage could be any of theirs. "+
		"Choose one with --app, or give each its cluster in .snug.yaml. List your other apps there too, "+
		"and for a chart add its values, release and namespace:\nclusters:\n%s\napps:\n%s",
		some(names), strings.Join(clusters, "\n"), strings.Join(apps, "\n")), true
}

type namespaceKey struct{ cluster, namespace string }

// A neighbour is one app's objects in one namespace.
type neighbour struct {
	app     *render.App
	objects []*unstructured.Unstructured
}

type neighbours map[namespaceKey][]neighbour

func (inv *inventory) neighbours() neighbours {
	all, apps := neighbours{}, inv.repo.Apps()
	for i := range apps {
		for _, object := range apps[i].Objects {
			key := namespaceKey{apps[i].Cluster, object.GetNamespace()}
			if n := len(all[key]); n == 0 || all[key][n-1].app != &apps[i] {
				all[key] = append(all[key], neighbour{app: &apps[i]})
			}
			last := &all[key][len(all[key])-1]
			last.objects = append(last.objects, object)
		}
	}
	return all
}

// constraints reads the objects of all apps in the workload's cluster and
// namespace. An app that renders the same workload is another environment, and
// its autoscalers and quotas are not this one's.
func (inv *inventory) constraints(w *workload, all neighbours) recommend.Constraints {
	var objects []*unstructured.Unstructured
	for _, n := range all[namespaceKey{w.app.Cluster, w.ID.Namespace}] {
		if n.app == w.app || !slices.ContainsFunc(inv.renderers[w.identity()], func(twin *workload) bool { return twin.app == n.app }) {
			objects = append(objects, n.objects...)
		}
	}
	return recommend.ConstraintsFrom(w.ID, objects)
}
