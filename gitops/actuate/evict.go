package actuate

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
)

// evict asks the Eviction API, which has the last word on budgets. It returns the pod as the cache will show it.
func (r *reconciler) evict(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	if r.DryRun {
		eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
	}
	gone := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, DeletionTimestamp: new(metav1.Now())}}
	switch err := r.client.SubResource("eviction").Create(ctx, gone, eviction); {
	case err == nil:
		return gone, nil
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return nil, errStale
	case apierrors.IsTooManyRequests(err), byAdmission(err):
		return nil, refusal{converge.CodeAdmission, "the API server refused the eviction: " + err.Error()}
	default:
		return nil, fmt.Errorf("evicting pod %s: %w", pod.Name, err)
	}
}

// disruptionsAllowed returns the least that any budget over these pods allows, or -1 if none applies.
func (r *reconciler) disruptionsAllowed(ctx context.Context, namespace string, pods []*corev1.Pod) (int, error) {
	var budgets policyv1.PodDisruptionBudgetList
	if err := r.cache.List(ctx, &budgets, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return 0, fmt.Errorf("listing each PodDisruptionBudget: %w", err)
	}
	least := -1
	for i, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || !slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return selector.Matches(labels.Set(p.Labels)) }) {
			continue // to the API server too, a broken selector matches nothing
		}
		if allowed := disruptionsOf(&budgets.Items[i]); least < 0 || allowed < least {
			least = allowed
		}
	}
	return least, nil
}

// disruptionsOf does not trust a status from before the budget's last change.
func disruptionsOf(budget *policyv1.PodDisruptionBudget) int {
	if budget.Status.ObservedGeneration < budget.Generation {
		return 0
	}
	return int(budget.Status.DisruptionsAllowed)
}
