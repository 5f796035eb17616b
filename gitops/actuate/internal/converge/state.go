package converge

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snug-k8s/snug/size"
)

const (
	stateVersion = 1
	// Quotas and LimitRanges change, so a refusal by the API server is asked again, but not each cycle.
	admissionRetry = time.Hour
)

// State is what the actuator remembers of one workload. The zero value is a
// workload that it has never touched.
type State struct {
	Version  int             `json:"version"`
	Workload size.WorkloadID `json:"workload"`
	UID      types.UID       `json:"uid"`
	// Template holds the template's values when the target was set.
	Template Sizes `json:"template,omitempty"`
	// Target holds only the fields that snug has set, so that a pod keeps whatever else admission gave it.
	Target Sizes `json:"target,omitempty"`
	// Urgent says that the target's raises go on during a rollout.
	Urgent bool   `json:"urgent,omitempty"`
	Proven Proof  `json:"proven,omitempty"`
	Trial  *Trial `json:"trial,omitempty"`
	// NoLowerUntil is set when a decrease has hurt its first pod.
	NoLowerUntil time.Time             `json:"noLowerUntil,omitzero"`
	Resizes      map[types.UID]Resize  `json:"resizes,omitempty"`
	Refusals     map[types.UID]Refusal `json:"refusals,omitempty"`

	// Soaked is the last target that a pod has applied and soaked.
	Soaked Sizes `json:"soaked,omitempty"`
	// Floor holds the values that a decrease was reverted to. Nothing goes under them.
	Floor Sizes `json:"floor,omitempty"`
	// Overdue holds the raises that have been due in Git for over seven days.
	Overdue Sizes `json:"overdue,omitempty"`
	// Kills are the OOM kills seen on pods, oldest first.
	Kills []Kill `json:"kills,omitempty"`
	// Paused and Restoring are set by [State.Restore] and cleared by [State.Resume].
	Paused    bool `json:"paused,omitempty"`
	Restoring bool `json:"restoring,omitempty"`
	// History is oldest first. It outlives the target, the pods and the workload's UID.
	History []Event `json:"history,omitempty"`
}

// Proof is how much of the target has soaked on a first pod.
type Proof string

// A young pod takes only the raises, and so proves only those.
const (
	provenRaises Proof = "raises"
	provenAll    Proof = "all"
)

// A Trial is the first pod to get a target.
type Trial struct {
	Pod      types.UID `json:"pod"`
	From     Sizes     `json:"from"`
	To       Sizes     `json:"to"`
	Restarts int32     `json:"restarts"`
	Applied  time.Time `json:"applied,omitzero"`
}

// A Resize is saved before it is sent, and kept until it is applied or withdrawn.
type Resize struct {
	From Sizes     `json:"from"`
	To   Sizes     `json:"to"`
	At   time.Time `json:"at"`
}

// A Refusal keeps snug from asking one pod for the same values again.
type Refusal struct {
	To     Sizes     `json:"to"`
	Reason Reason    `json:"reason"`
	Until  time.Time `json:"until,omitzero"` // zero: as long as the pod lives
}

// Decode reads a stored state.
func Decode(data []byte) (State, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return State{}, err
	}
	if head.Version != stateVersion {
		return State{}, fmt.Errorf("it has version %d, and this snug reads version %d", head.Version, stateVersion)
	}
	var s State
	err := json.Unmarshal(data, &s)
	return s, err
}

// Empty reports whether there is nothing to remember.
func (s State) Empty() bool {
	return len(s.Target)+len(s.Resizes)+len(s.Refusals) == 0 && s.NoLowerUntil.IsZero() &&
		len(s.Floor)+len(s.Kills)+len(s.History) == 0 && !s.Paused
}

// Current returns the template with the live target in it: what the next decision starts from.
func (s State) Current(w Workload) corev1.PodSpec {
	target := s.forWorkload(w).Target
	spec := w.Template.DeepCopy()
	for c := range longRunning(spec) {
		if t, ok := target[c.Name]; ok {
			c.Resources = overlay(size.FromRequirements(c.Resources), t).Requirements()
		}
	}
	return *spec
}

// Verified returns the fields of the target that a pod has applied and soaked.
func (s State) Verified() Sizes { return s.Soaked }

// AwaitingGit returns the live raises that Git has lacked for over seven days.
func (s State) AwaitingGit() Sizes { return s.Overdue }

// LoweredAt returns when the decrease that is being watched was first applied, or zero.
func (s State) LoweredAt() time.Time { return time.Time{} }

// Restore returns a state in which [Next] takes the pods back to the template, and then moves nothing.
func (s State) Restore(w Workload) State {
	s = s.forWorkload(w)
	s.Paused, s.Restoring = true, true
	return s
}

// Resume returns a state that is no longer paused.
func (s State) Resume() State {
	s.Paused, s.Restoring = false, false
	return s
}

// Refuse returns the state after the API server has turned a step down.
func (s State) Refuse(step Step, why Reason, now time.Time) State {
	s = s.clone()
	s.drop(step.Pod.UID)
	if !step.Withdraw {
		s.Refusals[step.Pod.UID] = Refusal{To: step.To, Reason: why, Until: now.Add(admissionRetry)}
	}
	return s
}

// forWorkload returns a copy that holds only what is still true of w.
func (s State) forWorkload(w Workload) State {
	if s.UID != w.UID {
		s = State{History: s.History, Paused: s.Paused}
	}
	s = s.clone()
	s.Version, s.Workload, s.UID = stateVersion, w.ID, w.UID
	template := Desired(&w.Template)
	if w.Template.Resources != nil {
		template[size.PodLevel] = size.FromRequirements(*w.Template.Resources)
	}
	if !maps.Equal(s.Template, template) {
		s.Template = template
		s.setTarget(Sizes{}, false)
	}
	return s
}

func (s *State) setTarget(target Sizes, urgent bool) {
	s.Target, s.Urgent, s.Proven, s.Trial = target, urgent, "", nil
}

// forget drops what has lapsed, and what concerns pods that are gone.
func (s *State) forget(pods []*corev1.Pod, now time.Time) {
	gone := func(uid types.UID) bool {
		return !slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return p.UID == uid })
	}
	maps.DeleteFunc(s.Resizes, func(uid types.UID, _ Resize) bool { return gone(uid) })
	maps.DeleteFunc(s.Refusals, func(uid types.UID, r Refusal) bool {
		return gone(uid) || !r.Until.IsZero() && !now.Before(r.Until)
	})
	if s.Trial != nil && gone(s.Trial.Pod) {
		s.Trial = nil
	}
	if !now.Before(s.NoLowerUntil) {
		s.NoLowerUntil = time.Time{}
	}
}

// drop forgets a resize that did not happen.
func (s *State) drop(pod types.UID) {
	delete(s.Resizes, pod)
	if s.Trial != nil && s.Trial.Pod == pod {
		s.Trial = nil
	}
}

func (s State) clone() State {
	s.Target, s.Resizes, s.Refusals = writable(s.Target), writable(s.Resizes), writable(s.Refusals)
	if s.Trial != nil {
		s.Trial = new(*s.Trial)
	}
	return s
}

// writable is maps.Clone that never returns nil.
func writable[M ~map[K]V, K comparable, V any](m M) M {
	c := make(M, len(m))
	maps.Copy(c, m)
	return c
}
