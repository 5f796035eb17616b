package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// A metric is one that snug reads.
type metric struct {
	name, gives string
	required    bool
	// beside is for a metric that exists only with a CPU limit or an autoscaler. It names
	// another that comes with those, and this one counts as missing only if that one is there.
	beside string
}

const (
	hpaBounds  = "kube_horizontalpodautoscaler_spec_max_replicas"
	cfsPeriods = "container_cpu_cfs_periods_total"
)

var metrics = []metric{
	{name: "container_cpu_usage_seconds_total", gives: "CPU usage", required: true},
	{name: "container_memory_working_set_bytes", gives: "memory usage", required: true},
	{name: "kube_pod_owner", gives: "the workload of each pod", required: true},
	{name: "kube_replicaset_owner", gives: "the Deployment of each pod"},
	{name: "kube_pod_container_status_restarts_total", gives: "OOM kills"},
	{name: "kube_pod_container_resource_requests", gives: "the requests that pods have had"},
	{name: "container_memory_rss", gives: "page cache"},
	{name: "kube_node_status_allocatable", gives: "the size of nodes"},
	{name: "container_cpu_cfs_throttled_periods_total", gives: "throttling", beside: cfsPeriods},
	{name: "kube_horizontalpodautoscaler_info", gives: "the workload of each HPA", beside: hpaBounds},
	{name: "kube_horizontalpodautoscaler_spec_target_metric", gives: "what each HPA scales on", beside: hpaBounds},
}

// checkUsage checks a server, and what it knows of a cluster's workloads in the window before at.
func checkUsage(ctx context.Context, o prom.Options, inGit rendered, at time.Time) []Check {
	workloads, names := inGit.workloads, []string{hpaBounds, cfsPeriods}
	for _, m := range metrics {
		names = append(names, m.name)
	}
	o.ForNow = true
	reader, err := prom.New(o)
	var survey *prom.Survey
	if err == nil {
		survey, err = reader.Survey(ctx, names, at)
	}
	if err != nil {
		return withoutServer(failure("prometheus", err, "Correct --prometheus, or the prometheus settings in .snug.yaml."))
	}
	address, _ := url.Parse(o.URL) // the reader has parsed it
	checks := []Check{passed("prometheus", "%s answers.", &url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path})}
	usage, err := reader.Read(ctx, workloads.owners(), at)
	found := checkMetrics(survey, o.Matchers)
	if found.Status == Failed {
		if len(usage) > 0 && len(o.Matchers) > 0 {
			found.Status = Warning
			found.Text += " Usage is read all the same, as where matchers fit only the server's external labels."
		}
		return append(checks, found, checkCoverage(workloads, usage, err),
			skipped("retention", "Labels, retention, clusters and running workloads need those metrics.",
				"Mend the check of metrics first."))
	}
	checks = append(checks, found, checkLabels(survey), checkRetention(survey), checkClusters(survey, len(usage) > 0),
		checkCoverage(workloads, usage, err))
	return slices.Concat(checks, checkGaps(usage), checkGitMatches(inGit.containers, usage), []Check{checkUntracked(inGit, survey)})
}

// withoutServer says what a failed or skipped check of the server leaves unchecked.
func withoutServer(why Check) []Check {
	return []Check{why, skipped("usage", "Metrics and workloads cannot be checked without Prometheus.", "See the check above.")}
}

func checkMetrics(s *prom.Survey, matchers map[string]string) Check {
	expected := slices.DeleteFunc(slices.Clone(metrics), func(m metric) bool { return slices.Contains(s.Absent, m.beside) })
	absent := slices.DeleteFunc(slices.Clone(expected), func(m metric) bool { return !slices.Contains(s.Absent, m.name) })
	c := passed("metrics", "%d of %d metrics have series.", len(expected)-len(absent), len(expected))
	var sources []string
	for _, m := range absent {
		c.Items = append(c.Items, "no "+m.name+", for "+m.gives)
		if m.required {
			c.Status = Failed
		} else if c.Status == OK {
			c.Status = Warning
		}
		source := "the kubelets' /metrics/cadvisor"
		if strings.HasPrefix(m.name, "kube_") {
			source = "kube-state-metrics"
		}
		sources = append(sources, source)
	}
	if sources != nil {
		slices.Sort(sources)
		c.Fix = "Scrape " + strings.Join(slices.Compact(sources), " and ") + ", and drop none of these in relabelling or an allow list."
	}
	if c.Status == Failed && len(matchers) > 0 {
		c.Fix = "Check that the series have the labels of prometheus.matchers. " + c.Fix
	}
	return c
}

func checkLabels(s *prom.Survey) Check {
	if len(s.Unlabelled) == 0 {
		return passed("labels", "Usage has namespace, pod and container.")
	}
	return Check{Name: "labels", Status: Failed, Text: "No series of these has all of namespace, pod and container:", Items: s.Unlabelled,
		Fix: "Keep those labels under their own names in the kubelets' scrape configuration, with honor_labels: true."}
}

func checkRetention(s *prom.Survey) Check {
	c := passed("retention", "Usage reaches back %d of the %d days that snug reads.", s.Days, threshold.WindowDays)
	if s.Days < threshold.DaysToLower {
		c.Status, c.Text = Warning, c.Text+fmt.Sprintf(" Values are raised, but lowering one takes %d.", threshold.DaysToLower)
		c.Fix = "Wait if the server is new. Else keep 15 days (--storage.tsdb.retention.time=15d), on a persistent volume."
	}
	return c
}

// checkClusters only warns if the workloads were read, since they then run in one of the clusters.
func checkClusters(s *prom.Survey, read bool) Check {
	c := passed("clusters", "No label shows more than one cluster.")
	for _, name := range slices.Sorted(maps.Keys(s.Clusters)) {
		if values := s.Clusters[name]; len(values) > 1 {
			c.Status, c.Items, c.Text = Failed, values, fmt.Sprintf("The server holds %d clusters, by the label %s:", len(values), name)
			c.Fix = fmt.Sprintf("Choose one in .snug.yaml, like prometheus: {matchers: {%s: %q}}, or list them under clusters.",
				name, values[len(values)-1])
			if read {
				c.Status = Warning
			}
			break
		}
	}
	return c
}

func checkCoverage(workloads podOwners, usage map[size.WorkloadID]*recommend.Usage, err error) Check {
	switch {
	case err != nil:
		return failure("usage", err, "Mend that first: snug plan fails in the same way.")
	case len(workloads) == 0:
		return skipped("usage", "No workload is rendered for this cluster.", "See the check of the repository.")
	}
	hasUsage := func(owner size.WorkloadID) bool { return usage[owner] != nil && len(usage[owner].Containers) > 0 }
	var without []string
	for _, id := range slices.SortedFunc(maps.Keys(workloads), size.WorkloadID.Compare) {
		if !slices.ContainsFunc(workloads[id], hasUsage) {
			without = append(without, id.String())
		}
	}
	c := passed("usage", "%d of %d rendered workloads have usage.", len(workloads)-len(without), len(workloads))
	if without != nil {
		c = warning("usage", c.Text+" These have none:", "If they run, check that this is their cluster's server, "+
			"and give their apps the real namespace and release under apps in .snug.yaml.", without...)
	}
	if len(without) == len(workloads) {
		c.Status = Failed
	}
	return c
}

// checkGaps warns of the series that single pods lack. It has nothing to say if there are none.
func checkGaps(usage map[size.WorkloadID]*recommend.Usage) []Check {
	var items []string
	for _, id := range slices.SortedFunc(maps.Keys(usage), size.WorkloadID.Compare) {
		for _, gap := range usage[id].Gaps {
			// An HPA may be in Git, and a short loss of throttling holds nothing. The check of metrics has their usual cause.
			if gap.Autoscaler == "" && gap.Signal != recommend.SignalThrottling {
				items = append(items, id.String()+": "+gap.Text)
			}
		}
	}
	if items == nil {
		return nil
	}
	slices.Sort(items)
	return []Check{warning("gaps", "The metrics of some workloads have gaps, so these are not lowered:",
		"Scrape what each line names.", slices.Compact(items)...)}
}

// checkUntracked warns only of namespaces that the repository deploys to: every cluster runs more than that.
func checkUntracked(r rendered, s *prom.Survey) Check {
	inGit, namespaces := map[size.WorkloadID]bool{}, map[string]bool{}
	for _, id := range append(r.workloads.ids(), r.beside...) {
		inGit[id], namespaces[id.Namespace] = true, true
	}
	var near, far []string
	for _, chain := range s.Running {
		switch top := chain[len(chain)-1]; {
		case slices.ContainsFunc(chain, func(id size.WorkloadID) bool { return inGit[id] }):
		case namespaces[top.Namespace]:
			near = append(near, top.String())
		default:
			far = append(far, top.String())
		}
	}
	c := passed("not-in-git", "%d of %d running workloads are missing from Git", len(near)+len(far), len(s.Running))
	c.Items = append(near, far...)
	if len(c.Items) > 0 {
		c.Text += fmt.Sprintf(", %d of them in namespaces that it deploys to", len(near))
	}
	c.Text += "."
	if near != nil {
		c.Status = Warning
		c.Fix = "If they come from this repository, give their apps the real release under apps in .snug.yaml, " +
			"or map their operator under kinds."
	}
	return c
}
