// Package converge decides what the actuator does next for one workload. It is
// pure: no I/O and no clock. The caller saves the state that [Next] returns,
// then performs the steps, and may be killed anywhere in between.
package converge

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snug-k8s/snug/size"
)

// A Workload is what matters of a Deployment or its like.
type Workload struct {
	ID         size.WorkloadID
	UID        types.UID
	Template   corev1.PodSpec
	RollingOut bool
	Autoscaled bool // an HPA, a ScaledObject or an active VPA acts on it
	Recreate   bool // the mode is in-place-or-recreate
	Webhook    bool // new pods are born at [State.Verified]
	// DisruptionsAllowed is the least that a matching disruption budget allows now; negative if none matches.
	DisruptionsAllowed int
}

// A Decision is the recommender's word on one opted-in container. Containers
// without one are never touched. Container may be [size.PodLevel].
type Decision struct {
	Container string
	Proposed  size.Resources // complete; what [State.Current] gave, if nothing is to change
	Urgent    bool
	RaiseOnly bool
	NoUsage   bool // its usage is missing, partial or old, so it is not lowered
	Restart   bool // a resize may restart it, where its resizePolicy says so
	// MemoryInUse is the most bytes that one pod has used of late. At 0, unknown, no memory limit is lowered.
	MemoryInUse int64
	// Throttled says that the CPU was heavily throttled after [State.LoweredAt].
	Throttled bool
	// DueInGit and GitAccepted judge the template's own values, not the target.
	// Both are false when usage is missing or the decision is held.
	DueInGit    bool // prGate would change them
	GitAccepted bool // gate, the live one, would keep them
}

// Settings are the actuator's waiting times.
type Settings struct {
	StartupGrace time.Duration // a container that started less long ago is not lowered
	Soak         time.Duration // between the first pod and the rest
	Timeout      time.Duration // a resize that is not applied by then is withdrawn
	Preview      bool          // ask for every pod at once: the steps will only be dry runs
	// Budget is how many steps may still start in this cycle: 0 for no cap, negative
	// for none. Withdrawals, reverts and the raises of killed pods are never held back, and are not [Step.Counted].
	Budget   int
	PodLevel bool // the cluster can resize pod-level values
	Paused   bool // resizes under way are followed and withdrawn; nothing else is asked for
}

// Input is everything that [Next] looks at. Next changes none of it.
type Input struct {
	Workload  Workload
	Pods      []*corev1.Pod
	State     State
	Decisions []Decision
	Settings  Settings
	Now       time.Time
}

// A Step is one request to a pod's resize subresource.
type Step struct {
	Pod      *corev1.Pod
	To       Sizes // complete values of the containers that change
	Withdraw bool  // takes back a resize that the node did not apply
	Evict    bool  // an eviction, not a resize: To is what the replacement will have
	Counted  bool  // uses up one of [Settings.Budget]
}

// A Phase is where a pod stands.
type Phase string

// The phases.
const (
	InSync   Phase = "in-sync"  // runs at the target
	Resizing Phase = "resizing" // asked for, not applied yet
	Waiting  Phase = "waiting"  // follows the first pod
	Skipped  Phase = "skipped"  // snug will not ask
	Refused  Phase = "refused"  // snug asked, and the cluster said no
)

// A Status is one pod's phase and the reason for it.
type Status struct {
	Pod    *corev1.Pod
	Phase  Phase
	Reason Reason
}

// Output is what to save, do and report.
type Output struct {
	State  State
	Steps  []Step
	Pods   []Status
	Events []Event       // what this call added to [State.History]
	Notes  []Reason      // parts of a decision that cannot be made live
	Busy   bool          // a resize or a soak is under way
	After  time.Duration // call again after this long, even if nothing changes; 0 for never
}

// round is one call of Next.
type round struct {
	Input
	out Output
	// asked is what the decisions started from: the template with the target of the last round.
	asked Sizes
	// departing says that a pod is being deleted, so its replacement may not be there yet.
	departing bool
	ordered   bool // the call is of [OneOff]
	counted   int
}

// Next follows the resizes under way, takes back what has hurt, takes the decisions into
// the target, and moves pods towards it: one first, and the rest when that one has soaked.
func Next(in Input) Output {
	r := newRound(in)
	r.noteEviction()
	for _, pod := range r.Pods {
		r.noteApplied(pod)
	}
	r.judgeWatch()
	r.judgeTrial()
	r.followGit()

	// A new target is kept only if a pod takes it now or already has it. Otherwise it
	// is decided afresh next time, so that a stale number is never applied later.
	before := r.State
	changed := r.retarget()
	idle := slices.DeleteFunc(slices.Clone(r.Pods), r.follow)
	reached := r.move(idle)
	if changed && !reached && len(r.out.Steps) == 0 {
		r.State.Target, r.State.Urgent, r.State.Trial = before.Target, before.Urgent, before.Trial
	}
	r.adopt()
	r.tidy()
	r.timeGit()

	slices.SortFunc(r.out.Pods, func(a, b Status) int { return cmp.Compare(a.Pod.Name, b.Pod.Name) })
	r.out.State = r.State.Record(r.out.Events...)
	r.out.Busy = r.out.Busy || len(r.out.Steps) > 0
	return r.out
}

func newRound(in Input) *round {
	r := &round{Input: in}
	r.State = in.State.Observe(in.Workload, in.Pods, in.Now)
	r.departing = slices.ContainsFunc(in.Pods, func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil })
	r.Pods = slices.DeleteFunc(slices.Clone(in.Pods), leaving)
	slices.SortFunc(r.Pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	r.State.forget(r.Pods, r.Now)
	r.asked = r.State.Template.with(r.State.Target)
	r.implyPodLevel()
	return r
}

func (r *round) paused() bool { return r.Settings.Paused || r.State.Paused && !r.State.Restoring }

func (r *round) pod(uid types.UID) *corev1.Pod {
	if i := slices.IndexFunc(r.Pods, func(p *corev1.Pod) bool { return p.UID == uid }); i >= 0 {
		return r.Pods[i]
	}
	return nil
}

// leaving reports a pod on its way out, which the API server would still resize.
func leaving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (r *round) report(pod *corev1.Pod, phase Phase, why Reason) {
	r.out.Pods = append(r.out.Pods, Status{Pod: pod, Phase: phase, Reason: why})
}

func (r *round) wakeAt(t time.Time) {
	if d := t.Sub(r.Now); d > 0 && (r.out.After == 0 || d < r.out.After) {
		r.out.After = d
	}
}

func (r *round) decision(container string) (Decision, bool) {
	i := slices.IndexFunc(r.Decisions, func(d Decision) bool { return d.Container == container })
	if i < 0 {
		return Decision{}, false
	}
	return r.Decisions[i], true
}
