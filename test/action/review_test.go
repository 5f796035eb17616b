package action_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/shop"
)

// checkOut gives the runner what a pull_request event does: the event, and one commit of ref.
func checkOut(github *forgetest.Server, r *runner, ref string) {
	r.workspace = r.t.TempDir()
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"fetch", "--quiet", "--depth=1", "file://" + github.Dir, ref},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD"},
		{"remote", "add", "origin", github.CloneURL},
	} {
		forgetest.Git(r.t, r.workspace, args...)
	}
	merge := github.Git("rev-parse", "refs/pull/1/merge")
	event := fmt.Sprintf(`{"pull_request": {"number": 1, "head": {"sha": %q}}}`, github.Head("cut"))
	r.env = map[string]string{
		"GITHUB_EVENT_NAME": "pull_request", "GITHUB_EVENT_PATH": write(r.t, filepath.Join(r.t.TempDir(), "event.json"), event),
		"GITHUB_BASE_REF": "main", "GITHUB_REF": "refs/pull/1/merge", "GITHUB_SHA": merge,
	}
}

// push commits to the pull request's branch, and makes the test merge as GitHub does.
func push(github *forgetest.Server, memory string) {
	github.Commit("cut", map[string]string{manifest: shop.Manifest(memory)})
	merge := github.Git("commit-tree", "-p", "main", "-p", "cut", "-m", "Merge", github.Git("merge-tree", "--write-tree", "main", "cut"))
	github.Git("update-ref", "refs/pull/1/merge", merge)
	github.Git("update-ref", "refs/pull/1/head", "cut")
}

func (w world) review(t *testing.T) {
	github, r := w.start(t)
	github.Commit("cut", map[string]string{"notes.md": "first\n"})
	github.Commit("main", map[string]string{"README.md": "later\n"})
	github.Add(forgetest.Pull{Author: "octocat", Branch: "cut", Base: "main"})
	inputs := w.inputs(t, "snug-review.yml")
	comment := func() string {
		t.Helper()
		if pull := github.Pulls()[0]; len(pull.Comments) != 1 {
			t.Fatalf("want one comment, got %v", pull.Comments)
		}
		return github.Pulls()[0].Comments[0].GetBody()
	}

	push(github, "2Gi")
	checkOut(github, r, "cut")
	expect.Contains(t, r.run(inputs).exits(0).summary, "No sizing changed")
	silent(t, github)

	push(github, "256Mi")
	checkOut(github, r, "cut")
	forgetest.Git(t, r.workspace, "branch", "main") // a fork's branch may have the base's name
	fork := *r
	fork.token = forgetest.ReadToken
	expect.Contains(t, fork.run(w.inputs(t, "snug-review.yml", "fail-on", "", "prometheus-token", "")).exits(0).summary, "256Mi", "cannot write")
	expect.Contains(t, fork.run(w.inputs(t, "snug-review.yml", "prometheus", "", "fail-on", "")).exits(0).summary, "256Mi", "No Prometheus")

	fork.env = maps.Clone(r.env)
	fork.env["SNUG_APP_ID"], fork.env["SNUG_APP_KEY"] = "1", "" // a fork gets variables, but no secrets
	expect.Contains(t, fork.run(w.inputs(t, "snug-review.yml", "fail-on", "")).exits(0).summary, "256Mi", "The App has no key")

	github.Configure(forgetest.Settings{Locked: []int{1}})
	expect.Contains(t, r.run(w.inputs(t, "snug-review.yml", "fail-on", "")).exits(0).summary, "issue is locked", "unlock the conversation")
	github.Configure(forgetest.Settings{})

	risky := r.run(inputs).exits(3)
	expect.Contains(t, risky.summary, "**risk**")
	expect.Contains(t, comment(), "**risk**", "256Mi")
	expect.Contains(t, strings.Join(risky.commands(), "\n"), "::error title=snug ", ",file="+manifest+",line=15::")
	for _, c := range risky.commands() {
		if _, rest, _ := strings.Cut(c, " "); !strings.HasPrefix(rest, "title=snug") {
			t.Errorf("the log has the command %q", c)
		}
	}
	if got := github.Pulls()[0].ReviewComments; len(got) != 1 || got[0].GetLine() != 15 || risky.outputs["changes"] != "1" || risky.outputs["risks"] == "0" {
		t.Errorf("want one change, a risk and a suggestion, got %v and %v", risky.outputs, got)
	}
	github.TakeWrites()
	r.run(inputs).exits(3)
	silent(t, github)
	untouched(t, r)

	older := *r
	push(github, "256Mi") // an empty commit, so that the older checkout's parent is not the base's
	checkOut(github, &older, "cut")
	push(github, "2Gi")
	checkOut(github, r, "refs/pull/1/merge")
	r.run(inputs).exits(0)
	expect.Contains(t, older.run(inputs).exits(3).log, "Nothing was posted")
	expect.Contains(t, comment(), "no longer changes")
}

func (w world) reviewTestMerge(t *testing.T) {
	github, r := w.start(t)
	push(github, "1Gi")
	github.Add(forgetest.Pull{Author: "octocat", Branch: "cut", Base: "main"})
	github.Commit("main", map[string]string{manifest: "# Two more lines,\n# which the branch lacks.\n" + github.Git("show", "main:"+manifest) + "\n"})
	push(github, "256Mi")
	checkOut(github, r, "refs/pull/1/merge")

	risky := r.run(w.inputs(t, "snug-review.yml")).exits(3)
	expect.Contains(t, strings.Join(risky.commands(), "\n"), ",file="+manifest+",line=15::")
	if got := github.Pulls()[0].ReviewComments; len(got) != 1 || got[0].GetLine() != 15 || got[0].GetCommitID() != github.Head("cut") {
		t.Errorf("want a suggestion on the branch's own line 15, got %v", got)
	}
}

// The risk is in a pull request that is ahead in the queue, and would be merged with this one.
func (w world) reviewMergeGroup(t *testing.T) {
	github, r := w.start(t)
	push(github, "256Mi")
	github.Add(forgetest.Pull{Author: "octocat", Branch: "cut", Base: "main"})
	queue := "gh-readonly-queue/main/pr-2-" + github.Head("cut")
	github.Git("branch", queue, "cut")
	github.Commit(queue, map[string]string{"notes.md": "second\n"})
	checkOut(github, r, queue)
	event := fmt.Sprintf(`{"merge_group": {"base_ref": "refs/heads/main", "base_sha": %q}}`, github.Head("cut"))
	r.event = map[string]string{"github.event.merge_group.base_ref": "refs/heads/main"}
	r.env = map[string]string{
		"GITHUB_EVENT_NAME": "merge_group", "GITHUB_EVENT_PATH": write(t, filepath.Join(t.TempDir(), "event.json"), event),
		"GITHUB_BASE_REF": "", "GITHUB_REF": "refs/heads/" + queue, "GITHUB_SHA": github.Head(queue),
	}
	expect.Contains(t, r.run(w.inputs(t, "snug-review.yml")).exits(3).summary, "**risk**", "256Mi")
	silent(t, github)
	expect.Contains(t, read(t, "../../examples/workflows/snug-review.yml"), "\n  merge_group:", "group: snug-review-${{ github.ref }}")
}

func (w world) reviewElsewhere(t *testing.T) {
	github, r := w.start(t)
	push(github, "256Mi")
	github.Add(forgetest.Pull{Author: "octocat", Branch: "cut", Base: "main"})
	checkOut(github, r, "cut")
	r.env["GITHUB_ACTIONS"] = ""

	quiet := r.run(w.inputs(t, "snug-review.yml")).exits(3)
	silent(t, github)
	if quiet.summary != "" || strings.Contains(quiet.log, "::error") {
		t.Errorf("outside a workflow, snug spoke to a runner:\n%s%s", quiet.log, quiet.summary)
	}
	expect.Contains(t, r.run(w.inputs(t, "snug-review.yml", "pull-request", "first")).exits(2).log, "such as 42")
	expect.Contains(t, r.run(w.inputs(t, "snug-review.yml", "pull-request", "9", "fail-on", "")).exits(1).log, "pull request 9")
	r.run(w.inputs(t, "snug-review.yml", "pull-request", "1")).exits(3)
	if comments := github.Pulls()[0].Comments; len(comments) != 1 {
		t.Errorf("want one comment, got %v", comments)
	}
}
