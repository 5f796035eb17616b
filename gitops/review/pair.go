package review

import (
	"cmp"
	"slices"

	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A pair is one container in the base and in the head. Either may be nil.
type pair struct {
	old, new *container
	// kept has the container's history under its latest name, and is nil if its workload has none.
	kept *spill.Usage
	// unjudged says why there is no usage, though the metrics were read.
	unjudged *Finding
	// retargets are the changed targets that are reviewed with this container.
	retargets []recommend.Retarget
	// newMin and newMax are nil unless a changed minReplicas or maxReplicas is reviewed with this container.
	newMin, newMax *boundChange
}

func (p *pair) latest() *container { return cmp.Or(p.new, p.old) }

// matchKeys pair the base's containers with the head's. Each blanks a part of an identity that a rename
// may change, and they are tried in order. A match counts only if it is the only one on both sides.
var matchKeys = []func(Identity) Identity{
	func(id Identity) Identity { return id },
	func(id Identity) Identity { id.App = ""; return id },
	func(id Identity) Identity { id.Container = ""; return id },
	func(id Identity) Identity { id.Namespace, id.Kind, id.Cluster = "", "", ""; return id },
	func(id Identity) Identity { id.Name = ""; return id },
	func(id Identity) Identity { id.App, id.Namespace = "", ""; return id },
}

// changedPairs returns the containers that differ, sorted by name.
func changedPairs(base, head *side) []*pair {
	olds := slices.DeleteFunc(slices.Clone(base.containers), head.failsToRender)
	news := slices.DeleteFunc(slices.Clone(head.containers), func(ctr *container) bool { return isInvalid(*ctr.workload) })
	var pairs []*pair
	for _, keyOf := range matchKeys {
		oldBy, newBy := groupBy(olds, keyOf), groupBy(news, keyOf)
		matched := func(ctr *container) bool {
			key := keyOf(ctr.id)
			return len(oldBy[key]) == 1 && len(newBy[key]) == 1
		}
		for _, ctr := range news {
			if matched(ctr) {
				pairs = append(pairs, &pair{old: oldBy[keyOf(ctr.id)][0], new: ctr})
			}
		}
		olds, news = slices.DeleteFunc(olds, matched), slices.DeleteFunc(news, matched)
	}
	for _, ctr := range olds {
		pairs = append(pairs, &pair{old: ctr})
	}
	for _, ctr := range news {
		pairs = append(pairs, &pair{new: ctr})
	}
	for _, p := range pairs {
		p.findRetargets()
		p.findNewBounds()
	}
	// New numbers of replicas alone are not reviewed. Beside a sizing change they count, or the cost would be wrong.
	if !slices.ContainsFunc(pairs, (*pair).differs) {
		return nil
	}
	pairs = slices.DeleteFunc(pairs, (*pair).isUnchanged)
	slices.SortStableFunc(pairs, func(a, b *pair) int { return cmp.Compare(a.latest().id.String(), b.latest().id.String()) })
	return pairs
}

func (p *pair) isUnchanged() bool { return !p.differs() && !p.rescales() }

func groupBy(containers []*container, keyOf func(Identity) Identity) map[Identity][]*container {
	groups := map[Identity][]*container{}
	for _, ctr := range containers {
		groups[keyOf(ctr.id)] = append(groups[keyOf(ctr.id)], ctr)
	}
	return groups
}

func (p *pair) differs() bool {
	if p.old == nil || p.new == nil || p.old.id != p.new.id || p.old.Resources != p.new.Resources || len(p.retargets) > 0 {
		return true
	}
	return p.newMin != nil || p.newMax != nil || p.movedHeap() != nil ||
		p.new.heapExceedsLimit() && !p.old.heapExceedsLimit() || p.new.heapIgnoresResize() && !p.old.heapIgnoresResize()
}

// movedHeap is nil unless both sides declare a heap, and their sizes differ.
func (p *pair) movedHeap() *recommend.OldNew[int64] {
	if p.old == nil || p.new == nil {
		return nil
	}
	before, after := p.old.heap().Bytes, p.new.heap().Bytes
	if before == after || before == 0 || after == 0 {
		return nil
	}
	return &recommend.OldNew[int64]{Old: before, New: after}
}

func (p *pair) before() size.Resources {
	if p.old == nil {
		return size.Resources{}
	}
	return p.old.Resources
}

// touches reports whether the head changes a field of a container that it has.
func (p *pair) touches(f size.Field) bool {
	return slices.Contains(p.before().Diff(p.new.Resources), f)
}

func (p *pair) touchesResource(res size.Resource) bool {
	return p.touches(res.Request()) || p.touches(res.Limit())
}

func (p *pair) movesRequest(res size.Resource) bool {
	return p.before().Request(res) != p.new.Resources.Request(res)
}

// rescales reports whether the head changes a number of replicas that no autoscaler overrules.
func (p *pair) rescales() bool {
	if p.old == nil || p.new == nil {
		return false
	}
	before, after := p.old.workload.Replicas, p.new.workload.Replicas
	return before != nil && after != nil && *before != *after &&
		!slices.ContainsFunc(p.autoscalers(p.new), func(a recommend.Autoscaler) bool { return a.Kind != "VerticalPodAutoscaler" })
}
