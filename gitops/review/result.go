package review

import (
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// SchemaVersion is the version of a result's JSON.
const SchemaVersion = 1

// A Result lists what a branch does to sizing.
type Result struct {
	SchemaVersion int `json:"schemaVersion"`
	// Base is the merge base, and Head the commit that is checked out.
	Base string `json:"base"`
	Head string `json:"head"`
	// LinesOf is the commit whose lines the findings name, if that is not Head. See [Result.Relocate].
	LinesOf string   `json:"linesOf,omitempty"`
	Changes []Change `json:"changes"`
	// Findings are those about an app or a line, and no one container.
	Findings []Finding `json:"findings"`
	// Cost is the sum over the changes, at these Prices.
	Cost   Cost          `json:"cost"`
	Prices gitops.Prices `json:"prices"`
	// Notices say what could not be judged, such as anything that needs usage.
	Notices []string `json:"notices,omitempty"`

	// added has the sorted lines of each file that the head adds or changes.
	added map[string][]int
}

// A Status says what became of a container.
type Status string

// The statuses.
const (
	Changed Status = "changed"
	Added   Status = "added"
	Removed Status = "removed"
	Renamed Status = "renamed"
)

// An Identity names a container within a repository.
type Identity struct {
	App       string `json:"app"`
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Container string `json:"container"`
}

// String returns "app: namespace/Kind/name/container".
func (id Identity) String() string {
	return id.App + ": " + id.workload().String() + "/" + id.Container
}

func (id Identity) workload() size.WorkloadID {
	return size.WorkloadID{Namespace: id.Namespace, Kind: id.Kind, Name: id.Name}
}

// A Change is one container that differs between the base and the head.
type Change struct {
	Identity
	Status Status `json:"status"`
	// Was is a renamed container's identity in the base.
	Was *Identity      `json:"was,omitempty"`
	Old size.Resources `json:"old"`
	New size.Resources `json:"new"`
	// Usage is nil if there is none.
	Usage *recommend.Summary `json:"usage,omitempty"`
	// Replicas weights the Cost: the mean number of pods that ran, or else what Git asks for.
	Replicas float64 `json:"replicas"`
	// OldReplicas is set if the head changes their number in Git. Replicas is then the new number.
	OldReplicas *float64 `json:"oldReplicas,omitempty"`
	// Retargets are the autoscalers' targets that the head changes.
	Retargets []recommend.Retarget `json:"retargets,omitempty"`
	// MinReplicas and MaxReplicas are an autoscaler's, if the head changes them. One change of the workload has them.
	MinReplicas *recommend.OldNew[int64] `json:"minReplicas,omitempty"`
	MaxReplicas *recommend.OldNew[int64] `json:"maxReplicas,omitempty"`
	// Heap is the size in bytes that a declared heap may grow to, if the head changes that.
	Heap *recommend.OldNew[int64] `json:"heap,omitempty"`
	// Scaling is the replay of the autoscaler. One change of the workload has it, and its Cost counts the added replicas.
	Scaling  *recommend.Scaling `json:"scaling,omitempty"`
	Cost     Cost               `json:"cost"`
	Findings []Finding          `json:"findings"`
}

// A Cost is a change in reserved capacity, over all replicas. It is negative for a saving.
type Cost struct {
	Cores    float64 `json:"cores"`
	GiB      float64 `json:"gib"`
	PerMonth float64 `json:"perMonth"`
}

// A Severity says how much a finding matters.
type Severity string

// The severities. A risk is likely to break the workload or its rollout.
const (
	Risk    Severity = "risk"
	Warning Severity = "warning"
	Note    Severity = "note"
)

func (s Severity) rank() int { return slices.Index([]Severity{Risk, Warning, Note}, s) }

// A Finding is one thing that a reviewer should know. Text is plain text, and may hold untrusted names.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Text     string   `json:"text"`
	// File and Line are in the head, from the repository's root. They are zero if no line is known.
	File       string      `json:"file,omitempty"`
	Line       int         `json:"line,omitempty"`
	Suggestion *Suggestion `json:"suggestion,omitempty"`

	field   size.Field // of a container's finding
	advised int64      // an amount for the field, or 0 if none is known
}

// A Suggestion replaces one line of its finding's file. Text has no line end.
type Suggestion struct {
	Line int    `json:"line"`
	Text string `json:"text"`
	// Old is the line that it replaces.
	Old string `json:"old"`
}

// Empty reports whether there is nothing to say.
func (r *Result) Empty() bool { return len(r.Changes) == 0 && len(r.Findings) == 0 }

// inDiff reports whether the head adds or changes this line, so that a forge takes a suggestion on it.
func (r *Result) inDiff(file string, line int) bool {
	_, found := slices.BinarySearch(r.added[file], line)
	return found
}

// add rounds as a plan does.
func (c Cost) add(other Cost) Cost { return Cost(gitops.Saving(c).Add(gitops.Saving(other))) }

// The codes of a [Finding]. One that passes on an objection of the recommender has that reason's code.
const (
	CodeLimitBelowPeak    = "limit-below-peak"
	CodeLimitNearPeak     = "limit-near-peak"
	CodeRequestTooLow     = "request-too-low"
	CodeRequestTooHigh    = "request-too-high"
	CodeRequestAboveLimit = "request-above-limit"
	CodeQoSChange         = "qos-change"
	CodeHPAReplicas       = "hpa-replicas"
	CodeUnitTypo          = "unit-typo"
	CodeHeapAboveLimit    = "heap-above-limit"
	CodeFixedHeap         = "fixed-heap"
	CodeValueRead         = "value-read"
	CodeOverridden        = "overridden"
	CodeRenderFailed      = "render-failed"
	CodeNewHost           = "new-host"
	CodeNewRepository     = "new-repository"
	CodeInvalidWorkload   = "invalid-workload"
	CodeAppAdded          = "app-added"
	CodeAppRemoved        = "app-removed"
	CodeAppRenamed        = "app-renamed"
	CodeAppMissing        = "app-missing"
	CodeNoUsage           = "no-usage"
	CodeAmbiguous         = "ambiguous"
)
