package pipeline_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

const (
	// A fork's token is on no other project's allowlist, unless it is allowedToken.
	jobToken, forkToken, allowedToken = "glcbt-project0123456789", "glcbt-fork0123456789", "glcbt-allowed0123456789"
	forkProject                       = "octocat/fleet"
)

// serveSite puts two fakes on one site, the second as a fork. A job's token fetches with its own user name, and does nothing else.
func serveSite(t *testing.T, project, fork *forgetest.GitLab) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fake, admitted := project, []string{jobToken, allowedToken}
		if strings.Contains(r.URL.Path, forkProject) {
			fake, admitted = fork, []string{forkToken, allowedToken}
			r.URL.Path = strings.Replace(r.URL.Path, forkProject, forgetest.GitLabProject, 1)
		}
		if user, token, _ := r.BasicAuth(); user == "gitlab-ci-token" && slices.Contains(admitted, token) {
			r.SetBasicAuth(user, forgetest.GitLabReadToken)
		}
		behind, _ := url.Parse(strings.TrimSuffix(fake.URL, forgetest.GitLabPrefix)) // the fake made it
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + forgetest.GitLabPrefix
}

// A runner stands in for GitLab's. It keeps its directory between jobs, as one with GIT_STRATEGY: fetch does.
type runner struct {
	t              *testing.T
	dir, home      string
	fake           *forgetest.GitLab // of the project that runs the pipeline
	cloneURL       string            // "" for the site
	tokenInAddress bool              // as older runners have it
	env            map[string]string
	jobs           map[string]definition
}

type definition struct {
	Rules     []struct{ If string }
	Script    []string
	Artifacts struct{ Reports struct{ CodeQuality string } }
}

func readPipeline(t *testing.T, file string) (jobs map[string]definition) {
	data, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.NoError(t, yaml.Unmarshal(data, &jobs))
	return jobs
}

// checkOut runs the commands of the runner's script. branch is "" in a merge request's pipeline, unless a fork runs it.
func (r *runner) checkOut(commit, branch string) {
	r.t.Helper()
	git := func(args ...string) { r.t.Helper(); forgetest.Git(r.t, r.dir, args...) }
	r.fake.Git("update-ref", "refs/pipelines/1", commit)
	site := r.env["CI_SERVER_URL"]
	if r.cloneURL != "" {
		site = r.cloneURL
	}
	address := site + "/" + r.env["CI_PROJECT_PATH"] + ".git"
	withToken := strings.Replace(address, "://", "://gitlab-ci-token:"+r.env["CI_JOB_TOKEN"]+"@", 1)
	git("init", "--template=", "--initial-branch=none")
	if r.tokenInAddress {
		address = withToken
	} else {
		external := filepath.Join(r.home, "external.conf")
		git("config", "--file", external, "url."+withToken+".insteadOf", address)
		git("config", "include.path", external)
	}
	git("config", "remote.origin.url", address)
	git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
	refspecs := []string{"+refs/pipelines/1:refs/pipelines/1"}
	if branch != "" {
		refspecs = append(refspecs, fmt.Sprintf("+refs/heads/%s:refs/remotes/origin/%[1]s", branch))
	}
	git(slices.Concat([]string{"fetch", "origin", "--no-recurse-submodules"}, refspecs, []string{"--depth", "1", "--prune", "--quiet"})...)
	git("checkout", "-f", "-q", commit)
	git("clean", "-ffdx")
	r.env["CI_COMMIT_SHA"] = commit
}

// chosen returns the jobs whose rules admit the pipeline. It knows variables, strings, == and &&.
func (r *runner) chosen() (names []string) {
	value := func(term string) string {
		return strings.Trim(os.Expand(term, func(name string) string { return r.env[name] }), `"`)
	}
	fails := func(condition string) bool {
		left, right, compares := strings.Cut(condition, " == ")
		return value(left) == "" || compares && value(left) != value(right)
	}
	for _, name := range slices.Sorted(maps.Keys(r.jobs)) {
		for _, rule := range r.jobs[name].Rules {
			if !slices.ContainsFunc(strings.Split(rule.If, " && "), fails) {
				names = append(names, name)
			}
		}
	}
	return names
}

// shell runs a script in an image that has only snug and a shell.
func (r *runner) shell(code int, script string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, []string{"HOME=" + r.home, "PATH=" + r.home, "CI_PROJECT_DIR=" + r.dir}
	for name, value := range r.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	if log := string(out); cmd.ProcessState.ExitCode() != code || strings.Contains(log, "glcbt-") || strings.Contains(log, "glpat-") {
		r.t.Fatalf("%s: %v; want exit %d and no token in:\n%s", script, err, code, out)
	}
	return string(out)
}

type violation struct {
	Description, Fingerprint, Severity string
	CheckName                          string `json:"check_name"`
	Location                           struct {
		Path  string
		Lines struct{ Begin int }
	}
}

// run returns a job's log, and its Code Quality report if it has one.
func (r *runner) run(code int, name string) (log string, report []violation) {
	r.t.Helper()
	job := r.jobs[name]
	log = r.shell(code, strings.Join(job.Script, "\n"))
	if file := job.Artifacts.Reports.CodeQuality; file != "" {
		data, err := os.ReadFile(filepath.Join(r.dir, file))
		expect.NoError(r.t, err)
		expect.NoError(r.t, json.Unmarshal(data, &report))
	}
	return log, report
}
