package backends

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

var (
	end = time.Date(2025, 6, 16, 9, 0, 0, 0, time.UTC)
	// prometheus holds all series of the fleet.
	prometheus *testbed.Prometheus
)

func TestMain(m *testing.M) {
	var err error
	prometheus, err = testbed.PlainPrometheus.Run(fleetSeries()...)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer prometheus.Stop()
	m.Run()
}

// decisions are by workload/container.
type decisions map[string]gitops.Container

// plan decides for the fleet. Limits are managed, so that a missed kill or throttling shows in them too.
func plan(t *testing.T, settings config.Prometheus) decisions {
	t.Helper()
	all, err := tryPlan(t, settings)
	expect.NoError(t, err)
	return all
}

func tryPlan(t *testing.T, settings config.Prometheus) (decisions, error) {
	t.Helper()
	reader, err := settings.Open()
	expect.NoError(t, err)
	files := fstest.MapFS{}
	for name, text := range repository(fleet()...) {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	built, err := gitops.Build(t.Context(), files, gitops.Options{
		At: end,
		Usage: func(ctx context.Context, _ string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
			return reader.Read(ctx, ids, end)
		},
		Policy: func(size.WorkloadID, map[string]string, string) (recommend.Policy, error) {
			p := recommend.DefaultPolicy()
			p.CPU.Limit, p.Memory.Limit = recommend.LimitManage, recommend.LimitManage
			return p, nil
		},
	})
	if err != nil {
		return nil, err
	}
	all := decisions{}
	for _, c := range built.Containers {
		all[c.ID().Name+"/"+c.Container] = c
	}
	return all, nil
}
