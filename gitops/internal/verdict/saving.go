package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/snug-k8s/snug/gitops/internal/capacity"
	"github.com/snug-k8s/snug/internal/harm"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// saving counts the requests that changed. Until a day's cycle has run on both sides, it takes the number of pods as unchanged.
func (c *comparison) saving() Saving {
	before, after := c.before.meanPods(), c.after.meanPods()
	switch {
	case !c.after.ran():
		return Saving{}
	case !c.before.ran():
		before = after
	case c.before.seen() < day:
		before = after
	case c.after.seen() < day:
		after = before
	}
	var old, now size.Resources
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		if c.Old.Request(res) != c.New.Request(res) && !capacity.Implausible(c.Old, res) && c.changesRequest(res) {
			old, now = old.With(res.Request(), c.Old.Request(res)), now.With(res.Request(), c.New.Request(res))
		}
	}
	oldCores, oldGiB := capacity.Freed(c.Pod, c.Container, old, size.Resources{}, before)
	cores, gib := capacity.Freed(c.Pod, c.Container, now, size.Resources{}, after)
	return Saving{round(oldCores - cores), round(oldGiB - gib)}
}

// changesRequest tells a request that follows the limit from one that the change does not list.
func (c *comparison) changesRequest(res size.Resource) bool {
	f := res.Request()
	return c.Old.Has(f) || c.New.Has(f) || slices.ContainsFunc(c.record.sizes, func(s recommend.RequestChange) bool {
		return c.after.has(s.Time) && s.Requests.Get(f) == c.New.Request(res) && c.deployment.previous.Get(f) == c.Old.Request(res)
	})
}

// addedReplicas looks for whole days on which an autoscaler ran pods that cost more than those of any like day before.
// Pods that came with more load would have come anyway.
func (c *comparison) addedReplicas(f *findings) {
	target, scaled := c.scaledOn()
	if !scaled || c.before.seen() < day {
		return
	}
	// What a pod used above the autoscaler's target, while it started or waited for others to, is no measure of what it carries.
	scalesAt := float64(c.Old.Request(size.CPU)) / 1000 * float64(cmp.Or(target.Percent, 100)) / 100
	least := c.leastLoad(scalesAt)
	load := func(p period, mostPerPod float64) float64 {
		return p.mean(func(s step) float64 {
			if target.Resource == size.CPU {
				return max(min(float64(s.cpu), mostPerPod)*float64(s.pods), least)
			}
			return 1 // Each pod brings memory of its own, so the sum says nothing of the load.
		})
	}
	var days []dayLoad
	at := c.deployment.at
	for end := at; end.After(at.Add(-recommend.Window)); end = end.Add(-day) {
		if p := c.before.within(end.Add(-day), end); p.ran() {
			days = append(days, dayLoad{p.meanPods(), load(p, scalesAt)})
		}
	}
	oldCost, cost := c.podCost(c.Old), c.podCost(c.New)
	for from := at; from.Before(c.record.end); from = from.Add(day) {
		p := c.watched.within(from, from.Add(day))
		expected := expectedPods(days, load(p, math.Inf(1)))
		if pods := p.meanPods(); !tooMuch(day-p.seen(), day) && harm.CostsMore(expected, pods, oldCost, cost) {
			f.add(harm.Replicas, "The autoscaler ran %.1f pods on the day from %s, where such a load took %.1f before. "+
				"They reserve %.0f%% more than without the change.", pods, words.Minute(from), expected, 100*(pods*cost/(expected*oldCost)-1))
			return
		}
	}
}

// leastLoad returns the CPU that the fewest pods carried before the change. Growth up to that would have added none.
func (c *comparison) leastLoad(scalesAt float64) float64 {
	fewest := uint16(math.MaxUint16)
	for s := range c.before.steps() {
		if s.pods > 0 {
			fewest = min(fewest, s.pods)
		}
	}
	return float64(fewest) * min(c.before.cpuPercentile(carried), scalesAt)
}

// carried is the percentile of CPU that a pod is known to carry: it did for some hours of the two weeks.
const carried = 99

// A dayLoad is a day's mean number of pods, and their summed usage.
type dayLoad struct{ pods, load float64 }

// likeLoad is how many times a day's load another may have, and still be like it.
const likeLoad = 1.5

// expectedPods returns the most pods of any day that was not much busier, and more in proportion if all those had less load.
func expectedPods(days []dayLoad, load float64) float64 {
	if days == nil {
		return 0
	}
	quietest := slices.MinFunc(days, func(a, b dayLoad) int { return cmp.Compare(a.load, b.load) })
	var most dayLoad
	for _, d := range days {
		if d.load <= likeLoad*max(load, quietest.load) {
			most = dayLoad{max(most.pods, d.pods), max(most.load, d.load)}
		}
	}
	if most.load > 0 && load > most.load {
		return most.pods * load / most.load
	}
	return most.pods
}

// scaledOn returns an autoscaler's target for the utilization of a lowered request.
func (c *comparison) scaledOn() (recommend.UtilizationTarget, bool) {
	for _, w := range c.watched.windows() {
		for _, a := range w.usage.Autoscalers {
			for _, t := range a.Targets {
				if slices.Contains(c.lowered, t.Resource.Request()) && (t.Container == "" || t.Container == c.Container) {
					return t, true
				}
			}
		}
	}
	return recommend.UtilizationTarget{}, false
}

// podCost prices a whole pod, since a replica brings all its containers. Without prices, a core counts as a GiB.
func (c *comparison) podCost(own size.Resources) float64 {
	perCore, perGiB := c.CoreMonth, c.GiBMonth
	if perCore == 0 && perGiB == 0 {
		perCore, perGiB = 1, 1
	}
	var millis, bytes int64
	windows := c.watched.windows()
	for name, h := range windows[0].usage.Containers {
		requests := requestsOf(h)
		if name == c.Container {
			requests = podspec.Overlay(requests, own)
		}
		if name != size.PodLevel && !podspec.RunsOnce(&c.Pod, name) {
			millis, bytes = millis+requests.Get(size.RequestCPU), bytes+requests.Get(size.RequestMemory)
		}
	}
	return float64(millis)/1000*perCore + float64(bytes)/float64(size.Gi)*perGiB
}
