// Package lifecycle_test drives the built binary against a real Prometheus, a
// real Git remote over HTTP and a stateful fake of GitHub's API.
package lifecycle_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/forgetest"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/testbed"
	"github.com/snug-k8s/snug/size"
)

var end = time.Date(2026, 3, 15, 12, 0, 0, 0, time.UTC)

func TestLifecycle(t *testing.T) {
	prometheus := testbed.StartPrometheus(t, history(t)...)
	github := forgetest.Start(t, readTree(t, "testdata/fleet"))
	snug := program{t: t, path: build(t), token: forgetest.Token}

	// A checkout as CI makes one, with work in progress, whose remote has moved on.
	checkout := github.Clone("--depth=1")
	forgetest.Git(t, checkout, "checkout", "--detach")
	forgetest.Git(t, checkout, "rm", "--quiet", "charts/web/values.yaml")
	must(t, os.WriteFile(filepath.Join(checkout, "notes"), []byte("untracked"), 0o644))
	github.Commit("main", map[string]string{"README.md": "later\n"})
	untouched := readTree(t, checkout)
	usage := []string{"--prometheus", prometheus.URL, "--at", end.Format(time.RFC3339)}
	pr := slices.Concat([]string{"pr", checkout}, usage)
	silent := func(when string) {
		t.Helper()
		if writes := github.TakeWrites(); len(writes) > 0 {
			t.Fatalf("%s, snug wrote %v", when, writes)
		}
	}

	before := snug.containers("scan", github.Clone())
	planned := snug.containers(slices.Concat([]string{"plan", github.Clone()}, usage)...)
	contains(t, snug.run(0, append(pr, "--dry-run")...), "would be opened", "Saves about")
	silent("in a dry run")

	contains(t, snug.run(0, pr...), "opened", github.URL+"/acme/fleet/pull/2")
	pulls := github.Pulls()
	if writes := github.TakeWrites(); len(pulls) != 2 || len(writes) != 5 {
		t.Fatalf("want a pull request each for shop-prod and web, got %+v by %v", pulls, writes)
	}
	contains(t, pulls[1].Body, "Saves about", "| requests.cpu | 2 | **"+planned["shop-prod"].Proposed.Text(size.RequestCPU)+"** | p95 ", "Merging starts a rollout")
	contains(t, pulls[0].Body, "Urgent", "1 OOM kill", "| limits.memory | 256Mi |")
	for branch, want := range map[string]string{"snug/shop-prod": "shop/prod/", "snug/web--urgent": "charts/web/values.yaml"} {
		if got := github.Git("diff", "--name-only", "main", branch); !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s changes %q, want one file in %s", branch, got, want)
		}
	}

	contains(t, snug.run(0, pr...), "unchanged")
	contains(t, snug.run(0, slices.Concat([]string{"pr", "--repo", github.CloneURL, "-o", "json"}, usage)...), `"outcome": "unchanged"`)
	snug.run(0, append(pr, "--at", end.Add(-2*time.Hour).Format(time.RFC3339))...)
	silent("in a second run")

	snug.run(1, append(pr, "--at", end.AddDate(1, 0, 0).Format(time.RFC3339))...)
	snug.run(1, append(pr, "--prometheus", prometheus.URL+"/nowhere")...)
	refused := snug
	refused.token = "ghs_refused0123456789"
	contains(t, refused.run(1, pr...), "refused", "SNUG_TOKEN")
	silent("without usage or a good token")

	github.Merge(1)
	github.Merge(2)
	for app, c := range snug.containers("scan", github.Clone()) {
		if moved := c.Current != before[app].Current; c.Current != planned[app].Proposed || moved != (app != "shop-staging") {
			t.Errorf("%s rendered %v and now renders %v; the plan was %v", app, before[app].Current, c.Current, planned[app].Proposed)
		}
	}
	if got := snug.run(0, pr...); got != "No pull request is needed.\n" {
		t.Errorf("after the merge: %s", got)
	}
	silent("after the merge")
	if !cmp.Equal(untouched, readTree(t, checkout)) {
		t.Error("the checkout or its .git changed")
	}
}

// history has one oversized workload and one that was killed. Staging has no usage.
func history(t *testing.T) []synth.Series {
	workload := func(namespace, name, resources string, c synth.Container) synth.Workload {
		var err error
		c.Name = "app"
		c.Resources, err = size.Parse(resources)
		must(t, err)
		id := size.WorkloadID{Namespace: namespace, Kind: "Deployment", Name: name}
		return synth.Workload{ID: id, Replicas: 2, Containers: []synth.Container{c}}
	}
	return synth.History(end,
		workload("prod", "api", "requests.cpu=2 requests.memory=2Gi",
			synth.Container{CPU: synth.Daily(0.05, 0.2), Memory: synth.Flat(300 * synth.Mi)}),
		workload("web", "web", "requests.cpu=100m requests.memory=200Mi limits.memory=256Mi",
			synth.Container{CPU: synth.Flat(0.08), Memory: synth.Daily(180*synth.Mi, 250*synth.Mi), OOMKills: []time.Time{end.Add(-5 * time.Hour)}}),
	)
}

type program struct {
	t           *testing.T
	path, token string
}

func build(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "snug")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", path, "../../cmd/snug").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// command has no PATH, so it can run no git, helm or kustomize.
func (p program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.path, args...)
	cmd.Dir = p.t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "SNUG_TOKEN=" + p.token, "GITHUB_TOKEN=loses-to-the-other"}
	return cmd
}

func (p program) run(code int, args ...string) string {
	p.t.Helper()
	cmd := p.command(args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || strings.Contains(string(out), p.token) {
		p.t.Fatalf("snug %v: %v; want exit %d and no token in:\n%s", args, err, code, out)
	}
	if left := readTree(p.t, cmd.Dir); len(left) > 0 {
		p.t.Errorf("snug %v left %d files behind", args, len(left))
	}
	return string(out)
}

// containers returns each app's one container.
func (p program) containers(args ...string) map[string]gitops.Container {
	p.t.Helper()
	out, err := p.command(append(args, "-o", "json")...).Output()
	must(p.t, err)
	var plan struct{ Containers []gitops.Container }
	must(p.t, json.Unmarshal(out, &plan))
	byApp := map[string]gitops.Container{}
	for _, c := range plan.Containers {
		byApp[c.App] = c
	}
	if len(byApp) != 3 {
		p.t.Fatalf("want three apps in %s", out)
	}
	return byApp
}

func readTree(t *testing.T, dir string) map[string]string {
	files, fsys := map[string]string{}, os.DirFS(dir)
	must(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files[name] = string(data)
		return err
	}))
	return files
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
