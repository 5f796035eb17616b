// Package doctor checks what snug depends on, and says how to mend it. It writes nothing.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/login"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/notify"
	"github.com/snug-k8s/snug/internal/promfind"
	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/internal/workspace"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// Options say what to check.
type Options struct {
	Gitops  gitops.Options
	Forge   login.Forge
	Cluster string // "" for each that has workloads
}

// Run checks the whole repository and the token, and then each cluster's usage and nodes.
func Run(ctx context.Context, w *workspace.Workspace, opts Options) (*Report, error) {
	if err := usage.CheckCluster(w.Config, opts.Cluster); err != nil && opts.Cluster != "" {
		return nil, err
	}
	report := &Report{SchemaVersion: SchemaVersion}
	opts.Gitops.Dir = "." // a workload under another directory is not missing from Git
	plan, err := gitops.Scan(ctx, w.Files(), opts.Gitops)
	if err != nil {
		plan = &gitops.Plan{}
		report.add("", "", failure("repository", err, "Run snug in a GitOps repository, and check apps in .snug.yaml."))
	} else {
		report.add("", "", checkRepository(plan)...)
	}
	report.add("", "", checkForge(ctx, w, opts.Forge)...)
	report.add("", "", checkNotify(w.Config.Notify.URLEnv)...)
	workloads := workloadsOf(plan)
	clusters := slices.Sorted(maps.Keys(workloads))
	if opts.Cluster != "" || len(clusters) == 0 {
		clusters = []string{opts.Cluster}
	}
	for _, cluster := range clusters {
		section := ""
		if cluster != "" {
			section = "Cluster " + cluster
		} else if len(clusters) > 1 {
			section = "Apps without a cluster"
		}
		inGit := rendered{workloads: workloads[cluster], containers: containersOf(plan, cluster)}
		for other, theirs := range workloads {
			if other != cluster && readsTheSame(w, cluster, other) {
				inGit.beside = append(inGit.beside, theirs.ids()...)
			}
		}
		report.add(cluster, section, checkUsageSource(ctx, w, cluster, inGit)...)
		report.add(cluster, section, checkLiveResizing(ctx, w, cluster, plan, opts.Cluster != "")...)
	}
	return report, ctx.Err()
}

// rendered is what Git has for one cluster.
type rendered struct {
	workloads  podOwners
	containers []container
	// beside are the workloads and owners of the other clusters that read the same series.
	beside []size.WorkloadID
}

// readsTheSame reports whether two clusters have one server and the same matchers. Without a URL, each may find its own server.
func readsTheSame(w *workspace.Workspace, a, b string) bool {
	of := func(cluster string) config.Prometheus {
		return w.Config.Clusters[cluster].Prometheus.Over(w.Config.Prometheus)
	}
	return cmp.Or(w.Usage.URL, of(a).URL) != "" && reflect.DeepEqual(of(a), of(b))
}

// checkNotify has nothing to say if no webhook is configured.
func checkNotify(variable string) []Check {
	if variable == "" {
		return nil
	}
	if _, err := notify.FromEnvironment(variable); err != nil {
		return []Check{warning("notify", err.Error()+".", "Set "+variable+" wherever snug pr runs.")}
	}
	return []Check{passed("notify", "%s holds a URL. Nothing was sent.", variable)}
}

func checkUsageSource(ctx context.Context, w *workspace.Workspace, cluster string, inGit rendered) []Check {
	const fix = "Give --prometheus URL, set prometheus.url in .snug.yaml, or give --kubeconfig and --context for a cluster that runs it."
	if !w.Usage.HasServer(w.Config, cluster) {
		return withoutServer(skipped("prometheus", "No Prometheus is configured.", fix))
	}
	server, err := w.Usage.Server(ctx, w.Config, cluster, w.Usage.End())
	if err != nil {
		return withoutServer(failure("prometheus", err, fix))
	}
	show, done := w.Usage.Progress(cluster)
	defer done()
	server.Progress = show
	return checkUsage(ctx, server, inGit, w.Usage.End())
}

// checkLiveResizing finds the cluster's context first. named says that the user chose this cluster.
func checkLiveResizing(ctx context.Context, w *workspace.Workspace, cluster string, plan *gitops.Plan, named bool) []Check {
	contextName, api, err := w.Usage.Finder.Cluster(w.Config, cluster)
	oneContextForAll := w.Usage.Finder.Context != "" && !named && len(w.Config.Clusters) > 1
	switch {
	case errors.Is(err, promfind.ErrNoCluster) && !badinput.Is(err):
		return []Check{skipped("resize", "There is no kubeconfig. Only live resizing needs a cluster.",
			"Give --kubeconfig, or set KUBECONFIG.")}
	case errors.Is(err, promfind.ErrWhichContext), err == nil && oneContextForAll:
		return []Check{skipped("resize", "No context is known to be this cluster's.", "Give --cluster and --context.")}
	case err != nil:
		return []Check{failure("resize", err, "Correct --kubeconfig, --context or KUBECONFIG.")}
	}
	optedIn := slices.ContainsFunc(plan.Containers, func(c gitops.Container) bool {
		return c.Cluster == cluster && c.Policy.Mode.IsLive() && c.Policy.Live != recommend.LiveOff
	})
	boosted := slices.ContainsFunc(plan.Containers, func(c gitops.Container) bool {
		return c.Cluster == cluster && containerusage.BoostUnder(c.Policy) > 0
	})
	checks := checkResizing(ctx, contextName, api, optedIn || boosted)
	if boosted && checks[0].Status == OK {
		checks = append(checks, checkBoost(ctx, api))
	}
	return checks
}
