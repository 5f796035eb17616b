package prom

import (
	"slices"

	"github.com/snug-k8s/snug/recommend"
)

// sumOf adds up the containers of one pod, step by step.
func sumOf(containers []*track) *track {
	sum := newTrack(containers[0].window)
	for _, t := range containers {
		sum.cpu.add(t.cpu.column)
		sum.memory.add(t.memory)
		sum.rss.add(t.rss)
	}
	return sum
}

// completePodLevel adds what needs no sum: the pods that ran one container
// only, and what is true of a pod if it is true of any container in it.
func completePodLevel(pod *recommend.History, containers []*recommend.History, w window) {
	pod.OOMKnown = true
	for _, h := range containers {
		(&column{values: h.CPU}).mergeInto(&pod.CPU, w)
		(&column{values: h.Memory}).mergeInto(&pod.Memory, w)
		(&column{values: h.RSS}).mergeInto(&pod.RSS, w)
		(&column{values: h.Throttled}).mergeInto(&pod.Throttled, w)
		for i, n := range h.Pods {
			pod.Pods[i] = max(pod.Pods[i], n)
		}
		// A container without a limit of its own was killed at the pod's.
		pod.OOMKills = append(pod.OOMKills, slices.DeleteFunc(slices.Clone(h.OOMKills), func(k recommend.OOMKill) bool { return k.Limit != 0 })...)
		pod.OOMKnown = pod.OOMKnown && h.OOMKnown
		pod.StartupCPU, pod.Runs = max(pod.StartupCPU, h.StartupCPU), max(pod.Runs, h.Runs)
	}
	slices.SortFunc(pod.OOMKills, func(a, b recommend.OOMKill) int { return a.Time.Compare(b.Time) })
}
