package argocd

import (
	"fmt"
	"slices"
)

// A selector is a label selector. Unlike in Kubernetes, its values may be any text, such as a URL.
type selector struct {
	MatchLabels      map[string]string `json:"matchLabels"`
	MatchExpressions []requirement     `json:"matchExpressions"`
}

type requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

func (sel selector) isEmpty() bool { return len(sel.MatchLabels)+len(sel.MatchExpressions) == 0 }

// requirements are in no fixed order.
func (sel selector) requirements() []requirement {
	all := slices.Clone(sel.MatchExpressions)
	for key, value := range sel.MatchLabels {
		all = append(all, requirement{key, "In", []string{value}})
	}
	return all
}

func (sel selector) check() error {
	for _, r := range sel.MatchExpressions {
		if !slices.Contains([]string{"In", "NotIn", "Exists", "DoesNotExist"}, r.Operator) {
			return fmt.Errorf("selector: %q is no operator; use In, NotIn, Exists or DoesNotExist", r.Operator)
		}
	}
	return nil
}

func (sel selector) matches(labels map[string]string) bool {
	return !slices.ContainsFunc(sel.requirements(), func(r requirement) bool { return !r.metBy(labels) })
}

func (r requirement) metBy(labels map[string]string) bool {
	value, exists := labels[r.Key]
	listed := exists && slices.Contains(r.Values, value)
	switch r.Operator {
	case "In":
		return listed
	case "NotIn":
		return !listed
	case "Exists":
		return exists
	default:
		return !exists
	}
}
