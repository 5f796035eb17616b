package prom_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// A pursuit compares a Follower with whole reads of the same server.
type pursuit struct {
	*testing.T
	server   *testbed.Prometheus
	follower *prom.Follower
	whole    *prom.Reader

	mu      sync.Mutex
	down    bool
	longest time.Duration // that the follower has asked for usage, by remote read
}

func pursue(t *testing.T, remoteRead bool, series ...synth.Series) *pursuit {
	t.Parallel()
	p := &pursuit{T: t, server: testbed.StartPrometheus(t, series...)}
	open := func(watched bool) *prom.Reader {
		reader, err := prom.New(prom.Options{URL: p.server.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			switch isRead := r.URL.Path == "/api/v1/read"; {
			case isRead && !remoteRead:
				http.Error(w, "unsupported path requested", http.StatusBadRequest)
			case watched && p.note(r, isRead):
				http.Error(w, "down", http.StatusBadGateway)
			default:
				server.ServeHTTP(w, r)
			}
		})})
		if err != nil {
			t.Fatal(err)
		}
		return reader
	}
	p.follower, p.whole = open(true).Follow(), open(false)
	return p
}

func (p *pursuit) note(r *http.Request, isRead bool) (down bool) {
	var request prompb.ReadRequest
	if isRead {
		packed, _ := io.ReadAll(r.Body) // it is in memory
		r.Body = io.NopCloser(bytes.NewReader(packed))
		if data, err := snappy.Decode(nil, packed); err != nil || request.Unmarshal(data) != nil {
			p.Error("a remote read that does not decode")
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range request.Queries {
		// The time before the data begin is asked for too, in case a store comes back.
		if strings.Contains(q.Matchers[0].Value, "container_cpu_usage_seconds_total") && q.EndTimestampMs > ago(time.Hour).UnixMilli() {
			p.longest = max(p.longest, time.Duration(q.EndTimestampMs-q.StartTimestampMs)*time.Millisecond)
		}
	}
	return p.down
}

func (p *pursuit) setDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

// same checks a read at some time after end, and returns how far back it went.
func (p *pursuit) same(after time.Duration, ids ...size.WorkloadID) (usages, time.Duration) {
	p.Helper()
	got, err := p.follower.Read(p.Context(), ids, end.Add(after))
	if err != nil {
		p.Fatal(err)
	}
	want, err := p.whole.Read(p.Context(), ids, end.Add(after))
	if err != nil {
		p.Fatal(err)
	}
	if diff := difference(want, got); diff != "" {
		p.Fatalf("after %s (-whole +followed):\n%.3000s", after, diff)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	longest := p.longest
	p.longest = 0
	return got, longest
}

func busyDay(name string, change func(*workload, *container)) workload {
	w := workload{ID: id(name), Age: 30 * time.Hour, Scrape: 70 * time.Second, Containers: []container{{
		Name: "app", CPU: synth.Daily(0.1, 0.4).Noisy(0.2), Memory: synth.Flat(200 * synth.Mi).Noisy(0.2),
		Resources: resources("requests.cpu=1 requests.memory=1Gi limits.memory=1Gi"),
	}}}
	if change != nil {
		change(&w, &w.Containers[0])
	}
	return w
}

func TestFollowingGivesTheSameAsAWholeRead(t *testing.T) {
	const hours = 3 * time.Hour
	all := []workload{
		busyDay("a/Deployment/eventful", func(w *workload, c *container) {
			w.Replicas, w.Rollouts, w.HPA = 2, []time.Time{ago(5 * time.Hour), end.Add(47 * time.Minute)}, &synth.HPA{Resource: "cpu", Utilization: 80}
			c.Throttled, c.OOMKills = synth.Flat(0.2).Noisy(0.5), []time.Time{ago(8 * time.Hour), ago(time.Minute), end.Add(95 * time.Minute)}
			c.Resizes = []synth.Resize{
				{At: ago(33 * time.Minute), Resources: resources("requests.cpu=500m requests.memory=1Gi limits.memory=1Gi")},
				{At: end.Add(71 * time.Minute), Resources: resources("requests.cpu=500m requests.memory=2Gi limits.memory=2Gi")},
			}
			w.Containers = append(w.Containers, container{Name: "proxy", Sidecar: true, CPU: synth.Flat(0.01), Memory: synth.Flat(20 * synth.Mi)})
		}),
		// Its peak and its kill leave the window on the way.
		busyDay("a/StatefulSet/old", func(w *workload, c *container) {
			w.Age, w.Scrape, c.CPU = 15*synth.Day, 5*time.Minute, nil
			c.Memory, c.OOMKills = c.Memory.During(ago(14*synth.Day), time.Hour, synth.Gi), []time.Time{ago(14*synth.Day - time.Hour)}
		}),
		busyDay("b/CronJob/report", func(w *workload, _ *container) { w.Every, w.For = 2*time.Hour, 12*time.Minute }),
		busyDay("b/Deployment/born", func(w *workload, _ *container) { w.Age = 2 * time.Hour }),
	}
	gone := busyDay("b/Deployment/gone", nil)
	ids := []size.WorkloadID{gone.ID, id("b/Deployment/never")}
	for _, w := range all {
		ids = append(ids, w.ID)
	}
	series := slices.Concat(synth.History(end.Add(hours), all...), synth.History(end.Add(20*time.Minute), gone))
	for name, remoteRead := range map[string]bool{"remote read": true, "queries": false} {
		t.Run(name, func(t *testing.T) {
			p := pursue(t, remoteRead, series...)
			first, _ := p.same(0, ids...)
			again, _ := p.whole.Read(t.Context(), ids, end)
			wholeRanges := 0
			for after := time.Duration(0); after <= hours; after += 13*time.Minute + 7*time.Second {
				if _, back := p.same(after, ids...); back > 75*time.Minute {
					wholeRanges++
				}
			}
			// Only a new pod is asked about from the window's start: those of the rollout, of the new workload and of two Jobs.
			if wholeRanges > 4 {
				t.Errorf("it asked %d times for more than the newest usage", wholeRanges)
			}
			if diff := difference(again, first); diff != "" {
				t.Errorf("an earlier result was changed:\n%.3000s", diff)
			}
		})
	}
}

func TestFollowingKeepsTheSumOfAPodOnlyWhileItIsNeeded(t *testing.T) {
	w := busyDay("a/Deployment/meshed", func(w *workload, c *container) {
		proxy := *c
		proxy.Name, proxy.Throttled, c.Throttled = "proxy", synth.Flat(0), synth.Flat(0.2)
		w.Containers = append(w.Containers, proxy)
	})
	p := pursue(t, true, synth.History(end.Add(time.Hour), w)...)
	withoutSum := containerusage.WithPodSums(t.Context(), func(size.WorkloadID) bool { return false })
	for _, after := range []time.Duration{0, 10 * time.Minute, 20 * time.Minute} {
		got, err := p.follower.Read(withoutSum, []size.WorkloadID{w.ID}, end.Add(after))
		if err != nil {
			t.Fatal(err)
		}
		want, err := p.whole.Read(t.Context(), []size.WorkloadID{w.ID}, end.Add(after))
		if err != nil || want[w.ID].Containers[size.PodLevel] == nil {
			t.Fatal("a whole read has no sum:", err)
		}
		delete(want[w.ID].Containers, size.PodLevel)
		if diff := difference(want, got); diff != "" {
			t.Fatalf("after %s (-whole +followed):\n%.3000s", after, diff)
		}
	}
	p.same(30*time.Minute, w.ID)
}

func between(series []synth.Series, from, to time.Time) []synth.Series {
	var parts []synth.Series
	for _, s := range series {
		parts = append(parts, synth.Series{Labels: s.Labels, Samples: func(yield func(int64, float64) bool) {
			for t, v := range s.Samples {
				if t >= from.UnixMilli() && t < to.UnixMilli() && !yield(t, v) {
					return
				}
			}
		}})
	}
	return parts
}

func TestFollowingThroughTrouble(t *testing.T) {
	api, web := busyDay("a/Deployment/api", nil), busyDay("a/Deployment/web", nil)
	at := func(minutes time.Duration) time.Time { return end.Add(minutes * time.Minute) }
	apiSeries, webSeries := synth.History(at(600), api), synth.History(at(600), web)
	both := slices.Concat(apiSeries, webSeries)
	p := pursue(t, true, between(both, ago(synth.Day), end)...)
	step := func(what string, minutes time.Duration, whole bool, ids ...size.WorkloadID) usages {
		t.Helper()
		usage, back := p.same(minutes*time.Minute, ids...)
		if p.server.RemoteRead && (back > synth.Day) != whole {
			t.Fatalf("%s: it read %s of usage", what, back)
		}
		return usage
	}
	step("the first read", 0, true, api.ID)
	step("a new workload", 0, true, api.ID, web.ID)
	step("a subset", 0, false, web.ID)

	p.server.Add(t, between(webSeries, end, at(25))...)
	step("one workload's samples are late", 25, false, api.ID, web.ID)
	p.server.Add(t, between(apiSeries, end, at(25))...)
	step("they arrive", 26, false, api.ID, web.ID)

	step("nothing arrives", 80, false, api.ID, web.ID)
	step("still nothing", 140, false, api.ID, web.ID)
	p.server.Add(t, between(both, at(25), at(300))...)
	step("a queue is worked off", 150, false, api.ID, web.ID)

	p.setDown(true)
	if usage, err := p.follower.Read(t.Context(), []size.WorkloadID{api.ID}, at(200)); err == nil || usage != nil {
		t.Fatalf("a server that is down gave %v, %v", usage, err)
	}
	p.setDown(false)
	step("after an outage", 300, false, api.ID, web.ID)

	p.server.Add(t, slices.Concat(between(webSeries, at(300), at(400)), without(between(apiSeries, at(300), at(400)), "container_"))...)
	step("a kubelet is not scraped", 360, false, api.ID, web.ID)
	step("an earlier time", 100, false, api.ID, web.ID)
	step("a day later", 100+24*60, true, api.ID, web.ID)
}

// BenchmarkFollow reads 20 workloads of two pods and 14 days, ten minutes after the last read.
func BenchmarkFollow(b *testing.B) {
	var all []workload
	var ids []size.WorkloadID
	for i := range 20 {
		w := busyDay(fmt.Sprint("shop/Deployment/api", i), func(w *workload, _ *container) { w.Age, w.Replicas, w.Scrape = 0, 2, 0 })
		all, ids = append(all, w), append(ids, w.ID)
	}
	reader, err := prom.New(prom.Options{URL: testbed.StartPrometheus(b, synth.History(end, all...)...).URL})
	if err != nil {
		b.Fatal(err)
	}
	timed := func(read func(context.Context, []size.WorkloadID, time.Time) (usages, error), at time.Time) float64 {
		start := time.Now()
		if usage, err := read(b.Context(), ids, at); err != nil || len(usage) != len(ids) {
			b.Fatal(len(usage), err)
		}
		return time.Since(start).Seconds()
	}
	var whole, followed float64
	for b.Loop() {
		follower := reader.Follow()
		timed(follower.Read, ago(10*time.Minute))
		whole, followed = whole+timed(reader.Read, end), followed+timed(follower.Read, end)
	}
	b.ReportMetric(whole/followed, "whole/followed")
}
