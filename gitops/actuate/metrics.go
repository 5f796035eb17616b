package actuate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/internal/livemetrics"
	"github.com/snug-k8s/snug/size"
)

// The stages that can fail.
const (
	stageCycle    = "cycle"
	stageUsage    = "usage"
	stageWorkload = "workload"
)

var (
	targetDesc   = prometheus.NewDesc(livemetrics.Target, "A value that pods have applied and soaked, in cores or bytes.", livemetrics.Labels(), nil)
	floorDesc    = prometheus.NewDesc(livemetrics.Floor, "The value that a decrease was reverted to, in cores or bytes.", livemetrics.Labels(), nil)
	templateDesc = prometheus.NewDesc(livemetrics.Template, "The template's value for a container with a target or a floor, in cores or bytes.", livemetrics.Labels(), nil)
	overdueDesc  = prometheus.NewDesc("snug_overdue_raise", "A live raise that Git has lacked for over seven days, in cores or bytes.", livemetrics.Labels(), nil)
	policyDesc   = prometheus.NewDesc(livemetrics.Policy, "1 on the leader, with the hash of its rules.", []string{livemetrics.LabelHash}, nil)
	podsDesc     = prometheus.NewDesc("snug_pods", "Pods of opted-in workloads, by state and reason code.", []string{"state", "code"}, nil)
	pausedDesc   = prometheus.NewDesc("snug_paused", "1 while the configuration pauses the actuator.", nil, nil)
)

type metrics struct {
	opts                                    *Options
	registry                                *prometheus.Registry
	leader, usageUp, configValid, lastCycle prometheus.Gauge
	cycles                                  prometheus.Counter
	requests, outcomes, failures            *prometheus.CounterVec

	workloads sync.Map // a standing, by workload
	// complete says that workloads holds every state, so that a missing target means that there is none.
	complete atomic.Bool
}

// A standing is what is exported of one workload. It is not changed once it is stored.
type standing struct {
	target, floor, overdue, template converge.Sizes
	pods                             map[podClass]int
}

type podClass struct{ state, code string }

func newMetrics(opts *Options) *metrics {
	m := &metrics{opts: opts, registry: prometheus.NewRegistry()}
	with := promauto.With(m.registry)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	// Series start at zero, or increase() would miss their first count.
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vec := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vec.WithLabelValues(value)
		}
		return vec
	}
	m.leader = gauge("snug_leader", "1 on the replica that acts.")
	m.usageUp = gauge("snug_usage_up", "1 if the leader's last reading of usage succeeded.")
	m.configValid = gauge("snug_config_valid", "0 while the configuration file is invalid and an older one is in force.")
	m.lastCycle = gauge("snug_last_cycle_timestamp_seconds", "When the leader last queued every workload.")
	m.cycles = with.NewCounter(prometheus.CounterOpts{Name: "snug_cycles_total", Help: "Cycles that queued every workload."})
	m.requests = counters("snug_requests_total", "Requests that the API server accepted.", "action", "resize", "withdraw", "evict")
	m.failures = counters("snug_failures_total", "Failures to read or to act.", "stage", stageCycle, stageUsage, stageWorkload)
	m.outcomes = counters("snug_outcomes_total", "How requests ended.", "outcome",
		converge.OutcomeApplied, converge.OutcomeReverted, converge.OutcomeEvicted, converge.CodeInfeasible, converge.CodeDeferred,
		converge.CodeResizeError, converge.CodeAdmission, converge.CodeDryRunDiffers, converge.CodeUnschedulable)
	m.configValid.Set(1)
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) publish(id size.WorkloadID, out converge.Output) {
	s := standing{out.State.Verified(), out.State.Floor, out.State.AwaitingGit(), converge.Sizes{}, map[podClass]int{}}
	for _, resized := range []converge.Sizes{s.target, s.floor} {
		for container := range resized {
			s.template[container] = out.State.Template[container]
		}
	}
	for _, pod := range out.Pods {
		s.pods[podClass{string(pod.Phase), pod.Reason.Code}]++
	}
	m.workloads.Store(id, s)
}

// publishStored exports the targets of an earlier leader without waiting for usage.
func (r *reconciler) publishStored(ctx context.Context, stored []size.WorkloadID) {
	if r.metrics.complete.Load() {
		return
	}
	for _, id := range stored {
		// The workload's own pass reports what cannot be read.
		w, found, _ := r.getWorkload(ctx, id)
		if state, err := r.store.load(id); found && err == nil {
			r.metrics.publish(id, converge.Output{State: state.Observe(w.Workload, nil, time.Now())})
		}
	}
	r.metrics.complete.Store(true)
}

func (m *metrics) resign() {
	m.complete.Store(false)
	m.leader.Set(0)
}

// Describe is part of [prometheus.Collector].
func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{targetDesc, floorDesc, templateDesc, overdueDesc, policyDesc, podsDesc, pausedDesc} {
		descs <- d
	}
}

// Collect is part of [prometheus.Collector].
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	var paused float64
	if m.opts.Paused() {
		paused = 1
	}
	gauge(pausedDesc, paused)
	// A dry run's targets run nowhere, and must not reach a pull request.
	if !m.complete.Load() || m.opts.DryRun {
		return
	}
	var hash string
	if m.opts.PolicyHash != nil {
		hash = m.opts.PolicyHash()
	}
	gauge(policyDesc, 1, hash)
	pods := map[podClass]int{}
	m.workloads.Range(func(key, value any) bool {
		id, s := key.(size.WorkloadID), value.(standing)
		for desc, sizes := range map[*prometheus.Desc]converge.Sizes{targetDesc: s.target, floorDesc: s.floor, templateDesc: s.template, overdueDesc: s.overdue} {
			for container, values := range sizes {
				for _, f := range (size.Resources{}).Diff(values) {
					gauge(desc, livemetrics.Value(f, values.Get(f)), livemetrics.LabelValues(id, container, f)...)
				}
			}
		}
		for class, n := range s.pods {
			pods[class] += n
		}
		return true
	})
	for class, n := range pods {
		gauge(podsDesc, float64(n), class.state, class.code)
	}
}
