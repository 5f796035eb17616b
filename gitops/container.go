package gitops

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/reason"
	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// A container is one that the repository renders, selected or not.
type container struct {
	*render.Container
	workload  *workload
	policy    *recommend.Policy // from [repository.shared]
	policyErr error
	evidence
	// heldBy is the code of a hold that also forbids a raise through a key shared with another container, or "".
	heldBy string
	// waits says why its cuts wait for another stage.
	waits map[size.Resource]recommend.Reason
	// These are set only if its workload was left out.
	reader          readerState
	sharedResources []size.Resource
}

// evidence has the fields of an entry that hold whatever is proposed.
type evidence struct {
	recommended, running, floor, setInCluster size.Resources

	summary  *recommend.Summary
	replicas float64
	history  *spill.Usage
}

func (c *container) ref() render.Ref {
	return render.Ref{App: c.workload.app.Name, Workload: c.workload.ID, Container: c.Name}
}

// entry returns the container's entry in a plan that proposes nothing for it.
func (c *container) entry() Container {
	w := c.workload
	entry := Container{
		App: w.app.Name, Cluster: w.app.Cluster, Namespace: w.ID.Namespace, Kind: w.ID.Kind, Name: w.ID.Name, Container: c.Name,
		Current: c.Resources, Proposed: c.Resources, Sources: c.Sources, Policy: *c.policy, Labels: w.Labels,
		Recommended: c.recommended, Running: c.running, Floor: c.floor, SetInCluster: c.setInCluster, Usage: c.summary, Replicas: c.replicas,
	}
	entry.setHistory(c.history)
	if w.Hold != nil {
		entry.renderHold = fromNote(*w.Hold)
	}
	return entry
}

// remember keeps an entry's evidence, for a later subset that changes the container only through a shared key.
func (c *container) remember(entry Container) {
	c.evidence = evidence{
		recommended: entry.Recommended, running: entry.Running, floor: entry.Floor, setInCluster: entry.SetInCluster,
		summary: entry.Usage, replicas: entry.Replicas, history: entry.kept,
	}
	for _, why := range entry.Reasons {
		// An autoscaler that is known holds only the resource that it scales on.
		isNarrower := why.Code == recommend.CodeHPA && len(c.workload.autoscalers()) > 0
		if reason.ForbidsRaise.Includes(why.Code) && !isNarrower {
			c.heldBy = cmp.Or(c.heldBy, why.Code)
		}
	}
}

// canGainResizePolicy leaves out operators' resources, which may have no such
// field, and what runs to completion, for which the API server refuses RestartContainer.
func (c *container) canGainResizePolicy() bool {
	pod, name := c.workload.Pod, c.Name
	if c.workload.Pods != nil || pod.RestartPolicy == corev1.RestartPolicyNever || podspec.RunsOnce(&pod, name) {
		return false
	}
	lacksPolicy := func(spec corev1.Container) bool { return spec.Name == name && len(spec.ResizePolicy) == 0 }
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), lacksPolicy)
}
