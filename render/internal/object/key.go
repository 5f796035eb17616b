package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
func Metadata(o *unstructured.Unstructured, field string) map[string]string {
	pairs := map[string]string{}
	for key, value := range Keys("metadata", field).Map(o.Object) {
		pairs[key] = Text(value)
	}
	return pairs
}

// Index returns objects by key. Of two with one key the later wins, as it does when they are applied.
func Index(objects []*unstructured.Unstructured) map[Key]*unstructured.Unstructured {
	index := make(map[Key]*unstructured.Unstructured, len(objects))
	for _, o := range objects {
		index[KeyOf(o)] = o
	}
	return index
}
