package cluster

import (
	"context"
	"iter"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// byController is the index from a controller's namespace and UID to what it owns.
	byController = "controller"
	// A page of whole pods takes about 10 MiB until it is trimmed.
	cachePage = 250
)

// A Cache is the controller's source, which watches keep fresh. Its zero value is ready for [Cache.Options].
// It reads the informers itself, since controller-runtime's reader takes no [packed] object, and copies all that it lists.
type Cache struct {
	informers cache.Informers

	mu     sync.Mutex
	byKind map[schema.GroupVersionKind][]toolscache.SharedIndexInformer // one for each namespace that is listed
}

// Options keep only what a [Reader] needs of each object. The manager's client cannot read from such a cache.
func (c *Cache) Options(namespaces Namespaces) cache.Options {
	c.byKind = map[schema.GroupVersionKind][]toolscache.SharedIndexInformer{}
	transform := func(obj any) (any, error) { return trim(obj.(client.Object)) }
	return cache.Options{DefaultTransform: transform, NewInformer: c.newInformer, DefaultNamespaces: namespaces.CacheConfig()}
}

func (c *Cache) newInformer(
	plain toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, given toolscache.Indexers,
) toolscache.SharedIndexInformer {
	indexers := toolscache.Indexers{byController: controllerKeys}
	maps.Copy(indexers, given)
	informer := toolscache.NewSharedIndexInformer(paged(toolscache.ToListerWatcherWithContext(plain)), obj, resync, indexers)
	c.mu.Lock()
	defer c.mu.Unlock()
	gvk := obj.GetObjectKind().GroupVersionKind()
	c.byKind[gvk] = append(c.byKind[gvk], informer)
	return informer
}

// paged lists by pages and trims each. Where the API server cannot stream
// its first answer, the cache would otherwise hold every pod whole at once.
func paged(source toolscache.ListerWatcherWithContext) toolscache.ListerWatcher {
	list := func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		// The limit is ignored at resource version 0, and the latest is as new as any that was asked for.
		opts.ResourceVersion, opts.ResourceVersionMatch, opts.Limit = "", "", cachePage
		page, err := source.ListWithContext(ctx, opts)
		if err != nil {
			return nil, err
		}
		at := page.(client.ObjectList)
		trimmed := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: at.GetResourceVersion(), Continue: at.GetContinue()}}
		return trimmed, meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			kept, err := trim(item.(client.Object))
			trimmed.Items = append(trimmed.Items, kept)
			return err
		})
	}
	return &toolscache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: source.WatchWithContext}
}

func controllerKeys(cached any) ([]string, error) {
	obj := cached.(client.Object)
	uid := controllerUID(obj)
	if uid == "" {
		return nil, nil
	}
	return []string{obj.GetNamespace() + "/" + uid}, nil
}

// stores starts a kind's informers if need be, and waits until they are filled.
func (c *Cache) stores(ctx context.Context, k kind) (all []toolscache.Indexer, _ error) {
	if _, err := c.informers.GetInformer(ctx, k.object); err != nil {
		return nil, err
	}
	c.mu.Lock()
	informers := c.byKind[k.GroupVersionKind]
	c.mu.Unlock()
	for _, informer := range informers {
		if !informer.HasSynced() {
			return nil, &cache.ErrCacheNotStarted{}
		}
		all = append(all, informer.GetIndexer())
	}
	return all, nil
}

func (c *Cache) get(ctx context.Context, k kind, key client.ObjectKey) (client.Object, error) {
	stores, err := c.stores(ctx, k)
	if err != nil {
		return nil, err
	}
	for _, store := range stores {
		if cached, found, _ := store.GetByKey(key.String()); found { // It never fails.
			return unpack(cached.(client.Object)), nil
		}
	}
	return nil, k.notFound(key)
}

func (c *Cache) list(ctx context.Context, k kind, within scope) (iter.Seq[client.Object], error) {
	stores, err := c.stores(ctx, k)
	var all []any
	for _, store := range stores {
		var some []any
		switch {
		case within.controller != "":
			some, err = store.ByIndex(byController, within.namespace+"/"+within.controller)
		case within.namespace != "":
			some, err = store.ByIndex(toolscache.NamespaceIndex, within.namespace)
		default:
			some = store.List()
		}
		all = append(all, some...)
	}
	return func(yield func(client.Object) bool) {
		for _, cached := range all {
			if !yield(unpack(cached.(client.Object))) {
				return
			}
		}
	}, err
}
