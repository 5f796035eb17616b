package converge

import (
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
