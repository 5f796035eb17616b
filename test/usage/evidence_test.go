package usage

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const limited = "requests.cpu=2 requests.memory=4Gi limits.cpu=4 limits.memory=8Gi"

// holds wants one resource held for a reason that names something, and the other lowered.
func holds(r size.Resource, code, naming string) func(*testing.T, scenario) {
	return func(t *testing.T, s scenario) {
		for _, s := range []scenario{s, s.withManagedLimits()} {
			e := s.only(t).keeps(r.Request(), r.Limit()).explains(code, naming)
			other := map[size.Resource]size.Field{size.CPU: size.RequestMemory, size.Memory: size.RequestCPU}[r]
			e.between(other, 0, e.Current.Get(other))
		}
	}
}

func lowers(t *testing.T, s scenario) { s.only(t).lowered() }

func killedAt(times ...time.Time) change {
	return func(_ *workload, c *container) { c.OOMKills = times }
}

func db(name string, check func(*testing.T, scenario), changes ...change) scenario {
	return of(check, oversized(name, "StatefulSet", "db", append(changes, replicas(2))...))
}

func unseenKillScenarios() []scenario {
	unseen := func(naming string) func(*testing.T, scenario) {
		return holds(size.Memory, recommend.CodePartialData, naming)
	}
	crashed := func(all []synth.Series) []synth.Series {
		return append(dropping(metric("terminated_reason"))(all), relabel(pick(all, metric("terminated_reason")), "reason", "Error")...)
	}
	return []scenario{
		db("replica-without-status", unseen("db-1")).scraped(dropping(inPod("db-1", metric("_status_")))),
		api("workload-without-status", unseen("restarts_total")).scraped(dropping(metric("_status_"))),
		api("server-without-status", func(t *testing.T, s scenario) { s.only(t).lowered().says(recommend.CodeOOMUnknown) }).
			scraped(dropping(metric("_status_"))).alone(),
		api("restart-without-reason", unseen("no reason"), killedAt(ago(day))).scraped(dropping(metric("terminated"))),
		api("restart-with-another-reason", lowers, killedAt(ago(day))).scraped(crashed),
		api("earlier-restart-without-reason", unseen("no reason"), killedAt(ago(3*day), ago(day))).scraped(crashed).
			scraped(thinning(metric("terminated_reason"), ago(day-time.Minute).Before)),
		api("restarts-in-an-outage", unseen("no reason"), killedAt(ago(50*time.Hour), ago(49*time.Hour))).scraped(crashed).
			scraped(thinning(metric("kube_"), outside(ago(51*time.Hour), 3*time.Hour))),
		api("restart-that-only-the-kubelet-saw", unseen("not scraped"), killedAt(ago(day))).scraped(dropping(metric("kube_"))).alone(),
		api("restart-after-the-count-was-lost", unseen("restarts_total"), killedAt(ago(day))).
			scraped(thinning(metric("_status_"), ago(2*day).After)),
		api("restart-before-the-kubelet-lost-its-count", unseen("no reason"), killedAt(ago(day))).scraped(dropping(metric("terminated"))).
			scraped(func(all []synth.Series) []synth.Series {
				later := thinned(valued(pick(all, metric("restarts_total"))[0], 0), ago(3*time.Hour).Before).With("instance", "later")
				return append(thinning(metric("restarts_total"), ago(3*time.Hour).After)(all), later)
			}),
		api("status-ends-early", unseen("without status")).scraped(thinning(metric("_status_"), ago(3*day).After)),
		api("status-lost-for-hours", lowers).scraped(thinning(metric("kube_"), outside(ago(3*day), 5*time.Hour))),
		db("pod-made-anew-without-status", unseen("without status"), func(w *workload, _ *container) { w.Rollouts = []time.Time{ago(day)} }).
			scraped(thinning(metric("_status_"), ago(day).After)),
		of(unseen("without status"), oversized("job-ends-unseen", "CronJob", "report", func(w *workload, _ *container) { w.For = 40 * time.Minute })).
			scraped(thinning(metric("kube_"), outside(ago(2*day-20*time.Minute), time.Hour))),
		failedJob("failed-job-that-never-ran", lowers).scraped(dropping(metric("terminated_reason"))).scraped(func(all []synth.Series) []synth.Series {
			failed := pick(all, metric("phase"))[0].Labels["pod"]
			return dropping(inPod(failed, func(s synth.Series) bool { return fromKubelet(s) || metric("container_status")(s) }))(all)
		}).scraped(func(all []synth.Series) []synth.Series {
			earlier := oversized("failed-job-that-never-ran", "CronJob", "report", func(w *workload, _ *container) { w.Age = day })
			return append(all, synth.History(ago(week), earlier)...)
		}),
		db("pods-made-anew-are-no-restart", lowers, func(w *workload, _ *container) { w.Rollouts = []time.Time{ago(day)} }).
			scraped(dropping(metric("kube_"))).alone(),
		failedJob("failed-job-without-reason", unseen("failed")).scraped(dropping(metric("terminated_reason"))),
		failedJob("failed-job-with-another-reason", lowers).scraped(crashed),
	}
}

// failedJob is a nightly Job of which one pod was OOM-killed, and stays.
func failedJob(name string, check func(*testing.T, scenario), changes ...change) scenario {
	return of(check, oversized(name, "CronJob", "report", changes...)).scraped(func(all []synth.Series) []synth.Series {
		owner := pick(all, metric("pod_owner"))[5]
		since := synth.History(end, oversized(name, "DaemonSet", "clock", func(w *workload, _ *container) { w.Age = 3*day - 10*time.Minute }))[0]
		since.Labels = owner.Labels
		state := since.With("owner_kind", "", "owner_name", "", "owner_is_controller", "")
		return append(all, since.With("instance", "later"),
			state.With("__name__", "kube_pod_status_phase", "phase", "Failed"),
			state.With("__name__", "kube_pod_container_status_terminated_reason", "container", "app", "reason", "OOMKilled"))
	})
}

// outside keeps the times that are not within length from a start.
func outside(start time.Time, length time.Duration) func(time.Time) bool {
	return func(t time.Time) bool { return t.Before(start) || t.Sub(start) >= length }
}

// rolledTo replaces the pods with ones of other values.
func rolledTo(values string) change {
	return func(w *workload, c *container) {
		w.Rollouts, c.Resizes = []time.Time{ago(4 * day)}, []synth.Resize{{At: ago(4 * day), Resources: resources(values)}}
	}
}

func unseenThrottlingScenarios() []scenario {
	unseen := holds(size.CPU, recommend.CodePartialData, "container_cpu_cfs_throttled_periods_total")
	return []scenario{
		api("periods-without-throttled-periods", unseen, sized(limited)).scraped(dropping(metric("throttled"))).alone(),
		db("replica-without-periods", unseen, sized(limited)).scraped(dropping(inPod("db-0", metric("cfs")))),
		api("periods-lost-for-days", unseen, sized(limited)).scraped(thinning(metric("cfs"), outside(ago(4*day), 2*day))),
		api("periods-lost-for-hours", lowers, sized(limited)).scraped(thinning(metric("cfs"), outside(ago(4*day), 2*time.Hour))),
		db("limit-removed", lowers, sized(limited), rolledTo("requests.cpu=2 requests.memory=4Gi")),
		db("limit-added", lowers, rolledTo(limited)),
		api("periods-begin-late", unseen, sized(limited)).scraped(thinning(metric("cfs"), ago(4*day).Before)),
		api("server-without-periods", func(t *testing.T, s scenario) {
			s.withManagedLimits().only(t).lowered().keeps(size.LimitCPU).says(recommend.CodeLimitUnseen)
		}, sized(limited)).scraped(dropping(metric("cfs"))).alone(),
	}
}

func unseenAutoscalerScenarios() []scenario {
	scaled := func(w *workload, _ *container) { w.HPA = &synth.HPA{Resource: size.CPU, Utilization: 80} }
	allowList := dropping(func(s synth.Series) bool { return metric("autoscaler_info")(s) || metric("target_metric")(s) })
	unknown := func(naming string) func(*testing.T, scenario) {
		return func(t *testing.T, s scenario) { s.only(t).untouched().explains(recommend.CodeHPAUnknown, naming) }
	}
	hpa := "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: api}\nspec: {scaleTargetRef: {kind: Deployment, name: api}}"
	three := func(name string, check func(*testing.T, scenario)) scenario {
		return of(check, oversized(name, "Deployment", "api", scaled), oversized(name, "DaemonSet", "agent"), oversized(name, "Deployment", "web")).
			scraped(allowList)
	}
	return []scenario{
		three("hpa-by-its-bounds-only", func(t *testing.T, s scenario) {
			for _, e := range s.entries(t, 3) {
				if e.Kind == "DaemonSet" {
					e.lowered()
				} else {
					e.untouched().explains(recommend.CodeHPAUnknown, "kube_horizontalpodautoscaler_info")
				}
			}
		}),
		three("hpa-by-its-bounds-and-in-git", func(t *testing.T, s scenario) {
			for _, e := range s.entries(t, 3) {
				if e.omits(recommend.CodeHPAUnknown); e.Name == "api" {
					e.keeps(size.RequestCPU).says(recommend.CodeHPA)
				} else {
					e.lowered()
				}
			}
		}).inGit(hpa),
		api("hpa-without-targets", unknown("spec_target_metric"), scaled).scraped(dropping(metric("target_metric"))),
		api("hpa-with-a-lost-target", unknown("spec_target_metric"), scaled).scraped(func(all []synth.Series) []synth.Series {
			target := pick(all, metric("target_metric"))[0]
			return append(dropping(metric("target_metric"))(all), target.With("metric_name", "queue", "metric_target_type", "value"),
				target.With("__name__", "kube_horizontalpodautoscaler_status_target_metric"))
		}),
		api("hpa-unknown-and-a-kill", func(t *testing.T, s scenario) {
			e := s.only(t).keeps(size.RequestCPU).between(size.LimitMemory, 512*mi, gi)
			e.expect(e.Urgent, "an urgent raise")
		}, scaled, sized("requests.cpu=2 requests.memory=256Mi limits.memory=512Mi"), killedAt(ago(day))).scraped(allowList),
		api("hpa-before-an-outage", func(t *testing.T, s scenario) { s.only(t).keeps(size.RequestCPU).says(recommend.CodeHPA) }, scaled).
			scraped(thinning(metric("kube_"), ago(5*time.Hour).After)),
		api("state-outage", unknown("kube-state-metrics")).scraped(thinning(metric("kube_"), ago(5*time.Hour).After)),
		api("hpa-deleted", lowers, scaled).scraped(thinning(metric("autoscaler"), ago(5*time.Hour).After)),
	}
}

func recentUsageScenarios() []scenario {
	missing := func(t *testing.T, s scenario) { s.only(t).untouched().says(recommend.CodeStaleData) }
	// office has a new pod on each working day, from one hour to another. The window ends on a Monday at 6:00.
	office := func(name string, check func(*testing.T, scenario), from, to time.Duration, days int) scenario {
		w := oversized(name, "Deployment", "api")
		s := scenario{name: name, manifest: manifest(w), check: check}
		for n := range days {
			start := end.Truncate(day).AddDate(0, 0, -n).Add(from * time.Hour)
			if start.Before(end) && start.Weekday() != time.Saturday && start.Weekday() != time.Sunday {
				w.Age = min((to-from)*time.Hour, end.Sub(start))
				s.series = append(s.series, synth.History(start.Add(w.Age), w)...)
			}
		}
		return s
	}
	wait := func(t *testing.T, s scenario) { s.only(t).untouched().says(recommend.CodeLittleHistory) }
	twoWeeks := func(w *workload, _ *container) { w.Age = 14 * day }
	return []scenario{
		api("no-usage-for-23-hours", missing, twoWeeks).scraped(thinning(fromKubelet, ago(23*time.Hour).After)),
		api("nothing-for-23-hours", missing, twoWeeks).scraped(thinning(metric(""), ago(23*time.Hour).After)),
		db("no-memory-for-hours", holds(size.Memory, recommend.CodeStaleData, "db-1")).
			scraped(thinning(inPod("db-1", metric("working_set")), ago(3*time.Hour).After)),
		api("request-lost-for-hours", lowers).scraped(thinning(func(s synth.Series) bool { return s.Labels["resource"] == "memory" },
			outside(ago(day), 5*time.Hour))),
		api("samples-on-their-way", lowers).scraped(thinning(metric(""), ago(20*time.Minute).After)),
		office("office-hours", lowers, 4, 20, 14),
		office("short-office-hours", lowers, 4, 12, 14),
		office("office-hours-on-a-weekend", lowers, 8, 18, 14),
		office("office-hours-for-three-days", wait, 4, 20, 6),
		api("scraped-in-office-hours-only", wait, twoWeeks).scraped(thinning(metric(""), func(t time.Time) bool { return t.UTC().Hour() < 8 })),
		api("sandboxed", func(t *testing.T, s scenario) { s.only(t).untouched().explains(recommend.CodeNoUsage, "sandboxed") }, using(0, 0)),
		db("sandboxed-replica", func(t *testing.T, s scenario) { s.only(t).untouched().says(recommend.CodePartialData) }).
			scraped(func(all []synth.Series) []synth.Series {
				hidden := inPod("db-1", fromKubelet)
				rest := dropping(hidden)(all)
				for _, s := range pick(all, hidden) {
					rest = append(rest, valued(s, 0))
				}
				return rest
			}),
	}
}

func injectedScenarios() []scenario {
	// meshed has a proxy in its pods that Git lacks.
	meshed := func(name string, check func(*testing.T, scenario), changes ...change) scenario {
		s := api(name, check, changes...)
		s.series = synth.History(end, oversized(name, "Deployment", "api", append(changes, func(w *workload, _ *container) {
			w.Containers = append(w.Containers, container{Name: "proxy", CPU: synth.Flat(0.005), Memory: synth.Flat(20 * mi),
				Resources: resources("requests.cpu=500m requests.memory=512Mi limits.memory=2Gi")})
		})...))
		return s
	}
	podLevel := func(s scenario) scenario {
		s.manifest = strings.Replace(s.manifest, "{initContainers:",
			"{resources: {requests: {cpu: 4, memory: 6Gi}, limits: {memory: 8Gi}}, initContainers:", 1)
		return s
	}
	const hpa = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: api}\nspec: {scaleTargetRef: {kind: Deployment, name: api}, " +
		"metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 40}}}]}"
	return []scenario{
		podLevel(meshed("injected-under-pod-resources", func(t *testing.T, s scenario) {
			all := s.withManagedLimits().entries(t, 2)
			app, pod := all[0].lowered(), all[1]
			pod.between(size.RequestCPU, app.Proposed.Get(size.RequestCPU)+500-1, 4000).
				between(size.RequestMemory, app.Proposed.Get(size.RequestMemory)+512*mi-1, 6*gi).
				between(size.LimitMemory, 2*gi-1, 8*gi)
		})),
		podLevel(meshed("injected-without-requests", func(t *testing.T, s scenario) {
			s.entries(t, 2)[1].untouched().explains(recommend.CodePartialData, "proxy")
		})).scraped(dropping(metric("resource_"))),
		meshed("injected-under-a-retarget", func(t *testing.T, s scenario) {
			s.retargets = true
			e := s.only(t).between(size.RequestCPU, 0, 2000)
			e.expect(len(e.Retargets) == 1, "one target")
			point := int64(e.Retargets[0].To) * (e.Proposed.Get(size.RequestCPU) + 500) / 100
			e.expect(point > 990 && point < 1010, "to scale at 1000m a pod as before, not at %dm", point)
			e.expect(strings.Contains(s.merged(t).manifest, fmt.Sprint("averageUtilization: ", e.Retargets[0].To)), "that target in the file")
		}).inGit(hpa),
		meshed("injected-into-a-limit-range", func(t *testing.T, s scenario) {
			s.only(t).keeps(size.RequestMemory).says(recommend.CodePodBudget)
		}, sized("requests.cpu=120m requests.memory=256Mi"), using(0.1, gi)).
			inGit("apiVersion: v1\nkind: LimitRange\nmetadata: {name: most}\nspec: {limits: [{type: Pod, max: {memory: 1500Mi}}]}"),
	}
}

// Nodes have no namespace, so these have a server of their own.
func TestARaiseFitsTheNodes(t *testing.T) {
	t.Parallel()
	var all []synth.Series
	for _, s := range nodeScenarios() {
		all = append(all, s.series...)
	}
	url := testbed.StartPrometheus(t, all...).URL
	for _, s := range nodeScenarios() {
		s.options.URL = url
		t.Run(s.name, func(t *testing.T) { s.check(t, s) })
	}
}

func nodeScenarios() []scenario {
	// on runs two pods on the named nodes, in a cluster with a small and a large one.
	on := func(name, kind string, check func(*testing.T, scenario), nodes ...string) scenario {
		w := oversized(name, kind, "agent", replicas(2), sized("requests.cpu=120m requests.memory=512Mi"), using(0.1, 3000*mi))
		return of(check, w).scraped(func(all []synth.Series) []synth.Series {
			owners := pick(all, metric("pod_owner"))
			for i, s := range all {
				if n := slices.IndexFunc(owners, func(o synth.Series) bool { return o.Labels["pod"] == s.Labels["pod"] }); metric("resource_")(s) {
					all[i] = s.With("node", nodes[n])
				}
			}
			for node, bytes := range map[string]float64{"small": 3 * gi, "large": 64 * gi} {
				s := valued(owners[0], bytes)
				s.Labels = map[string]string{"__name__": "kube_node_status_allocatable", "node": node, "resource": "memory"}
				all = append(all, s)
			}
			return all
		}).alone()
	}
	held := func(t *testing.T, s scenario) { s.only(t).untouched().explains(recommend.CodeNodeSize, "3Gi") }
	raised := func(t *testing.T, s scenario) { s.only(t).between(size.RequestMemory, 3*gi, 4*gi) }
	selecting := func(s scenario, selector string) scenario {
		s.manifest = strings.Replace(s.manifest, "{initContainers:", "{nodeSelector: {"+selector+"}, initContainers:", 1)
		return s
	}
	return []scenario{
		on("daemon-on-all-nodes", "DaemonSet", held, "large", "small"),
		on("daemon-on-large-nodes", "DaemonSet", raised, "large", "large"),
		on("daemon-on-unknown-nodes", "DaemonSet", held, "", ""),
		selecting(on("free-to-move", "Deployment", raised, "small", "small"), "kubernetes.io/os: linux, kubernetes.io/arch: amd64"),
		selecting(on("bound-to-a-pool", "Deployment", held, "small", "small"), "pool: small"),
	}
}
