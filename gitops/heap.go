package gitops

import (
	"slices"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// This file moves a heap with the memory. It is worked out from the values that a container ends up with,
// which may be only a part of what was decided, what a person typed, or what a shared key gives.

// fixedHeaps say why containers' heaps cannot be edited, as far as one plan has found.
type fixedHeaps map[render.Ref]string

func (c *container) managesHeap(entry Container) bool {
	return len(entry.Heaps) > 0 || c.policy.Heap == recommend.HeapManage && !entry.ExactHeaps
}

// heapFor returns [render.Want.Heap].
func (c *container) heapFor(entry Container, fixed fixedHeaps) func(size.Resources) []render.HeapMove {
	if !c.managesHeap(entry) || fixed[entry.Ref()] != "" {
		return nil
	}
	return func(after size.Resources) []render.HeapMove {
		changes := entry.Heaps
		if !entry.ExactHeaps || heap.MemoryOf(after) != heap.MemoryOf(entry.Proposed) {
			// keepFixedHeaps has dealt with an entry that asks for a heap which is fixed.
			changes, _ = c.workload.settings.HeapChanges(entry.Container, c.Resources, after)
		}
		return convert.Slice(changes, func(h recommend.HeapChange) render.HeapMove { return render.HeapMove(h) })
	}
}

// fixHeaps notes the heaps that could not be edited, and reports whether there were any.
// If the entries are to be decided again, the recommender learns of them too.
func (p *Plan) fixHeaps(change *render.Change, decidesAgain bool) (found bool) {
	for _, o := range change.Outcomes {
		note := findNote(o, render.CodeNoHeapEdit)
		if note == nil {
			continue
		}
		if p.fixedHeaps == nil {
			p.fixedHeaps = fixedHeaps{}
		}
		p.fixedHeaps[o.Ref], found = note.Text, true
		if w := p.repo.byRef[o.Ref].workload; decidesAgain {
			w.settings = w.settings.WithFixedHeap(o.Container, note.Text)
		}
	}
	return found
}

// keepFixedHeaps gives up each change of memory whose heap cannot follow it, so that CPU can still change.
// An urgent raise is made without the heap.
func (p *Plan) keepFixedHeaps() {
	for i := range p.Containers {
		entry := &p.Containers[i]
		c := p.repo.byRef[entry.Ref()]
		if c == nil || !entry.Changes() || !c.managesHeap(*entry) {
			continue
		}
		changes, why := c.workload.settings.HeapChanges(entry.Container, entry.Current, entry.Proposed)
		if why == "" && len(changes)+len(entry.Heaps) > 0 {
			why = p.fixedHeaps[entry.Ref()]
		}
		if why == "" {
			continue
		}
		reason := recommend.Reason{Code: render.CodeNoHeapEdit, Text: why}
		from, to := heap.MemoryOf(entry.Current), heap.MemoryOf(entry.Proposed)
		if entry.Urgent && to != from && to.Request >= from.Request && to.Limit >= from.Limit {
			entry.Heaps, entry.ExactHeaps = nil, true
			reason.Text = "The raise is urgent, so it is made without the heap. " + why
			entry.Reasons = append(slices.Clip(entry.Reasons), reason)
			continue
		}
		if entry.keepCurrent(size.Memory); entry.Changes() {
			entry.Reasons = append(slices.Clip(entry.Reasons), reason)
			entry.markHeld(reason)
		} else {
			entry.hold(reason)
		}
	}
}

// takeHeaps makes the entry say what the edit does to its heap. The outcome may be nil.
func (c *Container) takeHeaps(o *render.Outcome) {
	c.Heaps = nil
	if o != nil && len(o.Heaps) > 0 {
		c.Heaps = convert.Slice(o.Heaps, func(m render.HeapMove) recommend.HeapChange { return recommend.HeapChange(m) })
	} else if o == nil || heap.MemoryOf(o.Resources) == heap.MemoryOf(c.Current) {
		c.ExactHeaps = false
	}
}

// staleHeap returns a saved heap whose setting has another size now.
func (c *container) staleHeap(saved Container, wanted size.Resources) (recommend.HeapChange, bool) {
	now, _ := c.workload.settings.HeapChanges(saved.Container, c.Resources, wanted)
	for _, h := range saved.Heaps {
		sameSetting := func(other recommend.HeapChange) bool { return other.Setting == h.Setting }
		sameSize := func(other recommend.HeapChange) bool { return sameSetting(other) && other.From == h.From }
		if slices.ContainsFunc(now, sameSetting) && !slices.ContainsFunc(now, sameSize) {
			return h, true
		}
	}
	return recommend.HeapChange{}, false
}
