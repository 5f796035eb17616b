package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

type usageByWorkload = map[size.WorkloadID]*recommend.Usage

// loadSnapshot reads the file that --usage names, if any.
func (o *commonOptions) loadSnapshot() error {
	if o.usageFile == "" {
		return nil
	}
	if o.prometheus != "" {
		return usageErrorf("--usage takes the place of --prometheus: give one of them")
	}
	loaded, err := snapshot.Load(o.usageFile)
	if err != nil {
		return usageErrorf("--usage %w", err)
	}
	o.snapshot = loaded
	return nil
}

// prometheusFor returns a cluster's settings. The cluster "" has the shared ones.
func (o *commonOptions) prometheusFor(c *config.Config, cluster string) config.Prometheus {
	shared := c.Prometheus
	if o.prometheus != "" {
		shared.URL = o.prometheus
	}
	return c.Clusters[cluster].Prometheus.Over(shared)
}

// usageWithStatus reads from the snapshot or else the cluster's server, with a progress bar, and warnings about a snapshot.
func (o *commonOptions) usageWithStatus(p *process, c *config.Config) gitops.UsageFunc {
	warned := map[string]bool{}
	warn := func(text string) {
		if !warned[text] {
			warned[text] = true
			p.statusf("snug: warning: %s", terminal.Line(text))
		}
	}
	return func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (usageByWorkload, error) {
		if o.snapshot == nil {
			server, err := o.server(ctx, p, c, cluster, end)
			if err != nil {
				return nil, err
			}
			bar := newProgressBar(p, cluster)
			defer bar.clear()
			return o.readServer(ctx, server, workloads, end, bar.show)
		}
		found, err := o.snapshot.Usage(cluster, workloads, end)
		if err != nil {
			return nil, err
		}
		if doubt := o.snapshot.Doubt(end); doubt != "" {
			warn(doubt + ", so nothing is lowered: take a new one with snug snapshot")
		}
		if i := slices.IndexFunc(workloads, func(id size.WorkloadID) bool { return found[id] == nil }); i >= 0 {
			warn(fmt.Sprintf("%s lacks %d of %d workloads, such as %s: if they run, take a snapshot that includes them",
				o.usageFile, len(workloads)-len(found), len(workloads), workloads[i]))
		}
		return found, nil
	}
}

func (o *commonOptions) readServer(ctx context.Context, opts prom.Options, workloads []size.WorkloadID, end time.Time, progress func(done, total int)) (usageByWorkload, error) {
	opts.Progress, opts.ForNow, opts.Asked = progress, o.forNow, o.asked
	reader, err := prom.New(opts)
	if err != nil {
		return nil, usageError{err}
	}
	return reader.Read(ctx, workloads, end)
}
