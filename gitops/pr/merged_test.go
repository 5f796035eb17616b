package pr_test

import (
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// The world's plans know of no merged change, as is so for one that is over a month old.
func TestAnOldRevertStillStopsItsCut(t *testing.T) {
	w := newWorld(t)
	w.decide = func(c *gitops.Container) {
		c.Proposed, c.Urgent = c.Current.With(size.RequestCPU, 2000), true
		c.Reverts = &gitops.Revert{Fields: []size.Field{size.RequestCPU}, Commit: "5f1c0e9a"}
	}
	revert := w.expect(pr.Opened, "push", "create", "label").PullRequests[0]
	expect.Equal(t, revert.Title, "Revert a regressed cut in shop (urgent)")
	expect.Contains(t, revert.Body, "regressed after commit 5f1c0e9a")
	expect.Contains(t, w.Git("log", "-1", revert.Branch), "requests.cpu=1->2\n    Snug-Takes-Back: requests.cpu\n")
	w.Merge(revert.Number)

	w.decide = needs(200)
	w.expect(pr.Skipped)
	w.decide = func(c *gitops.Container) {
		c.Proposed = c.Current.With(size.RequestCPU, 200).With(size.RequestMemory, 256*size.Mi)
	}
	w.expect(pr.Opened, "push", "create")
	expect.Contains(t, w.Git("show", branch+":"+file), `cpu: "2"`, "memory: 256Mi")
	w.expect(pr.Unchanged)
}

func TestARevertTellsOfItsHarmOnce(t *testing.T) {
	w := newWorld(t)
	w.decide = func(c *gitops.Container) {
		c.Proposed, c.Urgent = c.Current.With(size.RequestCPU, 2000), true
		c.Reverts = &gitops.Revert{Fields: []size.Field{size.RequestCPU}}
		c.Reasons = []recommend.Reason{
			{Code: recommend.CodeRegressed, Text: "The cut regressed. It restarted. Memory goes back."},
			{Code: recommend.CodeRegressed, Text: "The cut regressed. It restarted. It was throttled. CPU goes back."},
		}
	}
	body := w.expect(pr.Opened, "push", "create", "label").PullRequests[0].Body
	expect.Contains(t, body, "\nThe cut regressed. It restarted. Memory goes back. It was throttled. CPU goes back.\n")
}

func TestARevertClosesWhenAPersonGoesFurther(t *testing.T) {
	w := newWorld(t)
	w.decide = func(c *gitops.Container) {
		c.Proposed, c.Urgent = c.Current.With(size.RequestCPU, 2000), true
		c.Reverts = &gitops.Revert{Fields: []size.Field{size.RequestCPU}}
	}
	revert := w.expect(pr.Opened, "push", "create", "label").PullRequests[0]
	w.Commit("main", map[string]string{file: strings.Replace(w.Git("show", revert.Branch+":"+file), `cpu: "2"`, `cpu: "3"`, 1) + "\n"})
	w.decide = func(*gitops.Container) {}
	closed := w.expect(pr.Closed, "edit", "push").PullRequests[0]
	expect.Equal(t, closed.Reason, "the base branch has taken the cut back")
}
