// Package pipeline_test runs the jobs that snug init writes for GitLab, in a runner's checkout
// and environment, against a real Prometheus, a real Git remote and the fake of GitLab's API.
package pipeline_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/shop"
	"github.com/snug-k8s/snug/internal/test/testbed"
)

const manifest = "apps/shop/api.yaml"

func deployment(limit string) map[string]string {
	return map[string]string{manifest: shop.Manifest(limit)}
}

// A world is what the tests share. Its usage ends now, since the fake dates a merge by its own clock.
type world struct{ binary, prometheus string }

func TestPipeline(t *testing.T) {
	binary, err := testbed.Snug()
	expect.NoError(t, err)
	w := world{binary, testbed.StartPrometheus(t, shop.Usage(t, time.Now().Truncate(time.Minute))...).URL}
	for name, test := range map[string]func(*project){
		"schedule": schedule, "schedule with the token in the address": oldSchedule, "merge request": mergeRequest,
		"merged results": mergedResults, "merge train": mergeTrain, "fork": inFork, "another name for the site": cloneURL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(w.start(t))
		})
	}
}

// A project has the pipeline that snug init writes, and the variables that it asks for.
type project struct {
	*runner
	gitlab, fork *forgetest.GitLab
}

func (w world) start(t *testing.T) *project {
	p := &project{gitlab: forgetest.StartGitLab(t, deployment("2Gi")), fork: forgetest.StartGitLab(t, deployment("2Gi"))}
	for _, fake := range []*forgetest.GitLab{p.gitlab, p.fork} {
		fake.Git("config", "uploadpack.allowAnySHA1InWant", "true") // as Gitaly has it
	}
	p.runner = &runner{t: t, dir: p.gitlab.Clone(), home: t.TempDir(), fake: p.gitlab}
	expect.NoError(t, os.Symlink(w.binary, filepath.Join(p.home, "snug")))
	p.shell(0, "snug init --forge gitlab --image example.com/snug:v1")
	p.jobs, p.dir = readPipeline(t, filepath.Join(p.dir, ".gitlab-ci.yml")), t.TempDir()
	p.env = map[string]string{
		"GITLAB_CI": "true", "CI_SERVER_URL": serveSite(t, p.gitlab, p.fork), "CI_PROJECT_PATH": forgetest.GitLabProject,
		"CI_DEFAULT_BRANCH": "main", "CI_JOB_TOKEN": jobToken,
		"SNUG_PROMETHEUS": w.prometheus, "SNUG_REVIEW_TOKEN": forgetest.GitLabUserToken,
	}
	return p
}

func (p *project) onSchedule() {
	maps.Copy(p.env, map[string]string{"CI_PIPELINE_SOURCE": "schedule", "CI_COMMIT_BRANCH": "main"})
	p.checkOut(p.gitlab.Head("main"), "main")
}

// propose opens merge request 1 from the branch cut, and sets the variables of its pipeline.
func (p *project) propose() {
	p.gitlab.Add(forgetest.MergeRequest{Author: "tanuki", Branch: "cut"})
	p.gitlab.MergeRequests() // lets the diff be computed
	maps.Copy(p.env, map[string]string{
		"CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_BRANCH": "", "CI_MERGE_REQUEST_EVENT_TYPE": "detached",
		"CI_MERGE_REQUEST_IID": "1", "CI_MERGE_REQUEST_PROJECT_PATH": forgetest.GitLabProject, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
		"CI_MERGE_REQUEST_DIFF_BASE_SHA": p.gitlab.Git("merge-base", "main", "cut"),
	})
}

// review runs the job on a limit that is too low, and checks its report.
func (p *project) review() (log string, risk violation) {
	p.t.Helper()
	log, report := p.run(3, "snug:review")
	i := slices.IndexFunc(report, func(v violation) bool { return v.CheckName == "snug/limit-below-peak" })
	if i < 0 || report[i].Severity != "critical" || report[i].Location.Path != manifest || report[i].Fingerprint == "" {
		p.t.Fatalf("want the risk in the report, got %+v and:\n%s", report, log)
	}
	expect.Contains(p.t, log, "2Gi → 256Mi")
	return log, report[i]
}

// posted checks for one comment, and one suggestion on the limit's line.
func (p *project) posted() {
	p.t.Helper()
	notes := p.gitlab.MergeRequests()[0].Notes
	if len(notes) != 2 || notes[1].Position == nil || notes[1].Position.NewLine != shop.LimitLine {
		p.t.Fatalf("want a comment and a suggestion, got %+v", notes)
	}
	expect.Contains(p.t, notes[0].Body, "**risk**", "256Mi")
}

func (p *project) silent() {
	p.t.Helper()
	expect.Equal(p.t, p.gitlab.TakeWrites(), nil)
}

func schedule(p *project) {
	p.onSchedule()
	expect.Equal(p.t, p.chosen(), []string{"snug:baseline", "snug:pr"})
	_, baseline := p.run(0, "snug:baseline")
	expect.Equal(p.t, baseline, []violation{})
	expect.Contains(p.t, p.shell(0, "snug pr --dry-run"), "would be pushed")
	log, _ := p.run(2, "snug:pr")
	expect.Contains(p.t, log, "set SNUG_TOKEN")
	p.silent()

	p.env["SNUG_TOKEN"] = forgetest.GitLabToken
	p.run(0, "snug:pr")
	expect.Equal(p.t, len(p.gitlab.MergeRequests()), 1)
	p.gitlab.TakeWrites()
	p.shell(0, "snug pr") // with the forge inferred
	p.silent()

	// The squash has no trailers, and is beyond the checkout's depth.
	p.gitlab.Merge(1)
	p.gitlab.Commit("main", map[string]string{"README.md": "later\n"})
	p.dir = p.t.TempDir()
	p.onSchedule()
	expect.Contains(p.t, p.shell(0, "snug verify -o json"), `"pullRequest": 1`, `"name": "api"`)
}

func oldSchedule(p *project) {
	p.tokenInAddress, p.env["SNUG_TOKEN"] = true, forgetest.GitLabToken
	p.onSchedule()
	expect.Contains(p.t, p.shell(0, "snug scan -o json; snug pr -o json; snug doctor || true"), `"outcome": "opened"`, "admits a push")
}

func mergeRequest(p *project) {
	// An earlier job leaves a main that is out of date. Against that, the limit would come from 1Gi.
	p.gitlab.Commit("main", deployment("1Gi"))
	p.onSchedule()
	p.gitlab.Commit("main", deployment("2Gi"))
	for i := range 3 {
		p.gitlab.Commit("cut", map[string]string{"notes.md": fmt.Sprintln(i)})
	}
	p.gitlab.Commit("main", map[string]string{"README.md": "later\n"})
	p.propose()
	p.checkOut(p.gitlab.Head("cut"), "")
	expect.Equal(p.t, p.chosen(), []string{"snug:review"})
	_, report := p.run(0, "snug:review")
	expect.Equal(p.t, report, []violation{})
	p.silent()

	p.gitlab.Commit("cut", deployment("256Mi"))
	p.gitlab.Commit("cut", map[string]string{".snug.yaml": "exclude: ['apps/**']\n"})
	p.gitlab.MergeRequests()
	p.checkOut(p.gitlab.Head("cut"), "")
	p.env["SNUG_REVIEW_TOKEN"], p.env["SNUG_TOKEN"] = "", forgetest.GitLabToken
	log, first := p.review()
	expect.Contains(p.t, log, "There is no token", "This review used the base's")
	expect.Equal(p.t, first.Location.Lines.Begin, shop.LimitLine)
	p.silent()

	p.env["SNUG_REVIEW_TOKEN"] = forgetest.GitLabUserToken
	_, second := p.review()
	expect.Equal(p.t, second.Fingerprint, first.Fingerprint)
	p.posted()
	p.gitlab.TakeWrites()
	expect.Contains(p.t, p.shell(0, `SNUG_TOKEN=$SNUG_REVIEW_TOKEN snug review`), "is up to date") // with the forge inferred
	expect.Contains(p.t, p.shell(0, `SNUG_TOKEN= snug review --base $CI_MERGE_REQUEST_DIFF_BASE_SHA`), "2Gi → 256Mi")
	p.silent()
}

// merge checks out what GitLab makes of the branch and a main that has two more lines.
func (p *project) merge(event string) {
	p.gitlab.Commit("cut", deployment("256Mi"))
	p.gitlab.Commit("main", map[string]string{manifest: "# Two more lines,\n# which the branch lacks.\n" + shop.Manifest("2Gi")})
	p.propose()
	maps.Copy(p.env, map[string]string{
		"CI_MERGE_REQUEST_EVENT_TYPE":        event,
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": p.gitlab.Head("cut"), "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": p.gitlab.Head("main"),
	})
	tree := p.gitlab.Git("merge-tree", "--write-tree", "main", "cut")
	p.checkOut(p.gitlab.Git("commit-tree", "-p", "main", "-p", "cut", "-m", "Merge", tree), "")
	p.gitlab.Commit("main", map[string]string{"README.md": "later\n"})
}

func mergedResults(p *project) {
	p.merge("merged_result")
	_, risk := p.review()
	expect.Equal(p.t, risk.Location.Lines.Begin, shop.LimitLine)
	p.posted()
}

func mergeTrain(p *project) {
	p.merge("merge_train")
	log, _ := p.review()
	expect.Contains(p.t, log, "a merge train")
	p.silent()
}

// The fork's branch has the target's name.
func inFork(p *project) {
	p.gitlab.Commit("cut", deployment("256Mi"))
	p.gitlab.Commit("cut", map[string]string{"notes.md": "more\n"})
	p.gitlab.Commit("main", map[string]string{".snug.yaml": "prices: {currency: EUR}\n"})
	p.fork.Git("fetch", "--quiet", p.gitlab.Dir, "+cut:main")
	p.propose()
	p.fake = p.fork
	maps.Copy(p.env, map[string]string{"CI_PROJECT_PATH": forkProject, "CI_JOB_TOKEN": forkToken, "SNUG_REVIEW_TOKEN": ""})
	p.checkOut(p.fork.Head("main"), "main")
	log, _ := p.review()
	expect.Contains(p.t, log, "job token allowlist", "USD")
	p.silent()

	p.env["CI_JOB_TOKEN"], p.env["SNUG_REVIEW_TOKEN"] = allowedToken, forgetest.GitLabUserToken
	log, _ = p.review()
	expect.Contains(p.t, log, "EUR")
	p.posted()
}

// The runner's clone_url is the only name by which it reaches GitLab. The site's own name leads to no project.
func cloneURL(p *project) {
	p.cloneURL = p.env["CI_SERVER_URL"]
	p.env["CI_SERVER_URL"] = strings.Replace(p.cloneURL, forgetest.GitLabPrefix, "/outside", 1)
	p.gitlab.Commit("cut", deployment("256Mi"))
	p.propose()
	p.checkOut(p.gitlab.Head("cut"), "")
	p.review()
	p.posted()
}
