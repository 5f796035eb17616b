package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/harm"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// findings are what the checks for harm found.
type findings struct {
	// unclear is what may be harm, and could not be compared. notes change no state.
	harm, unclear, notes []recommend.Reason
	// unmeasured names what the whole server lacks.
	unmeasured []string
}

func (f *findings) add(k harm.Kind, format string, args ...any) {
	f.harm = append(f.harm, reasonf(string(k), format, args...))
}

func (f *findings) note(format string, args ...any) {
	f.notes = append(f.notes, reasonf(CodeNotCounted, format, args...))
}

func (f *findings) doubt(format string, args ...any) {
	f.unclear = append(f.unclear, reasonf(CodeUnseen, format, args...))
}

// findHarm makes the checks for each kind of harm that the lowered fields can cause.
func (c *comparison) findHarm() (f findings) {
	if len(c.lowered) == 0 || c.watched.times == nil {
		return f
	}
	c.kills(&f)
	for _, check := range []struct {
		kind harm.Kind
		run  func(*findings)
	}{
		{harm.Eviction, c.evictions}, {harm.Restart, c.restarts}, {harm.Unready, c.readiness},
		{harm.Throttling, c.throttling}, {harm.Pressure, c.pressure}, {harm.Replicas, c.addedReplicas},
	} {
		if check.kind.CausedBy(c.lowered...) {
			check.run(&f)
		}
	}
	if f.unmeasured != nil {
		f.notes = append(f.notes, reasonf(CodeNotMeasured, "Not judged, as the metrics lack it: %s.", strings.Join(f.unmeasured, ", ")))
	}
	return f
}

// events are the times of one kind of harm.
type events struct {
	kind harm.Kind
	// what completes "The container".
	what          string
	before, after []time.Time
	// telling says that one is enough, as there was none like it before.
	telling bool
	// shows reports whether a window would have shown them.
	shows func(window) bool
}

func (c *comparison) weigh(f *findings, e events) {
	if len(e.after) == 0 {
		return
	}
	seen, at := c.before.seenBy(e.shows), c.deployment.at
	before, after := harm.Incidents(e.before), harm.Incidents(e.after)
	since := fmt.Sprintf("The container %s %s since %s", e.what, count(e, e.after), words.Minute(after[0]))
	if seen < day {
		if e.telling || harm.MoreOften(after, at, len(before), func(t time.Time) time.Duration { return recommend.Window + t.Sub(at) }) {
			f.doubt("%s, and the metrics have less than a day before the change to compare with.", since)
		}
		return
	}
	text := fmt.Sprintf("%s, and %s in the %s before the change.", since, count(e, e.before), formatLength(seen))
	// More pods fail more often.
	growth := max(c.watched.meanPods()/max(c.before.meanPods(), 1), 1)
	seenUntil := func(t time.Time) time.Duration {
		return time.Duration(float64(seen+c.watched.within(at, t).seenBy(e.shows)) / growth)
	}
	if e.telling || harm.MoreOften(after, at, len(before), seenUntil) {
		f.add(e.kind, "%s", text)
	} else {
		f.note("%s That is not clearly worse.", text)
	}
}

func count(e events, times []time.Time) string {
	switch n := len(times); {
	case n == 0:
		return "never"
	case e.kind == harm.Unready:
		return fmt.Sprintf("in %d of the hours", len(harm.Incidents(times)))
	case n == 1:
		return "once"
	default:
		return fmt.Sprintf("%d times", n)
	}
}

func (c *comparison) kills(f *findings) {
	e := events{kind: harm.OOMKill, what: "was OOM-killed"}
	e.shows = func(w window) bool {
		_, hasGap := w.gap(c.Container, recommend.SignalKills)
		return w.history.OOMKnown || hasGap
	}
	for _, kill := range c.before.kills() {
		e.before = append(e.before, kill.Time)
	}
	e.telling = e.before == nil
	var others []time.Time
	for _, kill := range c.watched.kills() {
		if c.couldCause(kill) {
			e.after = append(e.after, kill.Time)
		} else {
			others = append(others, kill.Time)
		}
	}
	c.weigh(f, e)
	if others != nil {
		f.note("The container was OOM-killed %s, at a memory limit that this change did not lower.", count(e, others))
	}
}

// couldCause leaves out the kills of pods that still had the old limit, and of those that filled a limit which was not lowered.
func (c *comparison) couldCause(kill recommend.OOMKill) bool {
	switch {
	case !harm.OOMKill.CausedBy(c.lowered...):
		return false
	case kill.Limit == 0:
		return true
	case slices.Contains(c.lowered, size.LimitMemory):
		return !threshold.SameAmount(kill.Limit, c.Old.Get(size.LimitMemory))
	}
	return c.record.peakBefore(kill.Time) < threshold.NearLimit*float64(kill.Limit)
}

// evictions takes one as telling only above the request: a node also evicts for its disk.
func (c *comparison) evictions(f *findings) {
	e := events{kind: harm.Eviction, what: "was evicted", shows: showsEvictions}
	e.before, e.after = c.before.among(c.record.evictions), c.watched.among(c.record.evictions)
	above := func(times []time.Time, r size.Resources) bool {
		return slices.ContainsFunc(times, func(t time.Time) bool { return c.record.peakBefore(t) > float64(r.Request(size.Memory)) })
	}
	e.telling = above(e.after, c.New) && !above(e.before, c.Old)
	c.weigh(f, e)
	if !c.watched.always(e.shows) {
		f.unmeasured = append(f.unmeasured, "evictions")
	}
}

func (c *comparison) restarts(f *findings) {
	e := events{kind: harm.Restart, what: "restarted", shows: hasHealth}
	e.before, e.after = c.before.among(c.record.restarts), c.settled().among(c.record.restarts)
	c.weigh(f, e)
	if !c.watched.always(e.shows) {
		f.unmeasured = append(f.unmeasured, "restarts")
	}
}

// readiness leaves out the time after a kill, which is judged as a kill.
func (c *comparison) readiness(f *findings) {
	if c.record.isJob {
		return
	}
	unready := slices.DeleteFunc(slices.Clone(c.record.unready), func(t time.Time) bool {
		return slices.ContainsFunc(c.record.kills, func(k recommend.OOMKill) bool { return t.Sub(k.Time).Abs() <= harm.StartDeadline })
	})
	e := events{kind: harm.Unready, what: "was unready", shows: showsReadiness}
	e.before, e.after = c.before.among(unready), c.settled().among(unready)
	c.weigh(f, e)
	var unseen time.Duration
	for _, w := range c.watched.windows() {
		own := c.watched.within(w.From, w.To)
		for _, i := range w.health.UnseenReadiness {
			unseen += own.within(i.From, i.To).length()
		}
		if !showsReadiness(w) && c.before.always(showsReadiness) {
			unseen += own.length()
		}
	}
	if tooMuch(unseen, c.watched.length()) {
		f.doubt("For %s, pods ran without kube_pod_container_status_ready (for a sidecar, its init_container form). "+
			"Check that it is scraped.", formatLength(unseen))
	} else if !c.watched.always(e.shows) {
		f.unmeasured = append(f.unmeasured, "readiness")
	}
}

// settled is the watched time after the rollout's first pods have started.
func (c *comparison) settled() period {
	return c.watched.within(c.deployment.at.Add(c.record.step+harm.StartDeadline), c.record.end)
}

func (c *comparison) throttling(f *findings) {
	before := c.before.lasting(throttledOf)
	if before == nil && !c.Old.Has(size.LimitCPU) {
		before = new(0.0) // Nothing throttles a container without a limit.
	}
	lost := slices.ContainsFunc(c.watched.windows(), func(w window) bool {
		_, found := w.gap(c.Container, recommend.SignalThrottling)
		return found
	})
	c.level(f, level{harm.Throttling, "throttling", "container_cpu_cfs_throttled_periods_total", throttledOf, before, lost})
}

func (c *comparison) pressure(f *findings) {
	const metric = "container_pressure_cpu_waiting_seconds_total"
	c.level(f, level{harm.Pressure, "CPU pressure", metric, pressureOf, c.before.lasting(pressureOf), false})
}

// A level is harm that is measured as a share in each step.
type level struct {
	kind         harm.Kind
	name, metric string
	of           func(step) float32
	before       *float64
	// lost says that the reader missed it for some time.
	lost bool
}

func (c *comparison) level(f *findings, l level) {
	p, step := c.settled(), c.record.step
	after := p.lasting(l.of)
	ran, measured := time.Duration(len(p.values(cpuOf)))*step, time.Duration(len(p.values(l.of)))*step
	known := l.before != nil && c.before.seen() >= day
	long := "six hours in two days"
	if c.record.isJob {
		long = "an eighth of its running time in two days"
	}
	if after != nil && known && l.kind.Higher(*l.before, *after, 1) {
		text := fmt.Sprintf("For %s, %s was %.0f%% or more. Before the change, that was %.0f%% at most.",
			long, l.name, 100**after, 100**l.before)
		if c.outgrowsLoad(l) {
			f.add(l.kind, "%s", text)
			return
		}
		f.note("%s The load grew too, so that is not clearly worse.", text)
	}
	switch {
	case after != nil && !known && l.kind.Higher(0, *after, 1):
		f.doubt("For %s, %s was %.0f%% or more, and the metrics have less than a day before the change to compare with.",
			long, l.name, 100**after)
	case after == nil && !l.lost && c.before.values(l.of) == nil:
		if ran > 0 {
			f.unmeasured = append(f.unmeasured, l.name)
		}
	case tooMuch(ran-measured, ran):
		f.doubt("The metrics show %s for %s of %s. Check that %s is scraped from every node.",
			l.name, formatLength(measured), formatLength(ran), l.metric)
	}
}

// outgrowsLoad reports whether a level was higher, for as long as it takes, than more load would have made it without the change.
func (c *comparison) outgrowsLoad(l level) bool {
	load := harm.Lasting(c.before.values(cpuOf), c.record.perDay)
	return *c.settled().lasting(func(s step) float32 {
		growth := 1.0
		if float64(s.cpu) > load {
			growth = float64(s.cpu) / load
		}
		if v := l.of(s); math.IsNaN(float64(v)) || l.kind.Higher(*l.before, float64(v), growth) {
			return v
		}
		return 0
	}) > 0
}

// imageChange says that harm may have another cause.
func (c *comparison) imageChange() []recommend.Reason {
	at := c.deployment.at
	for _, t := range c.record.images {
		switch {
		case t.Sub(at).Abs() <= harm.Incident:
			return []recommend.Reason{reasonf(CodeImageChanged, "The image changed at the same time, and may be the cause.")}
		case c.watched.has(t):
			return []recommend.Reason{reasonf(CodeImageChanged, "The image changed too, at %s, and may be the cause.", words.Minute(t))}
		}
	}
	return nil
}

// blamed returns the old values of the resources that can have done some harm. The other resource keeps its cut.
func (c *comparison) blamed(found []recommend.Reason) (before size.Resources) {
	for _, f := range c.lowered {
		res := f.Resource()
		own := slices.DeleteFunc(slices.Clone(c.lowered), func(other size.Field) bool { return other.Resource() != res })
		switch {
		case !slices.ContainsFunc(found, func(why recommend.Reason) bool { return harm.Kind(why.Code).CausedBy(own...) }):
		case !f.IsLimit():
			before = before.With(f, c.Old.Request(res))
		case c.Old.Has(f):
			before = before.With(f, c.Old.Get(f))
		default: // There was no limit, and a pull request removes none.
			before = before.With(f, max(firstLimitRoom*c.New.Get(f), c.Old.Request(res)))
		}
	}
	return before
}

// firstLimitRoom is how far a first limit that did harm is raised: the need behind it is unseen.
const firstLimitRoom = 2
