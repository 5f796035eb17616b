package usage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// asItRan checks the plan for an oversized Deployment of one pod.
func asItRan(t *testing.T, s scenario) {
	e := s.only(t).uses(100, 200).covers(week.Hours()).lowered().omits(recommend.CodeByName)
	e.expect(e.usage().Pods == 1 && !e.usage().OOMUnknown, "one pod, and OOM kills known")
}

func everyMinute(w *workload, _ *container) { w.Scrape = time.Minute }

func seriesScenarios() []scenario {
	return slices.Concat(clusterScenarios(), []scenario{
		api("scraped-twice", asItRan).scraped(func(all []synth.Series) []synth.Series {
			resourceEndpoint := relabel(pick(all, fromKubelet), "id", "", "name", "", "image", "", "cpu", "", "metrics_path", "/metrics/resource")
			return slices.Concat(all, relabel(all, "service", "leftover"), resourceEndpoint)
		}),
		secondScrape(),
		api("sandbox-and-pod-total", asItRan).scraped(func(all []synth.Series) []synth.Series {
			large := pick(synth.History(end, oversized("sandbox-and-pod-total", "Deployment", "api", using(3, 3*gi))), fromKubelet)
			return slices.Concat(all, relabel(large, "container", "POD"), relabel(large, "container", ""), relabel(large, "container", "", "name", "", "image", ""))
		}),
		api("restart", func(t *testing.T, s scenario) {
			e := s.only(t).uses(100, 900).lowered()
			busiest := slices.Max(slices.DeleteFunc(slices.Clone(e.History.Containers["app"].CPU), func(v float32) bool { return !(v >= 0) }))
			e.expect(busiest < 0.101 && e.usage().Pods == 1 && e.usage().OOMKills == 0, "no CPU spike (%v), one pod and no kill", busiest)
		}, everyMinute, func(_ *workload, c *container) {
			c.OOMKills = []time.Time{ago(4*day - 2*time.Minute - 10*time.Second)}
			c.Memory = synth.Flat(300*mi).During(ago(4*day-2*time.Minute), 10*time.Second, 900*mi)
		}).scraped(func(all []synth.Series) []synth.Series {
			return append(dropping(metric("terminated_reason"))(all), relabel(pick(all, metric("terminated_reason")), "reason", "Error")...)
		}),
		api("peak-in-first-minute", func(t *testing.T, s scenario) { s.only(t).uses(100, 1100).lowered() }, func(w *workload, c *container) {
			w.Scrape, c.Memory = 47*time.Second, synth.Flat(300*mi).During(ago(week-47*time.Second), time.Second, 1100*mi)
		}),
		api("peak-of-a-deleted-replicaset", func(t *testing.T, s scenario) { s.only(t).uses(100, 900).covers(14 * 24).lowered() }, func(w *workload, c *container) {
			w.Age, w.Rollouts, c.Memory = 14*day, []time.Time{ago(8 * day)}, c.Memory.During(ago(12*day), time.Hour, 900*mi)
		}),
		api("start-up-burst", func(t *testing.T, s scenario) {
			e := s.only(t).keeps(size.LimitCPU).says(recommend.CodeStartupPeak).between(size.RequestCPU, 5, 250)
			e.expect(e.usage().StartupCPUCores == 0.9, "the start-up peak of 900m")
			s.withManagedLimits().only(t).between(size.LimitCPU, 899, 2000)
		}, sized("requests.cpu=250m requests.memory=256Mi limits.cpu=1"), func(w *workload, c *container) {
			w.Scrape, w.Rollouts = 45*time.Second, []time.Time{ago(4 * day)}
			c.CPU = synth.Flat(0.005).During(ago(week), 45*time.Second, 0.9).During(ago(4*day), 45*time.Second, 0.9)
		}),
		api("idle-weekends", func(t *testing.T, s scenario) {
			s.only(t).uses(1000, 1024).between(size.RequestCPU, 999, 4000).between(size.RequestMemory, gi, 4*gi)
		}, sized("requests.cpu=4 requests.memory=4Gi"), func(w *workload, c *container) {
			const weekend = 60 * time.Hour // from Friday evening
			w.Age = 14 * day
			c.CPU = synth.Flat(1).During(ago(weekend), weekend, 0.02).During(ago(7*day+weekend), weekend, 0.02)
			c.Memory = synth.Flat(gi).During(ago(weekend), weekend, 100*mi).During(ago(7*day+weekend), weekend, 100*mi)
		}),
	})
}

// secondScrape sees the same counter at other times, and only in the busy
// minute of every third step.
func secondScrape() scenario {
	busy := func(t time.Time) bool { return t.Unix()%300 < 60 }
	return api("second-scrape-at-other-times", asItRan, everyMinute, func(_ *workload, c *container) {
		c.CPU = func(t time.Time) float64 {
			if busy(t) {
				return 0.5
			}
			return 0
		}
	}).scraped(func(all []synth.Series) []synth.Series {
		first := pick(all, metric("cpu_usage"))[0]
		second := first.With("service", "leftover")
		second.Samples = func(yield func(int64, float64) bool) {
			for t, v := range first.Samples {
				if t%900_000 == 0 && (!yield(t+10_000, v+5) || !yield(t+50_000, v+25)) {
					return
				}
			}
		}
		return append(all, second)
	})
}

func clusterScenarios() []scenario {
	// Deployments' pods have other names in each cluster, unlike a StatefulSet's.
	mixed := func(name, kind, label string) scenario {
		return of(func(t *testing.T, s scenario) {
			_, err := s.build(t.Context())
			for _, want := range []string{label, `"dev"`, `"prod"`, "prometheus.matchers"} {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want an error with %s", err, want)
				}
			}
			s.options.Matchers = map[string]string{label: "prod"}
			s.only(t).uses(100, 4096)
		}, oversized(name, kind, "db", labelled(label, "prod"), using(0.1, 4*gi), func(w *workload, _ *container) { w.Age = time.Hour })).
			beside(oversized(name, kind, "db", labelled(label, "dev"), func(w *workload, _ *container) { w.Age = 2 * time.Hour }))
	}
	return []scenario{
		mixed("two-clusters", "StatefulSet", "cluster"),
		mixed("two-sites-same-pod", "StatefulSet", "site"),
		mixed("two-sites-other-pods", "Deployment", "environment"),
		api("cluster-label-elsewhere", asItRan).scraped(func(all []synth.Series) []synth.Series {
			return append(all, all[0].With("__name__", "redis_up", "cluster", "a"), all[0].With("__name__", "redis_up", "cluster", "b"))
		}),
		api("pair-of-servers", asItRan).scraped(func(all []synth.Series) []synth.Series {
			return slices.Concat(relabel(all, "server", "a"), relabel(all, "server", "b"))
		}),
		api("external-label-renamed", asItRan, func(w *workload, _ *container) { w.Rollouts = []time.Time{ago(day)} }).scraped(func(all []synth.Series) []synth.Series {
			for i, s := range all {
				for t := range s.Samples {
					all[i] = s.With("site", time.UnixMilli(t).UTC().Weekday().String())
					break
				}
			}
			return all
		}),
	}
}
