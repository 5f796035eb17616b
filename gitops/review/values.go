package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/gitops/internal/capacity"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	// A wrong unit is off by a thousand. A hundred leaves room for a real change beside it.
	typoRatio = 100
	// Few nodes have more, so such a value is a typo unless the old one was like it.
	hugeCPU, hugeMemory = 100 * 1000, 128 * size.Gi
	// tinyMemory is too little for a container runtime to start a process in.
	tinyMemory = 4 * size.Mi
)

// checkUnits reports whether a changed value of the resource has the wrong unit.
func (t *trial) checkUnits(res size.Resource) (found bool) {
	for _, f := range []size.Field{res.Request(), res.Limit()} {
		amount := t.new.Resources.Get(f)
		if !t.touches(f) || amount == 0 {
			continue
		}
		usual, text := max(t.before().Get(f), t.need(res)), t.written(f)
		meant, mistyped := meantCPU(amount, usual)
		if res == size.Memory {
			meant, mistyped = meantMemory(amount, text, usual, f.IsLimit())
		}
		if !mistyped {
			continue
		}
		found = true
		harm := "more than a node is likely to have"
		if res == size.Memory && amount < tinyMemory {
			harm = "too little to start a process in"
		}
		t.find(CodeUnitTypo, Risk, f, meant, "%s is %s, which is %s. The unit looks wrong.", f, text, harm)
	}
	return found
}

var quantityWord = regexp.MustCompile(`[\w.]+`)

// written returns a value as its line spells it: 512m of memory renders as one byte.
func (t *trial) written(f size.Field) string {
	_, word, _ := t.cutLine(t.new, f)
	return cmp.Or(word, t.new.Resources.Text(f))
}

// cutLine splits the head's line that sets a field around its value. All are "" if the line does not spell it.
func (c *comparison) cutLine(m *member, f size.Field) (before, word, after string) {
	at := m.Sources[f]
	lines := splitLines(readText(c.opts.Head, at.File))
	if at.Line <= 0 || at.Line > len(lines) {
		return "", "", ""
	}
	line := lines[at.Line-1]
	// On a line with several values, the resource's own follows its name.
	for _, from := range []int{max(strings.Index(line, string(f.Resource())), 0), 0} {
		for _, span := range quantityWord.FindAllStringIndex(line[from:], -1) {
			start, end := from+span[0], from+span[1]
			if amount, err := f.Resource().Parse(line[start:end]); err == nil && amount == m.Resources.Get(f) {
				return line[:start], line[start:end], line[end:]
			}
		}
	}
	return "", "", ""
}

// meantCPU reads 500, 500M and 500Mi as 500m.
func meantCPU(amount, usual int64) (meant int64, mistyped bool) {
	if amount <= capacity.LargestCPU && (amount < hugeCPU || amount < typoRatio*usual) {
		return 0, false
	}
	for _, unit := range []int64{1000 * size.Mi, 1000 * 1e6, 1000} {
		if amount%unit == 0 && amount/unit < hugeCPU {
			return amount / unit, true
		}
	}
	return 0, true
}

// meantMemory reads 512m, 512, 512Ki and 512Gi as 512Mi, and 2Mi as 2Gi.
func meantMemory(amount int64, text string, usual int64, isLimit bool) (meant int64, mistyped bool) {
	switch {
	case amount > capacity.LargestMemory, amount >= hugeMemory && usual > 0 && amount >= typoRatio*usual:
		if meant = amount / size.Ki; amount%size.Gi != 0 || meant >= hugeMemory {
			meant = 0
		}
		return meant, true
	case amount >= tinyMemory, amount >= size.Mi && !isLimit && usual < typoRatio*amount:
		return 0, false
	case amount%size.Ki == 0 && amount > 16*size.Ki:
		meant = amount * size.Ki
	case strings.HasSuffix(text, "m"):
		meant, _ = size.Memory.Parse(strings.TrimSuffix(text, "m") + "Mi") // 0 if it is none
	case amount <= 16: // 2 may be 2Gi, or a rounded 2000m
	default:
		meant = amount * size.Mi
	}
	if meant >= hugeMemory {
		meant = 0
	}
	return meant, true
}

func (t *trial) checkOrder(res size.Resource) {
	r := t.new.Resources
	if !r.Has(res.Limit()) || r.Get(res.Request()) <= r.Get(res.Limit()) {
		return
	}
	// The value that the author changed is the one on a line of the diff.
	f, better := res.Request(), r.Get(res.Limit())
	if !t.touches(f) {
		f, better = res.Limit(), r.Get(res.Request())
	}
	if use, _ := t.use(res); better < use {
		better = 0
	}
	t.find(CodeRequestAboveLimit, Risk, f, better, "The %s request of %s is above the limit of %s, so the API server will refuse it.", res, r.Text(res.Request()), r.Text(res.Limit()))
}

// qosOrder has first what a full node evicts first.
var qosOrder = []corev1.PodQOSClass{corev1.PodQOSBestEffort, corev1.PodQOSBurstable, corev1.PodQOSGuaranteed}

func qosOf(m *member) corev1.PodQOSClass {
	containers := m.workload.Containers
	if last := containers[len(containers)-1:]; last[0].Name == size.PodLevel {
		containers = last
	}
	some, all := false, true
	for _, c := range containers {
		for _, res := range []size.Resource{size.CPU, size.Memory} {
			request, limit := c.Resources.Request(res), c.Resources.Get(res.Limit())
			some, all = some || request > 0 || limit > 0, all && limit > 0 && request == limit
		}
	}
	switch {
	case all:
		return corev1.PodQOSGuaranteed
	case some:
		return corev1.PodQOSBurstable
	}
	return corev1.PodQOSBestEffort
}

func isGuaranteed(m *member) bool { return qosOf(m) == corev1.PodQOSGuaranteed }

// checkQoS reports a pod's new class once, at the first of its containers that changed.
func (t *trial) checkQoS() {
	changed := t.before().Diff(t.new.Resources)
	i := slices.IndexFunc(t.base.members, func(m *member) bool {
		return m == t.old || t.old == nil && m.id.App == t.new.id.App && m.workload.ID == t.new.workload.ID
	})
	if i < 0 || t.old != nil && len(changed) == 0 || slices.ContainsFunc(t.result.Changes, t.hasQoSFinding) {
		return
	}
	before, after, f := qosOf(t.base.members[i]), qosOf(t.new), append(changed, size.RequestCPU)[0]
	switch {
	case before == after:
	case after == corev1.PodQOSBestEffort:
		t.find(CodeQoSChange, Risk, f, 0, "The pod turns from %s to %s: nothing is reserved for it, and a full node evicts it first.", before, after)
	case slices.Index(qosOrder, after) < slices.Index(qosOrder, before):
		t.find(CodeQoSChange, Warning, f, 0, "The pod turns from %s to %s, so a full node may evict it sooner, and it loses any pinned cores.", before, after)
	default:
		t.find(CodeQoSChange, Note, f, 0, "The pod turns from %s to %s. Running pods cannot be resized across classes, and are replaced.", before, after)
	}
}

func (t *trial) hasQoSFinding(c Change) bool {
	return c.App == t.new.id.App && c.workload() == t.new.workload.ID &&
		slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Code == CodeQoSChange })
}

func (m *member) heapExceedsLimit() bool {
	limit := m.Resources.Get(size.LimitMemory)
	return limit > 0 && recommend.HeapOf(m.spec()).Bytes > limit
}

// heapIgnoresResize reports whether snug may move the memory limit under a process that sized its heap once.
func (m *member) heapIgnoresResize() bool {
	if !m.policy.Mode.IsLive() || m.policy.Live == recommend.LiveOff || m.policy.Memory.Limit == recommend.LimitFixed || !m.Resources.Has(size.LimitMemory) {
		return false
	}
	restarts := corev1.ContainerResizePolicy{ResourceName: corev1.ResourceMemory, RestartPolicy: corev1.RestartContainer}
	return recommend.HeapOf(m.spec()) != recommend.Heap{} && !slices.Contains(m.spec().ResizePolicy, restarts)
}

func (t *trial) checkHeap() {
	heap := recommend.HeapOf(t.new.spec())
	mistyped := slices.ContainsFunc(t.findings, func(v Finding) bool { return v.Code == CodeUnitTypo && v.field == size.LimitMemory })
	if t.new.heapExceedsLimit() && !mistyped && (t.touches(size.LimitMemory) || !t.old.heapExceedsLimit()) {
		t.find(CodeHeapAboveLimit, Risk, size.LimitMemory, roundUp(size.Memory, limitRoom*float64(heap.Bytes)),
			"%s lets the heap grow past the memory limit of %s, so expect OOM kills.", heap.Setting, t.new.Resources.Text(size.LimitMemory))
	}
	if !t.new.heapIgnoresResize() || !t.touchesResource(size.Memory) && t.old.heapIgnoresResize() {
		return
	}
	if heap.Bytes > 0 {
		t.find(CodeFixedHeap, Warning, size.LimitMemory, 0, "%s fixes the heap, so it will not follow a live resize of the memory limit. Set memory.limit: fixed, or live: false.", heap.Setting)
	} else {
		t.find(CodeFixedHeap, Warning, size.LimitMemory, 0,
			"The heap is sized from the memory limit at start-up, so it will not follow a live resize. Give memory a resizePolicy of RestartContainer, or set memory.limit: fixed.")
	}
}
