package backends

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// A hold keeps resources of a container as they are, for a reason.
type hold struct {
	resources []size.Resource
	code      string
}

var (
	// likeTheSandbox is for the container named pod, where matchers ignore case.
	likeTheSandbox = hold{[]size.Resource{size.CPU, size.Memory}, recommend.CodeNoUsage}
	unknownHPA     = hold{[]size.Resource{size.CPU, size.Memory}, recommend.CodeHPAUnknown}
	unknownKills   = hold{[]size.Resource{size.Memory}, recommend.CodePartialData}
)

var backEnds = map[string]struct {
	start func(*testing.T) config.Prometheus
	// holds are where the server lacks what Prometheus decides on.
	holds map[string]hold
}{
	"Google":                       {start: startGoogle},
	"Mimir with a limit on chunks": {start: startMimirWithFewChunks},
	"Mimir with a limit on ranges": {start: startMimirWithShortRanges},
	"Prometheus before 2.47":       {start: startOlderPrometheus},
	"Azure":                        {startAzure, map[string]hold{"odd/pod": likeTheSandbox}},
	"Azure's default metrics": {startAzureWithDefaults, map[string]hold{
		"odd/pod": likeTheSandbox, "scaled/app": unknownHPA,
		failingJob + "/app": unknownKills, "agent/proxy": unknownKills, "meshed/proxy": unknownKills,
	}},
	"Grafana's default metrics": {startGrafana, map[string]hold{"scaled/app": unknownHPA, failingJob + "/app": unknownKills}},
}

// The comparison means something only if the guards are at work in the fleet.
func TestWhatPrometheusDecides(t *testing.T) {
	const lower, keep, raise = -1, 0, 1
	type moves struct{ CPU, Memory int }
	unusual := map[string]moves{
		"killed/app": {lower, raise}, "db/pgbouncer": {lower, raise}, "meshed/proxy": {lower, raise}, failingJob + "/app": {lower, raise},
		"throttled/app": {keep, lower}, "scaled/app": {keep, lower}, "agent/" + initContainer: {keep, keep},
	}
	for container, d := range plan(t, config.Prometheus{URL: prometheus.URL}) {
		move := func(f size.Field) int { return cmp.Compare(d.Proposed.Get(f), d.Current.Get(f)) }
		want, ok := unusual[container]
		if !ok {
			want = moves{lower, lower}
		}
		delete(unusual, container)
		if got := (moves{move(size.RequestCPU), move(size.RequestMemory)}); got != want {
			t.Errorf("%s: got %+v, want %+v: %v", container, got, want, d.Reasons)
		}
	}
	expect.Equal(t, unusual, map[string]moves{})
}

// survey returns what doctor would report on.
func survey(t *testing.T, settings config.Prometheus) *prom.Survey {
	reader, err := settings.Open()
	expect.NoError(t, err)
	found, err := reader.Survey(t.Context(), []string{"kube_pod_owner", "no_such_metric"}, end)
	expect.NoError(t, err)
	// Where case is ignored, any spelling serves in a matcher.
	clusters := map[string][]string{}
	for name, values := range found.Clusters {
		for _, value := range values {
			clusters[strings.ToLower(name)] = append(clusters[strings.ToLower(name)], strings.ToLower(value))
		}
	}
	found.Clusters = clusters
	return found
}

func TestEachBackEndDecidesAsPrometheusDoesOrHolds(t *testing.T) {
	want := plan(t, config.Prometheus{URL: prometheus.URL})
	wantSurvey := survey(t, config.Prometheus{URL: prometheus.URL})
	for name, backEnd := range backEnds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := backEnd.start(t)
			sameOrHeld(t, plan(t, settings), want, backEnd.holds)
			expect.Equal(t, survey(t, settings), wantSurvey)
		})
	}
}

func sameOrHeld(t *testing.T, got, want decisions, holds map[string]hold) {
	t.Helper()
	expect.Equal(t, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	for container, d := range got {
		held, wanted := holds[container], want[container].Proposed
		for _, f := range size.Fields() {
			if slices.Contains(held.resources, f.Resource()) {
				wanted = wanted.With(f, d.Current.Get(f))
			}
		}
		if d.Proposed.String() != wanted.String() || held.code != "" && !says(d, held.code) {
			t.Errorf("%s:\ngot  %s, %v\nwant %s %s", container, d.Proposed, d.Reasons, wanted, held.code)
		}
	}
}

func says(d gitops.Container, code string) bool {
	return slices.ContainsFunc(d.Reasons, func(r recommend.Reason) bool { return r.Code == code })
}
