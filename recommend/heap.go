package recommend

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/heap"
	"github.com/snug-k8s/snug/internal/podspec"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/size"
)

// This file has memory.heap: manage. Package heap says what a heap becomes, and this one whether it moves and what memory it needs.

// A HeapChange gives a heap setting another size, together with the container's memory.
type HeapChange struct {
	// Setting is the flag or the variable, such as -Xmx or GOMEMLIMIT.
	Setting string `json:"setting"`
	// From and To are sizes as the setting spells them, such as 512m.
	From string `json:"from"`
	To   string `json:"to"`
}

// CutsTo reports whether the change lowers a heap's maximum to these bytes or fewer.
func (h HeapChange) CutsTo(bytes int64) bool {
	from, _ := heap.Parse(h.Setting, h.From)
	to, ok := heap.Parse(h.Setting, h.To)
	return ok && !to.Initial && to.Bytes < from.Bytes && to.Bytes <= bytes
}

// HeapChanges returns what keeps the ratio of a container's heap and its memory, when its values go from current to proposed.
// If the heap would have to move and is known not to be editable, it says why instead.
func (s Settings) HeapChanges(container string, current, proposed size.Resources) (changes []HeapChange, whyNot string) {
	sizes := s.heaps[container].Movable()
	for i, to := range sizes.Moved(heap.MemoryOf(current), heap.MemoryOf(proposed)) {
		change := HeapChange{to.Name, sizes[i].Text(), to.Text()}
		if to.Bytes != sizes[i].Bytes && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 && s.fixedHeaps[container] != "" {
		return nil, s.fixedHeaps[container]
	}
	return changes, ""
}

// WithFixedHeap returns the settings, with the knowledge that a container's heap cannot be edited.
// why is the sentences that say so, with a remedy.
func (s Settings) WithFixedHeap(container, why string) Settings {
	fixed := map[string]string{container: why}
	maps.Copy(fixed, s.fixedHeaps)
	s.fixedHeaps = fixed
	return s
}

const (
	heapInSecret = "The heap has to move with the memory, but it is set in a Secret, which snug never edits. " +
		"Set it in the pod or in a ConfigMap, with only the secret parts as $(NAME), or set memory.heap: keep."
	initialHeapUnseen = "The heap has to move with the memory, but snug cannot read its -Xms, which must not end up above -Xmx. " +
		"Give it as a number, or set memory.heap: keep."
)

// findFixedHeaps knows a heap that comes from a Secret by what the container would have without Secrets.
func (s *Settings) findFixedHeaps(pod *corev1.PodTemplateSpec, find podspec.Find) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(s.heaps)), func(h heap.Declared) bool { return h.Movable() != nil }) {
		return
	}
	for _, c := range podspec.Resolve(pod, podspec.WithoutSecrets(find)) {
		switch declared := s.heaps[c.Name]; {
		case !slices.Equal(declared.Sizes(), heap.Read(c).Sizes()):
			*s = s.WithFixedHeap(c.Name, heapInSecret)
		case declared.HasUnseenInitial():
			*s = s.WithFixedHeap(c.Name, initialHeapUnseen)
		}
	}
}

// movableHeap returns the sizes that memory.heap: manage would move. Pod-level memory must cover every heap as it is,
// and a request from outside Git has no ratio in Git.
func movableHeap(c *container) heap.Sizes {
	if c.isPodLevel() || c.pod.ownResources().Request(size.Memory) > 0 || c.current.Request(size.Memory) == 0 {
		return nil
	}
	return c.pod.Settings.heaps[c.spec.Name].Movable()
}

// managesHeap is false where a person's change is assessed, which is judged by the heap that it comes with.
func (ch *change) managesHeap() bool {
	return ch.heap.managed != nil && (ch.pod.deployed || ch.pod.Live)
}

func (v values) memory() heap.Memory { return heap.Memory{Request: v.request, Limit: v.limit} }

// declaredWith returns the values that the heap was declared for.
func declaredWith(ch *change) values {
	if ch.pod.Live {
		return valuesOf(ch.inTemplate(), ch.res)
	}
	return valuesOf(ch.admitted, ch.res)
}

// limitMoves reports whether the limit moves with the request. The heap then keeps its ratio to the limit alone.
func limitMoves(ch *change) bool {
	return ch.limitIsRequest() || ch.ownsLimit() && ch.sizesLimit()
}

// heapFollows reports whether the heap would move if Git got the change's values.
func heapFollows(ch *change) bool {
	base := declaredWith(ch)
	before, after := ch.heap.managed.Anchor(base.memory(), ch.to.memory())
	smallest, largest := ch.heap.managed.Maxima()
	underSameLimit := base.limit > 0 && ch.to.limit == base.limit
	switch {
	case !ch.managesHeap(), before == 0, underSameLimit && limitMoves(ch):
		return false
	case after < before:
		return smallest > ch.estimate // One that is under the peak already does not keep the memory from being cut.
	case len(ch.cause) > 0 && whyHeapIsFixed(ch) != "":
		return false // An urgent raise does not wait for the heap.
	case ch.reverts:
		return ch.merged().Regression.MovedHeap
	}
	// A heap that leaves no room would fill the new memory too, and so ask for the next raise.
	return largest <= scale(before, threshold.NearLimit) || !underSameLimit && !heapMayFillRaise(ch)
}

// movesHeap is false for a running pod, whose heap cannot change.
func (ch *change) movesHeap() bool { return !ch.pod.Live && heapFollows(ch) }

func whyHeapIsFixed(ch *change) string { return ch.pod.Settings.fixedHeaps[ch.spec.Name] }

func movedHeap(ch *change) heap.Sizes {
	return ch.heap.managed.Moved(declaredWith(ch).memory(), ch.to.memory())
}

// fitHeap gives a managed heap the memory that it needs. Running pods stop where Git would too, so that the two converge.
func fitHeap(ch *change) {
	if !ch.managesHeap() {
		return
	}
	if heapFollows(ch) {
		keepHeapAbovePeak(ch)
	}
	switch {
	case !ch.movesHeap():
		keepAboveHeapThatStays(ch)
	case limitMoves(ch):
		coverMovedHeap(ch)
	}
}

func keepHeapAbovePeak(ch *change) {
	base := declaredWith(ch)
	before, after := ch.heap.managed.Anchor(base.memory(), ch.to.memory())
	least := min(ch.rounded(ch.heap.managed.LeastAnchor(before, ch.estimate)), before)
	if after >= least {
		return
	}
	floor, what := values{request: least}, "request"
	if ch.to.limit != base.limit {
		floor, what = values{limit: least}, "limit"
	}
	stopCutAt(ch, floor, fmt.Sprintf("The heap keeps its ratio to the memory and stays above the peak of %s, "+
		"so the %s stays at %s or more. Give the heap a larger share to save more.", measured(ch.res, ch.estimate), what, ch.format(least)))
}

func keepAboveHeapThatStays(ch *change) {
	need := ch.rounded(ch.heap.memoryNeeded())
	floor := values{need, need}
	if !ch.limitIsRequest() {
		floor.limit = roundUp(ch.res, ch.heap.memoryNeeded()) // No max may take it under the heap.
	}
	if ch.from.request < ch.from.limit && !ch.limitIsRequest() { // Equal values could make the pod Guaranteed.
		floor.limit = max(floor.limit, roundUp(ch.res, min(need, ch.from.request)+1))
	}
	stopCutAt(ch, floor, staysAboveHeap(ch))
}

// stopCutAt keeps the request and the limit from going down past a floor. It raises neither.
func stopCutAt(ch *change, floor values, why string) {
	to := values{max(ch.to.request, min(floor.request, ch.from.request)), max(ch.to.limit, min(floor.limit, ch.from.limit))}
	if ch.limitIsRequest() {
		to.request, to.limit = max(to.request, to.limit), max(to.request, to.limit)
	}
	if ch.stopAt(to, CodeHeap) {
		ch.notes = append(ch.notes, Reason{CodeHeap, why})
	}
}

// coverMovedHeap keeps the request above the new heap, as far as it was above the old one.
func coverMovedHeap(ch *change) {
	base := declaredWith(ch)
	if base.limit == 0 {
		return
	}
	_, largest := movedHeap(ch).Maxima()
	sameShare := ch.to.limit
	if base.request < base.limit {
		sameShare = roundDown(ch.res, heap.Scale(base.request, ch.to.limit, base.limit))
	}
	if least := min(ch.rounded(scale(largest, heap.Overhead)), sameShare); least > ch.to.request {
		ch.to.request = ch.step(ch.res.Request(), CodeHeap, least)
	}
}

// limitForHeap returns the least limit that a managed heap allows, or 0.
func limitForHeap(ch *change) int64 {
	if !ch.managesHeap() {
		return 0
	}
	before, _ := ch.heap.managed.Anchor(declaredWith(ch).memory(), heap.Memory{Request: 1, Limit: 1})
	if smallest, _ := ch.heap.managed.Maxima(); before == 0 || smallest <= ch.estimate || ch.pod.Live {
		return ch.heap.memoryNeeded()
	}
	return min(ch.heap.managed.LeastAnchor(before, ch.estimate), before)
}

// requestForHeap returns the least request at which a managed heap, cut by the same ratio, would stay above the peak, or 0.
func requestForHeap(ch *change) int64 {
	if smallest, _ := ch.heap.managed.Maxima(); smallest <= ch.estimate {
		return 0
	}
	return min(ch.rounded(ch.heap.managed.LeastAnchor(ch.from.request, ch.estimate)), ch.from.request)
}

func heapRemedy(ch *change) string {
	smallest, _ := movableHeap(ch.container).Maxima()
	needsLimit := ch.ownsLimit() && (ch.keepsGuaranteed() || ch.heap.bytes > ch.from.request)
	switch {
	case smallest <= ch.estimate, ch.from.limit > 0 && ch.heap.bytes > ch.from.limit:
	case ch.heap.managed != nil && ch.pod.Live:
		return "A running pod's heap cannot change, so only a change in Git lowers both."
	case whyHeapIsFixed(ch) != "":
	case needsLimit && !ch.sizesLimit():
		if ch.heap.managed != nil {
			return "Set memory.limit: manage to lower it with the limit."
		}
		return "Set memory.heap: manage and memory.limit: manage to lower both."
	case ch.heap.managed == nil:
		return "Set memory.heap: manage to lower both."
	}
	return "Lower the heap first to save more."
}

// heapUnderPeak stops a max, from the policy or a LimitRange, from taking the heap that the container may need.
func heapUnderPeak(ch *change) string {
	if !ch.movesHeap() {
		return ""
	}
	was, _ := ch.heap.managed.Maxima()
	if smallest, _ := movedHeap(ch).Maxima(); smallest >= was || smallest > ch.estimate {
		return ""
	}
	return ch.wouldBut("the heap would follow to less than it may use. %s. "+
		"Raise memory.max or the LimitRange's max, or lower both by hand.", ch.describeUse())
}

func heapNotEditable(ch *change) string {
	if !ch.movesHeap() || whyHeapIsFixed(ch) == "" {
		return ""
	}
	return ch.describeChange() + ". " + whyHeapIsFixed(ch)
}

// heapChanges returns what a container's accepted change of memory does to a managed heap.
func heapChanges(c *container) (changes []HeapChange, stays bool) {
	ch := c.changes[1]
	if !ch.accepted || c.pod.Live || c.policy.Heap != HeapManage {
		return nil, false
	}
	changes, whyNot := c.pod.Settings.HeapChanges(c.spec.Name, c.current, c.proposed())
	if !ch.movesHeap() {
		return nil, len(changes) > 0 || whyNot != ""
	}
	if c.pod.Explain {
		_, largest := movedHeap(ch).Maxima()
		before, after := ch.heap.managed.Anchor(declaredWith(ch).memory(), ch.to.memory())
		ch.noteStep("new heap", largest, fmt.Sprintf("%s keeps its ratio to the memory, which goes from %s to %s (memory.heap is manage).",
			ch.heap.setting, ch.format(before), ch.format(after)))
	}
	return changes, false
}

// heapCaveats say why a managed heap does not follow an accepted raise of the limit.
func heapCaveats(ch *change) []Reason {
	if !ch.managesHeap() || ch.pod.Live || ch.to.limit <= ch.from.limit || ch.movesHeap() {
		return nil
	}
	if why := whyHeapIsFixed(ch); why != "" && ch.urgent {
		return []Reason{reasonf(CodeHeapNotEditable, "The raise is urgent, so it is made without the heap. %s", why)}
	}
	if ch.reverts || ch.heap.bytes <= scale(ch.from.limit, threshold.NearLimit) || ch.addsLimit() {
		return nil
	}
	return []Reason{reasonf(CodeHeap, "%s stays: it leaves no room under the limit, and would fill a larger one too.", ch.heap.setting)}
}
