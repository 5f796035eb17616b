package converge

import (
	"cmp"
	"slices"
	"time"

	"github.com/snug-k8s/snug/size"
)

// At about 400 bytes each, a full history is a tenth of what a ConfigMap may hold.
const historyLength = 200

// An Event is how one request for one container of one pod ended.
type Event struct {
	Time      time.Time      `json:"time"`
	Mode      string         `json:"mode"`
	Container string         `json:"container"`
	Pod       string         `json:"pod"`
	Old       size.Resources `json:"old"`
	New       size.Resources `json:"new"`
	// Outcome is one of the Outcome constants, or the reason code of a refusal or withdrawal.
	Outcome string `json:"outcome"`
}

// Modes of an [Event].
const (
	ModeInPlace  = "in-place"
	ModeRecreate = "recreate"
	ModeRestore  = "restore"
	ModeOneOff   = "one-off"
)

// Outcomes of an [Event].
const (
	OutcomeApplied  = "applied"
	OutcomeReverted = "reverted" // applied, and it takes back a decrease that hurt
	OutcomeEvicted  = "evicted"
)

// Record returns the state with events added to its history, less the oldest if that is full.
func (s State) Record(events ...Event) State {
	all := slices.Concat(s.History, events)
	s.History = all[max(0, len(all)-historyLength):]
	return s
}

// events tells how a resize ended, for each of its containers.
func (z Resize) events(pod, outcome string, now time.Time) (events []Event) {
	for _, name := range z.To.Names() {
		events = append(events, Event{now.UTC(), cmp.Or(z.Mode, ModeInPlace), name, pod, z.From[name], z.To[name], outcome})
	}
	return events
}

// repeats reports whether an event says again what the history last said of its container. An hourly refusal would crowd out all else.
func (s State) repeats(e Event) bool {
	for _, last := range slices.Backward(s.History) {
		if last.Pod == e.Pod && last.Container == e.Container {
			last.Time = e.Time
			return last == e
		}
	}
	return false
}
