package flux

import (
	"fmt"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/snug-k8s/snug/render/internal/drift"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// An ignoreRule is an entry of a Kustomization's spec.ignore.
type ignoreRule struct {
	Paths  []string       `json:"paths"`
	Target types.Selector `json:"target"`
}

// ignoredResources returns the rules that cover resources. A change to ignored fields alone is not applied.
func ignoredResources(rules []ignoreRule) []spec.Ignored {
	var ignored []spec.Ignored
	for _, rule := range rules {
		for _, field := range rule.Paths {
			if drift.CoversResources("*", field) {
				ignored = append(ignored, spec.Ignored{Target: rule.Target, Text: fmt.Sprintf(
					"spec.ignore of its Kustomization covers %s, so Flux would not apply the change: remove that path", field)})
			}
		}
	}
	return ignored
}
