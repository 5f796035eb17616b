package pr

import (
	"cmp"
	"math"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// raises is false for a first limit, which takes room away.
func raises(c gitops.Container, f size.Field) bool {
	return c.Proposed.Get(f) > c.Current.Get(f) && (c.Current.Has(f) || !f.IsLimit())
}

func hasReason(c gitops.Container, codes ...string) bool {
	return slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return slices.Contains(codes, r.Code) })
}

// moneyMoved ranks changes. A raise counts as much as a cut of its size.
func moneyMoved(containers ...gitops.Container) float64 {
	var sum float64
	for _, c := range containers {
		sum += math.Abs(c.Saving.PerMonth)
	}
	return sum
}

func changed(containers []gitops.Container) []gitops.Container {
	return slices.DeleteFunc(slices.Clone(containers), func(c gitops.Container) bool { return !c.Changes() })
}

func isUrgent(c gitops.Container) bool { return c.Urgent && c.Changes() }

func isRevert(c gitops.Container) bool { return c.Reverts != nil && c.Changes() }

func raisesMemory(c gitops.Container) bool {
	return raises(c, size.RequestMemory) || raises(c, size.LimitMemory)
}

func movedTargets(c gitops.Container) []recommend.Retarget {
	return slices.DeleteFunc(slices.Clone(c.Retargets), func(t recommend.Retarget) bool { return t.From == t.To })
}

func movesScalingPoint(c gitops.Container) bool {
	return slices.ContainsFunc(c.Retargets, recommend.Retarget.MovesPoint)
}

func isRunning(c gitops.Container, f size.Field) bool {
	return c.Running.Has(f) && c.Running.Get(f) == c.Proposed.Get(f)
}

// podSizesDiffer reports whether what looks like a raise may be only a new pod, which has the template's
// size until it is resized. Without the actuator's metrics, snug can only wait and see.
func podSizesDiffer(c gitops.Container) bool {
	if !hasReason(c, gitops.CodeUnscraped) || !hasReason(c, recommend.CodeRecentRaise) || c.History == nil {
		return false
	}
	h := c.ReadHistory().Containers[c.Container]
	return h != nil && slices.ContainsFunc([]size.Field{size.RequestCPU, size.RequestMemory}, func(f size.Field) bool {
		return c.Current.Has(f) && !h.Agreed.Has(f)
	})
}

// historyOf returns an empty history for a container without usage.
func historyOf(c gitops.Container) *recommend.History {
	return cmp.Or(containerusage.Of(c.ReadHistory(), c.Container), &recommend.History{})
}

func value(r size.Resources, f size.Field) string { return cmp.Or(words.Value(r, f), "none") }
