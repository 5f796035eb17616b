package verdict

import (
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
)

const (
	// tolerated is how long usage may always be missing: twice what a remote write may lag.
	tolerated = time.Hour
	// toleratedShare lets a server be down for a few hours. The restart counts still show what happened meanwhile.
	toleratedShare = 0.1
)

func tooMuch(missing, of time.Duration) bool {
	return missing > max(tolerated, time.Duration(toleratedShare*float64(of)))
}

func (p period) mostlyUnseen() bool { return tooMuch(p.length()-p.seen(), p.length()) }

func hasHealth(w window) bool      { return w.history.Health != nil }
func showsEvictions(w window) bool { return w.health.EvictionsKnown }
func showsReadiness(w window) bool { return w.health.ReadinessKnown }

// showsKills reports whether a window would have shown each kill in the period.
func (p period) showsKills(w window) bool {
	unseen := w.health.UnseenKills
	return w.history.OOMKnown || len(unseen) > 0 && len(p.among(unseen)) == 0
}

func (w window) gap(container string, signal recommend.Signal) (recommend.Gap, bool) {
	i := slices.IndexFunc(w.usage.Gaps, func(g recommend.Gap) bool {
		return g.Signal == signal && (g.Container == "" || g.Container == container)
	})
	if i < 0 {
		return recommend.Gap{}, false
	}
	return w.usage.Gaps[i], true
}

// unseen says why seeing no harm proves nothing.
func (c *comparison) unseen() (reasons []recommend.Reason) {
	add := func(format string, args ...any) { reasons = append(reasons, reasonf(CodeUnseen, format, args...)) }
	r, d := c.record, c.deployment
	newest := r.windows[len(r.windows)-1]
	if newest.history.RequestsStale && c.Until.IsZero() {
		reasons = append(reasons, staleRequests())
	}
	if len(c.lowered) == 0 {
		if !c.after.ran() && c.after.length() > tolerated {
			add("No pod has had usage with these values. Check that it runs and is scraped.")
		}
		return reasons
	}
	lastSeen := c.before.within(d.at.Add(-tolerated), d.at)
	switch waited := (period{r, []recommend.Interval{{From: c.Merged, To: d.at}}}); {
	case !lastSeen.ran() && waited.mostlyUnseen():
		add("Pods already had these values when the metrics begin, at %s, so earlier harm would not show. Check Prometheus' retention.",
			words.Minute(d.at))
	case c.watched.mostlyUnseen(), !c.watched.ran() && c.watched.length() > tolerated:
		add("Usage covers %s of the %s in which pods had these values. Check that it runs and is scraped.",
			formatLength(c.watched.seen()), formatLength(c.watched.length()))
	case c.watched.has(r.end.Add(-1)) && c.Until.IsZero():
		for _, signal := range []recommend.Signal{recommend.SignalRecentCPU, recommend.SignalRecentMemory} {
			if gap, found := newest.gap(c.Container, signal); found {
				add("%s", gap.Text)
			}
		}
	}
	for _, w := range c.watched.windows() {
		if w.usage.Partial != "" {
			reasons = append(reasons, partial(w))
		}
		if c.watched.showsKills(w) {
			continue
		}
		if gap, found := w.gap(c.Container, recommend.SignalKills); found {
			add("An OOM kill may have gone unseen. %s", gap.Text)
		} else {
			add("The metrics cannot show OOM kills or restarts. Scrape kube_pod_container_status_restarts_total.")
		}
	}
	return slices.Compact(reasons)
}

func partial(w window) recommend.Reason {
	return reasonf(CodeUnseen, "The usage may be incomplete (%s). Run again once Prometheus answers in full.", w.usage.Partial)
}

func staleRequests() recommend.Reason {
	return reasonf(CodeUnseen, "Pods ran on after their requests were last seen. Scrape kube_pod_container_resource_requests.")
}
