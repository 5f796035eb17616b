// Package usage chooses where each cluster's usage is read from: a snapshot, the
// configured server, or one that is found through a kubeconfig.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/promfind"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// ByWorkload is one cluster's usage. Workloads without data are absent.
type ByWorkload = map[size.WorkloadID]*recommend.Usage

// A ReadFunc reads any cluster's usage in the window before end.
type ReadFunc = func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (ByWorkload, error)

// A Source is what the user said of usage, besides the configuration. Only Now is required.
type Source struct {
	URL          string    // in place of prometheus.url
	SnapshotFile string    // in place of any server
	At           time.Time // the end of the window; zero leaves that to [Source.End]
	Now          func() time.Time
	Finder       *promfind.Finder
	// NoServer, unless nil, is the error for a cluster without a URL, in place of one that names a flag.
	NoServer error
	// ForNow says that usage is neither replayed nor saved, so that less of it is read.
	ForNow bool
	// Health says that changes will be judged, so that more is read.
	Health bool
	// Cache asks for usage to be kept between runs. NoCache is the user's refusal, and also has [Source.Follow] read whole windows.
	Cache, NoCache bool
	// Checkout is the repository's root, if it is on disk. Its files are not trusted as a cache.
	Checkout string
	// Asked hears what is read from Prometheus.
	Asked func(selector string)
	// Warn hears what is wrong with a snapshot or the cache.
	Warn func(text string)
	// Progress is called as the read of a cluster's server begins.
	Progress func(cluster string) (show func(done, total int), end func())

	// Snapshot is what [Source.LoadSnapshot] read.
	Snapshot *snapshot.Snapshot

	pruned      bool
	connections connections
}

// LoadSnapshot reads SnapshotFile, if that is set.
func (s *Source) LoadSnapshot() error {
	if s.SnapshotFile == "" {
		return nil
	}
	loaded, err := snapshot.Load(s.SnapshotFile)
	if err != nil {
		return badinput.Mark(err)
	}
	s.Snapshot = loaded
	return nil
}

// End returns the end of the usage window. A fresh snapshot brings its own, so
// that it gives the plan that the server would have given.
func (s *Source) End() time.Time {
	now := s.Now().Truncate(time.Second)
	switch {
	case !s.At.IsZero():
		return s.At
	case s.Snapshot != nil && s.Snapshot.Doubt(now) == "":
		return s.Snapshot.At
	}
	return now
}

// settings returns a cluster's settings. The cluster "" has the shared ones.
func (s *Source) settings(c *config.Config, cluster string) config.Prometheus {
	shared := c.Prometheus
	shared.URL = cmp.Or(s.URL, shared.URL)
	settings := c.Clusters[cluster].Prometheus.Over(shared)
	if configured := c.Clusters[cluster].Prometheus.Over(c.Prometheus).URL; configured != "" && configured != settings.URL {
		settings.StoreAPI = "" // It belongs to the server that the flag replaced.
	}
	return settings
}

// HasServer reports whether a cluster has a URL, or a kubeconfig to look for one through.
func (s *Source) HasServer(c *config.Config, cluster string) bool {
	settings := s.settings(c, cluster)
	return settings.URL != "" || s.Finder.Applies(settings)
}

// HasAny reports whether there is a snapshot, or a server for any cluster.
func (s *Source) HasAny(c *config.Config) bool {
	clusters := append(slices.Collect(maps.Keys(c.Clusters)), "")
	return s.Snapshot != nil || slices.ContainsFunc(clusters, func(cluster string) bool { return s.HasServer(c, cluster) })
}

// Server returns the way to a cluster's server: its URL, or else a service that is found.
func (s *Source) Server(ctx context.Context, c *config.Config, cluster string, at time.Time) (prom.Options, error) {
	settings := s.settings(c, cluster)
	if s.Finder.Applies(settings) {
		found, err := s.Finder.Find(ctx, c, cluster, settings.Matchers, at)
		found.Options.NoRemoteRead = settings.NoRemoteRead()
		return found.Options, err
	}
	if settings.URL == "" && s.NoServer != nil {
		return prom.Options{}, badinput.Misconfigured(s.NoServer)
	}
	opts, err := s.connections.options(settings)
	if err != nil {
		return opts, badinput.Mark(err)
	}
	return opts, nil
}

// Reader reads from the snapshot, or else from each cluster's server. It gives each warning once.
func (s *Source) Reader(c *config.Config) ReadFunc {
	warned := map[string]bool{}
	warn := func(text string) {
		if s.Warn != nil && !warned[text] {
			warned[text] = true
			s.Warn(text)
		}
	}
	var asked, missing []size.WorkloadID // in a cluster's batches so far
	return func(ctx context.Context, cluster string, workloads []size.WorkloadID, end time.Time) (ByWorkload, error) {
		if s.Snapshot == nil {
			server, err := s.Server(ctx, c, cluster, end)
			if err != nil {
				return nil, err
			}
			cache, err := s.cache(c, cluster, server, warn)
			if err != nil {
				return nil, err
			}
			return s.read(usagecache.With(ctx, cache), server, cluster, workloads, end)
		}
		if wantsHealth(ctx) {
			end = s.End() // It has one window, and would warn of each of the others.
		}
		found, err := s.Snapshot.Usage(cluster, workloads, end)
		if err != nil {
			return nil, badinput.Misconfigured(err)
		}
		if s.Warn == nil {
			return found, nil
		}
		before, count := batch.Position(ctx)
		if before == 0 {
			asked, missing = nil, nil
		}
		asked = append(asked, workloads...)
		missing = append(missing, slices.DeleteFunc(slices.Clone(workloads), func(id size.WorkloadID) bool { return found[id] != nil })...)
		if before+1 < count {
			return found, nil
		}
		for _, text := range s.snapshotWarnings(len(asked), missing, end) {
			warn(text)
		}
		return found, nil
	}
}

func (s *Source) snapshotWarnings(asked int, missing []size.WorkloadID, end time.Time) (warnings []string) {
	doubt := s.Snapshot.Doubt(end)
	if doubt != "" {
		warnings = append(warnings, doubt+", so nothing is lowered: take a new one with snug snapshot")
	}
	if len(missing) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s lacks %d of %d workloads, such as %s: if they run, take a snapshot that includes them",
			s.SnapshotFile, len(missing), asked, missing[0]))
	}
	return warnings
}

func (s *Source) read(ctx context.Context, opts prom.Options, cluster string, ids []size.WorkloadID, end time.Time) (ByWorkload, error) {
	opts.ForNow, opts.Health, opts.Asked = s.ForNow && !wantsHealth(ctx), s.Health || wantsHealth(ctx), s.Asked
	if s.Progress != nil {
		show, done := s.Progress(cluster)
		defer done()
		before, count := batch.Position(ctx)
		opts.Progress = func(done, total int) { show(before*total+done, count*total) }
		opts.Progress(0, 1)
	}
	reader, err := prom.New(opts)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	return reader.Read(ctx, ids, end)
}
