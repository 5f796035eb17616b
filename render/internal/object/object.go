// Package object addresses, reads and compares rendered Kubernetes objects.
package object

import (
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/convert"
)

// A Key identifies an object among those that one app renders.
type Key struct{ Group, Kind, Namespace, Name string }

// KeyOf returns an object's key.
func KeyOf(o *unstructured.Unstructured) Key {
	name := o.GetName()
	if name == "" {
		name = o.GetGenerateName()
	}
	return Key{o.GroupVersionKind().Group, o.GetKind(), o.GetNamespace(), name}
}

func (k Key) String() string { return k.Kind + " " + k.Name }

// Metadata returns an object's "labels" or "annotations". Unlike GetAnnotations it
// does not lose them all when one is an unquoted number or boolean.
// It returns nil if there are none.
func Metadata(o *unstructured.Unstructured, field string) map[string]string {
	if entries := Keys("metadata", field).Map(o.Object); len(entries) > 0 {
		return convert.Values(entries, Text)
	}
	return nil
}

// Index returns objects by key. Of two with one key the later wins, as it does when they are applied.
func Index(objects []*unstructured.Unstructured) map[Key]*unstructured.Unstructured {
	index := make(map[Key]*unstructured.Unstructured, len(objects))
	for _, o := range objects {
		index[KeyOf(o)] = o
	}
	return index
}

// NameHash matches the end of a name that Kustomize has generated, in its alphabet.
var NameHash = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

var quantityText = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)(m|[kMGT]|[KMGT]i)?$`)

// SplitQuantity splits 512Mi into 512 and Mi. Both are empty for text that is no quantity.
func SplitQuantity(text string) (number, suffix string) {
	if m := quantityText.FindStringSubmatch(text); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

// NameOf returns the name of a list item such as a container, or "".
func NameOf(item any) string {
	m, _ := item.(map[string]any)
	return Text(m["name"])
}

// Text returns a scalar as text, and "" for anything else.
func Text(value any) string {
	switch v := value.(type) {
	case nil, map[string]any, []any:
		return ""
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}
