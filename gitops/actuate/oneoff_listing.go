package actuate

import (
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pageSize is kubectl's.
const pageSize = 500

// A listing stands in for the controller's cache in a command: it lists each
// kind once, when it is first asked for, and needs no right to watch.
type listing struct {
	api        client.Client
	namespaces []string
	kinds      map[schema.GroupVersionKind]*listed
}

type listed struct {
	byName  map[client.ObjectKey]client.Object
	byScope map[scope][]runtime.Object
}

// A scope is what a list is narrowed to. Empty parts narrow nothing.
type scope struct{ namespace, controller string }

func (l *listing) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	gvk, err := l.api.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	k, _ := kindNamed(gvk.Kind) // only workloads are asked for by name
	all, err := l.read(ctx, k.list())
	if err != nil {
		return err
	}
	found, ok := all.byName[key]
	if !ok {
		return apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, key.Name)
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(found).Elem())
	return nil
}

func (l *listing) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	all, err := l.read(ctx, list)
	if err != nil {
		return err
	}
	o := (&client.ListOptions{}).ApplyOptions(opts)
	within := scope{namespace: o.Namespace}
	if o.FieldSelector != nil {
		within.controller, _ = o.FieldSelector.RequiresExactMatch(byController)
	}
	return meta.SetList(list, all.byScope[within])
}

func (l *listing) read(ctx context.Context, empty client.ObjectList) (*listed, error) {
	gvk, err := l.api.GroupVersionKindFor(empty)
	if err != nil || l.kinds[gvk] != nil {
		return l.kinds[gvk], err
	}
	all := &listed{map[client.ObjectKey]client.Object{}, map[scope][]runtime.Object{}}
	for _, namespace := range l.namespaces {
		for next, first := "", true; first || next != ""; first = false {
			page := empty.DeepCopyObject().(client.ObjectList)
			if err := l.api.List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); apierrors.IsForbidden(err) {
				return nil, fmt.Errorf("%w; name the namespace with --namespace, or get the permissions in docs/operating.md", err)
			} else if err != nil {
				return nil, err
			}
			if err := meta.EachListItem(page, all.add); err != nil {
				return nil, err
			}
			next = page.GetContinue()
		}
	}
	l.kinds[gvk] = all
	return all, nil
}

func (l *listed) add(item runtime.Object) error {
	obj := item.(client.Object)
	obj.SetManagedFields(nil)
	l.byName[client.ObjectKeyFromObject(obj)] = obj
	scopes := []scope{{}, {namespace: obj.GetNamespace()}}
	for _, uid := range controllerUID(obj) {
		scopes = append(scopes, scope{obj.GetNamespace(), uid})
	}
	for _, s := range scopes {
		l.byScope[s] = append(l.byScope[s], obj)
	}
	return nil
}
