package review

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/podowners"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const withoutUsage = "so limits and requests were not compared with real use, and costs count the replicas in Git."

// readUsage gives the pairs their usage, and says what it could not read.
func readUsage(ctx context.Context, opts gitops.Options, pairs []*pair) (notices []string) {
	if opts.Usage == nil && len(pairs) > 0 {
		return []string{"No Prometheus is configured, " + withoutUsage}
	}
	byCluster := map[string][]*pair{}
	for _, p := range pairs {
		byCluster[p.latest().id.Cluster] = append(byCluster[p.latest().id.Cluster], p)
	}
	columns := &spill.Store{}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		err := readCluster(ctx, opts, cluster, byCluster[cluster], columns)
		// The error stays out of a report that anyone may read: it can name servers and files.
		switch {
		case err != nil && cluster != "":
			notices = append(notices, "Usage could not be read from Prometheus for cluster "+cluster+", "+withoutUsage)
		case err != nil:
			notices = append(notices, "Usage could not be read from Prometheus, "+withoutUsage)
		}
	}
	return notices
}

// readCluster gives usage to all of the pairs, or to none.
func readCluster(ctx context.Context, opts gitops.Options, cluster string, pairs []*pair, columns *spill.Store) error {
	describe := func(p *pair) batch.Item { return batch.Item{Workload: p.latest().workload.ID, Containers: 1} }
	for ctx, some := range batch.Split(ctx, pairs, describe) {
		found, err := opts.Usage(boosts(some).LeaveOut(windows(some).In(ctx)), cluster, owners(some), opts.At)
		if err != nil {
			for _, p := range pairs {
				p.kept, p.unjudged = nil, nil
			}
			return err
		}
		for _, p := range some {
			p.kept = columns.Keep(p.findUsage(found))
		}
	}
	return nil
}

func (p *pair) containers() []*container {
	return slices.DeleteFunc([]*container{p.new, p.old}, func(ctr *container) bool { return ctr == nil })
}

func owners(pairs []*pair) []size.WorkloadID {
	var ids []size.WorkloadID
	for _, p := range pairs {
		for _, ctr := range p.containers() {
			ids = append(ids, podowners.Of(*ctr.workload)...)
		}
	}
	slices.SortFunc(ids, size.WorkloadID.Compare)
	return slices.Compact(ids)
}

func boosts(pairs []*pair) podowners.Boosts {
	all := podowners.Boosts{}
	for _, p := range pairs {
		for _, ctr := range p.containers() {
			all.Add(*ctr.workload, ctr.Name, ctr.policy)
		}
	}
	return all
}

// windows gives a container's old and new name the window that it is judged by.
func windows(pairs []*pair) containerusage.Windows {
	all := containerusage.Windows{}
	for _, p := range pairs {
		for _, ctr := range p.containers() {
			all.Add(p.latest().policy, podowners.Of(*ctr.workload)...)
		}
	}
	return all
}

// findUsage takes the usage under the container's old name, if the new one has not run yet. It notes why there is none.
func (p *pair) findUsage(found map[size.WorkloadID]*recommend.Usage) (usage *recommend.Usage) {
	if p.latest().isAmbiguous() {
		p.unjudged = &Finding{Code: CodeAmbiguous, Severity: Note, Text: "Another app renders the same workload, " +
			"so its usage could be either's and was not used. Give each app a cluster in .snug.yaml."}
		return nil
	}
	for _, ctr := range p.containers() {
		u := podowners.Usage(*ctr.workload, found)
		usage = cmp.Or(usage, u) // It tells of nodes and quotas even if it lacks the container.
		if u != nil && u.Containers[ctr.Name] != nil {
			renamed := *u
			renamed.Containers = maps.Clone(u.Containers)
			renamed.Containers[p.latest().Name] = u.Containers[ctr.Name]
			return &renamed
		}
	}
	p.unjudged = &Finding{Code: CodeNoUsage, Severity: Note,
		Text: "The metrics have no usage for this container, so its values were not compared with real use."}
	return usage
}
