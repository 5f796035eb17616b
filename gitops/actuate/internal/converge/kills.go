package converge

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

const (
	// The usage window: an older kill bears on no decision.
	killMemory = 14 * 24 * time.Hour
	// A crash loop adds one every few minutes, and the latest decide.
	killsKept = 32
)

// A Kill is an OOM kill read from a pod's status.
type Kill struct {
	Container string    `json:"container"`
	Pod       string    `json:"pod"`
	At        time.Time `json:"at"`
	Limit     int64     `json:"limit,omitempty"` // the memory limit in force; 0 for none
}

// Observe returns the state with the OOM kills that pods show added to Kills. Call it
// before deciding, so that the decision sees them. [Next] does it too, to the same effect.
func (s State) Observe(w Workload, pods []*corev1.Pod, now time.Time) State {
	s = s.forWorkload(w)
	s.Kills = slices.DeleteFunc(slices.Clone(s.Kills), func(k Kill) bool { return now.Sub(k.At) > killMemory })
	for _, pod := range pods {
		for _, cs := range statuses(pod) {
			for _, end := range []*corev1.ContainerStateTerminated{cs.LastTerminationState.Terminated, cs.State.Terminated} {
				// The restart for a resize also exits with 137, but with the reason Error.
				if end != nil && end.Reason == "OOMKilled" && now.Sub(end.FinishedAt.Time) <= killMemory {
					s.remember(Kill{cs.Name, pod.Name, end.FinishedAt.UTC(), s.limitInForce(pod, cs.Name)})
				}
			}
		}
	}
	return s
}

// remember keeps the latest kills. One that is known keeps the limit at which it was first seen.
func (s *State) remember(k Kill) {
	order := func(a, b Kill) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Container, b.Container))
	}
	if i, known := slices.BinarySearchFunc(s.Kills, k, order); !known {
		s.Kills = slices.Insert(s.Kills, i, k)
		s.Kills = s.Kills[max(0, len(s.Kills)-killsKept):]
	}
}

// limitInForce lays a kill that shows together with a raise to the old limit, so that it does not ask for the next raise.
func (s State) limitInForce(pod *corev1.Pod, container string) int64 {
	k := slot{container, size.LimitMemory}
	limit := Desired(&pod.Spec).at(k)
	if applied := Applied(pod); applied.has(k) {
		limit = applied.at(k)
	}
	if from := s.Resizes[pod.UID].From; from.has(k) {
		return min(limit, from.at(k))
	}
	return limit
}
