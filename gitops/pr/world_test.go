package pr_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

const (
	branch = "snug/shop"
	file   = "shop/api.yaml"

	manifest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  template:
    spec:
      containers:
        - name: app
          image: api:1
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
`
)

// A world is a real remote and the real renderer, with decisions that the test dictates.
type world struct {
	*forgetest.Server
	t        *testing.T
	decide   func(*gitops.Container)
	options  pr.Options
	apps     []render.AppSpec
	settings pr.Settings
	progress func(task string) (done func())
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return startWorld(t)
}

func startWorld(t *testing.T) *world {
	w := &world{Server: forgetest.Start(t, map[string]string{file: manifest, "README": "text\n"}), t: t, decide: needs(200)}
	w.options = pr.Options{Repository: w.CloneURL, Token: forgetest.Token, Plan: w.plan}
	w.options.Settings = func(fs.FS) (pr.Settings, error) { return w.settings, nil }
	w.apps = []render.AppSpec{{Name: "shop", Path: "shop"}}
	w.connect()
	return w
}

// connect gives snug a client that knows nothing yet, as a new process has.
func (w *world) connect() {
	github, err := forge.NewGitHub(forge.Options{URL: w.URL, Repository: forgetest.Repository, Token: forgetest.Token})
	if err != nil {
		w.t.Fatal(err)
	}
	w.options.Forge = github
}

func (w *world) plan(ctx context.Context, files fs.FS, _ string) (*gitops.Plan, error) {
	var options gitops.Options
	if _, err := fs.Stat(files, "shop"); err != nil {
		return &gitops.Plan{}, nil
	}
	options.Render.Apps, options.Render.Progress = w.apps, w.progress
	plan, err := gitops.Scan(ctx, files, options)
	if err != nil {
		return nil, err
	}
	for i := range plan.Containers {
		c := &plan.Containers[i]
		c.Proposed, c.Action, c.Replicas = c.Current, recommend.Keep, 2
		c.Usage = &recommend.Summary{CPUP95Cores: 0.17, MemoryPeakBytes: 800 * size.Mi, CoverageHours: 336}
		if w.decide(c); c.Changes() {
			c.Action = recommend.Change
			c.Saving.PerMonth = float64(c.Current.Get(size.RequestCPU) - c.Proposed.Get(size.RequestCPU)) // only ranks
		}
	}
	return plan, nil
}

func needs(millicores int64) func(*gitops.Container) {
	return func(c *gitops.Container) {
		c.Proposed = c.Current.With(size.RequestCPU, millicores)
		c.Recommended = c.Proposed
		c.Reasons = []recommend.Reason{{Code: recommend.CodeCPUUnused, Text: "CPU is unused."}}
	}
}

func held(code string) func(*gitops.Container) {
	return func(c *gitops.Container) { c.Action, c.Reasons = recommend.Hold, []recommend.Reason{{Code: code}} }
}

// expect runs snug, and checks the outcome and the kinds of write.
func (w *world) expect(outcome pr.Outcome, writes ...string) *pr.Result {
	w.t.Helper()
	result, err := pr.Run(w.t.Context(), w.options)
	if err != nil {
		w.t.Fatal(err)
	}
	var got pr.PullRequest
	if len(result.PullRequests) > 0 {
		got = result.PullRequests[0]
	}
	var made []string
	for _, call := range w.TakeWrites() {
		kind := map[string]string{
			"git-receive-pack": "push", "pulls": "create", "comments": "comment",
			"labels": "label", "requested_reviewers": "ask", "trees": "tree", "commits": "commit",
			"enablePullRequestAutoMerge": "enable", "disablePullRequestAutoMerge": "disable", "dequeuePullRequest": "dequeue",
		}[call[strings.LastIndex(call, "/")+1:]]
		if strings.HasPrefix(call, "PATCH") {
			kind = "edit"
		}
		made = append(made, kind)
	}
	if got.Outcome != outcome || fmt.Sprint(made) != fmt.Sprint(writes) {
		w.t.Fatalf("got %q (%s) with %v, want %q with %v", got.Outcome, got.Reason, made, outcome, writes)
	}
	return result
}

func (w *world) open() { w.t.Helper(); w.expect(pr.Opened, "push", "create") }

func (w *world) editBase(from, to string) {
	w.Commit("main", map[string]string{file: strings.Replace(w.Git("show", "main:"+file)+"\n", from, to, 1)})
}
