package gitops

import (
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/internal/reason"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// The codes of the reasons that this package adds to those of recommend and render.
const (
	CodeAmbiguous     = "ambiguous"
	CodeBadPolicy     = "bad-annotation"
	CodeUnread        = "cluster-unread"
	CodeImplausible   = "implausible-request"
	CodeUnscraped     = "actuator-unscraped"
	CodePolicyDiffers = "policy-differs"
	CodeSavedPlan     = "saved-plan"
	CodeAlreadyDone   = "already-done"
	CodeStale         = "stale"
	CodeUnknownEntry  = "unknown-entry"
	CodeInvalidEntry  = "invalid-entry"
	CodeNotRemoved    = "not-removed"
	CodeLeftOut       = "left-out"
	CodeGoesFirst     = "goes-first"
	CodeSwitchedOff   = "switched-off"
	CodePartOfCut     = "part-of-cut"
	CodeComesAlong    = "comes-along"
)

// Reasons returns the code of every reason that this package adds, with its meaning.
func Reasons() []recommend.Reason {
	return []recommend.Reason{
		reasonf(CodeAmbiguous, "Several apps render this workload in one cluster, so its usage cannot be told apart."),
		reasonf(CodeBadPolicy, "The workload's snug settings are not valid."),
		reasonf(CodeUnread, "The usage of the container's cluster could not be read, though another cluster's could."),
		reasonf(CodeImplausible, "The current request is more than any node has. It is taken for a typo and counts as no saving."),
		reasonf(CodeUnscraped, "The container has opted in to live resizing, but Prometheus has none of the actuator's metrics."),
		reasonf(CodePolicyDiffers, "The actuator runs under other rules than these."),
		reasonf(CodeLeftOut, "The container is not selected, but shares a value with one that is. Only what it shares changes."),
		reasonf(CodeComesAlong, "A value changes only because another container needs that of a key which they share."),
		reasonf(CodeGoesFirst, "Another stage's cuts wait for this one, so it is proposed however little it saves."),
		reasonf(CodePartOfCut, "Not lowered: only a part of the change can be made, "+
			"which would break limit: equal, cpu.step or memoryPerCore."),
		reasonf(CodeSavedPlan, "The values come from a saved plan, not from usage."),
		reasonf(CodeAlreadyDone, "The repository already has the saved plan's values."),
		reasonf(CodeStale, "The repository changed after the plan was saved."),
		reasonf(CodeUnknownEntry, "The saved plan names a container that the repository does not render."),
		reasonf(CodeInvalidEntry, "The saved plan puts a request above its limit."),
		reasonf(CodeNotRemoved, "The saved plan leaves out a value that is set. It stays."),
		reasonf(CodeSwitchedOff, "The saved plan changes a container whose mode is off."),
	}
}

func reasonf(code, format string, args ...any) recommend.Reason {
	return recommend.Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}

func (c Container) has(codes ...string) bool {
	return slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return slices.Contains(codes, r.Code) })
}

// hasClass leaves out the renderer's not-deployed, which shares its code with a hold of the recommender's.
func (c Container) hasClass(class reason.Class) bool {
	return slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool {
		return (r != c.renderHold || r.Code != render.CodeNotDeployed) && class.Includes(r.Code)
	})
}

// LacksData reports whether better metrics, or time, might have led to another decision.
func (c Container) LacksData() bool {
	// Partial usage leaves no reason on a value that it would keep.
	return c.Usage == nil || c.History != nil && c.History.Partial != "" || c.hasClass(reason.Temporary)
}

// hold keeps the container as it is. The reasons come first, since they decide.
func (c *Container) hold(reasons ...recommend.Reason) {
	c.Action, c.Proposed = recommend.Hold, c.Current
	c.ResizePolicy, c.Retargets, c.Reverts = nil, nil, nil
	c.Heaps, c.ExactHeaps = nil, false
	isRepeated := func(r recommend.Reason) bool { return slices.Contains(reasons, r) }
	c.Reasons = slices.Concat(reasons, slices.DeleteFunc(slices.Clone(c.Reasons), isRepeated))
	c.markHeld(reasons...)
}

// keepCurrent takes back what the entry proposes for one resource.
func (c *Container) keepCurrent(res size.Resource) {
	if res == size.Memory {
		c.Heaps, c.ExactHeaps = nil, false
	}
	for _, f := range []size.Field{res.Request(), res.Limit()} {
		c.Proposed = c.Proposed.Without(f)
		if c.Current.Has(f) {
			c.Proposed = c.Proposed.With(f, c.Current.Get(f))
		}
	}
}

func (c *Container) markHeld(reasons ...recommend.Reason) {
	for _, r := range reasons {
		if !slices.Contains(c.HeldBy, r.Code) {
			c.HeldBy = append(slices.Clip(c.HeldBy), r.Code)
		}
	}
}

func fromNote(n render.Note) recommend.Reason { return recommend.Reason{Code: n.Code, Text: n.Text} }

// findNote returns the outcome's first note with the code, or nil.
func findNote(o render.Outcome, code string) *render.Note {
	i := slices.IndexFunc(o.Notes, func(n render.Note) bool { return n.Code == code })
	if i < 0 {
		return nil
	}
	return &o.Notes[i]
}

// withoutNotes drops what an earlier edit said, before another is made.
func withoutNotes(reasons []recommend.Reason, renderHold recommend.Reason) []recommend.Reason {
	codes := render.Codes()
	return slices.DeleteFunc(slices.Clone(reasons), func(r recommend.Reason) bool {
		if r.Code == recommend.CodeNotDeployed {
			return r == renderHold
		}
		return slices.ContainsFunc(codes, func(n render.Note) bool { return n.Code == r.Code })
	})
}

// notDeployed returns why the renderer has left a container, or one of its resources, to Argo CD or Flux. The outcome may be nil.
func notDeployed(o *render.Outcome) *render.Note {
	if o == nil {
		return nil
	}
	return findNote(*o, render.CodeNotDeployed)
}
