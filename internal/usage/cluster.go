package usage

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// A ClusterFunc reads the usage of the one cluster whose pods a command resizes.
type ClusterFunc = func(ctx context.Context, workloads []size.WorkloadID, end time.Time) (ByWorkload, error)

// CheckCluster refuses a name that the configuration lacks, since another cluster's usage would size these pods wrongly.
func CheckCluster(c *config.Config, cluster string) error {
	_, known := c.Clusters[cluster]
	if known || cluster == "" && len(c.Clusters) == 0 {
		return nil
	}
	return badinput.Errorf("--cluster %q is not a key of clusters in the configuration: "+
		"name the one that the kubeconfig points at", cluster)
}

// OfCluster is for a command that can do without usage. It returns nil if no one source is named or found.
func (s *Source) OfCluster(ctx context.Context, c *config.Config, cluster string) (ClusterFunc, error) {
	if cluster == "" && s.Snapshot == nil && s.URL == "" && !s.hasOneServer(ctx, c) {
		return nil, nil
	}
	if err := CheckCluster(c, cluster); err != nil {
		return nil, err
	}
	read := s.Reader(c)
	return func(ctx context.Context, workloads []size.WorkloadID, end time.Time) (ByWorkload, error) {
		return read(ctx, cluster, workloads, end)
	}, nil
}

func (s *Source) hasOneServer(ctx context.Context, c *config.Config) bool {
	if len(c.Clusters) > 0 || !s.HasServer(c, "") {
		return false
	}
	if c.Prometheus.URL != "" {
		return true
	}
	_, err := s.Server(ctx, c, "", s.End())
	return err == nil
}

// CheckFollow says why [Source.Follow] could not work with a configuration. It sends no request.
func (s *Source) CheckFollow(c *config.Config, cluster string) error {
	if err := CheckCluster(c, cluster); err != nil {
		return err
	}
	settings := s.settings(c, cluster)
	_, err := settings.Open()
	if err != nil && s.SnapshotFile == "" && !s.Finder.Applies(settings) {
		return badinput.Mark(err)
	}
	return nil
}

// Follow is for a controller, and reads only new samples after its first call. It starts afresh when
// the current configuration changes anything about the server, as even a header can mean other data.
func (s *Source) Follow(current func() *config.Config, cluster string) ClusterFunc {
	var (
		mu     sync.Mutex
		server config.Prometheus
		read   ClusterFunc
	)
	return func(ctx context.Context, workloads []size.WorkloadID, end time.Time) (ByWorkload, error) {
		mu.Lock()
		defer mu.Unlock()
		if s.SnapshotFile != "" {
			// Something else keeps the snapshot fresh, so each cycle's first batch loads it again, as does a read by itself.
			if before, _ := batch.Position(ctx); before == 0 {
				if err := s.LoadSnapshot(); err != nil {
					return nil, err
				}
			}
			return s.Snapshot.Usage(cluster, workloads, end)
		}
		c := current()
		next := s.settings(c, cluster)
		if read == nil || !reflect.DeepEqual(next, server) {
			opts, err := s.Server(ctx, c, cluster, end)
			if err != nil {
				return nil, err
			}
			reader, err := prom.New(opts)
			if err != nil {
				return nil, badinput.Mark(err)
			}
			server, read = next, reader.Read
			if !s.NoCache {
				read = reader.Follow().Read
			}
		}
		return read(ctx, workloads, end)
	}
}
