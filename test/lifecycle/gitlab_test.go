package lifecycle_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

func TestGitLabLifecycle(t *testing.T) { testLifecycle(t, startGitLabAside(t)) }
func TestGitLabClient(t *testing.T)    { testClient(t, startGitLabAside(t)) }
func TestGitLabAutoMerge(t *testing.T) { testAutoMerge(t, startGitLabAside(t)) }
func TestGitLabNotify(t *testing.T)    { testNotify(t, startGitLabAside(t)) }

func TestGitLabAfterTheMerge(t *testing.T) {
	t.Parallel()
	testAfterTheMerge(t, startGitLab)
}

func TestGitLabDashboard(t *testing.T) {
	site := startGitLabAside(t)
	testDashboard(t, site, site.person.(gitlabPerson))
}

// startGitLabAside lets other tests run meanwhile.
func startGitLabAside(t *testing.T) *site {
	t.Parallel()
	return startGitLab(t)
}

// startGitLab fails the test at its end if a text ran a command, or spoke of pull requests.
func startGitLab(t *testing.T) *site {
	fake := forgetest.StartGitLab(t, readTree(t, "testdata/fleet"))
	t.Cleanup(func() {
		expect.Equal(t, fake.QuickActions(), nil)
		for _, m := range append(fake.MergeRequests(), fake.Issues()...) {
			if text := fmt.Sprint(m.Description, m.Notes); strings.Contains(strings.ToLower(text), "pull request") {
				t.Errorf("GitLab has no pull requests:\n%s", text)
			}
		}
	})
	s := &site{person: gitlabPerson{fake}, kind: "gitlab", token: forgetest.GitLabToken, readToken: forgetest.GitLabReadToken}
	s.prefix, s.repository = forgetest.GitLabPrefix, forgetest.GitLabProject
	return s.startProxy(t, strings.TrimSuffix(fake.URL, s.prefix))
}

type gitlabPerson struct{ *forgetest.GitLab }

// pulls counts a group with a to-do item among the reviewers.
func (g gitlabPerson) pulls() (all []pull) {
	for _, m := range g.MergeRequests() {
		all = append(all, pull{
			m.Number, state(m.State == "closed", m.State == "merged"), m.Branch, m.Description, m.Draft(),
			m.Labels, slices.Concat(m.Reviewers, m.Todos), len(commentsOf(m)),
		})
	}
	return all
}

func commentsOf(m forgetest.MergeRequest) (bodies []string) {
	for _, n := range m.Notes {
		if !n.System && !strings.Contains(n.Body, "@"+team) {
			bodies = append(bodies, n.Body)
		}
	}
	return bodies
}

func (g gitlabPerson) commentsOn(number int) []string { return commentsOf(g.MergeRequests()[number-1]) }

func (g gitlabPerson) protect(method string, check bool) {
	g.Configure(forgetest.GitLabSettings{PipelineMustSucceed: check, FastForward: method != "merge", AutoRebase: true, Squash: method == "squash"})
}

func (g gitlabPerson) mergeBy(method string, number int) {
	g.MergeAs(number, forgetest.GitLabSettings{FastForward: method == "rebase", Squash: method == "squash"})
}

func (g gitlabPerson) pass(number int)                  { g.Pass(number) }
func (g gitlabPerson) setAutoMerge(number int, on bool) { g.SetAutoMerge(number, reviewer, on) }
func (g gitlabPerson) hasAutoMerge(number int) bool {
	return g.MergeRequests()[number-1].AutoMerge != ""
}

func (g gitlabPerson) issues() (all []issue) {
	for _, i := range g.Issues() {
		all = append(all, issue{i.Number, state(i.State == "closed", false), i.Description})
	}
	return all
}

func (g gitlabPerson) openIssue(title, body string) { g.AddIssue(reviewer, title, body) }
func (g gitlabPerson) closeIssue(number int)        { g.CloseIssue(number) }
func (g gitlabPerson) allowIssues(on bool)          { g.Configure(forgetest.GitLabSettings{NoIssues: !on}) }

func TestGitLabRefusals(t *testing.T) {
	type settings = forgetest.GitLabSettings
	const (
		autoMerge = "rules: [{autoMerge: all}]"
		required  = "requires no check and no review"
	)
	for name, c := range map[string]struct {
		settings     settings
		config       string
		token        string
		code, opened int
		says         string
	}{
		"archived":           {settings: settings{Archived: true}, code: 1, says: "archived project.: unarchive"},
		"a Reporter":         {settings: settings{Role: gitlab.ReporterPermissions}, code: 1, says: "at least the role Developer"},
		"a token that reads": {token: forgetest.GitLabReadToken, code: 1, says: "give the token the scope api"},
		"a revoked token":    {token: "glpat-revoked0123456789", code: 1, says: "GITLAB_TOKEN"},
		"a job token":        {token: "glcbt-64_job0123456789", code: 2, says: "a job token (CI_JOB_TOKEN) cannot open merge requests"},
		"a protected branch": {settings: settings{Protected: urgentBranches}, code: 1, opened: 1, says: "snug/** out of that rule"},
		"a push rule": {settings: settings{PushRule: "Author's email 'snug@snug.invalid' does not follow the pattern '@acme'"},
			code: 1, says: "Settings > Repository > Push rules"},
		"a moved project":    {settings: settings{Moved: true}, code: 1, says: "point the remote at the project's new address"},
		"a branch not seen":  {settings: settings{StaleBranches: 2}, opened: 2, says: "!2"},
		"a comma in a label": {config: `pullRequests: {labels: ["a,b"]}`, opened: 2, says: "choose a label without one"},
		"an unknown group":   {config: "pullRequests: {reviewers: [acme/nobody]}", code: 1, opened: 2, says: "no such user or group"},
		"two reviewers on the Free tier": {settings: settings{Free: true}, config: "pullRequests: {reviewers: [octocat, tanuki]}",
			code: 1, opened: 2, says: `ask "tanuki" to review merge request 1`},
		"auto-merge on the Free tier":   {settings: settings{Free: true}, config: autoMerge, opened: 2, says: required},
		"an approval on another branch": {settings: settings{ApprovalOn: "release-*"}, config: autoMerge, opened: 2, says: required},
		"an approval on the base":       {settings: settings{ApprovalOn: "ma*"}, config: autoMerge, opened: 2, says: "auto-merge enabled"},
		"auto-merge by a Developer": {settings: settings{PipelineMustSucceed: true, Role: gitlab.DeveloperPermissions},
			config: autoMerge, opened: 2, says: `"Allowed to merge"`},
		"auto-merge of a draft by its title": {settings: settings{PipelineMustSucceed: true},
			config: autoMerge + "\npullRequests: {titlePrefix: '[Draft]'}", opened: 2, says: "a draft cannot have it"},
	} {
		t.Run(name, func(t *testing.T) {
			s := schedule{startGitLabAside(t), t}
			s.person.(gitlabPerson).Configure(c.settings)
			s.Commit("main", map[string]string{".snug.yaml": readTree(t, "testdata/fleet")[".snug.yaml"] + c.config + "\n"})
			if c.token != "" {
				s.token = c.token
			}
			out := strings.Join(strings.Fields(s.run(c.code)), " ")
			expect.Contains(t, out, c.says)
			if len(s.pulls()) != c.opened || strings.Contains(strings.ToLower(out), "pull request") {
				t.Errorf("want %d merge requests, called so, and got %+v:\n%s", c.opened, s.pulls(), out)
			}
		})
	}
}

// publicRepository lets anyone read from a site.
func publicRepository(site, token string) http.Handler {
	target, _ := url.Parse(site) // it is a test server's
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.SetBasicAuth("oauth2", token)
	}}
}

func TestGitLabsTokenAndSite(t *testing.T) {
	s := startGitLabAside(t)
	dir := s.person.(gitlabPerson).Clone()
	site := s.person.(gitlabPerson).URL
	run := func(code int, command string, env ...string) string {
		t.Helper()
		snug := program{t: t, token: "unused-token", env: append([]string{"SNUG_TOKEN=", "GITLAB_CI=true"}, env...)}
		args := []string{command, dir, "--forge", "gitlab"}
		if command == "pr" {
			args = append(args, usage()...)
		}
		return strings.Join(strings.Fields(snug.run(code, args...)), " ")
	}
	inJob, token := "CI_SERVER_URL="+site, "GITLAB_TOKEN="+s.token
	expect.Contains(t, run(2, "pr", inJob), "set SNUG_TOKEN or GITLAB_TOKEN") // and GITHUB_TOKEN is not sent
	expect.Contains(t, run(2, "pr", inJob, "GITLAB_TOKEN=of-the-job", "CI_JOB_TOKEN=of-the-job"), "a job token")
	dryRun := program{t: t, token: "unused-token", env: []string{"SNUG_TOKEN="}}
	public := httptest.NewServer(publicRepository(site, s.readToken))
	defer public.Close()
	args := []string{"pr", "--dry-run", "--forge", "gitlab", "--repo", public.URL + "/" + forgetest.GitLabProject + ".git"}
	out := dryRun.run(0, append(args, usage()...)...)
	if !strings.Contains(out, "Right-size") || strings.Contains(strings.ToLower(out), "pull request") {
		t.Errorf("a dry run without a token must speak of merge requests:\n%s", out)
	}
	expect.Contains(t, run(1, "pr", token), "--forge-url, like https://example.com/gitlab")
	expect.Contains(t, run(0, "doctor", inJob, token), "reads the merge requests of acme/infra/fleet", "ok scopes", "until 2099-01-31", "ok push")
	expect.Contains(t, run(1, "doctor", inJob, "GITLAB_TOKEN="+s.readToken), "warning scopes", "serves snug verify", "failed push")
	s.person.(gitlabPerson).Configure(forgetest.GitLabSettings{Role: gitlab.ReporterPermissions})
	expect.Contains(t, run(1, "doctor", inJob, token), "warning scopes", "role below Developer", "failed push")
	expect.Equal(t, len(s.person.(gitlabPerson).TakeWrites()), 0)
}
