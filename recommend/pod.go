package recommend

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

// podGuards judge the changes of all containers together.
var podGuards = []guard{
	{CodePodBudget, podBudget, true},
	{CodeNodeSize, nodeSize, true},
	{CodeQuota, quota, true},
	{CodeQoS, qosChange, true},
}

// holdOne holds one move that the pod cannot take, urgent ones last, and reports whether there was one.
func (p *pod) holdOne() bool {
	for _, urgent := range []bool{false, true} {
		for _, m := range p.moves() {
			if m.taken && m.urgent == urgent && m.guard(podGuards) {
				return true
			}
		}
	}
	return false
}

func (p *pod) own() size.Resources {
	if p.Pod.Resources == nil {
		return size.Resources{}
	}
	return size.FromRequirements(*p.Pod.Resources)
}

// hasOwnResources reports whether spec.resources is set, which then decides the QoS class alone.
func (p *pod) hasOwnResources() bool { return p.own() != size.Resources{} }

func (m *move) result() values {
	if m.taken {
		return m.to
	}
	return m.from
}

// qos returns the pod's class with the moves taken so far.
func (p *pod) qos() corev1.PodQOSClass {
	if p.hasOwnResources() {
		return "" // no container's values can change it
	}
	some, all := false, true
	for _, m := range p.moves() {
		v := m.result()
		some = some || v != values{}
		all = all && v.limit > 0 && v.request == v.limit
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case all:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func (p *pod) couldBeGuaranteed() bool {
	return !p.hasOwnResources() && !slices.ContainsFunc(p.moves(), func(m *move) bool { return m.from.limit == 0 })
}

// total returns what the scheduler counts: the running containers together, or
// an init container with the sidecars before it if that is more.
func (p *pod) total(res size.Resource) values {
	var running, most values
	for _, m := range p.moves() {
		if m.res != res {
			continue
		}
		with := values{running.request + m.result().request, running.limit + m.result().limit}
		most = values{max(most.request, with.request), max(most.limit, with.limit)}
		if !m.runsOnce() {
			running = with
		}
	}
	return most
}

// exceeds returns the sum, over some pods, that this move raises past a bound; or 0.
func (m *move) exceeds(bound values, pods int) int64 {
	total, n := m.pod.total(m.res), int64(max(pods, 1))
	switch {
	case bound.request > 0 && m.to.request > m.from.request && total.request*n > bound.request:
		return total.request * n
	case bound.limit > 0 && m.to.limit > m.from.limit && total.limit*n > bound.limit:
		return total.limit * n
	}
	return 0
}

func podBudget(m *move) string {
	own := m.pod.own()
	if sum := m.exceeds(values{request: own.Request(m.res)}, 1); sum > 0 {
		return fmt.Sprintf("%s, but the containers would need %s and the pod's spec.resources give %s. Raise those first.", m.would(), measured(m.res, sum), m.res.Format(own.Request(m.res)))
	}
	if limit := own.Get(m.res.Limit()); limit > 0 && m.to.limit > limit {
		return fmt.Sprintf("The %s limit would be %s, above the %s in the pod's spec.resources. Raise that first.", label(m.res), m.res.Format(m.to.limit), m.res.Format(limit))
	}
	most := m.pod.Constraints.PodMax.Request(m.res)
	if sum := m.exceeds(values{most, most}, 1); sum > 0 {
		return fmt.Sprintf("%s, but the pod would need %s and a LimitRange allows %s. Raise that first.", m.would(), measured(m.res, sum), m.res.Format(most))
	}
	return ""
}

func nodeSize(m *move) string {
	most := m.pod.Usage.LargestNode.Request(m.res)
	if sum := m.exceeds(values{request: most}, 1); sum > 0 {
		return fmt.Sprintf("%s, but the pod would need %s and the largest node has %s. Add larger nodes, or set %s.max.", m.would(), measured(m.res, sum), measured(m.res, most), m.res)
	}
	return ""
}

func quota(m *move) string {
	q := m.pod.Constraints.Quota
	if sum := m.exceeds(values{q.Get(m.res.Request()), q.Get(m.res.Limit())}, m.summary.Pods); sum > 0 {
		return fmt.Sprintf("%s, but the pods would need %s in all, more than the namespace's ResourceQuota. Raise the quota, or set %s.max.", m.would(), measured(m.res, sum), m.res)
	}
	return ""
}

func qosChange(m *move) string {
	before, after := m.pod.class, m.pod.qos()
	equal := func(v values) bool { return v.request == v.limit }
	if before == after || before == corev1.PodQOSBestEffort || equal(m.from) == equal(m.to) {
		return ""
	}
	return fmt.Sprintf("%s, but the pod would turn from %s to %s. Change it by hand if you want that.", m.would(), before, after)
}
