//go:build stores

package backends

import (
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/value"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

const exportPath, nativePath = "/api/v1/export", "/api/v1/export/native"

// refusing returns a URL at which a store lacks one path, so that a test knows which way it was read.
func refusing(t *testing.T, store *testbed.Prometheus, path string) string {
	return store.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path == path {
			http.Error(w, "Forbidden", http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	})
}

func waysToThanos(t *testing.T, thanos *testbed.Prometheus) map[string]config.Prometheus {
	return map[string]config.Prometheus{
		"queries":   {URL: thanos.URL},
		"Store API": {URL: refusing(t, thanos, queryPath), StoreAPI: thanos.StoreAPI},
	}
}

func decidesAsPrometheus(t *testing.T, ways map[string]config.Prometheus) {
	want := plan(t, config.Prometheus{URL: prometheus.URL})
	for name, settings := range ways {
		t.Run(name, func(t *testing.T) { sameOrHeld(t, plan(t, settings), want, nil) })
	}
}

// without leaves out the samples of a time.
func without(all []synth.Series, from, to time.Time) (kept []synth.Series) {
	for _, s := range all {
		kept = append(kept, synth.Series{Labels: s.Labels, Samples: func(yield func(int64, float64) bool) {
			for t, v := range s.Samples {
				if (t < from.UnixMilli() || t > to.UnixMilli()) && !yield(t, v) {
					return
				}
			}
		}})
	}
	return kept
}

func ago(d time.Duration) time.Time { return end.Add(-d) }

func TestStoreThanosFillsOneReplicasGapFromTheOther(t *testing.T) {
	t.Parallel()
	// The first replica missed the kills.
	thanos := testbed.StartThanos(t, nil, without(fleetSeries(), ago(7*time.Hour), ago(3*time.Hour)), without(fleetSeries(), ago(6*synth.Day), ago(3*synth.Day)))
	decidesAsPrometheus(t, waysToThanos(t, thanos))
	expect.Equal(t, survey(t, config.Prometheus{URL: thanos.URL}), survey(t, config.Prometheus{URL: prometheus.URL}))
}

func lowered(all decisions) (containers []string) {
	for name, d := range all {
		fields := size.Fields()
		if slices.ContainsFunc(fields[:], func(f size.Field) bool { return d.Proposed.Get(f) < d.Current.Get(f) }) {
			containers = append(containers, name)
		}
	}
	return containers
}

func TestStoreOfThanosThatIsDownLowersNothing(t *testing.T) {
	t.Parallel()
	// Without the second replica, what is left looks like enough.
	thanos := testbed.StartThanos(t, nil, without(fleetSeries(), ago(50*time.Hour), ago(44*time.Hour)), fleetSeries())
	ways := map[string]config.Prometheus{"queries": {URL: thanos.URL}, "Store API": {URL: thanos.URL, StoreAPI: thanos.StoreAPI}}
	if lowered(plan(t, ways["Store API"])) == nil {
		t.Fatal("nothing is lowered with both stores")
	}

	thanos.StopReplica(1)
	for name, settings := range ways {
		if all, _ := tryPlan(t, settings); lowered(all) != nil {
			t.Errorf("%s, before the querier has noticed: lowered %v", name, lowered(all))
		}
	}

	thanos.AwaitHealthyStores(t, 1)
	for name, settings := range ways {
		all := plan(t, settings)
		if lowered(all) != nil || !says(all["api/app"], recommend.CodePartialData) {
			t.Errorf("%s, once the querier leaves it out: lowered %v, and says %v", name, lowered(all), all["api/app"].Reasons)
		}
		if d := all["killed/app"]; d.Proposed.Get(size.LimitMemory) <= d.Current.Get(size.LimitMemory) {
			t.Errorf("%s: the killed container is not raised: %v", name, d.Reasons)
		}
	}

	thanos.StopReplica(0)
	thanos.AwaitHealthyStores(t, 0)
	for _, settings := range ways {
		_, err := tryPlan(t, settings)
		expect.Contains(t, fmt.Sprint(err), "a store of Thanos' querier is down")
	}
}

func before(t time.Time) []synth.Series { return without(fleetSeries(), t, end) }

func since(t time.Time) []synth.Series { return without(fleetSeries(), ago(2*age), t) }

func TestStoreThanosJoinsABucketAndItsSidecars(t *testing.T) {
	t.Parallel()
	recent := since(ago(2 * synth.Day))
	decidesAsPrometheus(t, waysToThanos(t, testbed.StartThanos(t, before(ago(4*time.Hour)), recent, recent)))
}

// A querier forgets a store that is down after five minutes, and is then like one that never had it.
func TestStoreThatThanosHasForgottenLowersNothing(t *testing.T) {
	t.Parallel()
	for name, left := range map[string]struct {
		bucket   []synth.Series
		replicas [][]synth.Series
	}{
		"the bucket":       {nil, [][]synth.Series{since(ago(2 * synth.Day))}},
		"the sidecar":      {before(ago(3 * time.Hour)), nil},
		"one between them": {before(ago(60 * time.Hour)), [][]synth.Series{since(ago(48 * time.Hour))}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for way, settings := range waysToThanos(t, testbed.StartThanos(t, left.bucket, left.replicas...)) {
				if containers := lowered(plan(t, settings)); containers != nil {
					t.Errorf("%s: lowered %v", way, containers)
				}
			}
		})
	}
}

func TestStoreAPIAtAnotherPortIsAnError(t *testing.T) {
	_, err := tryPlan(t, config.Prometheus{URL: prometheus.URL, StoreAPI: prometheus.URL[len("http://"):]})
	expect.Contains(t, fmt.Sprint(err), "set prometheus.store_api to the querier's gRPC port")
}

// endingStale adds the marker that a scraper writes when a series is gone.
func endingStale(all []synth.Series) (marked []synth.Series) {
	for _, s := range all {
		marked = append(marked, synth.Series{Labels: s.Labels, Samples: func(yield func(int64, float64) bool) {
			var last int64
			for t, v := range s.Samples {
				if last = t; !yield(t, v) {
					return
				}
			}
			if last > 0 && last < ago(time.Hour).UnixMilli() {
				yield(last+time.Minute.Milliseconds(), math.Float64frombits(value.StaleNaN))
			}
		}})
	}
	return marked
}

func TestStoreVictoriaMetricsDecidesAsPrometheus(t *testing.T) {
	t.Parallel()
	victoria := testbed.VictoriaMetrics.Start(t, endingStale(fleetSeries())...)
	// A second agent, or replication in a cluster, stores samples twice.
	victoria.Add(t, since(ago(synth.Day))...)
	const clusterPrefix = "/select/0/prometheus"
	decidesAsPrometheus(t, map[string]config.Prometheus{
		"export refused": {URL: refusing(t, victoria, nativePath)},
		"export under a cluster's path": {URL: victoria.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Path == clusterPrefix+queryPath {
				http.Error(w, "only the export is wanted", http.StatusForbidden)
				return
			}
			http.StripPrefix(clusterPrefix, server).ServeHTTP(w, r)
		}) + clusterPrefix},
	})
	expect.Equal(t, survey(t, config.Prometheus{URL: victoria.URL}), survey(t, config.Prometheus{URL: prometheus.URL}))
}

func TestStoreVictoriaMetricsCutExportIsAnErrorOrAnotherRead(t *testing.T) {
	t.Parallel()
	r := startRereader(t, testbed.VictoriaMetrics)
	whole, answers := r.readWhole(t, exportPath)
	random := rand.New(rand.NewPCG(3, 0))
	for name, end := range endings {
		var failed int
		for request, answer := range answers {
			for _, length := range []int{0, random.IntN(len(answer)), len(answer) - 2} {
				c := cut{request, length}
				got, err := r.read(t, rule{path: exportPath, keep: c.keep, end: end, alone: true})
				if err != nil {
					failed++
					expect.Contains(t, err.Error(), "broke off")
				} else if !same(got, whole) {
					t.Errorf("%s at %+v: other usage, and no error", name, c)
				}
			}
		}
		if failed == 0 {
			t.Errorf("%s: no cut is an error", name)
		}
		got, err := r.read(t, rule{path: exportPath, keep: cut{0, len(answers[0]) / 2}.keep, end: end})
		if err != nil || len(got) != len(whole) || len(got[killedWorkload().ID].Containers["app"].OOMKills) != 1 {
			t.Errorf("%s, with queries to fall back on: other usage, or %v", name, err)
		}
	}
}

// Nothing would show that such an export is whole.
func TestStoreVictoriaMetricsExportThatAProxyUnpacksIsNotUsed(t *testing.T) {
	t.Parallel()
	w := killedWorkload()
	w.Age = 8 * time.Hour
	victoria := testbed.VictoriaMetrics.Start(t, synth.History(end, w)...)
	reader, err := prom.New(prom.Options{URL: victoria.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path != nativePath {
			server.ServeHTTP(w, r)
			return
		}
		const timeRangeSize = 16 // It alone is an export without series.
		answer := record(server, r)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		var body io.Reader = answer.Body
		if answer.Header().Get("Content-Encoding") == "gzip" {
			body = must(gzip.NewReader(body))
		}
		must(io.CopyN(w, body, timeRangeSize))
	})})
	expect.NoError(t, err)
	got, err := reader.Read(t.Context(), []size.WorkloadID{w.ID}, end)
	expect.NoError(t, err)
	expect.Equal(t, len(got[w.ID].Containers["app"].OOMKills), 1)
}
