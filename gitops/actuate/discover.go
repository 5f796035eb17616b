package actuate

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A healthy API server answers discovery in milliseconds.
const discoveryTimeout = 30 * time.Second

// constraintKinds are the objects that bear on a workload's values. The last two are optional in a cluster.
var constraintKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "LimitRange"},
	{Version: "v1", Kind: "ResourceQuota"},
	{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"},
	{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"},
	{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"},
}

// requireResize asks discovery: a version string says nothing of feature gates.
func requireResize(ctx context.Context, cluster *rest.Config) error {
	dc, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return fmt.Errorf("connecting to the cluster: %w; check the kubeconfig", err)
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	var core metav1.APIResourceList
	if err := dc.RESTClient().Get().AbsPath("/api/v1").Do(ctx).Into(&core); err != nil {
		return fmt.Errorf("cannot use the cluster at %s: %w; check the address and the credentials in the kubeconfig", cluster.Host, err)
	}
	if !slices.ContainsFunc(core.APIResources, func(r metav1.APIResource) bool { return r.Name == "pods/resize" }) {
		return fmt.Errorf("the cluster at %s has no pods/resize, so nothing was touched; it needs Kubernetes 1.33 or later, and snug pr works without it", cluster.Host)
	}
	return nil
}

func (r *reconciler) requireList(ctx context.Context, kind schema.GroupVersionKind) error {
	list := metadataListOf(kind)
	for _, namespace := range r.watched() {
		if err := r.api.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
			return withRemedy(err)
		}
	}
	return nil
}

func withRemedy(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; grant the permissions in docs/install.md", err)
	}
	return err
}

// unserved reports an error that says that the cluster has no such kind.
func unserved(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

// constraintObjects returns objects that share memory with the cache, and must not be changed.
func (r *reconciler) constraintObjects(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, kind := range constraintKinds {
		if r.lacks(kind) {
			continue
		}
		list := listOf(kind)
		if err := r.cache.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && !unserved(err) {
			return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
		}
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	return objects, nil
}
