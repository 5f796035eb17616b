package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// These types are the format. They repeat those of package recommend so that a
// rename there cannot change it.

type label struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type header struct {
	label
	At        time.Time `json:"at"`
	Clusters  []string  `json:"clusters"`
	Workloads int       `json:"workloads"`
}

type workload struct {
	Cluster string `json:"cluster,omitempty"`
	size.WorkloadID
	Start           time.Time          `json:"start"`
	StepSeconds     int32              `json:"stepSeconds"`
	Containers      map[string]history `json:"containers"`
	Autoscalers     []autoscaler       `json:"autoscalers,omitempty"`
	ByName          bool               `json:"byName,omitempty"`
	Partial         string             `json:"partial,omitempty"`
	Gaps            []gap              `json:"gaps,omitempty"`
	Idle            []interval         `json:"idle,omitempty"`
	LargestNode     size.Resources     `json:"largestNode,omitzero"`
	LargestUsedNode size.Resources     `json:"largestUsedNode,omitzero"`
	SmallestNode    size.Resources     `json:"smallestNode,omitzero"`
	Quotas          []quota            `json:"quotas,omitempty"`
	Actuator        *actuator          `json:"actuator,omitempty"`
}

type gap struct {
	Signal     recommend.Signal `json:"signal"`
	Container  string           `json:"container,omitempty"`
	Autoscaler string           `json:"autoscaler,omitempty"`
	Seconds    int32            `json:"seconds,omitempty"`
	Text       string           `json:"text"`
}

type interval struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

type quota struct {
	Name string         `json:"name"`
	Left size.Resources `json:"left"`
}

type history struct {
	Steps      int             `json:"steps"`
	CPU        column          `json:"cpu,omitempty"`
	Memory     column          `json:"memory,omitempty"`
	RSS        column          `json:"rss,omitempty"`
	Throttled  column          `json:"throttled,omitempty"`
	Pods       column          `json:"pods,omitempty"`
	OOMKills   []oomKill       `json:"oomKills,omitempty"`
	OOMKnown   bool            `json:"oomKnown,omitempty"`
	StartupCPU float64         `json:"startupCPU,omitempty"`
	Requests   []requestChange `json:"requests,omitempty"`
	Limits     size.Resources  `json:"limits,omitzero"`
	Agreed     size.Resources  `json:"agreed,omitzero"`
	Runs       int             `json:"runs,omitempty"`

	OtherRequests []size.Resources `json:"otherRequests,omitempty"`
	RequestsStale bool             `json:"requestsStale,omitempty"`
	Health        *health          `json:"health,omitempty"`
	Days          []day            `json:"days,omitempty"`
}

type day struct {
	Start       time.Time `json:"start"`
	Seconds     int32     `json:"seconds,omitempty"`
	CPU         float32   `json:"cpu,omitempty"`
	BusiestHour float32   `json:"busiestHour,omitempty"`
	Memory      float32   `json:"memory,omitempty"`
	RSS         float32   `json:"rss,omitempty"`
	TotalCPU    float32   `json:"totalCPU,omitempty"`
	TotalMemory float32   `json:"totalMemory,omitempty"`
}

type oomKill struct {
	Time  time.Time `json:"time"`
	Limit int64     `json:"limit,omitempty"`
}

type requestChange struct {
	Time     time.Time      `json:"time"`
	Requests size.Resources `json:"resources"`
}

type autoscaler struct {
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Targets []target `json:"targets,omitempty"`
}

type target struct {
	Resource  size.Resource `json:"resource"`
	Container string        `json:"container,omitempty"`
	Percent   int           `json:"percent,omitempty"`
}

type actuator struct {
	PolicyHashes []string              `json:"policyHashes"`
	Containers   map[string]liveValues `json:"containers,omitempty"`
}

type liveValues struct {
	Target   size.Resources `json:"target,omitzero"`
	Floor    size.Resources `json:"floor,omitzero"`
	Template size.Resources `json:"template,omitzero"`
}

func fromUsage(cluster string, id size.WorkloadID, u *recommend.Usage) workload {
	return workload{
		Cluster: cluster, WorkloadID: id, Start: u.Start.UTC(), StepSeconds: int32(u.Step / time.Second),
		Containers:  convert.Values(u.Containers, fromHistory),
		Autoscalers: convert.Slice(u.Autoscalers, fromAutoscaler),
		Gaps:        convert.Slice(u.Gaps, fromGap),
		Idle:        convert.Slice(u.Idle, func(i recommend.Interval) interval { return interval(i) }),
		Quotas:      convert.Slice(u.Quotas, func(q recommend.QuotaRoom) quota { return quota(q) }),
		ByName:      u.ByName, Partial: u.Partial, Actuator: fromActuator(u.Actuator),
		LargestNode: u.LargestNode, LargestUsedNode: u.LargestUsedNode, SmallestNode: u.SmallestNode,
	}
}

func (w workload) usage() *recommend.Usage {
	return &recommend.Usage{
		Start: w.Start, Step: time.Duration(w.StepSeconds) * time.Second,
		Containers:  convert.Values(w.Containers, history.history),
		Autoscalers: convert.Slice(w.Autoscalers, autoscaler.autoscaler),
		Gaps:        convert.Slice(w.Gaps, gap.gap),
		Idle:        convert.Slice(w.Idle, func(i interval) recommend.Interval { return recommend.Interval(i) }),
		Quotas:      convert.Slice(w.Quotas, func(q quota) recommend.QuotaRoom { return recommend.QuotaRoom(q) }),
		ByName:      w.ByName, Partial: w.Partial, Actuator: w.Actuator.report(),
		LargestNode: w.LargestNode, LargestUsedNode: w.LargestUsedNode, SmallestNode: w.SmallestNode,
	}
}

func fromHistory(h *recommend.History) history {
	return history{
		Steps: max(len(h.CPU), len(h.Memory), len(h.RSS), len(h.Throttled), len(h.Pods)),
		CPU:   fromSeries(h.CPU), Memory: fromSeries(h.Memory), RSS: fromSeries(h.RSS), Throttled: fromSeries(h.Throttled),
		OOMKills: convert.Slice(h.OOMKills, func(k recommend.OOMKill) oomKill { return oomKill(k) }),
		Requests: convert.Slice(h.Requests, func(c recommend.RequestChange) requestChange { return requestChange(c) }),
		Pods:     fromCounts(h.Pods), OOMKnown: h.OOMKnown, StartupCPU: h.StartupCPU, Limits: h.Limits, Agreed: h.Agreed, Runs: h.Runs,
		OtherRequests: h.OtherRequests, RequestsStale: h.RequestsStale, Health: fromHealth(h.Health), Days: convert.Slice(h.Days, fromDay),
	}
}

func (h history) history() *recommend.History {
	return &recommend.History{
		CPU: h.CPU.series(), Memory: h.Memory.series(), RSS: h.RSS.series(), Throttled: h.Throttled.series(),
		OOMKills: convert.Slice(h.OOMKills, func(k oomKill) recommend.OOMKill { return recommend.OOMKill(k) }),
		Requests: convert.Slice(h.Requests, func(c requestChange) recommend.RequestChange { return recommend.RequestChange(c) }),
		Pods:     h.Pods.counts(), OOMKnown: h.OOMKnown, StartupCPU: h.StartupCPU, Limits: h.Limits, Agreed: h.Agreed, Runs: h.Runs,
		OtherRequests: h.OtherRequests, RequestsStale: h.RequestsStale, Health: h.Health.health(), Days: convert.Slice(h.Days, day.day),
	}
}

func fromDay(d recommend.Day) day {
	return day{d.Start.UTC(), int32(d.Covered / time.Second), d.CPU, d.BusiestHour, d.Memory, d.RSS, d.TotalCPU, d.TotalMemory}
}

func (d day) day() recommend.Day {
	return recommend.Day{
		Start: d.Start, Covered: time.Duration(d.Seconds) * time.Second, CPU: d.CPU, BusiestHour: d.BusiestHour,
		Memory: d.Memory, RSS: d.RSS, TotalCPU: d.TotalCPU, TotalMemory: d.TotalMemory,
	}
}

func fromGap(g recommend.Gap) gap {
	return gap{Signal: g.Signal, Container: g.Container, Autoscaler: g.Autoscaler, Seconds: int32(g.Length / time.Second), Text: g.Text}
}

func (g gap) gap() recommend.Gap {
	length := time.Duration(g.Seconds) * time.Second
	return recommend.Gap{Signal: g.Signal, Container: g.Container, Autoscaler: g.Autoscaler, Length: length, Text: g.Text}
}

func fromAutoscaler(a recommend.Autoscaler) autoscaler {
	return autoscaler{a.Kind, a.Name, convert.Slice(a.Targets, func(t recommend.UtilizationTarget) target { return target(t) })}
}

func (a autoscaler) autoscaler() recommend.Autoscaler {
	targets := convert.Slice(a.Targets, func(t target) recommend.UtilizationTarget { return recommend.UtilizationTarget(t) })
	return recommend.Autoscaler{Kind: a.Kind, Name: a.Name, Targets: targets}
}

func fromActuator(r *recommend.ActuatorReport) *actuator {
	if r == nil {
		return nil
	}
	return &actuator{r.PolicyHashes, convert.Values(r.Containers, func(v recommend.LiveValues) liveValues { return liveValues(v) })}
}

func (a *actuator) report() *recommend.ActuatorReport {
	if a == nil {
		return nil
	}
	report := &recommend.ActuatorReport{PolicyHashes: a.PolicyHashes}
	if len(a.Containers) > 0 {
		report.Containers = convert.Values(a.Containers, func(v liveValues) recommend.LiveValues { return recommend.LiveValues(v) })
	}
	return report
}

// check refuses what no server could have given, and the recommender does not expect.
func (w workload) check() error {
	if w.StepSeconds < 1 || w.StepSeconds > 3600 {
		return fmt.Errorf("a step of %d seconds is not from a second to an hour", w.StepSeconds)
	}
	for _, name := range slices.Sorted(maps.Keys(w.Containers)) {
		if err := w.Containers[name].check(); err != nil {
			return fmt.Errorf("container %.64q: %w", name, err)
		}
	}
	for _, a := range w.Autoscalers {
		for _, t := range a.Targets {
			if t.Resource != size.CPU && t.Resource != size.Memory {
				return fmt.Errorf("an autoscaler's target %.20q is neither cpu nor memory", t.Resource)
			}
		}
	}
	return nil
}

func (h history) check() error {
	// The bound of a series' values, which keeps every sum inside an int64.
	const most = 1e15
	badKill := func(k oomKill) bool { return k.Limit < 0 || k.Limit >= most }
	if h.Runs < 0 || h.StartupCPU < 0 || h.StartupCPU >= most || slices.ContainsFunc(h.OOMKills, badKill) {
		return errOutOfRange
	}
	return cmp.Or(h.CPU.check(h.Steps, floatWidth), h.Memory.check(h.Steps, floatWidth), h.RSS.check(h.Steps, floatWidth),
		h.Throttled.check(h.Steps, floatWidth), h.Pods.check(h.Steps, countWidth), h.Health.check(h.Steps))
}
