package actuate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// policies are a workload's policies by container.
type policies map[string]recommend.Policy

func (r *reconciler) policies(w workload) (policies, error) {
	names := []string{size.PodLevel}
	for _, c := range slices.Concat(w.Template.InitContainers, w.Template.Containers) {
		names = append(names, c.Name)
	}
	all := policies{}
	for _, name := range names {
		p, err := r.Policy(w.ID, w.annotations, name)
		if err != nil {
			return nil, err
		}
		all[name] = p
	}
	return all, nil
}

// live reports whether both the workload and the container have opted in.
func (p policies) live(container string) bool {
	policy := p[container]
	return container != size.PodLevel && policy.Mode.IsLive() && (policy.Live == recommend.LiveOn || policy.Live == recommend.LiveRaise)
}

func (p policies) anyLive() bool {
	for name := range p {
		if p.live(name) {
			return true
		}
	}
	return false
}

// decide asks the recommender about the opted-in containers of current.
func (c *cycle) decide(w workload, current corev1.PodSpec, p policies, limits recommend.Constraints) ([]converge.Decision, []Container) {
	usage, resizable := c.usage[w.ID], converge.Desired(&current)
	var decisions []converge.Decision
	var report []Container
	for _, d := range recommend.Decide(recommend.Input{
		ID: w.ID, Pod: current, Template: &w.Template, Usage: usage, Constraints: limits, Live: true, Now: c.end,
		Policy: func(container string) recommend.Policy { return p[container] },
	}) {
		if _, ok := resizable[d.Container]; !ok || !p.live(d.Container) {
			continue
		}
		decisions = append(decisions, converge.Decision{
			Container: d.Container, Proposed: d.Proposed, Urgent: d.Urgent,
			RaiseOnly: p[d.Container].Live == recommend.LiveRaise,
			NoUsage:   usage == nil || usage.Containers[d.Container] == nil,
		})
		report = append(report, Container{d.Container, d.Current, d.Proposed, d.Action, d.Reasons})
	}
	return decisions, report
}
