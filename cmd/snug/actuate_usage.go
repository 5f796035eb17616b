package main

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// followUsage reads only new samples after its first call. It starts afresh
// when a reload changes anything about the server, as even a header can mean other data.
func (o *actuateOptions) followUsage(p *process, current *reloadedConfig) func(context.Context, []size.WorkloadID, time.Time) (usageByWorkload, error) {
	var (
		mu       sync.Mutex
		server   config.Prometheus
		follower *prom.Follower
	)
	return func(ctx context.Context, ids []size.WorkloadID, end time.Time) (usageByWorkload, error) {
		mu.Lock()
		defer mu.Unlock()
		if o.usageFile != "" {
			// Each cycle reads the snapshot again, since something else keeps it fresh.
			if err := o.loadSnapshot(); err != nil {
				return nil, err
			}
			return o.snapshot.Usage(o.cluster, ids, end)
		}
		c := current.Load()
		if next := o.prometheusFor(c, o.cluster); follower == nil || !reflect.DeepEqual(next, server) {
			opts, err := o.server(ctx, p, c, o.cluster, end)
			if err != nil {
				return nil, err
			}
			reader, err := prom.New(opts)
			if err != nil {
				return nil, usageError{err}
			}
			server, follower = next, reader.Follow()
		}
		return follower.Read(ctx, ids, end)
	}
}
