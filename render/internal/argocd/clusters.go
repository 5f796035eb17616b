package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snug-k8s/snug/internal/incluster"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// secretType is the label that Argo CD finds its clusters' Secrets by, so every one has it.
const secretType = "argocd.argoproj.io/secret-type"

type clusterGenerator struct {
	Selector selector          `json:"selector"`
	Values   map[string]string `json:"values"`
	FlatList bool              `json:"flatList"`
	Template map[string]any    `json:"template"`
}

func (s *set) clusters(g clusterGenerator) ([]params, error) {
	s.perCluster = true
	seen := s.clustersSeen()
	switch {
	case len(s.env.Clusters) == 0:
		return nil, fmt.Errorf("its clusters are known only to Argo CD; name them in .snug.yaml as Argo CD does, "+
			"such as `clusters: {%s: {labels: {%s}}}`", incluster.Name, g.Selector.example())
	case len(seen) == 0:
		return nil, fmt.Errorf("no cluster in .snug.yaml has %s among its applicationSets; add the clusters of that Argo CD, "+
			"or exclude the directory if it runs nowhere", s.env.Parent.Path)
	}
	if err := g.Selector.check(); err != nil {
		return nil, err
	}
	var all []params
	for _, c := range seen {
		p := params{"name": c.Name, "nameNormalized": normalize(c.Name), "server": serverOf(c), "project": ""}
		if hasSecret(c) {
			labels, annotations := map[string]string{secretType: "cluster"}, map[string]string{}
			maps.Copy(labels, c.Labels)
			maps.Copy(annotations, c.Annotations)
			if !g.Selector.matches(labels) {
				continue
			}
			p["metadata"] = params{"labels": labels, "annotations": annotations}
		} else if !g.Selector.isEmpty() {
			continue
		}
		p = s.forTemplate(p)
		if err := s.addValues(p, g.Values); err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	if g.FlatList {
		return []params{{"clusters": all}}, nil
	}
	return all, nil
}

// clustersSeen returns the clusters of the Argo CD that runs the set.
func (s *set) clustersSeen() []spec.Cluster {
	return slices.DeleteFunc(slices.Clone(s.env.Clusters), func(c spec.Cluster) bool {
		return len(c.ApplicationSets) > 0 && !repofs.Globs{Dir: c.GlobDir, Patterns: c.ApplicationSets}.Match(s.env.Parent.Path)
	})
}

// hasSecret is false for Argo CD's own cluster as it is after an installation. Another name, a label or an annotation takes a Secret.
func hasSecret(c spec.Cluster) bool {
	return c.Name != incluster.Name || serverOf(c) != incluster.Server || len(c.Labels)+len(c.Annotations) > 0
}

// A selector is a label selector. Its values may be any text, such as a URL, which Kubernetes' own matcher refuses.
type selector metav1.LabelSelector

func (sel selector) isEmpty() bool { return len(sel.MatchLabels)+len(sel.MatchExpressions) == 0 }

// requirements are in no fixed order.
func (sel selector) requirements() []metav1.LabelSelectorRequirement {
	all := slices.Clone(sel.MatchExpressions)
	for key, value := range sel.MatchLabels {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: "In", Values: []string{value}})
	}
	return all
}

func (sel selector) check() error {
	for _, r := range sel.MatchExpressions {
		if !slices.Contains([]metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"}, r.Operator) {
			return fmt.Errorf("selector: %q is no operator; use In, NotIn, Exists or DoesNotExist", r.Operator)
		}
	}
	return nil
}

func (sel selector) matches(labels map[string]string) bool {
	for _, r := range sel.requirements() {
		value, exists := labels[r.Key]
		listed := exists && slices.Contains(r.Values, value)
		switch {
		case r.Operator == "In" && !listed, r.Operator == "NotIn" && listed:
			return false
		case r.Operator == "Exists" && !exists, r.Operator == "DoesNotExist" && exists:
			return false
		}
	}
	return true
}

// example returns labels that the selector asks for, as the content of a YAML flow map.
func (sel selector) example() string {
	var pairs []string
	for _, r := range sel.requirements() {
		switch {
		case r.Key == secretType:
		case r.Operator == "In" && len(r.Values) > 0:
			pairs = append(pairs, fmt.Sprintf("%s: %q", r.Key, r.Values[0]))
		case r.Operator == "Exists":
			pairs = append(pairs, r.Key+`: "true"`)
		}
	}
	if len(pairs) == 0 && !sel.isEmpty() {
		return secretType + ": cluster"
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ", ")
}
