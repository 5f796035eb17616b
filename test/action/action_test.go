// Package action_test runs the steps of action.yml with a runner's environment,
// against a real Prometheus, a real Git remote and the fake of GitHub's API.
package action_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/shop"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

const (
	prometheusToken = "metrics0123456789"
	// The app's directory has what a shell or the runner might take for more than a name.
	dir      = "-a b;$(touch x)`touch x`'##[error]"
	manifest = dir + "/api.yaml"
)

var end = time.Date(2026, 3, 15, 12, 0, 0, 0, time.UTC)

// A world is what the jobs share.
type world struct{ prometheus, cache string }

func (w world) start(t *testing.T) (*forgetest.Server, *runner) {
	github := forgetest.Start(t, map[string]string{
		manifest: shop.Manifest("2Gi"), dir + "/kustomization.yaml": "resources: [api.yaml]\n",
	})
	checkout := github.Clone("--depth=1")
	forgetest.Git(t, checkout, "checkout", "--detach")
	return github, &runner{t: t, workspace: checkout, token: forgetest.Token, cache: w.cache}
}

// inputs returns those of an example workflow, and then the given names and values.
func (w world) inputs(t *testing.T, example string, more ...string) map[string]string {
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ With map[string]string }
		}
	}
	expect.NoError(t, yaml.Unmarshal([]byte(read(t, "../../examples/workflows/"+example)), &workflow))
	j := job{values: map[string]string{"vars.PROMETHEUS_URL": w.prometheus, "secrets.PROMETHEUS_TOKEN": prometheusToken}}
	inputs := map[string]string{"at": end.Format(time.RFC3339)}
	steps := slices.Collect(maps.Values(workflow.Jobs))[0].Steps
	for name, value := range steps[len(steps)-1].With {
		inputs[name] = j.expand(value)
	}
	for pair := range slices.Chunk(more, 2) {
		inputs[pair[0]] = pair[1]
	}
	return inputs
}

func TestAction(t *testing.T) {
	prometheus := testbed.StartPrometheus(t, shop.Usage(t, end)...)
	w := world{prometheus.BehindToken(t, prometheusToken), t.TempDir()}
	t.Run("plan", w.plan)
	t.Run("kept usage", func(t *testing.T) { w.keptUsage(t, prometheus) })
	t.Run("pr", w.pr)
	t.Run("verify", w.verify)
	t.Run("one cluster down", w.oneClusterDown)
	t.Run("bad inputs", w.badInputs)
	t.Run("review", w.review)
	t.Run("review of a test merge", w.reviewTestMerge)
	t.Run("review in a merge queue", w.reviewMergeGroup)
	t.Run("pr without a label", w.prWithoutLabel)
	t.Run("review outside a workflow", w.reviewElsewhere)
}

func (w world) plan(t *testing.T) {
	github, r := w.start(t)
	inputs := w.inputs(t, "snug.yml", "mode", "plan", "path", dir)
	first := r.run(inputs).exits(0)
	expect.Contains(t, first.summary, "## snug plan", "`Deployment/api`", "```diff")
	expect.Contains(t, first.log, "$(touch x)")
	var plan struct{ Saving struct{ PerMonth float64 } }
	expect.NoError(t, json.Unmarshal([]byte(read(t, first.outputs["result-file"])), &plan))
	if saving, _ := strconv.ParseFloat(first.outputs["saving"], 64); saving <= 0 || saving != plan.Saving.PerMonth || first.outputs["changes"] != "1" {
		t.Errorf("outputs %v for a plan that saves %v", first.outputs, plan.Saving)
	}
	cached := r.run(inputs).exits(0)
	inputs["binary"] = cached.values["steps.source.outputs.binary"]
	given := r.run(inputs).exits(0)
	if !slices.Contains(first.ran, "Build snug") || slices.Contains(cached.ran, "Set up Go") || slices.Contains(cached.ran, "Build snug") || len(given.ran) != 1 {
		t.Errorf("want one build, but ran %q, %q and %q", first.ran, cached.ran, given.ran)
	}
	if cached.summary != first.summary || given.summary != first.summary {
		t.Errorf("the summaries differ:\n%s\n%s", cached.summary, given.summary)
	}
	if got := append(first.commands(), github.TakeWrites()...); len(got) > 0 {
		t.Errorf("a plan gave commands or wrote: %q", got)
	}
	untouched(t, r)
}

func (w world) verify(t *testing.T) {
	github, r := w.start(t)
	forgetest.Git(t, r.workspace, "commit", "--allow-empty", "--message",
		"Right-size\n\nSnug-App: gone\nSnug-Change: shop/Deployment/gone app requests.cpu=2->1")
	j := r.run(w.inputs(t, "snug.yml", "mode", "verify", "fail-on", "regressed")).exits(0)
	expect.Contains(t, j.summary, "## snug verify", "1 superseded")
	expect.Contains(t, read(t, j.outputs["result-file"]), `"state": "superseded"`)
	expect.Equal(t, []string{j.outputs["changes"], j.outputs["regressions"], j.outputs["saving"]}, []string{"1", "0", "0.00"})
	expect.Equal(t, github.TakeWrites(), nil)
}

func (w world) pr(t *testing.T) {
	github, r := w.start(t)
	dry := r.run(w.inputs(t, "snug.yml", "dry-run", "true")).exits(0)
	expect.Contains(t, dry.summary, "would be opened")
	silent(t, github)

	opened := r.run(w.inputs(t, "snug.yml")).exits(0)
	expect.Contains(t, opened.summary, "opened", github.URL+"/acme/fleet/pull/1")
	if len(github.Pulls()) != 1 || len(github.TakeWrites()) == 0 || len(opened.commands()) > 0 {
		t.Errorf("want one pull request and no command, got %+v and:\n%s", github.Pulls(), opened.log)
	}
	again := r.run(w.inputs(t, "snug.yml")).exits(0)
	silent(t, github)
	if got := dry.outputs["pull-requests"] + opened.outputs["pull-requests"] + again.outputs["pull-requests"]; got != "[][1][]" {
		t.Errorf("the three runs name the pull requests %s", got)
	}
	untouched(t, r)
}

func (w world) prWithoutLabel(t *testing.T) {
	github, r := w.start(t)
	github.Commit("main", map[string]string{".snug.yaml": "version: 1\npullRequests: {labels: [cost]}\n"})
	github.Configure(forgetest.Settings{NoIssuesWrite: true})
	j := r.run(w.inputs(t, "snug.yml")).exits(0)
	expect.Contains(t, j.summary, "**Warning:**", "issues: write")
	expect.Contains(t, strings.Join(j.commands(), "\n"), "::warning title=snug::add the label")
	expect.Equal(t, j.outputs["pull-requests"], "[1]")
}

func (w world) oneClusterDown(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no route to store.internal", http.StatusForbidden)
	}))
	defer down.Close()
	const clusters = "apps: [{path: eu, cluster: eu}, {path: us, cluster: us}]\nclusters: {eu: {}, us: {prometheus: {%s}}}\n"
	usDown := fmt.Sprintf(clusters, "url: '"+down.URL+"'")
	github, r := w.start(t)
	github.Commit("main", map[string]string{
		"eu/api.yaml": shop.Manifest("2Gi"), "us/api.yaml": shop.Manifest("2Gi"), ".snug.yaml": fmt.Sprintf(clusters, ""),
	})
	expect.Equal(t, r.run(w.inputs(t, "snug.yml", "cluster", "u*")).exits(0).outputs["pull-requests"], "[1]")

	github.Commit("main", map[string]string{".snug.yaml": usDown})
	j := r.run(w.inputs(t, "snug.yml")).exits(1)
	expect.Equal(t, j.outputs["pull-requests"]+j.outputs["changes"], "[2]1")
	expect.Contains(t, j.summary, "the usage of app us could not be read", "snug failed", "cluster us")
	github.TakeWrites()
	r.run(w.inputs(t, "snug.yml")).exits(1)
	r.run(w.inputs(t, "snug.yml", "cluster", "eu")).exits(0)
	silent(t, github)

	// One pull request for all lists the held containers.
	github, r = w.start(t)
	github.Commit("main", map[string]string{
		"eu/api.yaml": shop.Manifest("2Gi"), "us/api.yaml": shop.Manifest("2Gi"), ".snug.yaml": usDown + "pullRequests: {groupBy: all}\n",
	})
	r.run(w.inputs(t, "snug.yml")).exits(1)
	body := github.Pulls()[0].Body
	if !strings.Contains(body, "could not be read") || strings.Contains(body, "store.internal") || strings.Contains(body, "127.0.0.1") {
		t.Errorf("want the hold, and nothing of the server:\n%s", body)
	}
}

func (w world) badInputs(t *testing.T) {
	_, r := w.start(t)
	const text = "\"; touch x; $(touch x) [\n::warning::x\r ::notice::x ##[debug]x"
	for _, name := range []string{"mode", "path", "config", "prometheus", "usage", "at", "app", "cluster", "namespace", "strict", "fail-on", "binary"} {
		j := r.run(w.inputs(t, "snug.yml", "mode", "plan", name, text))
		if got := j.commands(); j.code == 0 || len(got) != 1 || !strings.HasPrefix(got[0], "::error title=snug::") {
			t.Errorf("%s: exit %d, and want one error annotation in:\n%s", name, j.code, j.log)
		}
	}
	expect.Contains(t, r.run(w.inputs(t, "snug-review.yml")).exits(2).log, "run it on pull_request")
	expect.Contains(t, r.run(w.inputs(t, "snug.yml", "prometheus-token", "")).exits(1).summary, "snug failed", "401")
	untouched(t, r)
}

func untouched(t *testing.T, r *runner) {
	t.Helper()
	if status := forgetest.Git(t, r.workspace, "status", "--porcelain"); status != "" {
		t.Errorf("the checkout changed:\n%s", status)
	}
}

func silent(t *testing.T, github *forgetest.Server) {
	t.Helper()
	if writes := github.TakeWrites(); len(writes) > 0 {
		t.Errorf("want no write, got %v", writes)
	}
}
