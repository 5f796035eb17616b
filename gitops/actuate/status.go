package actuate

import (
	"context"

	"github.com/snug-k8s/snug/gitops/actuate/internal/commands"
	"github.com/snug-k8s/snug/gitops/actuate/internal/controller"
	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// An Overview tells where workloads stand.
type Overview struct {
	SchemaVersion int `json:"schemaVersion"`
	// UsageError says why nothing is recommended, if reading usage failed.
	UsageError string           `json:"usageError,omitempty"`
	Workloads  []WorkloadStatus `json:"workloads"`
}

// A WorkloadStatus is one workload's part of an [Overview].
type WorkloadStatus struct {
	size.WorkloadID
	Error      string             `json:"error,omitempty"`
	Paused     bool               `json:"paused"`
	Containers []ContainerStatus  `json:"containers"`
	Pods       []PodStatus        `json:"pods"`
	Notes      []recommend.Reason `json:"notes,omitempty"`
}

// A ContainerStatus is what holds for a container in every pod.
type ContainerStatus struct {
	Container string `json:"container"`
	Live      bool   `json:"live"` // it has opted in
	// Recommended, Action and Reasons are absent without usage. They take no account of opt-ins and autoscalers.
	Recommended size.Resources     `json:"recommended,omitzero"`
	Action      recommend.Action   `json:"action,omitempty"`
	Reasons     []recommend.Reason `json:"reasons,omitempty"`
	Template    size.Resources     `json:"template"`
	Target      size.Resources     `json:"target,omitzero"`  // what the actuator has set
	Floor       size.Resources     `json:"floor,omitzero"`   // left by a decrease that was reverted
	Overdue     size.Resources     `json:"overdue,omitzero"` // live raises that Git has lacked for over a week
}

// A PodStatus is where one pod stands.
type PodStatus struct {
	Name       string            `json:"name"`
	State      string            `json:"state"`
	Reason     *recommend.Reason `json:"reason,omitempty"`
	Containers []ContainerValues `json:"containers"`
}

// ContainerValues follow a container from the pod's spec to the kernel.
type ContainerValues struct {
	Container string         `json:"container"`
	Desired   size.Resources `json:"desired"`
	Allocated size.Resources `json:"allocated"`
	Applied   size.Resources `json:"applied"`
}

// Status reads where workloads stand, and writes nothing. Usage may be nil.
func Status(ctx context.Context, opts Options, which Selection) (*Overview, error) {
	runner, ids, err := opts.open(ctx, which, false)
	if err != nil {
		return nil, err
	}
	overview := &Overview{SchemaVersion: schemaVersion, Workloads: []WorkloadStatus{}}
	if len(ids) == 0 {
		return overview, nil
	}
	usage, err := new(controller.Options(opts)).ReadUsage(runner.Cluster.WithoutBoosts(ctx, ids), ids, runner.End, nil)
	if err != nil {
		overview.UsageError = err.Error()
	}
	for _, id := range ids {
		status, err := runner.Status(ctx, id, usage[id].Whole())
		w := describeWorkload(id, status)
		if err != nil {
			w.Error = err.Error()
		}
		overview.Workloads = append(overview.Workloads, w)
	}
	return overview, ctx.Err()
}

func describeWorkload(id size.WorkloadID, s commands.Status) WorkloadStatus {
	w := WorkloadStatus{WorkloadID: id, Paused: s.Paused, Containers: []ContainerStatus{}, Pods: []PodStatus{}, Notes: s.Notes}
	for _, d := range s.Decisions {
		name := d.Container
		c := ContainerStatus{
			Container: name, Live: s.Policies.Live(name), Template: s.State.Template[name],
			Target: s.State.Target[name], Floor: s.State.Floor[name], Overdue: s.State.Overdue[name],
		}
		// OOM kills without usage are too little to recommend from.
		if d.Summary != nil && containerusage.Of(s.Usage, name) != nil {
			c.Recommended, c.Action, c.Reasons = d.Recommended, d.Action, d.Reasons
			if d.Action == recommend.Change {
				c.Recommended = d.Proposed
			}
		}
		w.Containers = append(w.Containers, c)
	}
	for _, p := range s.Statuses {
		pod := PodStatus{Name: p.Pod.Name, State: string(p.Phase), Containers: []ContainerValues{}}
		if p.Reason.Code != "" {
			pod.Reason = &p.Reason
		}
		desired, allocated, applied := converge.Desired(&p.Pod.Spec), converge.Allocated(p.Pod), converge.Applied(p.Pod)
		for _, name := range desired.Names() {
			pod.Containers = append(pod.Containers, ContainerValues{name, desired[name], allocated[name], applied[name]})
		}
		w.Pods = append(w.Pods, pod)
	}
	return w
}
