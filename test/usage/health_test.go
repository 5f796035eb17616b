package usage

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// healthy has every series that health is read from, for two days, and nothing wrong.
func healthy(w *workload, c *container) {
	w.Age, w.Scrape, w.Evicted = 2*day, time.Minute, synth.Flat(0)
	c.Ready, c.Pressure, c.Image = synth.Flat(1), synth.Flat(0.01), func(time.Time) string { return "app:1" }
}

// hasHealth reads by both ways, and checks that asking for health changes nothing else. want edits the health of a calm container.
func hasHealth(kind string, pressure float32, want func(*recommend.Health)) func(*testing.T, scenario) {
	return func(t *testing.T, s scenario) {
		read := func(o prom.Options) *recommend.Usage {
			o.URL, o.StoreAPI, o.Matchers = server.URL, server.StoreAPI, s.options.Matchers
			reader, err := prom.New(o)
			if err != nil {
				t.Fatal(err)
			}
			id := size.WorkloadID{Namespace: s.name, Kind: kind, Name: "api"}
			found, err := reader.Read(t.Context(), []size.WorkloadID{id}, end)
			if err != nil {
				t.Fatal(err)
			}
			return found[id]
		}
		expected := &recommend.Health{
			Sizes:          []recommend.RequestChange{{Time: ago(2 * day), Requests: resources("requests.cpu=2 requests.memory=4Gi")}},
			EvictionsKnown: true, ReadinessKnown: true,
		}
		want(expected)
		for _, byQuery := range []bool{false, true} {
			u := read(prom.Options{Health: true, NoRemoteRead: byQuery})
			h := u.Containers["app"]
			var peak float32
			for i, share := range h.Health.Pressure {
				if h.Health.Pressure.Has(i) {
					peak = max(peak, share)
				}
			}
			if !cmp.Equal(peak, pressure, cmpopts.EquateApprox(0.001, 0)) || (h.Health.Pressure == nil) != (pressure == 0) {
				t.Errorf("by query %v: the highest pressure is %v, want %v", byQuery, peak, pressure)
			}
			h.Health.Pressure = nil
			if diff := cmp.Diff(expected, h.Health, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("by query %v:\n%s", byQuery, diff)
			}
			h.Health = nil
			if diff := cmp.Diff(read(prom.Options{NoRemoteRead: byQuery}), u, cmpopts.EquateNaNs()); diff != "" {
				t.Errorf("by query %v, health changes the usage:\n%s", byQuery, diff)
			}
		}
	}
}

func healthScenarios() []scenario {
	const minute = time.Minute
	between := func(from, to time.Duration) []recommend.Interval {
		return []recommend.Interval{{From: ago(from), To: ago(to)}}
	}
	crashes := func(all []synth.Series) []synth.Series {
		return append(dropping(metric("terminated_reason"))(all), relabel(pick(all, metric("terminated_reason")), "reason", "Error")...)
	}
	smaller := resources("requests.cpu=2 requests.memory=4Gi limits.memory=5Gi")
	resized := func(h *recommend.Health) {
		h.Sizes = append(h.Sizes, recommend.RequestChange{Time: ago(day), Requests: smaller})
	}
	troubled := func(w *workload, c *container) {
		w.Rollouts, c.Resizes = []time.Time{ago(day)}, []synth.Resize{{At: ago(day), Resources: smaller}}
		w.Evicted = w.Evicted.During(ago(30*minute), time.Hour, 1)
		c.OOMKills = []time.Time{ago(day - 3*minute), ago(10 * time.Hour)}
		// The old pod drains, and the new one starts slowly. Only the third time is a lapse.
		c.Ready = c.Ready.During(ago(day+20*minute), 45*minute, 0).During(ago(5*time.Hour), 3*minute, 0)
		c.Pressure = c.Pressure.During(ago(3*time.Hour), time.Hour, 0.4)
		c.Image = func(t time.Time) string { return "app:" + t.Add(-6*time.Hour).UTC().Weekday().String() }
	}
	troubles := hasHealth("Deployment", 0.4, func(h *recommend.Health) {
		resized(h)
		h.Restarts, h.Evictions, h.NewImages = []time.Time{ago(10 * time.Hour)}, []time.Time{ago(30 * minute)}, []time.Time{ago(day)}
		h.Unready = between(5*time.Hour, 5*time.Hour-2*minute)
	})
	calm := func(want func(*recommend.Health)) func(*testing.T, scenario) {
		return hasHealth("Deployment", 0.01, want)
	}
	return []scenario{
		api("health-calm", calm(func(*recommend.Health) {}), healthy),
		api("health-troubled", troubles, healthy, troubled).scraped(crashes),
		api("health-sidecar", troubles, healthy, troubled, func(_ *workload, c *container) { c.Sidecar = true }).scraped(crashes),
		api("health-scraped-twice", troubles, healthy, troubled).scraped(crashes).scraped(func(all []synth.Series) []synth.Series {
			return slices.Concat(relabel(all, "service", "leftover"), all)
		}).beside(oversized("health-scraped-twice", "Deployment", "api-v2", healthy, func(_ *workload, c *container) {
			c.Ready, c.Pressure = synth.Flat(0), synth.Flat(0.9)
		})),
		api("health-kill-is-no-restart", calm(func(*recommend.Health) {}), healthy, func(_ *workload, c *container) {
			c.OOMKills = []time.Time{ago(day)}
		}),
		api("health-restart-for-a-resize", calm(func(h *recommend.Health) {
			resized(h)
			h.Sizes[0].Requests = smaller.With(size.LimitMemory, 8*gi)
		}), healthy, sized("requests.cpu=2 requests.memory=4Gi limits.memory=8Gi"), func(_ *workload, c *container) {
			c.Resizes, c.OOMKills = []synth.Resize{{At: ago(day), Resources: smaller}}, []time.Time{ago(day - minute)}
			c.Ready = c.Ready.During(ago(day-minute), 2*minute, 0)
		}).scraped(crashes),
		api("health-never-ready", calm(func(h *recommend.Health) { h.Unready = between(3*time.Hour, minute) }), healthy,
			func(w *workload, c *container) {
				w.Rollouts, c.Ready = []time.Time{ago(3 * time.Hour)}, c.Ready.During(ago(3*time.Hour), day, 0)
			}),
		api("health-kernel-without-psi", hasHealth("Deployment", 0, func(*recommend.Health) {}), healthy, func(_ *workload, c *container) {
			c.Pressure = synth.Flat(0)
		}),
		api("health-readiness-lost", calm(func(h *recommend.Health) { h.UnseenReadiness = between(day-10*minute, 0) }), healthy).
			scraped(thinning(metric("status_ready"), func(t time.Time) bool { return t.Before(ago(day)) })),
		api("health-readiness-only-elsewhere", calm(func(h *recommend.Health) { h.UnseenReadiness = between(2*day, 0) }), healthy).
			scraped(dropping(metric("status_ready"))),
		api("health-server-lacks-it", hasHealth("Deployment", 0, func(h *recommend.Health) { h.EvictionsKnown, h.ReadinessKnown = false, false }),
			func(w *workload, _ *container) { w.Age = 2 * day }).alone(),
		of(hasHealth("CronJob", 0.01, func(h *recommend.Health) {
			h.ReadinessKnown, h.Restarts = false, []time.Time{ago(day - 3*minute)}
		}), oversized("health-job", "CronJob", "api", healthy, func(_ *workload, c *container) {
			c.Ready, c.OOMKills = synth.Flat(0), []time.Time{ago(day - 3*minute)}
		})).scraped(crashes),
	}
}
