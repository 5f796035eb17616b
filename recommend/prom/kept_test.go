package prom_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/recommend/prom/internal/scratch"
	"github.com/snug-k8s/snug/size"
)

// A rerun compares reads through a cache with whole reads of the same server.
type rerun struct {
	*testing.T
	cache   *usagecache.Cache
	options prom.Options
	sent    atomic.Int64
}

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.count.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

func newRerun(t *testing.T, server *testbed.Prometheus, remoteRead bool) *rerun {
	r := &rerun{T: t, cache: &usagecache.Cache{Store: scratch.New(0, time.Hour), Refresh: 7 * synth.Day, Now: time.Now}}
	r.options = prom.Options{NoRemoteRead: !remoteRead, URL: server.Behind(t, func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		server.ServeHTTP(countingWriter{w, &r.sent}, q)
	})}
	return r
}

// same returns the share of a whole read's bytes that the server sent for the read through the cache.
func (r *rerun) same(ctx context.Context, at time.Time, ids ...size.WorkloadID) float64 {
	r.Helper()
	reader, err := prom.New(r.options)
	expect.NoError(r, err)
	r.sent.Store(0)
	got, err := reader.Read(usagecache.With(ctx, r.cache), ids, at)
	expect.NoError(r, err)
	cached := r.sent.Swap(0)
	want, err := reader.Read(ctx, ids, at)
	expect.NoError(r, err)
	for _, id := range ids {
		if diff := difference(usages{id: want[id]}, usages{id: got[id]}); diff != "" {
			r.Fatalf("%s at %s (-whole +cached):\n%.3000s", id, at.Sub(end), diff)
		}
	}
	return float64(cached) / float64(r.sent.Load())
}

func bothWays(t *testing.T, test func(t *testing.T, remoteRead bool)) {
	for name, remoteRead := range map[string]bool{"remote read": true, "queries": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, remoteRead)
		})
	}
}

// randomFleet has its events where they can do harm: at the times that leave the window, and at those that enter it.
func randomFleet(random *rand.Rand, last time.Time) (ids []size.WorkloadID, series []synth.Series) {
	moments := func(most int) (times []time.Time) {
		for range random.IntN(most + 1) {
			base := []time.Time{ago(14*synth.Day + time.Hour), ago(7 * synth.Day), ago(2 * time.Hour)}[random.IntN(3)]
			times = append(times, base.Add(time.Duration(random.Int64N(int64(last.Sub(end)/time.Second)))*time.Second))
		}
		slices.SortFunc(times, time.Time.Compare)
		return times
	}
	for n := range 7 {
		kind := []string{"Deployment", "Deployment", "StatefulSet", "DaemonSet"}[random.IntN(4)]
		w := busyDay(fmt.Sprintf("team%d/%s/app%d", n%2, kind, n), func(w *workload, c *container) {
			w.Age, w.Replicas, w.Rollouts, c.OOMKills = 17*synth.Day, 1+random.IntN(2), moments(3), moments(3)
			w.Scrape = time.Duration(100+random.IntN(200)) * time.Second
			for _, at := range moments(2) {
				values := fmt.Sprintf("requests.cpu=%dm requests.memory=1Gi limits.memory=%dGi", 100+random.IntN(900), 1+random.IntN(3))
				c.Resizes = append(c.Resizes, synth.Resize{At: at, Resources: resources(values)})
			}
			for _, at := range w.Rollouts {
				c.CPU = c.CPU.During(at, 8*time.Minute, 2+random.Float64())
			}
			switch n {
			case 0:
				c.Throttled, c.Resources = synth.Flat(0.2).Noisy(0.5), c.Resources.With(size.LimitCPU, 1500)
			case 1:
				c.RSS = synth.Flat(20 * synth.Mi).Noisy(0.3)
				w.Containers = append(w.Containers, container{Name: "proxy", Sidecar: true, CPU: synth.Flat(0.01), Memory: c.Memory})
			case 2:
				w.ID.Kind, w.Replicas, w.Rollouts, w.Every, w.For, w.Scrape = "CronJob", 1, nil, 11*time.Hour, 25*time.Minute, time.Minute
				c.OOMKills = nil
			case 3:
				w.Age = last.Sub(end) / 2
				w.Rollouts, c.OOMKills = nil, nil
			}
		})
		own := synth.History(last, w)
		switch n {
		case 4: // It is deleted.
			own = between(own, time.Time{}, end.Add(last.Sub(end)/3))
		case 5: // Nothing is scraped for a while.
			for _, at := range moments(3) {
				own = outside(own, at, at.Add(time.Duration(5+random.IntN(60))*time.Minute))
			}
		}
		ids, series = append(ids, w.ID), append(series, own...)
	}
	for n, cores := range []float64{64, 8} {
		node := synth.Series{
			Labels: map[string]string{"__name__": "kube_node_status_allocatable", "node": fmt.Sprint("n", n), "resource": "cpu"},
			Samples: func(yield func(int64, float64) bool) {
				until := []time.Time{ago(14*synth.Day - 3*time.Hour), last}[n]
				for at := ago(15 * synth.Day); at.Before(until) && yield(at.UnixMilli(), cores); {
					at = at.Add(4 * time.Minute)
				}
			},
		}
		series = append(series, node)
	}
	return ids, series
}

func outside(series []synth.Series, from, to time.Time) []synth.Series {
	var parts []synth.Series
	for _, s := range series {
		parts = append(parts, synth.Series{Labels: s.Labels, Samples: func(yield func(int64, float64) bool) {
			for t, v := range s.Samples {
				if (t < from.UnixMilli() || t >= to.UnixMilli()) && !yield(t, v) {
					return
				}
			}
		}})
	}
	return parts
}

func TestReadingWhatIsNewEqualsAWholeRead(t *testing.T) {
	last := end.Add(16 * time.Hour)
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 16))
			ids, series := randomFleet(random, last)
			server := testbed.StartPrometheus(t, between(series, time.Time{}, end)...)
			r := newRerun(t, server, seed%2 == 0)
			r.options.ForNow = seed/2%2 == 1
			ctx := containerusage.WithBoosts(t.Context(), func(id size.WorkloadID, _ string) int64 {
				return map[bool]int64{true: 4000}[id == ids[0]]
			})
			written := slices.Repeat([]time.Time{end}, len(series))
			var shares []float64
			for at := end; at.Before(last); at = at.Add(time.Duration(random.IntN(4*3600)) * time.Second) {
				// Each series is up to 25 minutes behind, and catches up before the next read.
				var arrived []synth.Series
				for i := range series {
					if until := at.Add(-time.Duration(random.IntN(25*60)*random.IntN(2)) * time.Second); until.After(written[i]) {
						arrived, written[i] = append(arrived, between(series[i:i+1], written[i], until)...), until
					}
				}
				server.Add(t, arrived...)
				shares = append(shares, r.same(ctx, at, ids...))
			}
			slices.Sort(shares)
			if median := shares[len(shares)/2]; median > 0.2 {
				t.Errorf("the cache saved little: the server sent these shares of a whole read: %.2f", shares)
			}
		})
	}
}

func fortnight(name string, change func(*workload, *container)) workload {
	return busyDay(name, func(w *workload, c *container) {
		w.Age, w.Scrape = 16*synth.Day, 4*time.Minute
		if change != nil {
			change(w, c)
		}
	})
}

func TestCacheFollowsWhatIsAsked(t *testing.T) {
	w := fortnight("a/Deployment/api", func(w *workload, c *container) {
		w.Age, w.Rollouts = 41*synth.Day, []time.Time{ago(3 * synth.Day)}
		c.CPU, c.Resources = c.CPU.During(ago(3*synth.Day), 9*time.Minute, 3), c.Resources.With(size.LimitCPU, 1000)
		c.Memory, c.OOMKills = c.Memory.During(ago(35*synth.Day), time.Hour, synth.Gi), []time.Time{ago(14*synth.Day - time.Hour)}
	})
	server := testbed.StartPrometheus(t, synth.History(end.Add(12*time.Hour), w)...)
	bothWays(t, func(t *testing.T, remoteRead bool) {
		r, plain := newRerun(t, server, remoteRead), t.Context()
		step := func(what string, ctx context.Context, hours time.Duration, least, most float64) {
			t.Helper()
			if share := r.same(ctx, end.Add(hours*time.Hour), w.ID); share < least || share > most {
				t.Errorf("%s: the server sent %.2f of a whole read, want %.2f to %.2f", what, share, least, most)
			}
		}
		days := func(n time.Duration) context.Context { return containerusage.Windows{w.ID: n * synth.Day}.In(plain) }
		step("the first read", plain, 0, 0.95, 1.05)
		step("a longer window", days(35), 0, 0.5, 0.75)
		step("that window, later", days(35), 2, 0, 0.2)
		step("a still longer one", days(39), 3, 0.05, 0.3)
		step("an earlier end", plain, -24, 0.05, 0.25)
		step("a much earlier one", plain, -20*24, 0.95, 1.05)
		r.options.Health = true
		step("with health", plain, 4, 0.95, 1.05)
		r.options.Health = false
		step("none of which spoiled it", plain, 5, 0, 0.15)
		boosted := containerusage.WithBoosts(plain, func(size.WorkloadID, string) int64 { return 4000 })
		step("a boost", boosted, 6, 0.7, 1.05)
		step("the same boost", boosted, 7, 0, 0.15)
		r.cache.Now = func() time.Time { return time.Now().Add(r.cache.Refresh) }
		step("a week later", boosted, 8, 0.95, 1.05)
	})
}

func TestCacheNoticesVeryLateSamples(t *testing.T) {
	peak := func(at time.Time) func(*workload, *container) {
		return func(_ *workload, c *container) {
			c.Memory, c.OOMKills = c.Memory.During(at, 20*time.Minute, synth.Gi), []time.Time{at.Add(20 * time.Minute)}
		}
	}
	history := func(w workload) []synth.Series { return synth.History(end.Add(6*time.Hour), w) }
	filled, stalled := fortnight("a/Deployment/filled", peak(ago(50*time.Hour))), fortnight("a/Deployment/stalled", peak(ago(50*time.Minute)))
	job := fortnight("a/CronJob/job", func(w *workload, _ *container) { w.Every, w.For = synth.Day, time.Hour })
	steady := fortnight("a/Deployment/steady", nil)
	ids := []size.WorkloadID{filled.ID, stalled.ID, job.ID, steady.ID}
	missed, resumed := ago(4*synth.Day+2*time.Hour), ago(3*synth.Day+2*time.Hour)
	ofKubelet := func(w workload) []synth.Series {
		return slices.DeleteFunc(history(w), func(s synth.Series) bool { return strings.HasPrefix(s.Name(), "kube_") })
	}
	bothWays(t, func(t *testing.T, remoteRead bool) {
		server := testbed.StartPrometheus(t, slices.Concat(
			history(steady), outside(history(job), missed, resumed),
			slices.DeleteFunc(history(filled), func(s synth.Series) bool { return !strings.HasPrefix(s.Name(), "kube_") }),
			outside(ofKubelet(filled), ago(51*time.Hour), ago(49*time.Hour)), between(history(stalled), time.Time{}, ago(55*time.Minute)))...)
		r := newRerun(t, server, remoteRead)
		r.same(t.Context(), end, ids...)
		server.Add(t, between(history(stalled), ago(55*time.Minute), end.Add(6*time.Hour))...)
		r.same(t.Context(), end.Add(10*time.Minute), ids...)
		if share := r.same(t.Context(), end.Add(20*time.Minute), ids...); share > 0.15 {
			t.Errorf("while nothing changed, the server sent %.2f of a whole read", share)
		}
		server.Add(t, between(ofKubelet(filled), ago(51*time.Hour), ago(49*time.Hour))...)
		r.same(t.Context(), end.Add(30*time.Minute), ids...)
		server.Add(t, between(history(job), missed, resumed)...)
		r.same(t.Context(), end.Add(40*time.Minute), ids...)
	})
}

// Nothing else hints at the loss: a Job's pod may well have ended before the first scrape.
func TestCacheNoticesTheUsageOfAPodThatHadNone(t *testing.T) {
	job := fortnight("a/CronJob/job", func(w *workload, c *container) {
		w.Every, w.For, w.Scrape, c.Memory = synth.Day, 10*time.Minute, time.Minute, c.Memory.During(ago(4*synth.Day), synth.Day, synth.Gi)
	})
	all, missed, resumed := synth.History(end, job), ago(4*synth.Day+2*time.Hour), ago(3*synth.Day+2*time.Hour)
	bothWays(t, func(t *testing.T, remoteRead bool) {
		ofKubelet := without(all, "kube_")
		ofState := slices.DeleteFunc(slices.Clone(all), func(s synth.Series) bool { return !strings.HasPrefix(s.Name(), "kube_") })
		server := testbed.StartPrometheus(t, slices.Concat(ofState, outside(ofKubelet, missed, resumed))...)
		r := newRerun(t, server, remoteRead)
		r.same(t.Context(), ago(time.Hour), job.ID)
		if share := r.same(t.Context(), ago(time.Minute), job.ID); share > 0.3 {
			t.Errorf("while nothing changed, the server sent %.2f of a whole read", share)
		}
		server.Add(t, between(ofKubelet, missed, resumed)...)
		r.same(t.Context(), end, job.ID)
	})
}

func TestCacheKeepsNoPartialAnswer(t *testing.T) {
	w := fortnight("a/Deployment/api", nil)
	server := testbed.StartPrometheus(t, synth.History(end.Add(3*time.Hour), w)...)
	var (
		r    = newRerun(t, server, false)
		warn = r.options
	)
	// Only the RSS goes missing, which nothing but the warning shows.
	warn.URL = server.Behind(t, func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if body := bodyOf(q); strings.Contains(body, "container_memory_rss") {
			_, _ = w.Write([]byte(`{"status":"success","warnings":["a store is down"],"data":{"resultType":"matrix","result":[]}}`))
			return
		}
		server.ServeHTTP(w, q)
	})
	degraded, err := prom.New(warn)
	expect.NoError(t, err)
	for hours, least := range []float64{0.95, 0} {
		at := end.Add(time.Duration(hours) * time.Hour)
		usage, err := degraded.Read(usagecache.With(t.Context(), r.cache), []size.WorkloadID{w.ID}, at)
		expect.NoError(t, err)
		if !strings.Contains(usage[w.ID].Partial, "a store is down") {
			t.Fatalf("partial is %q", usage[w.ID].Partial)
		}
		if share := r.same(t.Context(), at, w.ID); share < least || share > least+0.15 {
			t.Errorf("after %d hours the server sent %.2f of a whole read, want about %.2f", hours, share, least)
		}
	}
}

func bodyOf(q *http.Request) string {
	data, _ := io.ReadAll(q.Body) // it is in memory
	q.Body = io.NopCloser(bytes.NewReader(data))
	return string(data)
}

func TestCacheForgetsWhatTheServerDropped(t *testing.T) {
	w := fortnight("a/Deployment/api", func(_ *workload, c *container) { c.Memory = c.Memory.During(ago(10*synth.Day), time.Hour, synth.Gi) })
	series := synth.History(end.Add(synth.Day), w)
	retaining := func(d time.Duration) *rerun {
		return newRerun(t, testbed.StartPrometheus(t, between(series, ago(d), end.Add(synth.Day))...), true)
	}
	before, after := retaining(10*synth.Day), retaining(9*synth.Day)
	before.same(t.Context(), end, w.ID)
	after.cache = before.cache
	if share := after.same(t.Context(), end.Add(synth.Day), w.ID); share > 0.4 {
		t.Errorf("the server sent %.2f of a whole read", share)
	}
}
