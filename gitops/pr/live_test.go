package pr_test

import (
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func runsAt(millicores int64, gate recommend.Gate, codes ...string) func(*gitops.Container) {
	return func(c *gitops.Container) {
		needs(millicores)(c)
		c.Running, c.Policy.Gate, c.Policy.PRGate = c.Proposed, gate, recommend.GateDurable
		for _, code := range append(codes, recommend.CodeLiveTarget) {
			c.Reasons = append(c.Reasons, recommend.Reason{Code: code})
		}
	}
}

func (w *world) bodySays(text string, want bool) {
	w.t.Helper()
	if body := w.Pulls()[0].Body; strings.Contains(body, text) != want {
		w.t.Fatalf("%q in the body is %t:\n%s", text, !want, body)
	}
}

func TestAnOpenPullRequestComesToSayWhatRuns(t *testing.T) {
	w := newWorld(t)
	w.open()
	w.bodySays("Already running", false)
	w.decide = runsAt(200, recommend.GateDurable)
	w.expect(pr.Updated, "edit")
	w.bodySays("Already running", true)
	w.decide = runsAt(220, recommend.GateDurable)
	w.expect(pr.Updated, "push", "edit")
	w.expect(pr.Unchanged)
	w.decide = runsAt(220, recommend.GateDurable, gitops.CodePolicyDiffers)
	w.expect(pr.Updated, "edit")
	w.bodySays("other rules", true)

	// Pods under a lighter gate move on, and approvals stay.
	w.decide = runsAt(240, recommend.GateResponsive)
	w.expect(pr.Updated, "edit")
	w.bodySays("Already running", false)
	w.decide = runsAt(250, recommend.GateResponsive)
	w.expect(pr.Unchanged)
}

func TestAnOpenPullRequestDoesNotStayUnderAFloor(t *testing.T) {
	w := newWorld(t)
	floored := func(floor int64, decide func(*gitops.Container)) {
		w.decide = func(c *gitops.Container) { decide(c); c.Floor = c.Floor.With(size.RequestCPU, floor) }
	}
	w.open()
	floored(220, needs(220))
	w.expect(pr.Updated, "push", "edit")
	floored(1000, held(recommend.CodePartialData))
	w.expect(pr.Closed, "edit", "push")
	w.bodySays("went back", true)
}

func TestWithoutTheActuatorsMetricsANewPodClosesNothing(t *testing.T) {
	w := newWorld(t)
	w.open()
	history := &recommend.History{}
	w.decide = func(c *gitops.Container) {
		held(recommend.CodeRecentRaise)(c)
		c.Reasons = append(c.Reasons, recommend.Reason{Code: gitops.CodeUnscraped})
		c.History = &recommend.Usage{Containers: map[string]*recommend.History{"app": history}}
	}
	w.expect(pr.Skipped)
	history.Agreed = history.Agreed.With(size.RequestCPU, 1000).With(size.RequestMemory, size.Gi)
	w.expect(pr.Closed, "edit", "push")
}
