// Package verdict judges one merged change to a container from its usage: whether pods got the values,
// whether they were worse off than before, and what was saved. It is pure.
//
// Read the workload's usage for each of [Windows], and pass all of it to [Judge].
package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/harm"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	day = 24 * time.Hour
	// DefaultAfter holds a working day even if the change was merged on a Friday.
	DefaultAfter = 3 * day
	// HarmWithin is how long a change answers for harm: as long as the usage that it was decided on.
	HarmWithin = recommend.Window
)

// A State is how a merged change stands.
type State string

// The states. [Judge] never returns Superseded, which only Git can tell.
const (
	NotDeployed State = "not-deployed"
	Watching    State = "watching"
	Verified    State = "verified"
	Regressed   State = "regressed"
	Superseded  State = "superseded"
	Unknown     State = "unknown"
)

// States puts first what needs attention first.
var States = []State{Regressed, NotDeployed, Unknown, Watching, Verified, Superseded}

// The codes of reasons, beside each [harm.Kind].
const (
	CodeNotDeployed  = "not-deployed"
	CodeOtherValues  = "other-values"
	CodeUnseen       = "unseen"
	CodeNotMeasured  = "not-measured"
	CodeNotCounted   = "not-counted"
	CodeImageChanged = "image-changed"
)

// A Change is what one merge did to one container.
type Change struct {
	Container string
	// Old and New need only the fields that changed.
	Old, New size.Resources
	Merged   time.Time
	// Until is when Git got other values, or zero. The change is judged as it stood then.
	Until time.Time
	// Pod, if known, tells a request that reserves nothing, such as an init container's.
	Pod corev1.PodSpec
}

// Options say when and by what a change is judged.
type Options struct {
	Now time.Time
	// After is how long pods must have had the values. 0 means [DefaultAfter].
	After time.Duration
	// CoreMonth and GiBMonth are prices. They weigh added replicas against the saving.
	CoreMonth, GiBMonth float64
}

// A Verdict is what the metrics say of a change.
type Verdict struct {
	State State
	// Reasons begin with those for the state. Caveats follow.
	Reasons []recommend.Reason
	// DeployedAt is when pods first had the values, or zero. It is before the merge if they were resized in place.
	DeployedAt time.Time
	// Before and After are nil without usage.
	Before, After *Evidence
	Saving        Saving
	// Harm is zero unless the state is Regressed.
	Harm Harm
}

// Harm is why a change has regressed, and what to go back to.
type Harm struct {
	Reasons []recommend.Reason
	// Before has the lowered values of each resource that can have done it, as they were.
	Before size.Resources
}

// A Saving is the requests times the mean number of pods that ran, before less after. It is negative for a raise.
type Saving struct{ Cores, GiB float64 }

// Windows returns the ends of the usage windows that a change needs, newest first.
// They are whole windows back from now, so that all changes can share the reads.
// The older ones may lie past a server's retention: leave out any that cannot be read.
func Windows(c Change, now time.Time) (ends []time.Time) {
	for end := now; len(ends) == 0 || end.After(c.Merged.Add(-recommend.Window)); end = end.Add(-recommend.Window) {
		if !end.Add(-recommend.Window).After(c.end(now)) {
			ends = append(ends, end)
		}
	}
	return ends
}

func (c Change) end(now time.Time) time.Time {
	if !c.Until.IsZero() && c.Until.Before(now) {
		return c.Until
	}
	return now
}

// Judge gives the verdict on a change, from its workload's usage in each of [Windows]. A window without data may be nil.
func Judge(c Change, windows []*recommend.Usage, o Options) Verdict {
	o.After = cmp.Or(o.After, DefaultAfter)
	r := stitch(windows, c.Container, c.Merged.Add(-recommend.Window), c.end(o.Now))
	if r == nil {
		return only(Unknown, CodeUnseen, "The metrics have no usage of this container. Check that it runs and is scraped.")
	}
	d, undated := r.date(c)
	if d == nil {
		return undated
	}
	both := compare(c, r, d, o)
	v := Verdict{DeployedAt: d.at, Before: both.before.evidence(), After: both.watched.evidence(), Saving: both.saving()}
	found := both.findHarm()
	switch unseen := append(found.unclear, both.unseen()...); {
	case len(found.harm) > 0:
		v.State, v.Reasons = Regressed, append(found.harm, both.imageChange()...)
		v.Harm = Harm{slices.Clone(v.Reasons), both.blamed(found.harm)}
	case len(unseen) > 0:
		v.State, v.Reasons = Unknown, unseen
	case both.after.length() >= o.After:
		v.State = Verified
	case d.lost.IsZero():
		v.State = Watching
	default:
		v.State = NotDeployed
	}
	if !d.lost.IsZero() {
		v.Reasons = append(v.Reasons, reasonf(CodeOtherValues, "Pods had these values until %s, and the newest has %s.",
			words.Minute(d.lost), r.sizes[len(r.sizes)-1].Requests))
	}
	v.Reasons = append(v.Reasons, found.notes...)
	return v
}

// A comparison sets the time in which pods had a change's values against the time before.
type comparison struct {
	Change
	Options
	record     *record
	deployment *deployment
	lowered    []size.Field
	// watched is the part of after in which harm counts.
	before, after, watched period
}

func compare(c Change, r *record, d *deployment, o Options) *comparison {
	// A request that Git did not set may have come from a LimitRange, or followed the limit.
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		if f := res.Request(); c.New.Has(f) && !c.Old.Has(f) && d.previous.Has(f) {
			c.Old = c.Old.With(f, d.previous.Get(f))
		}
	}
	watchFrom := d.at
	if c.Merged.After(watchFrom) {
		watchFrom = c.Merged
	}
	after := period{r, d.with}
	return &comparison{
		Change: c, Options: o, record: r, deployment: d, lowered: harm.Lowered(c.Old, c.New),
		before: period{r, d.without}.within(d.at.Add(-recommend.Window), d.at),
		after:  after, watched: after.within(d.at, watchFrom.Add(max(HarmWithin, o.After))),
	}
}

func only(s State, code, format string, args ...any) Verdict {
	return Verdict{State: s, Reasons: []recommend.Reason{reasonf(code, format, args...)}}
}

func reasonf(code, format string, args ...any) recommend.Reason {
	return recommend.Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}

func formatLength(d time.Duration) string {
	if d < 2*day {
		return fmt.Sprintf("%.1f hours", d.Hours())
	}
	return fmt.Sprintf("%.1f days", d.Hours()/24)
}
