package usage

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

var (
	end    = time.Date(2025, 6, 16, 6, 0, 0, 0, time.UTC) // a Monday morning
	server *testbed.Prometheus
)

// A scenario is a repository, what ran, and what the plan must say.
type scenario struct {
	name     string // also the namespace
	manifest string
	series   []synth.Series
	check    func(*testing.T, scenario)

	options   prom.Options // by default, the server as it is
	managed   bool         // limit: manage
	retargets bool         // hpa: retarget
	live      bool         // mode: in-place, live: true, jobs: true
}

func scenarios() []scenario {
	return slices.Concat(seriesScenarios(), ownerScenarios(), gapScenarios(), guardScenarios(), oddScenarios(),
		unseenKillScenarios(), unseenThrottlingScenarios(), unseenAutoscalerScenarios(), recentUsageScenarios(), injectedScenarios(),
		gitScenarios(), operatorScenarios(), healthScenarios())
}

func TestMain(m *testing.M) {
	var all []synth.Series
	for _, s := range scenarios() {
		all = append(all, s.series...)
	}
	var err error
	if server, err = testbed.RunPrometheus(all...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	server.Stop()
	os.Exit(code)
}

func TestFromSeriesToDecision(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) { s.check(t, s) })
	}
}

// The query API sends less of each series, and must show the same gaps.
func TestGapsThroughTheQueryAPI(t *testing.T) {
	t.Parallel()
	some := slices.Concat(unseenKillScenarios(), unseenThrottlingScenarios(), unseenAutoscalerScenarios(), recentUsageScenarios(), gitScenarios())
	if server.Store != testbed.PlainPrometheus { // Each has an engine of its own.
		some = scenarios()
	}
	for _, s := range some {
		s.options.NoRemoteRead = true
		t.Run(s.name, func(t *testing.T) { s.check(t, s) })
	}
}

func (s scenario) files() map[string]string {
	return map[string]string{"app/kustomization.yaml": "namespace: " + s.name + "\nresources: [all.yaml]\n", "app/all.yaml": s.manifest}
}

func (s scenario) build(ctx context.Context) (*gitops.Plan, error) {
	files := fstest.MapFS{}
	for name, text := range s.files() {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return s.buildFrom(ctx, files)
}

func (s scenario) buildFrom(ctx context.Context, files fs.FS) (*gitops.Plan, error) {
	if s.options.URL == "" {
		s.options.URL, s.options.StoreAPI = server.URL, server.StoreAPI
	}
	reader, err := prom.New(s.options)
	if err != nil {
		return nil, err
	}
	return gitops.Build(ctx, files, gitops.Options{
		At: end,
		Usage: func(ctx context.Context, _ string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
			return reader.Read(ctx, ids, end)
		},
		Policy: func(size.WorkloadID, map[string]string, string) (recommend.Policy, error) {
			p := recommend.DefaultPolicy()
			if s.managed {
				p.CPU.Limit, p.Memory.Limit = recommend.LimitManage, recommend.LimitManage
			}
			if s.live {
				p.Mode, p.Live, p.Jobs = recommend.ModeInPlace, recommend.LiveOn, true
			}
			if s.retargets {
				p.HPA = recommend.HPARetarget
			}
			return p, nil
		},
	})
}

func (s scenario) plan(t *testing.T) *gitops.Plan {
	t.Helper()
	plan, err := s.build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if len(plan.Failed()) > 0 || len(plan.Containers) == 0 {
		t.Fatalf("the repository did not render: %+v", plan.Apps)
	}
	return plan
}

// entries returns the plan's containers, of which there must be n.
func (s scenario) entries(t *testing.T, n int) []entry {
	t.Helper()
	var all []entry
	for _, c := range s.plan(t).Containers {
		all = append(all, entry{c, t})
	}
	if len(all) != n {
		t.Fatalf("%d containers in the plan, want %d", len(all), n)
	}
	return all
}

func (s scenario) only(t *testing.T) entry {
	t.Helper()
	return s.entries(t, 1)[0]
}

func (s scenario) withManagedLimits() scenario { s.managed = true; return s }

// merged is the repository after the plan's edits.
func (s scenario) merged(t *testing.T) scenario {
	t.Helper()
	for _, f := range s.plan(t).Change().Files {
		s.manifest = string(f.New)
	}
	return s
}
