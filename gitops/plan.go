// Package gitops joins what a repository renders with what its workloads use.
// The result is a [Plan], which every command prints or carries out.
//
// [Open] reads a checkout and its configuration. [Scan] lists current values,
// [Build] decides from usage, and [Replay] takes its values from a saved plan.
// None of them writes anything.
//
// To read the source, start at [Build]: it renders (repository.go), decides (build.go),
// and has [render.Repo.Edit] place and prove the decided values (prove.go).
package gitops

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// SchemaVersion is the version of a plan's JSON.
const SchemaVersion = 1

// A UsageFunc reads the usage of one cluster's workloads in the window before
// end. Workloads without data are absent from the result. The context tells a prom.Reader which of them have a long window.
// A large cluster is asked for in several calls.
type UsageFunc func(
	ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time,
) (map[size.WorkloadID]*recommend.Usage, error)

// Options say what to plan for, and from what.
type Options struct {
	Render render.Options
	// Usage is not needed by [Scan] and [Replay].
	Usage UsageFunc
	// Policy gives a container's settings. If nil, the workload's snug/ annotations apply over the defaults.
	// Beside the workload's annotations are entries that start with "snug:". They tell the configuration's rules
	// its cluster, app and labels, so a function that wraps [Checkout.Options]' must pass them on.
	Policy func(id size.WorkloadID, annotations map[string]string, container string) (recommend.Policy, error)
	// ResizePolicy gives what [Build] adds to a container that has none.
	// If both it and Policy are nil, the annotations say. If it alone is nil, nothing is added.
	ResizePolicy func(id size.WorkloadID, annotations map[string]string, container string) []corev1.ContainerResizePolicy
	// PolicyHash identifies the rules behind Policy. If set, [Build] warns when the actuator's differ.
	PolicyHash string
	// At is the end of the usage window. If zero, it is now.
	At time.Time
	// App, Cluster and Namespace are globs, and Dir is a directory from the repository's
	// root. What they leave out is not shown and does not change, but for a value that it shares with what they select.
	App, Cluster, Namespace, Dir string
	// Checkout, unless empty, is the directory whose commits tell of snug's merged changes. [Build] then takes a regressed
	// cut back, and has cuts wait for a verdict. Under pr.Run, the base branch and the forge take its place.
	Checkout string
	// VerifyAfter is how long pods must have had a change's values until it is verified. 0 means three days.
	VerifyAfter time.Duration
	// Prices, if zero, are [DefaultPrices].
	Prices Prices
	// BriefHistory lets memory follow a batch of workloads, and not the fleet. Each [Container.History] then lacks
	// its Containers. A large fleet's go to a temporary file, and [Container.ReadHistory] gives them.
	BriefHistory bool

	snapshot string // the file that Usage reads, if it is from [Checkout.Options] and reads one
}

// A Plan says what happens to each container of a repository.
type Plan struct {
	SchemaVersion int         `json:"schemaVersion"`
	At            time.Time   `json:"at,omitzero"` // the end of the usage window
	Apps          []App       `json:"apps"`
	Containers    []Container `json:"containers"`
	// Saving is the sum over the containers, at these Prices.
	Saving Saving `json:"saving,omitzero"`
	Prices Prices `json:"prices,omitzero"`
	// WouldSave has the sums over the containers by setting, the largest first.
	WouldSave []Potential `json:"wouldSave,omitempty"`
	// Files are the paths that the plan edits.
	Files []string `json:"files,omitempty"`

	repo       *repository
	change     *render.Change
	fixedHeaps fixedHeaps
}

// An App is one unit of deployment.
type App struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Cluster string `json:"cluster,omitempty"`
	Error   string `json:"error"` // why it did not render
	// Hold says why no edit to this repository would reach the app, if so.
	Hold *recommend.Reason `json:"hold,omitempty"`
}

// A Container is one entry of a plan.
type Container struct {
	App       string `json:"app"`
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Container string `json:"container"`

	Current size.Resources `json:"current"`
	// Proposed is what the container renders with after the plan's edits.
	Proposed size.Resources `json:"proposed"`
	// ResizePolicy is what the edits add to a container that has none.
	ResizePolicy []corev1.ContainerResizePolicy `json:"resizePolicy,omitempty"`
	// Retargets are the autoscalers' targets that change with the requests.
	Retargets []recommend.Retarget `json:"retargets,omitempty"`
	// Scaling is the replay of the autoscaler under hpa: tune. One entry of the workload has it, and its Saving counts the added replicas.
	Scaling *recommend.Scaling `json:"scaling,omitempty"`
	// Heaps are the heap settings that change with the memory. They are worked out again from Current and Proposed,
	// unless ExactHeaps says to take them as they are, even if there are none.
	Heaps      []recommend.HeapChange `json:"heaps,omitempty"`
	ExactHeaps bool                   `json:"exactHeaps,omitempty"`
	// Shared has the changes to values that other apps read too. A value that is new to its file has no line.
	Shared map[size.Field]render.Source `json:"shared,omitempty"`
	// Wanted is what the container would get by itself, if a value that other apps read has a say in Proposed.
	Wanted *size.Resources `json:"wanted,omitempty"`
	// Recommended is what usage calls for, before the gate and any hold.
	Recommended size.Resources `json:"recommended,omitzero"`
	// SetInCluster is what pods have in the fields that Current leaves unset, as from a LimitRange.
	SetInCluster size.Resources `json:"setInCluster,omitzero"`
	// Running is what pods were resized to in place, and Floor what a reverted decrease forbids going under.
	Running size.Resources               `json:"running,omitzero"`
	Floor   size.Resources               `json:"floor,omitzero"`
	Sources map[size.Field]render.Source `json:"sources"`

	Action  recommend.Action   `json:"action,omitempty"` // empty in a scan
	Urgent  bool               `json:"urgent,omitempty"`
	Reasons []recommend.Reason `json:"reasons,omitempty"`
	// Reverts is set if the change takes back a cut that regressed.
	Reverts *Revert `json:"reverts,omitempty"`
	// HeldBy has the codes of the Reasons that hold the container, or one resource of a container that changes.
	HeldBy []string           `json:"heldBy,omitempty"`
	Usage  *recommend.Summary `json:"usage,omitempty"`
	// Replicas is the mean number of pods that ran, which weights the Saving.
	Replicas float64 `json:"replicas,omitempty"`
	Saving   Saving  `json:"saving,omitzero"`
	// WouldSave has each setting that would lift a hold on the container, or let a value go that stops short.
	WouldSave []Potential `json:"wouldSave,omitempty"`
	// History is the usage of the container's workload, or nil. See [Options.BriefHistory].
	History *recommend.Usage `json:"-"`
	// Labels are those of the workload itself.
	Labels map[string]string `json:"-"`
	// Policy is what [Build] decided the container under.
	Policy recommend.Policy `json:"-"`
	// Steps is the decision's arithmetic. Only [Explain] sets it.
	Steps []recommend.Step `json:"-"`

	savedAt    string           // file:line in a saved plan
	renderHold recommend.Reason // why the renderer cannot edit the workload, if it cannot
	kept       *spill.Usage     // what History is from
}

// ReadHistory returns History with its Containers, also under [Options.BriefHistory]. The result must not be changed.
func (c Container) ReadHistory() *recommend.Usage {
	if c.kept.Brief() != c.History { // as when a program has set it
		return c.History
	}
	return c.kept.Whole()
}

func (c *Container) setHistory(u *spill.Usage) { c.History, c.kept = u.Brief(), u }

// ID names the container's workload.
func (c Container) ID() size.WorkloadID {
	return size.WorkloadID{Namespace: c.Namespace, Kind: c.Kind, Name: c.Name}
}

// Ref names the container within the repository.
func (c Container) Ref() render.Ref {
	return render.Ref{App: c.App, Workload: c.ID(), Container: c.Container}
}

// Changes reports whether the plan gives the container new values, a resizePolicy or another heap.
func (c Container) Changes() bool {
	return c.Proposed != c.Current || len(c.ResizePolicy) > 0 || c.setsHeap()
}

func (c Container) setsHeap() bool { return c.ExactHeaps && len(c.Heaps) > 0 }

// MarshalJSON leaves proposed out of a scan's entries.
func (c Container) MarshalJSON() ([]byte, error) {
	type plain Container
	if c.Action != "" || c.Changes() {
		return json.Marshal(plain(c))
	}
	return json.Marshal(struct {
		plain
		Proposed *size.Resources `json:"proposed,omitempty"`
	}{plain: plain(c)})
}

// Change returns the proved edits of the whole plan. It is never nil.
func (p *Plan) Change() *render.Change {
	if p.change == nil {
		return &render.Change{}
	}
	return p.change
}

// Failed returns the apps that did not render.
func (p *Plan) Failed() []App {
	var failed []App
	for _, app := range p.Apps {
		if app.Error != "" {
			failed = append(failed, app)
		}
	}
	return failed
}

// Count returns how many containers have this action.
func (p *Plan) Count(action recommend.Action) int {
	n := 0
	for _, c := range p.Containers {
		if c.Action == action {
			n++
		}
	}
	return n
}

// Warnings returns, once each, what keeps the plan and the actuator from working together, and what is amiss with merged changes.
func (p *Plan) Warnings() []string {
	warnings := p.mergedWarnings()
	if p.repo != nil && p.repo.columns.Err() != nil {
		warnings = append(warnings, fmt.Sprintf("This run takes more memory than it should, as %v.", p.repo.columns.Err()))
	}
	said := map[[2]string]bool{}
	for _, entry := range p.Containers {
		for _, why := range entry.Reasons {
			key := [2]string{entry.Cluster, why.Code}
			if why.Code != CodeUnscraped && why.Code != CodePolicyDiffers || said[key] {
				continue
			}
			said[key] = true
			if entry.Cluster != "" {
				why.Text = fmt.Sprintf("cluster %s: %s", entry.Cluster, why.Text)
			}
			warnings = append(warnings, why.Text)
		}
	}
	return warnings
}

// Rendered yields the workload and name of every container in the repository,
// selected or not. It is complete unless an app did not render or the plan was read from a file.
func (p *Plan) Rendered() (containers iter.Seq2[size.WorkloadID, string], complete bool) {
	var all []*container
	if p.repo != nil {
		all = p.repo.containers
		complete = !slices.ContainsFunc(p.repo.rendered.Apps(), func(app render.App) bool { return app.Err != nil })
	}
	return func(yield func(size.WorkloadID, string) bool) {
		for _, c := range all {
			if !yield(c.workload.ID, c.Name) {
				return
			}
		}
	}, complete
}

// All returns the containers of [Plan.Rendered], each as an entry that proposes nothing.
func (p *Plan) All() []Container {
	if p.repo == nil {
		return nil
	}
	return convert.Slice(p.repo.containers, func(c *container) Container { return c.entry() })
}

// Owners returns what the metrics know a container's pods by: its workload, or
// those that an operator makes of it.
func (p *Plan) Owners(c Container) []size.WorkloadID {
	if p.repo == nil || p.repo.byRef[c.Ref()] == nil {
		return []size.WorkloadID{c.ID()}
	}
	return p.repo.byRef[c.Ref()].workload.owners()
}

// Repo returns the rendered repository, or nil for a plan that was read from a file.
func (p *Plan) Repo() *render.Repo {
	if p.repo == nil {
		return nil
	}
	return p.repo.rendered
}
