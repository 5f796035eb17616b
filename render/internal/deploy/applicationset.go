package deploy

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// setSpec is the part of an ApplicationSet's spec that decides whether it updates and syncs its Applications.
type setSpec struct {
	SyncPolicy struct {
		ApplicationsSync string `json:"applicationsSync"`
	} `json:"syncPolicy"`
	IgnoreApplicationDifferences []ignoreRule `json:"ignoreApplicationDifferences"`
	Strategy                     struct {
		Type        string `json:"type"`
		RollingSync struct {
			Steps []struct {
				metav1.LabelSelector
				MaxUpdate *intstr.IntOrString `json:"maxUpdate"`
			} `json:"steps"`
		} `json:"rollingSync"`
	} `json:"strategy"`
}

// rollingSync reports whether an app's set turns automated sync off to start each sync itself, and whether it ever comes to this app.
func rollingSync(n *tree.Node) (rolling, reached bool) {
	var set setSpec
	if n.Generated == nil || decodeSpec(n.Declaration(), &set) != nil || set.Strategy.Type != "RollingSync" {
		return false, false
	}
	steps := set.Strategy.RollingSync.Steps
	for _, step := range steps {
		selector, err := metav1.LabelSelectorAsSelector(&step.LabelSelector)
		if err == nil && selector.Matches(labels.Set(object.Metadata(n.Generated, "labels"))) {
			return true, step.MaxUpdate == nil || strings.TrimSuffix(step.MaxUpdate.String(), "%") != "0"
		}
	}
	return len(steps) > 0, false
}

// regenerates returns what keeps an ApplicationSet from changing one value of the Application that it made for an app.
func (ps *Policies) regenerates(n *tree.Node, at object.Path) []Obstacle {
	var set setSpec
	if err := decodeSpec(n.Declaration(), &set); err != nil {
		return obstacle(Blocks, "the API server would refuse the sync settings of %s (%v): correct them", n.Declared, err)
	}
	if policy, setting := ps.updatePolicy(n, set); policy == "create-only" || policy == "create-delete" {
		return obstacle(Blocks, "%s never updates its Applications, as %s is %s: allow updates, or move the value to a file of the app",
			n.Declared, setting, policy)
	}
	for _, rule := range set.IgnoreApplicationDifferences {
		if rule.Name != "" && rule.Name != n.Short {
			continue
		}
		switch field, err := ps.queries.covering(rule, n.Generated, at); {
		case err != nil:
			return obstacle(Blocks, "in ignoreApplicationDifferences of %s, %v: correct that entry", n.Declared, err)
		case field != "":
			return obstacle(Blocks, "ignoreApplicationDifferences of %s covers %s, so its Application would keep the old value: "+
				"remove that entry, or move the value to a file of the app", n.Declared, field)
		}
	}
	return nil
}

// updatePolicy returns the policy in force for a set, and the setting that it comes from.
func (ps *Policies) updatePolicy(n *tree.Node, set setSpec) (policy, setting string) {
	const controllerPolicy, mayOverride = "applicationsetcontroller.policy", "applicationsetcontroller.enable.policy.override"
	own := set.SyncPolicy.ApplicationsSync
	for _, o := range ps.findInArgoCD(n, object.Key{Kind: "ConfigMap", Name: argoParameters}) {
		policy, override := object.Keys("data", controllerPolicy).Text(o.Object), object.Keys("data", mayOverride).Text(o.Object)
		if own == "" && policy != "" || override == "false" || override != "true" && policy != "" {
			return cmp.Or(policy, "sync"), controllerPolicy + " in " + argoParameters
		}
	}
	return own, "applicationsSync"
}
