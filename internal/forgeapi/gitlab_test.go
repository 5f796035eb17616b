package forgeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

// startGitLab has merge request 1, from the branch topic.
func startGitLab(t *testing.T, p PullRequest) (*forgetest.GitLab, *Client) {
	t.Parallel()
	g := forgetest.StartGitLab(t, map[string]string{"a.yaml": "a: 1\n"})
	g.Commit("topic", map[string]string{"a.yaml": "a: 2\n"})
	p.Branch, p.Base = "topic", "main"
	_, err := connectGitLab(t, g).Create(t.Context(), p)
	expect.NoError(t, err)
	return g, connectGitLab(t, g) // which has not yet read the project's settings
}

func connectGitLab(t *testing.T, g *forgetest.GitLab) *Client {
	c, err := GitLabKind.Open(Options{URL: g.URL + "/api/v4/", Repository: forgetest.GitLabProject, Token: forgetest.GitLabToken})
	expect.NoError(t, err)
	return c
}

func TestLocateOnGitLab(t *testing.T) {
	for _, c := range []struct{ address, url, want string }{
		{"https://gitlab.com/acme/infra/fleet.git", "", "https://gitlab.com acme/infra/fleet"},
		{"ssh://git@altssh.gitlab.com:443/acme/infra/fleet.git", "", "https://gitlab.com acme/infra/fleet"},
		{"https://example.com/git/lab/acme/fleet.git", "https://example.com/git/lab/api/v4/", "https://example.com acme/fleet"},
		{"https://example.com/gitlabs/acme/fleet.git", "https://example.com/gitlab", "https://example.com gitlabs/acme/fleet"},
		{"git@example.com:gitlab/acme/fleet.git", "https://example.com/gitlab", "https://example.com gitlab/acme/fleet"},
	} {
		remote, err := gitrepo.ParseRemote(c.address)
		expect.NoError(t, err)
		site, _ := GitLabKind.Locate(remote)
		expect.Equal(t, site+" "+GitLabKind.Repository(remote, c.url), c.want)
	}
}

const commands = "/close\n/label ~x\n\n```\n/merge\n```\n\u2060/approve\n\r/TITLE taken\n`fixes #1`, Closes: issue http://host/-/issues/1"

func TestNoTextRunsACommandOnGitLab(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title", Body: commands})
	ctx, want := t.Context(), strings.ReplaceAll(commands, "\r", "")
	_, err := c.CreateIssue(ctx, "Issue", commands)
	expect.NoError(t, err)
	expect.NoError(t, c.UpdateIssue(ctx, Issue{Number: 1, State: Open, Body: commands}))
	expect.NoError(t, c.Update(ctx, PullRequest{Number: 1, Title: "Title", Body: commands}))
	expect.NoError(t, c.Finish(ctx, PullRequest{Number: 1}, []string{"cost"}, nil))
	expect.NoError(t, c.Comment(ctx, 1, commands))
	expect.NoError(t, c.EditComment(ctx, 1, 1, commands))
	exact := Suggestion{Path: "a.yaml", Line: 1, Text: "a: 3 # fixes #1, see /close", Body: "Why."}
	expect.NoError(t, c.Suggest(ctx, 1, g.Head("topic"), []Suggestion{{Path: "a.yaml", Line: 1, Text: "/close"}, exact}))
	g.Merge(1)

	expect.Equal(t, g.QuickActions(), nil)
	p, err := c.Get(ctx, 1)
	expect.NoError(t, err)
	comments, err := c.Comments(ctx, 1)
	expect.NoError(t, err)
	issues, err := c.OwnIssues(ctx, Open)
	if err != nil || len(issues) != 1 || len(comments) != 1 {
		t.Fatalf("want an open issue and a comment, got %+v, %+v, %v", issues, comments, err)
	}
	expect.Equal(t, []string{p.Body, comments[0].Body, issues[0].Body}, []string{want, want, want})
	suggestions, err := c.Suggestions(ctx, 1)
	expect.NoError(t, err)
	expect.Equal(t, suggestions, []Suggestion{exact})
}

func TestTheFakeGitLabRunsWhatIsNotMarked(t *testing.T) {
	g, _ := startGitLab(t, PullRequest{Title: "Title"})
	g.AddIssue("octocat", "Issue", "")
	url := g.URL + "/api/v4/projects/acme%2Finfra%2Ffleet/merge_requests/1"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, url, strings.NewReader(`{"description":"Fixes #1\n\r/label ~x"}`))
	expect.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+forgetest.GitLabToken)
	response, err := http.DefaultClient.Do(request)
	expect.NoError(t, err)
	expect.NoError(t, response.Body.Close())
	g.Merge(1)
	expect.Equal(t, fmt.Sprint(g.QuickActions(), g.MergeRequests()[0].Labels, g.Issues()[0].State), "[/label ~x] [x]closed")
}

func TestMarksLeaveNoCommandAndComeOff(t *testing.T) {
	command := regexp.MustCompile(`(?mi)^/|\b(fix|closes):? +(issue +)?(a/b)?#1`)
	pieces := []string{"/", "\n", "\r", mark, " ", "fix", "Closes", ":", "issue ", "#1", "a/b", "`", "fix #1", ","}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "text"), "")
		sent := descriptionMarks.add(text)
		if command.MatchString(sent) || descriptionMarks.remove(sent) != strings.ReplaceAll(text, "\r", "") {
			t.Fatalf("%q is sent as %q, and read as %q", text, sent, descriptionMarks.remove(sent))
		}
	})
}

func TestATitleKeepsGitLabsDraftAsAPersonLeftIt(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "[Draft] One", Draft: true})
	retitle := func(title, want string) {
		t.Helper()
		expect.NoError(t, c.Update(t.Context(), PullRequest{Number: 1, Title: title}))
		expect.Equal(t, g.MergeRequests()[0].Title, want)
	}
	retitle("Two", "[Draft] Two")
	g.Change(1, func(m *forgetest.MergeRequest) { m.Title = "Ready" })
	retitle("draft: (Draft) Three", "Three")
	retitle(strings.Repeat("é", 300), strings.Repeat("é", gitlabMaxTitle))
}

func TestASuggestionFindsItsLineInGitLabsDiff(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprintf("key%d: value\n", i))
	}
	g.Commit("main", map[string]string{"old.yaml": strings.Join(lines, "")})
	lines[1], lines[20] = "", "one: 1\ntwo: 2\nthree: 3\n"
	g.Commit("moved", map[string]string{"old.yaml": "", "new.yaml": strings.Join(lines, "")})
	number := g.Add(forgetest.MergeRequest{Author: "octocat", Branch: "moved"})
	want := []Suggestion{{Path: "absent.yaml", Line: 1, Text: "a: 1", Body: "Why."}}
	for _, line := range []int{1, 2, 10, 19, 20, 22, 23, 31} {
		want = append(want, Suggestion{Path: "new.yaml", Line: line, Text: "a: 1", Body: "Why."})
	}
	if err := c.Suggest(t.Context(), number, g.Head("moved"), want); !errors.Is(err, ErrRejected) {
		t.Errorf("a file that is not in the diff: %v", err)
	}
	got, err := c.Suggestions(t.Context(), number)
	expect.NoError(t, err)
	expect.Equal(t, got, want[1:])
}

func TestGitLabsListsAreReadToTheirEnd(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	for i := range 2 * gitlabPageSize {
		g.Add(forgetest.MergeRequest{Author: "octocat", Branch: fmt.Sprint("b", i), Fork: i == 0})
	}
	g.Change(1, func(m *forgetest.MergeRequest) { m.State = "locked" })
	open, err := c.ListOpen(t.Context(), "main")
	if err != nil || len(open) != 2*gitlabPageSize || !open[len(open)-1].Mine || open[0].Mine {
		t.Errorf("want all but the fork's, and snug's own last: got %d, %v", len(open), err)
	}
}

func TestGitLabsRateLimit(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	failOnce := func(fault *forgetest.Fault) {
		g.TakeWrites()
		g.Intercept(func(string) *forgetest.Fault {
			g.Intercept(nil)
			return fault
		})
	}
	failOnce(&forgetest.Fault{Status: http.StatusTooManyRequests, Message: "Retry later"})
	expect.NoError(t, c.Comment(t.Context(), 1, "/close"))
	expect.Equal(t, g.MergeRequests()[0].Notes[0].Body, mark+"/close")

	failOnce(&forgetest.Fault{Status: http.StatusBadGateway, After: true})
	if err := c.Comment(t.Context(), 1, "once"); err == nil || len(g.TakeWrites()) != 1 {
		t.Errorf("a write that may have been carried out must fail, unrepeated: %v", err)
	}
	failOnce(&forgetest.Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {fmt.Sprint(time.Hour.Seconds())}}})
	if err := c.Comment(t.Context(), 1, "late"); failure.ScopeOf(err) != failure.Run || !strings.Contains(err.Error(), "run again after") {
		t.Errorf("a limit of an hour: %v", err)
	}
}

func TestAutoMergeOnGitLabNeverMerges(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	ctx := t.Context()
	g.Configure(forgetest.GitLabSettings{PipelineMustSucceed: true, MergeTrains: true})
	rules, err := c.MergeRules(ctx, "main")
	expect.NoError(t, err)
	enable := func() error { return c.EnableAutoMerge(ctx, 1, g.Head("topic"), rules) }
	stops := func(want int) {
		t.Helper()
		g.MergeRequests() // GitLab catches up
		if found, err := c.AutoMerge(ctx, 1); err != nil || found != (AutoMerge{Stops: want}) {
			t.Fatalf("got %+v, %v; want it off after %d stops", found, err, want)
		}
	}
	expect.NoError(t, enable())
	g.Commit("topic", map[string]string{"a.yaml": "a: 3\n"})
	stops(0)
	expect.NoError(t, enable())
	g.Change(1, func(m *forgetest.MergeRequest) { m.State = "locked" })
	expect.Contains(t, fmt.Sprint(c.DisableAutoMerge(ctx, 1, AutoMerge{})), "has not turned it off")
	g.Change(1, func(m *forgetest.MergeRequest) { m.State = "opened" })
	expect.NoError(t, c.DisableAutoMerge(ctx, 1, AutoMerge{}))
	stops(1)

	g.Pass(1)
	expect.Contains(t, fmt.Sprint(enable()), "merge it yourself")
	g.Commit("main", map[string]string{"b.yaml": "b: 1\n"})
	g.Configure(forgetest.GitLabSettings{PipelineMustSucceed: true, FastForward: true})
	expect.Contains(t, fmt.Sprint(enable()), "needs a rebase")
	expect.Equal(t, g.MergeRequests()[0].State, "opened")
}

func TestAPushToTheBaseIsNobodysStopOfAutoMerge(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	g.Configure(forgetest.GitLabSettings{PipelineMustSucceed: true, FastForward: true})
	expect.NoError(t, c.EnableAutoMerge(t.Context(), 1, g.Head("topic"), MergeRules{required: true}))
	g.Commit("main", map[string]string{"b.yaml": "b: 1\n"})
	expect.Contains(t, fmt.Sprint(g.MergeRequests()[0].Notes), "target branch was updated")
	if found, err := c.AutoMerge(t.Context(), 1); err != nil || found != (AutoMerge{}) {
		t.Errorf("got %+v, %v; want it off, with no stop", found, err)
	}
}

func TestAutoMergeWhereGitLabRequiresASquash(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	g.Configure(forgetest.GitLabSettings{PipelineMustSucceed: true, Squash: true})
	g.Commit("second", map[string]string{"b.yaml": "b: 1\n"})
	_, err := c.Create(t.Context(), PullRequest{Title: "Squashed", Branch: "second", Base: "main"})
	expect.NoError(t, err)
	expect.NoError(t, c.EnableAutoMerge(t.Context(), 2, g.Head("second"), MergeRules{required: true}))
	g.Pass(2)
	expect.Equal(t, g.MergeRequests()[1].State, "merged")
}

func TestAGitLabThatTriesToMergeWithoutTheApproval(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	g.Configure(forgetest.GitLabSettings{ApprovalOn: "main", MergesOncePassed: true})
	err := c.EnableAutoMerge(t.Context(), 1, g.Head("topic"), MergeRules{required: true})
	expect.Equal(t, failure.ScopeOf(err), failure.Refused)
	expect.Contains(t, err.Error(), "not_approved, so merge it yourself")
}

func TestAGroupWithoutMentionsIsNotTakenForAsked(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	g.Configure(forgetest.GitLabSettings{NoMentions: true})
	err := c.Finish(t.Context(), PullRequest{Number: 1}, nil, []string{forgetest.GitLabGroup})
	expect.Contains(t, fmt.Sprint(err), "Group mentions are disabled")
	expect.Equal(t, len(g.MergeRequests()[0].Notes), 0)
}

func TestALimitThatGitLabOnlyAnnouncesCausesNoPause(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	g.Configure(forgetest.GitLabSettings{PerMinute: 1})
	// The library's limiter fails at once if its pause, here 90 seconds, would pass the deadline.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := c.ListOpen(ctx, "main")
	expect.NoError(t, err)
}

func TestADiffThatGitLabDoesNotCompute(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Title"})
	g.MergeRequests() // GitLab catches up
	g.Configure(forgetest.GitLabSettings{StuckDiffs: true})
	g.Commit("topic", map[string]string{"a.yaml": "a: 3\n"})
	p, err := c.Get(t.Context(), 1)
	expect.NoError(t, err)
	expect.Equal(t, p.Commit, g.Head("topic"))
	err = c.Suggest(t.Context(), 1, p.Commit, []Suggestion{{Path: "a.yaml", Line: 1, Text: "a: 4"}})
	if failure.ScopeOf(err) != failure.Refused || !strings.Contains(err.Error(), "not computed the diff") {
		t.Errorf("got %v", err)
	}
}

func TestGitLabDeletesAMergedBranchIfTheProjectDoes(t *testing.T) {
	g, c := startGitLab(t, PullRequest{Title: "Kept"})
	g.Configure(forgetest.GitLabSettings{DeleteBranches: true})
	g.Commit("second", map[string]string{"b.yaml": "b: 1\n"})
	_, err := c.Create(t.Context(), PullRequest{Title: "Deleted", Branch: "second", Base: "main"})
	expect.NoError(t, err)
	g.Merge(1)
	g.Merge(2)
	expect.Equal(t, g.Git("branch", "--format=%(refname:short)"), "main\ntopic")
}
