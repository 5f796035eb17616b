package review

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// checks judge one resource that the head changes.
var checks = []func(*containerReview, size.Resource){
	(*containerReview).checkRequestAboveLimit,
	(*containerReview).checkLimit,
	(*containerReview).checkRequest,
	(*containerReview).checkResourceFields,
	(*containerReview).checkGuards,
}

// riskyUseRatio is how many times its request a container must use for a busy node to evict or stall it.
const riskyUseRatio = 2

// use returns the p95 of CPU or the peak of memory, and the words for it. It is 0 without usage.
func (cr *containerReview) use(res size.Resource) (int64, string) {
	switch a := cr.assessed[res]; {
	case a.Summary == nil:
		return 0, ""
	case res == size.Memory:
		return a.Use, "a peak of " + a.Summary.MemoryPeak()
	case a.Summary.CPUBusiestHourCores > a.Summary.CPUP95Cores:
		return a.Use, "a busiest hour of " + res.Format(a.Use)
	default:
		return a.Use, "a p95 of " + res.Format(a.Use)
	}
}

func (cr *containerReview) checkLimit(res size.Resource) {
	f, a := res.Limit(), cr.assessed[res]
	limit := cr.new.Resources.Get(f)
	if limit == 0 || !cr.touches(f) {
		return
	}
	use, seen := cr.use(res)
	text := words.Amount(res, limit)
	switch {
	case res == size.CPU && limit < use:
		cr.addFinding(CodeLimitBelowPeak, Risk, f, a.Limit,
			"The CPU limit of %s is below %s, so the container will be throttled often.", text, seen)
	case res == size.CPU && limit < a.Peak:
		cr.addFinding(CodeLimitBelowPeak, Warning, f, a.Limit, "The CPU limit of %s is below a peak of %s, so bursts will be throttled.",
			text, res.Format(a.Peak))
	case a.Killed:
		cr.addFinding(CodeLimitBelowPeak, Risk, f, a.Limit,
			"The container was OOM-killed at a memory limit of %s or more in the last %d days.", text, a.Summary.Days())
	case limit < use && a.PageCache:
		cr.addFinding(CodeLimitBelowPeak, Warning, f, 0,
			"The memory limit of %s is below %s, but most of that is page cache, which can shrink.", text, seen)
	case limit < use:
		cr.addFinding(CodeLimitBelowPeak, Risk, f, a.Limit, "The memory limit of %s is below %s, so expect OOM kills.", text, seen)
	case a.NearLimit:
		cr.addFinding(CodeLimitNearPeak, Warning, f, a.Limit, "The memory limit of %s leaves less than 10%% above %s.", text, seen)
	}
}

func (cr *containerReview) checkRequest(res size.Resource) {
	if !cr.movesRequest(res) {
		return
	}
	f, a := res.Request(), cr.assessed[res]
	request := cr.new.Resources.Request(res)
	lowered := request < cr.before().Request(res)
	use, seen := cr.use(res)
	if a.Short {
		severity, harm := Warning, "the pod is among the first to be evicted from a full node"
		if res == size.CPU {
			harm = "the container will be slow on a busy node"
		}
		if lowered && use >= riskyUseRatio*request {
			severity = Risk
		}
		cr.addFinding(CodeRequestTooLow, severity, f, a.Need, "%s is %s against %s, so %s.", f, words.Amount(res, request), seen, harm)
	}
	switch {
	case a.Idle && !lowered && cr.goesBack(res):
		// Whoever undoes a cut may have seen harm that usage does not show, so the cut is not suggested again.
		cr.addFinding(CodeRequestTooHigh, Note, f, 0, "%s goes back to %s, which pods had before a recent cut, against %s.",
			f, words.Amount(res, request), seen)
	case a.Idle:
		severity := Warning
		if lowered {
			severity = Note // a step in the right direction
		}
		cr.addFinding(CodeRequestTooHigh, severity, f, a.Need,
			"%s is %s against %s, so most of it is reserved and idle.", f, words.Amount(res, request), seen)
	}
}

// goesBack reports whether the head raises a request to one that pods had earlier in the window.
func (cr *containerReview) goesBack(res size.Resource) bool {
	history, request := containerusage.Of(cr.usage, cr.new.Name), cr.new.Resources.Request(res)
	return history != nil && cr.before().Request(res) > 0 && slices.ContainsFunc(history.Requests, func(c recommend.RequestChange) bool {
		return c.Requests.Request(res) == request
	})
}

// checkGuards passes on what the recommender would hold against the same change.
func (cr *containerReview) checkGuards(res size.Resource) {
	f := res.Request()
	if !cr.touches(f) {
		f = res.Limit()
	}
	for _, objection := range cr.assessed[res].Objections {
		severity := Warning
		switch objection.Code {
		case recommend.CodeNodeSize, recommend.CodePodBudget:
			severity = Risk
		case recommend.CodeLittleHistory:
			severity = Note
		}
		cr.addFinding(objection.Code, severity, f, 0, "%s", objection.Text)
	}
}

func (cr *containerReview) checkRequestAboveLimit(res size.Resource) {
	r, a := cr.new.Resources, cr.assessed[res]
	if !podspec.AboveLimit(r, res) {
		return
	}
	// The value that the author changed is the one on a line of the diff.
	f, advised := res.Request(), r.Get(res.Limit())
	if !cr.touches(f) {
		f, advised = res.Limit(), a.Limit
	}
	if advised < max(a.Use, a.Need) {
		advised = 0
	}
	cr.addFinding(CodeRequestAboveLimit, Risk, f, advised,
		"The %s request of %s is above the limit of %s, so the API server will refuse it.",
		res, words.Value(r, res.Request()), words.Value(r, res.Limit()))
}

// checkResourceFields reports the variables and files that get another number through a resourceFieldRef.
func (cr *containerReview) checkResourceFields(res size.Resource) {
	for _, reader := range podspec.Resolve(&corev1.PodTemplateSpec{Spec: cr.new.workload.Pod}, podspec.NoObjects) {
		for _, f := range reader.ResourceFields {
			before, after := f.Value(amountRead(cr.before(), f.Field)), f.Value(amountRead(cr.new.Resources, f.Field))
			if f.Container == cr.new.Name && f.Field.Resource() == res && before > 0 && after > 0 && after != before {
				cr.addFinding(CodeValueRead, Note, f.Field, 0, "%s reads %s, and goes from %d to %d.", f.Name, f.Field, before, after)
			}
		}
	}
}

func amountRead(r size.Resources, f size.Field) int64 {
	if f.IsLimit() {
		return r.Get(f)
	}
	return r.Request(f.Resource())
}

// checkHeap reports a heap that does not fit the memory limit, or will not follow it, if the head has a part in that.
func (cr *containerReview) checkHeap() {
	const f = size.LimitMemory
	heap := cr.new.heap()
	mistyped := slices.ContainsFunc(cr.findings, func(other Finding) bool { return other.Code == CodeUnitTypo && other.field == f })
	if cr.new.heapExceedsLimit() && !mistyped && (cr.touches(f) || !cr.old.heapExceedsLimit()) {
		cr.addFinding(CodeHeapAboveLimit, Risk, f, cr.assessed[size.Memory].Limit,
			"%s lets the heap grow past the memory limit of %s, so expect OOM kills.", heap.Setting, words.Value(cr.new.Resources, f))
	}
	if !cr.new.heapIgnoresResize() || !cr.touchesResource(size.Memory) && cr.old.heapIgnoresResize() {
		return
	}
	if heap.Bytes > 0 {
		cr.addFinding(CodeFixedHeap, Warning, f, 0, "%s fixes the heap, so it will not follow a live resize of the memory limit. "+
			"Set memory.limit: fixed, or live: false.", heap.Setting)
	} else {
		cr.addFinding(CodeFixedHeap, Warning, f, 0, "The heap is sized from the memory limit at start-up, so it will not follow "+
			"a live resize. Give memory a resizePolicy of RestartContainer, or set memory.limit: fixed.")
	}
}

func qosOf(ctr *container) corev1.PodQOSClass {
	var own size.Resources
	var containers []size.Resources
	for _, c := range ctr.workload.Containers {
		if c.Name == size.PodLevel {
			own = c.Resources
		} else {
			containers = append(containers, c.Resources)
		}
	}
	return podspec.QoS(own, containers...)
}

// checkQoS reports a pod's new class once, at the first of its containers that changed.
func (cr *containerReview) checkQoS() {
	changed := cr.before().Diff(cr.new.Resources)
	was := cr.inBase()
	if was == nil || cr.old != nil && len(changed) == 0 || slices.ContainsFunc(cr.result.Changes, cr.hasQoSFinding) {
		return
	}
	before, after := qosOf(was), qosOf(cr.new)
	severity, effect := Note, ". Running pods cannot be resized across classes, and are replaced."
	switch {
	case before == after:
		return
	case after == corev1.PodQOSBestEffort:
		severity, effect = Risk, ": nothing is reserved for it, and a full node evicts it first."
	case before == corev1.PodQOSGuaranteed:
		severity, effect = Warning, ", so a full node may evict it sooner, and it loses any pinned cores."
	}
	f := append(changed, size.RequestCPU)[0] // a new container may set no field
	cr.addFinding(CodeQoSChange, severity, f, 0, "The pod turns from %s to %s%s", before, after, effect)
}

func (cr *containerReview) hasQoSFinding(c Change) bool {
	return c.App == cr.new.id.App && c.workload() == cr.new.workload.ID &&
		slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Code == CodeQoSChange })
}
