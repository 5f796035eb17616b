package recommend

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

// decision sums up the container's two changes, with the reasons for what is made and what is held.
func (c *container) decision() Decision {
	d := Decision{
		Container: c.spec.Name, Current: c.current, Proposed: c.proposed(), Recommended: c.current, Running: c.running(),
		Floor: c.actuatorReport().Floor, Action: Keep, Summary: c.summary, Retargets: retargets(c), SetInCluster: c.setInCluster,
	}
	d.Heaps, d.HeapStays = heapChanges(c)
	var causes, holds, notes, caveats []Reason
	if c.policy.Mode == ModeOff {
		holds = append(holds, modeOff)
	}
	for _, ch := range c.changes {
		d.Recommended = ch.write(d.Recommended, ch.recommended)
		ch.traceOutcome()
		d.Steps = append(d.Steps, ch.steps...)
		notes = slices.Concat(notes, ch.notes, ch.setInClusterNotes())
		if ch.accepted {
			caveats = slices.Concat(caveats, settingsCaveats(ch), heapCaveats(ch))
		}
		switch {
		case ch.leftUnset() && c.isPodLevel():
		case ch.leftUnset():
			notes = append(notes,
				reasonf(CodePodLevel, "It draws %s from the pod's spec.resources, and gets no request of its own.", label(ch.res)))
		case !ch.hasUsage():
			holds = append(holds, ch.noUsage())
		case c.policy.Mode == ModeOff:
			notes = append(notes, ch.cause...)
		case ch.accepted && ch.urgent:
			d.Urgent, causes = true, append(ch.explain(), causes...)
		case ch.accepted:
			causes = append(causes, ch.explain()...)
		case ch.held != nil && (ch.due || ch.showHold):
			holds, notes = append(holds, *ch.held), append(notes, ch.cause...)
		case ch.to == ch.from && (ch.target > ch.to.request || ch.limitHit()):
			// Something is wrong and no value may move: the notes say what is in the way.
			holds = append(holds, ch.cause...)
		}
	}
	switch {
	case d.Proposed != d.Current:
		d.Action = Change
	case len(holds) > 0:
		d.Action = Hold
	default:
		causes = append(causes, c.withinBand())
	}
	for _, hold := range holds {
		if !slices.Contains(d.HeldBy, hold.Code) {
			d.HeldBy = append(d.HeldBy, hold.Code)
		}
	}
	d.Reasons = slices.Concat(causes, slices.Compact(holds), notes, caveats, c.caveats())
	d.Reasons = slices.Concat(d.Reasons, c.gapCaveats(d.Reasons), c.windowCaveats(d.Reasons))
	return d
}

// explain gives the reasons for a change that is made.
func (ch *change) explain() []Reason {
	if ch.reverts {
		return ch.explainRevert()
	}
	reasons := slices.Clone(ch.cause)
	add := func(code, format string, args ...any) { reasons = append(reasons, reasonf(code, format, args...)) }
	name, use := label(ch.res), ch.describeUse()
	from, to := ch.format(ch.from.request), ch.format(ch.to.request)
	switch {
	case ch.to.request == ch.from.request:
	case ch.from.request == 0:
		add(CodeNoRequest, "%s, and there is no request: set %s.", use, to)
	case ch.policy.MaxCut > 0 && ch.rule.Max > 0 && ch.to.request > ch.rule.Max && ch.lowers():
		add(CodeOutOfBounds, "The %s request of %s is above %s.max: lower it to %s, as a first step.", name, from, ch.res, to)
	case ch.raisesForPoint():
		reasons = append(reasons, ch.explainGrowth())
	case ch.outOfBounds():
		add(CodeOutOfBounds, "The %s request of %s is outside the configured min and max: set %s.", name, from, to)
	case ch.reachesStep():
		add(CodeCPUStep, "%s, and the request of %s is no multiple of %s: set %s.", use, from, ch.format(ch.policy.CPUStep), to)
	case ch.raisesForPerCore():
		add(CodeMemoryPerCore, "The %s request of %s is too low for memoryPerCore: raise it to %s.", name, from, to)
	case ch.to.request > ch.from.request:
		add(byResource(ch.res, CodeCPUShort, CodeMemoryShort), "%s", ch.explainMove("raise"))
	default:
		add(byResource(ch.res, CodeCPUUnused, CodeMemoryUnused), "%s", ch.explainMove("lower"))
	}
	from, to = ch.format(ch.from.limit), ch.format(ch.to.limit)
	switch {
	case ch.to.limit == ch.from.limit:
	case ch.addsLimit():
		add(CodeLimitEqual, "The %s limit is set to %s like the request, as %s.limit is equal.", name, to, ch.res)
	case ch.rule.Limit == LimitEqual:
		add(CodeLimitEqual, "The %s limit goes from %s to %s like the request, as %s.limit is equal.", name, from, to, ch.res)
	case ch.to.limit < ch.from.limit:
		add(CodeLimitLowered, "The %s limit goes down from %s to %s, as %s.limit is manage.", name, from, to, ch.res)
	case ch.keepsGuaranteed():
		add(CodeLimitRaised, "The %s limit goes up from %s to %s with the request, so that the pod stays Guaranteed.", name, from, to)
	default:
		add(CodeLimitRaised, "The %s limit goes up from %s to %s, as it leaves too little room. Set %s.limit: fixed to forbid that.",
			name, from, to, ch.res)
	}
	if along := ch.alongWithOther(); along != "" && ch.to.request == ch.from.request {
		reasons[len(reasons)-1].Text += " This only comes along with " + along + "."
	}
	return reasons
}

// explainMove says why a request moves, where no setting demands it. Use is named as the cause only if it is one.
func (ch *change) explainMove(verb string) string {
	use, from, to := ch.describeUse(), ch.format(ch.from.request), ch.format(ch.to.request)
	raised := ch.to.request > ch.from.request
	fits, lacksBuffer := raised && ch.estimate <= ch.from.request, raised && ch.need > ch.from.request
	switch along := cmp.Or(ch.alongWithOther(), ch.alongWithOwn()); {
	case along != "" && fits && lacksBuffer:
		return fmt.Sprintf("%s. The request goes from %s to %s, which only comes along with %s and restores its buffer.", use, from, to, along)
	case along != "":
		return fmt.Sprintf("%s. The request goes from %s to %s, which only comes along with %s.", use, from, to, along)
	case ch.res == size.Memory && ch.killLimit > int64(ch.memory.Peak):
		return fmt.Sprintf("%s: %s the request from %s to %s.", use, verb, from, to)
	case fits && lacksBuffer:
		return fmt.Sprintf("%s, which leaves too little buffer in a request of %s: raise it to %s.", use, from, to)
	case fits: // A note says why, such as a LimitRange's.
		return fmt.Sprintf("%s. The request goes from %s to %s.", use, from, to)
	}
	return fmt.Sprintf("%s against a request of %s: %s it to %s.", use, from, verb, to)
}

// alongWithOther names the other resource's change, if this one would not be made without it.
func (ch *change) alongWithOther() string {
	if ch.due || ch.gate == GateResponsive && ch.share() >= responsiveShare || !ch.other().accepted {
		return ""
	}
	return "the change of " + label(ch.other().res)
}

// alongWithOwn names the values of the same resource that take the request with them, if usage would leave it alone.
func (ch *change) alongWithOwn() string {
	beyondUse := ch.to.request > ch.from.request && ch.target <= ch.from.request
	switch verdict := ch.verdict(); {
	case ch.resized != nil && ch.to == *ch.resized:
	case beyondUse && ch.isPodLevel():
		return "the containers' values"
	case ch.to.limit == ch.from.limit:
	case beyondUse && ch.limitIsRequest(), verdict == limitShrinks, verdict == nearCPULimit:
		return "the change of the limit"
	}
	return ""
}

func (ch *change) noUsage() Reason {
	what, window := label(ch.res)+" usage", formatDuration(ch.window())
	if ch.summary == nil {
		what = "usage"
	}
	switch gap := ch.gapIn(usageSignal(ch.res)); {
	case gap != nil:
		return reasonf(CodeNoUsage, "No %s was found in the last %s. %s", what, window, gap.Text)
	case ch.isPodLevel():
		return reasonf(CodeNoUsage, "No summed %s of the pod was found in the last %s, so its own resources stay.", what, window)
	case ch.runsOnce():
		return reasonf(CodeNoUsage, "No %s was found: an init container often ends before it is scraped. Size it by hand.", what)
	}
	return reasonf(CodeNoUsage, "No %s was found in the last %s. "+
		"Check that the workload runs under this name and that Prometheus scrapes it.", what, window)
}

func (c *container) withinBand() Reason {
	var parts []string
	for _, ch := range c.changes {
		if !ch.leftUnset() {
			from, to := ch.format(ch.from.request), ch.format(ch.to.request)
			parts = append(parts, fmt.Sprintf("%s %s (recommended %s)", label(ch.res), from, to))
		}
	}
	if parts == nil {
		return Reason{CodeWithinBand, "No change is due."}
	}
	return reasonf(CodeWithinBand, "No change is due for %s.", strings.Join(parts, " or "))
}

// caveats say how far the evidence can be trusted.
func (c *container) caveats() []Reason {
	if c.summary == nil {
		return nil
	}
	var reasons []Reason
	cpu, memory := c.changes[0], c.changes[1]
	if startup := millis(c.history.StartupCPU); cpu.accepted && cpu.lowers() && startup > cpu.to.request {
		reasons = append(reasons, reasonf(CodeStartupPeak, "CPU reaches %s at start-up, above the new request, "+
			"so a start on a full node may be slower. Set cpu.min if that matters.", size.CPU.Format(startup)))
	}
	if c.leaks() && (memory.held == nil || memory.held.Code != CodeLeak) {
		reasons = append(reasons, reasonf(CodeLeak, "Memory grows steadily, from %s to %s, which looks like a leak.",
			measured(size.Memory, c.trend.Low), c.summary.MemoryPeak()))
	}
	if c.pod.Usage.ByName {
		reasons = append(reasons, Reason{CodeByName, "Pods were matched by name. Scrape kube-state-metrics to match them by owner."})
	}
	if c.summary.OOMUnknown && c.gapIn(SignalKills) == nil {
		reasons = append(reasons, Reason{CodeOOMUnknown, "The metrics cannot show OOM kills. Scrape kube-state-metrics to see them."})
	}
	return reasons
}

// gapCaveats name the gaps that no reason has named. Even where they hold nothing, they may hide a raise.
func (c *container) gapCaveats(shown []Reason) []Reason {
	var caveats []Reason
	for _, s := range []struct {
		signal Signal
		code   string
	}{
		{SignalKills, CodePartialData}, {SignalThrottling, CodePartialData},
		{SignalEarlierUsage, CodePartialData}, {SignalEarlierKills, CodePartialData},
		{SignalRecentCPU, CodeStaleData}, {SignalRecentMemory, CodeStaleData}, {SignalAutoscalers, CodeHPAUnknown},
	} {
		gap := c.gapIn(s.signal)
		if gap != nil && !mentions(slices.Concat(shown, caveats), gap.Text) {
			caveats = append(caveats, Reason{s.code, gap.Text})
		}
	}
	return caveats
}

func mentions(reasons []Reason, text string) bool {
	return slices.ContainsFunc(reasons, func(r Reason) bool { return strings.Contains(r.Text, text) })
}

// wouldBut words a hold: the change that would be made, and what speaks against it.
func (ch *change) wouldBut(format string, args ...any) string {
	return ch.describeChange() + ", but " + fmt.Sprintf(format, args...)
}

func (ch *change) describeChange() string {
	name, from, to := "request", ch.from.request, ch.to.request
	if from == to && ch.addsLimit() {
		return fmt.Sprintf("The %s limit would be set to %s", label(ch.res), ch.format(to))
	}
	if from == to {
		name, from, to = "limit", ch.from.limit, ch.to.limit
	}
	return fmt.Sprintf("The %s %s would go from %s to %s", label(ch.res), name, ch.format(from), ch.format(to))
}

func (ch *change) describeUse() string {
	if ch.res == size.CPU && ch.sizedByBusiestHour() {
		return fmt.Sprintf("CPU use reached %s for an hour on %s (recent p90 %s)",
			ch.format(millis(ch.busiestHour)), ch.busiestDay.Format(time.DateOnly), ch.format(millis(ch.Recent)))
	}
	if ch.res == size.CPU {
		return fmt.Sprintf("CPU use is %s (recent p90; p95 %s)", ch.format(millis(ch.Recent)), ch.format(millis(ch.P95)))
	}
	if ch.killLimit > int64(ch.memory.Peak) {
		return "Memory ran out at a limit of " + measured(ch.res, ch.killLimit)
	}
	return "Memory peaked at " + ch.summary.MemoryPeak()
}

func (ch *change) note(code, format string, args ...any) {
	ch.notes = append(ch.notes, reasonf(code, format, args...))
}

func (ch *change) addCause(code, format string, args ...any) {
	ch.cause = append(ch.cause, reasonf(code, format, args...))
}

func reasonf(code, format string, args ...any) Reason {
	return Reason{code, fmt.Sprintf(format, args...)}
}

func (ch *change) format(amount int64) string { return words.Amount(ch.res, amount) }

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

// measured writes a measurement, which unlike a setting is seldom a whole Mi.
func measured(res size.Resource, amount int64) string {
	if res == size.Memory {
		amount = (amount + size.Mi/2) / size.Mi * size.Mi
	}
	return res.Format(amount)
}

func formatDuration(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%.3g days", math.Floor(d.Hours()/2.4)/10)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", int(d.Hours()))
	}
	return fmt.Sprintf("%d minutes", int(d.Minutes()))
}

func label(res size.Resource) string { return byResource(res, "CPU", "memory") }
