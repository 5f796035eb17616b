package gitops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops/internal/podowners"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// ErrNoUsage means that the metrics know none of the selected workloads. That
// points at the wrong server or labels, and is not a repository in good shape.
var ErrNoUsage = errors.New("no usage for any workload")

// namespaceHint is for a workload in the namespace default that has no usage.
const namespaceHint = "The namespace may be wrong: snug assumes default where the repository names none. " +
	"Give the app a namespace under apps in .snug.yaml"

// readUsage gives the selected workloads their usage. It fails if that of no cluster can be read.
func (r *repository) readUsage(ctx context.Context) error {
	if err := r.readUsageOf(ctx, r.selected); err != nil {
		return err
	}
	read := slices.DeleteFunc(slices.Clone(r.selected), func(w *workload) bool { return w.unread })
	if len(read) == 0 {
		return r.outages()
	}
	if err := r.checkAnyUsage(read); err != nil {
		return errors.Join(r.outages(), err)
	}
	return nil
}

// readUsageOf asks each cluster, and marks the workloads of one that fails as unread. It may be called again for others.
// It fails only if the run is cancelled, or if the setup for a selected workload's cluster is wrong.
func (r *repository) readUsageOf(ctx context.Context, workloads []*workload) error {
	byCluster := map[string][]*workload{}
	for _, w := range workloads {
		byCluster[w.app.Cluster] = append(byCluster[w.app.Cluster], w)
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		here := byCluster[cluster]
		err := r.askCluster(ctx, cluster, here)
		selected := slices.ContainsFunc(here, func(w *workload) bool { return !w.leftOut })
		if err != nil && (ctx.Err() != nil || selected && isMistake(err)) {
			return err
		}
		for _, w := range here {
			if w.unread = err != nil; w.unread {
				w.usage = nil
			}
		}
	}
	return nil
}

// askCluster does not wait a second time for a cluster that has failed.
func (r *repository) askCluster(ctx context.Context, cluster string, workloads []*workload) error {
	describe := func(w *workload) batch.Item {
		return batch.Item{Workload: w.ID, Containers: len(w.containers) * len(w.owners())}
	}
	for ctx, some := range batch.Split(ctx, workloads, describe) {
		if r.usageErrs[cluster] != nil {
			break
		}
		found, err := r.askFor(ctx, cluster, some)
		if err != nil && cluster != "" {
			err = fmt.Errorf("cluster %s: %w", cluster, err)
		}
		if err != nil {
			r.usageErrs[cluster] = err
		}
		for _, w := range some {
			w.usage = r.columns.Keep(podowners.Usage(*w.Workload, found))
		}
	}
	return r.usageErrs[cluster]
}

func (r *repository) askFor(ctx context.Context, cluster string, workloads []*workload) (map[size.WorkloadID]*recommend.Usage, error) {
	var ids []size.WorkloadID
	boosts, windows := podowners.Boosts{}, containerusage.Windows{}
	for _, w := range workloads {
		ids = append(ids, podowners.ToRead(*w.Workload)...)
		for _, c := range w.containers {
			boosts.Add(*w.Workload, c.Name, *c.policy)
			windows.Add(*c.policy, w.owners()...)
		}
	}
	slices.SortFunc(ids, size.WorkloadID.Compare)
	return r.opts.Usage(boosts.LeaveOut(windows.In(ctx)), cluster, slices.Compact(ids), r.opts.At)
}

func isMistake(err error) bool {
	return badinput.NeedsMending(err) || errors.As(err, new(*config.Error))
}

// outages leaves out mistakes: a run need not be set up for a cluster that its filters leave out.
func (r *repository) outages() error {
	var errs []error
	for _, cluster := range slices.Sorted(maps.Keys(r.usageErrs)) {
		if err := r.usageErrs[cluster]; !isMistake(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// UsageErr says why the usage of some clusters could not be read, or is nil. Their containers are held with [CodeUnread].
// The error may name servers, so it is in none of the plan's fields.
func (p *Plan) UsageErr() error {
	if p.repo == nil {
		return nil
	}
	return p.repo.outages()
}

// holdIfUnread replaces what the recommender makes of a workload without usage, as it may well have some.
func (c *container) holdIfUnread(entry *Container) {
	if !c.workload.unread || c.policy.Mode == recommend.ModeOff {
		return
	}
	entry.Reasons, entry.HeldBy = nil, nil
	entry.hold(reasonf(CodeUnread, "The usage of its cluster could not be read. snug doctor says why, and the next run tries again."))
}

// checkAnyUsage returns [ErrNoUsage] if no workload has usage, and one should.
func (r *repository) checkAnyUsage(workloads []*workload) error {
	i := slices.IndexFunc(workloads, func(w *workload) bool { return !w.unmapped() })
	if i < 0 || slices.ContainsFunc(workloads, func(w *workload) bool { return w.usage != nil }) {
		return nil
	}
	example := workloads[i]
	err := fmt.Errorf("%w (such as %s) in the %.0f days before %s: check that this Prometheus scrapes cAdvisor "+
		"and kube-state-metrics in their cluster, and that the matchers and namespaces are right",
		ErrNoUsage, example.owners()[0], recommend.Window.Hours()/24, r.opts.At.UTC().Format(time.RFC3339))
	if r.opts.snapshot != "" {
		err = fmt.Errorf("%w (such as %s) in %s: take it again with snug snapshot, with the same configuration, DIR and filters as this run",
			ErrNoUsage, example.owners()[0], r.opts.snapshot)
	}
	if example.ID.Namespace == "default" {
		return fmt.Errorf("%w. %s", err, namespaceHint)
	}
	return err
}
