package cluster

import (
	"context"
	"fmt"
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
)

// pageSize is kubectl's.
const pageSize = 500

// An objectSource is where a [Reader] finds objects. They may be shared, and must not be changed.
type objectSource interface {
	get(ctx context.Context, k kind, key client.ObjectKey) (client.Object, error)
	list(ctx context.Context, k kind, within scope) (iter.Seq[client.Object], error)
}

// A scope is what a list is narrowed to. Empty parts narrow nothing.
type scope struct{ namespace, controller string }

// controllerUID is empty for an object without a controller.
func controllerUID(obj client.Object) string {
	if p, ok := obj.(*packed); ok {
		return p.controller
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return string(owner.UID)
	}
	return ""
}

func (k kind) notFound(key client.ObjectKey) error {
	return apierrors.NewNotFound(schema.GroupResource{Group: k.Group, Resource: k.Kind}, key.Name)
}

// listSource is a command's source. It lists each kind once, when it is first asked for, and needs no right to watch.
type listSource struct {
	api        client.Reader
	namespaces []string
	kinds      map[schema.GroupVersionKind]index
}

type index struct {
	byName  map[client.ObjectKey]client.Object
	byScope map[scope][]client.Object
}

// ListAfresh makes r forget what it has read, and list these namespaces from now on. It is for a Reader without a [Watcher].
func (r *Reader) ListAfresh(namespaces []string) {
	r.objects = listSource{r.API, namespaces, map[schema.GroupVersionKind]index{}}
}

func (l listSource) get(ctx context.Context, k kind, key client.ObjectKey) (client.Object, error) {
	all, err := l.read(ctx, k)
	obj, found := all.byName[key]
	if err == nil && !found {
		err = k.notFound(key)
	}
	return obj, err
}

func (l listSource) list(ctx context.Context, k kind, within scope) (iter.Seq[client.Object], error) {
	all, err := l.read(ctx, k)
	return slices.Values(all.byScope[within]), err
}

func (l listSource) read(ctx context.Context, k kind) (index, error) {
	if all, ok := l.kinds[k.GroupVersionKind]; ok {
		return all, nil
	}
	all := index{map[client.ObjectKey]client.Object{}, map[scope][]client.Object{}}
	for _, namespace := range l.namespaces {
		for next, first := "", true; first || next != ""; first = false {
			page := k.newList()
			err := l.api.List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next))
			if apierrors.IsForbidden(err) {
				return index{}, fmt.Errorf("%w; name the namespace with --namespace, or get the permissions in docs/operating.md", err)
			}
			if err != nil {
				return index{}, err
			}
			if err := meta.EachListItem(page, all.add); err != nil {
				return index{}, err
			}
			next = page.GetContinue()
		}
	}
	l.kinds[k.GroupVersionKind] = all
	return all, nil
}

func (x index) add(item runtime.Object) error {
	obj := item.(client.Object)
	obj.SetManagedFields(converge.BoostFields(obj))
	x.byName[client.ObjectKeyFromObject(obj)] = obj
	scopes := []scope{{}, {namespace: obj.GetNamespace()}}
	if uid := controllerUID(obj); uid != "" {
		scopes = append(scopes, scope{obj.GetNamespace(), uid})
	}
	for _, s := range scopes {
		x.byScope[s] = append(x.byScope[s], obj)
	}
	return nil
}
