package pr_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

func TestOpenUpdateMerge(t *testing.T) {
	w := newWorld(t)
	w.options.DryRun = true
	w.expect(pr.Opened)
	w.options.DryRun = false
	w.open()
	if got := w.Git("log", "--format=%(trailers:key=Snug-Change,valueonly)", "main.."+branch); got != "shop/Deployment/api app requests.cpu=1->200m" {
		t.Errorf("trailer %q", got)
	}
	lead, _, _ := strings.Cut(w.Pulls()[0].Body, "\n\n### Why")
	if diff := cmp.Diff("**Saves about 37 USD a month** in `shop`: it frees 1.6 CPU over all pods.\n\n"+
		"| Container | Value | Old | New | Observed per pod |\n|---|---|---|---|---|\n"+
		"| `shop/Deployment/api` `app` | requests.cpu | 1 | **200m** | p95 170m in 14 days |", lead); diff != "" {
		t.Error(diff)
	}
	w.expect(pr.Unchanged)
	w.decide = needs(210)
	w.expect(pr.Unchanged)
	w.decide = func(c *gitops.Container) { c.Recommended = c.Current.With(size.RequestCPU, 210) }
	w.expect(pr.Unchanged)
	w.decide = needs(400)
	w.expect(pr.Updated, "push", "edit")
	w.Merge(1)
	w.expect("")
	w.decide = needs(100)
	w.open()
}

func TestBaseMoves(t *testing.T) {
	w := newWorld(t)
	w.open()
	w.editBase("api:1", "api:2")
	w.expect(pr.Unchanged)
	w.editBase("memory: 1Gi", "memory: 1Gi # on the next line, so Git sees a conflict")
	w.expect(pr.Updated, "push")
	w.editBase("api:2", "api:3")
	w.expect(pr.Unchanged)
	w.Merge(1)
	if got := w.Git("show", "main:"+file); !strings.Contains(got, "200m") || !strings.Contains(got, "api:3") {
		t.Error(got)
	}
}

func TestPersonsCommitStays(t *testing.T) {
	for name, commit := range map[string][]string{
		"on top":  {"commit", "--all", "--message", "Mine"},
		"amended": {"commit", "--all", "--amend", "--no-edit"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.open()
			dir := w.Clone("--branch", branch)
			if err := os.WriteFile(filepath.Join(dir, "README"), []byte("mine\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			forgetest.Git(t, dir, commit...)
			forgetest.Git(t, dir, "push", "--force", w.Dir, branch)
			w.decide = needs(400)
			w.expect(pr.Skipped, "comment")
			w.decide = needs(1000)
			w.expect(pr.Skipped)
			w.Close(1)
			w.decide = needs(400)
			w.expect(pr.Skipped)
		})
	}
}

func TestBranchMovesAfterFetch(t *testing.T) {
	w := newWorld(t)
	w.decide = func(c *gitops.Container) {
		needs(200)(c)
		w.Commit(branch, map[string]string{"README": "mine\n"})
	}
	if _, err := pr.Run(t.Context(), w.options); !errors.Is(err, gitrepo.ErrLease) || len(w.TakeWrites()) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestRejectionIsRemembered(t *testing.T) {
	w := newWorld(t)
	w.open()
	w.Close(1)
	w.decide = needs(205)
	w.expect(pr.Skipped)
	w.decide = needs(400)
	w.open()
	w.Merge(2)
	w.Commit("main", map[string]string{file: manifest})
	w.expect(pr.Skipped)
}

// The renderer's not-deployed is permanent, unlike the recommender's.
func TestClosesOnceFluxIgnoresTheWorkload(t *testing.T) {
	w := newWorld(t)
	w.open()
	w.editBase("namespace: shop}", "namespace: shop, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}")
	w.decide = func(c *gitops.Container) { c.Action = recommend.Hold }
	w.expect(pr.Closed, "edit", "push")
}

func TestTheBodySaysWhatAMergeWaitsFor(t *testing.T) {
	w := newWorld(t)
	w.editBase("\nspec:\n", "\nspec:\n  paused: true\n")
	w.open()
	const want = "- **Merging alone does not deploy this:**\n  - Deployment api is paused, so its pods get this when it is resumed.\n"
	if body := w.Pulls()[0].Body; !strings.Contains(body, want) || strings.Contains(body, "starts a rollout") {
		t.Error(body)
	}
}

func TestClosesOnlyOnGoodData(t *testing.T) {
	w := newWorld(t)
	w.open()
	for _, code := range []string{recommend.CodeLittleHistory, recommend.CodePartialData, recommend.CodeStaleData, recommend.CodeNotDeployed} {
		w.decide = held(code)
		w.expect(pr.Skipped)
	}
	w.decide = func(c *gitops.Container) { c.History = &recommend.Usage{Partial: "the snapshot is old"} }
	w.expect(pr.Skipped)
	w.decide = func(c *gitops.Container) { c.Usage = nil }
	if _, err := pr.Run(t.Context(), w.options); err == nil || len(w.TakeWrites()) > 0 {
		t.Fatalf("with no usage at all: %v", err)
	}
	w.decide = needs(1000)
	w.Commit("main", map[string]string{file: manifest + "status: [broken\n"})
	w.expect(pr.Skipped)
	w.Commit("main", map[string]string{file: manifest})
	w.expect(pr.Closed, "edit", "push")
	if p := w.Pulls()[0]; !p.Closed || !strings.Contains(p.Body, "the current values fit") || w.Head(branch) != "" {
		t.Errorf("%+v", p)
	}
	w.expect("")

	w.decide = needs(200) // snug's own closing was no rejection
	w.open()
	w.Commit("main", map[string]string{file: ""})
	w.options.Narrowed = true
	w.expect("")
	w.options.Narrowed = false
	w.expect(pr.Closed, "edit", "push")
}

func TestAReopenedPullRequestCanBeTurnedDown(t *testing.T) {
	w := newWorld(t)
	w.open()
	tip := w.Head(branch)
	w.decide = needs(1000)
	w.expect(pr.Closed, "edit", "push")
	w.Git("update-ref", "refs/heads/"+branch, tip)
	w.Reopen(1)
	w.decide = needs(200)
	w.expect(pr.Updated, "edit")
	w.expect(pr.Unchanged)
	w.Close(1)
	w.expect(pr.Skipped)
}

func TestABranchNamedSnugIsInTheWay(t *testing.T) {
	w := newWorld(t)
	w.Commit("snug", map[string]string{".snug.yaml": "version: 1\n"})
	_, err := pr.Run(t.Context(), w.options)
	expect.Contains(t, fmt.Sprint(err), "has a branch named snug", "rename or delete")
	w.Git("branch", "--move", "snug", "snu")
	w.open()
}

func TestRunNeedsAPlan(t *testing.T) {
	_, err := pr.Run(t.Context(), pr.Options{})
	expect.Contains(t, fmt.Sprint(err), "Options.Plan")
}

func TestOnlyOwnPullRequestsCount(t *testing.T) {
	w := newWorld(t)
	w.options.DryRun = true
	result, err := pr.Run(t.Context(), w.options)
	if err != nil {
		t.Fatal(err)
	}
	w.options.DryRun = false
	copied := forgetest.Pull{Author: "octocat", Branch: branch, Body: result.PullRequests[0].Body}
	number := w.Add(copied)
	w.expect(pr.Skipped)
	w.Close(number)
	copied.Fork = "octocat/fleet"
	w.Add(copied)
	w.open()
}

func TestUrgentRaiseLeads(t *testing.T) {
	w := newWorld(t)
	kills := 1
	w.decide = func(c *gitops.Container) {
		c.Proposed, c.Urgent, c.Usage.OOMKills = c.Current.With(size.RequestMemory, 2*size.Gi), true, kills
	}
	w.expect(pr.Opened, "push", "create", "label")
	if p := w.Pulls()[0]; !strings.HasPrefix(p.Body, "> **Urgent") || !strings.Contains(p.Body, "had 1 OOM kill.") || !strings.Contains(p.Title, "urgent") {
		t.Errorf("%+v", p)
	}
	w.Close(1)
	w.expect(pr.Skipped)
	kills++
	w.expect(pr.Opened, "create", "label")
}

func TestWithoutForge(t *testing.T) {
	w := newWorld(t)
	w.options.Forge, w.options.Repository = nil, w.Dir
	w.expect(pr.Pushed)
	w.expect(pr.Unchanged)
	if got := w.Git("diff", "--numstat", "main", branch); got != "1\t1\t"+file {
		t.Error(got)
	}
}

func TestBodyNamesHeldContainersAndProvedApps(t *testing.T) {
	w := newWorld(t)
	w.Commit("main", map[string]string{
		file:                      "",
		"shop/kustomization.yaml": "resources: [../base]\n",
		"base/kustomization.yaml": "resources: [api.yaml]\n",
		"base/api.yaml":           manifest + "        - {name: proxy, image: proxy}\n",
		"copy/kustomization.yaml": "namespace: copy\nresources: [../shop]\npatches:\n  - path: size.yaml\n",
		"copy/size.yaml":          manifest,
	})
	w.apps = append(w.apps, render.AppSpec{Name: "copy", Path: "copy"})
	w.decide = func(c *gitops.Container) {
		switch {
		case c.Container == "proxy":
			c.Action, c.Reasons = recommend.Hold, []recommend.Reason{{Text: "Ask @all | <b>."}}
		case c.App == "shop":
			needs(200)(c)
		}
	}
	w.open()
	for _, want := range []string{"Held: 1 container</summary>\n\n- `shop/Deployment/api` `proxy`: Ask @&#8288;all \\| &lt;b&gt;.\n", "proved unchanged: `copy`."} {
		if body := w.Pulls()[0].Body; !strings.Contains(body, want) {
			t.Errorf("no %q in:\n%s", want, body)
		}
	}
}
