package render

import (
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/size"
)

// holdOverBudget holds the changes of each pod whose containers would no longer fit its own spec.resources.
func (e *editor) holdOverBudget(after map[*target]size.Resources) {
	for _, t := range e.order {
		pod := e.targets[Ref{t.App, t.Workload, size.PodLevel}]
		if _, changes := after[t]; pod == nil || !changes {
			continue
		}
		if problem := e.overBudget(pod, after); problem != "" && e.overBudget(pod, nil) == "" {
			e.hold(t, Note{CodeInvalidRequest, problem + ": change the pod's own resources too, or ask for less"})
		}
	}
}

// overBudget applies the API server's rules for pod-level resources.
func (e *editor) overBudget(pod *target, after map[*target]size.Resources) string {
	sized := func(t *target) size.Resources {
		if r, ok := after[t]; ok {
			return r
		}
		return t.current
	}
	budget := sized(pod)
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		var running, starting int64
		for _, d := range e.dials[pod.App] {
			if d.Workload != pod.Workload || d.target == pod || d.field != res.Request() {
				continue
			}
			r, container := sized(d.target), d.block[:len(d.block)-1]
			if budget.Has(res.Limit()) && r.Get(res.Limit()) > budget.Get(res.Limit()) {
				return fmt.Sprintf("the %s limit of container %s would be above the pod's", res, d.Container)
			}
			if slices.Contains(container, object.Step{Key: "initContainers"}) && container.Key("restartPolicy").Text(d.holder.Object) != "Always" {
				starting = max(starting, running+r.Request(res))
			} else {
				running += r.Request(res)
			}
		}
		if need := max(running, starting); budget.Request(res) > 0 && need > budget.Request(res) {
			return fmt.Sprintf("the containers would request %s of %s, above the pod's %s", res.Format(need), res, res.Format(budget.Request(res)))
		}
	}
	return ""
}
