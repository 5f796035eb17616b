package recommend

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Constrains reports whether [ConstraintsFrom] has any use for an object, so that callers can filter once.
func Constrains(o *unstructured.Unstructured) bool {
	switch o.GetKind() {
	case "LimitRange", "ResourceQuota", kindHPA, kindKEDA, kindVPA:
		return true
	}
	return false
}
