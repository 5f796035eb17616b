package forgeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"code.gitea.io/sdk/gitea"
	"github.com/google/go-github/v62/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/secret"
)

// An Issue is Open or Closed.
type Issue struct {
	Number      int
	URL         string
	State       State
	Title, Body string
}

// An issueBackend is the part of a backend that is about issues.
type issueBackend interface {
	hasIssues(ctx context.Context) (bool, error)
	// ownIssues leaves out pull requests, and the issues of other accounts.
	ownIssues(ctx context.Context, state State) ([]Issue, error)
	createIssue(ctx context.Context, title, body string) (Issue, error)
	updateIssue(ctx context.Context, i Issue) error
}

// HasIssues reports whether the repository keeps issues on the forge.
func (c *Client) HasIssues(ctx context.Context) (bool, error) {
	has, err := c.api.hasIssues(ctx)
	return has, c.conn.explain("read the repository's settings", err)
}

// OwnIssues returns those that the token's account opened, oldest first.
func (c *Client) OwnIssues(ctx context.Context, state State) ([]Issue, error) {
	const doing = "list issues"
	all, err := withLogin(ctx, c, doing, func() ([]Issue, error) {
		all, err := c.api.ownIssues(ctx, state)
		return all, c.conn.explainIssues(doing, err)
	})
	slices.SortFunc(all, func(a, b Issue) int { return a.Number - b.Number })
	// A new issue between two requests moves one to the next page.
	return slices.CompactFunc(all, func(a, b Issue) bool { return a.Number == b.Number }), err
}

// CreateIssue opens an issue.
func (c *Client) CreateIssue(ctx context.Context, title, body string) (Issue, error) {
	made, err := c.api.createIssue(ctx, title, body)
	return made, c.conn.explainIssues("open an issue", err)
}

// UpdateIssue sets the body and the state in one call. The title stays.
func (c *Client) UpdateIssue(ctx context.Context, i Issue) error {
	return c.conn.explainIssues(fmt.Sprintf("update issue %d", i.Number), c.api.updateIssue(ctx, i))
}

// explainIssues is explain with the remedy for issues. Where they are turned off, GitHub answers 410, GitLab 403 and Gitea 404.
func (c *connection) explainIssues(doing string, err error) error {
	r, _ := errors.AsType[refusal](err)
	_, known := failure.Known(r.message)
	if known != 0 || !slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}, r.status) {
		return c.explain(doing, err)
	}
	r.message = secret.New(c.token).Hide(r.message)
	remedy := cmp.Or(c.issuesPermission,
		"turn on issues in the repository's settings, and give the token write access to them (in a workflow, issues: write)")
	text := fmt.Sprintf("%s (%s at %s): %v: %s", doing, c.repository(), c.host, r, remedy)
	return explained{kind: r.kind(), scope: failure.Refused, text: text}
}

func (g *githubAPI) hasIssues(ctx context.Context) (bool, error) {
	repository, _, err := g.client.Repositories.Get(ctx, g.owner, g.name)
	return repository.GetHasIssues(), githubError(err)
}

func (g *githubAPI) ownIssues(ctx context.Context, state State) (all []Issue, err error) {
	found, err := githubPages(func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		filter := &github.IssueListByRepoOptions{State: string(state), Creator: g.login, ListOptions: page}
		return g.client.Issues.ListByRepo(ctx, g.owner, g.name, filter)
	})
	for _, raw := range found {
		if !raw.IsPullRequest() && g.isMe(raw.GetUser().GetLogin()) {
			all = append(all, githubIssue(raw))
		}
	}
	return all, err
}

func githubIssue(raw *github.Issue) Issue {
	return Issue{raw.GetNumber(), raw.GetHTMLURL(), State(raw.GetState()), raw.GetTitle(), raw.GetBody()}
}

func (g *githubAPI) createIssue(ctx context.Context, title, body string) (Issue, error) {
	raw, _, err := g.client.Issues.Create(ctx, g.owner, g.name, &github.IssueRequest{Title: &title, Body: &body})
	return githubIssue(raw), githubError(err)
}

func (g *githubAPI) updateIssue(ctx context.Context, i Issue) error {
	_, _, err := g.client.Issues.Edit(ctx, g.owner, g.name, i.Number, &github.IssueRequest{Body: &i.Body, State: new(string(i.State))})
	return githubError(err)
}

func (g *giteaAPI) hasIssues(ctx context.Context) (bool, error) {
	repository, err := fromGitea(g.with(ctx).GetRepo(g.owner, g.name))
	return err == nil && repository.HasIssues && repository.ExternalTracker == nil, err
}

func (g *giteaAPI) ownIssues(ctx context.Context, state State) (all []Issue, err error) {
	found, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Issue, error) {
		filter := gitea.ListIssueOption{ListOptions: page, State: gitea.StateType(state), Type: gitea.IssueTypeIssue, CreatedBy: g.login}
		return fromGitea(g.with(ctx).ListRepoIssues(g.owner, g.name, filter))
	})
	for _, raw := range found {
		if raw.PullRequest == nil && g.isMyUser(raw.Poster) {
			all = append(all, giteaIssue(raw))
		}
	}
	return all, err
}

func giteaIssue(raw *gitea.Issue) Issue {
	return Issue{int(raw.Index), raw.HTMLURL, State(raw.State), raw.Title, raw.Body}
}

func (g *giteaAPI) createIssue(ctx context.Context, title, body string) (Issue, error) {
	raw, err := fromGitea(g.with(ctx).CreateIssue(g.owner, g.name, gitea.CreateIssueOption{Title: title, Body: body}))
	if err != nil {
		return Issue{}, err
	}
	return giteaIssue(raw), nil
}

func (g *giteaAPI) updateIssue(ctx context.Context, i Issue) error {
	edit := gitea.EditIssueOption{Body: &i.Body, State: new(gitea.StateType(i.State))}
	_, err := fromGitea(g.with(ctx).EditIssue(g.owner, g.name, int64(i.Number), edit))
	return err
}

func (g *gitlabAPI) hasIssues(ctx context.Context) (bool, error) {
	project, err := g.project(ctx)
	return err == nil && project.IssuesAccessLevel != gitlab.DisabledAccessControl, err
}

func (g *gitlabAPI) ownIssues(ctx context.Context, state State) (all []Issue, err error) {
	filter := gitlab.ListProjectIssuesOptions{State: new("closed"), AuthorID: &g.userID}
	if state == Open {
		filter.State = new("opened")
	}
	found, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.Issue, *gitlab.Response, error) {
		filter.ListOptions = page
		return g.client.Issues.ListProjectIssues(g.path, &filter, gitlab.WithContext(ctx))
	})
	for _, raw := range found {
		if raw.Author != nil && g.isMe(raw.Author.Username) {
			all = append(all, gitlabIssue(raw))
		}
	}
	return all, err
}

func gitlabIssue(raw *gitlab.Issue) Issue {
	return Issue{int(raw.IID), raw.WebURL, gitlabState(raw.State), raw.Title, descriptionMarks.remove(raw.Description)}
}

func (g *gitlabAPI) createIssue(ctx context.Context, title, body string) (Issue, error) {
	issue := &gitlab.CreateIssueOptions{Title: &title, Description: &body}
	raw, err := fromGitLab(g.client.Issues.CreateIssue(g.path, issue, gitlab.WithContext(ctx)))
	if err != nil {
		return Issue{}, err
	}
	return gitlabIssue(raw), nil
}

func (g *gitlabAPI) updateIssue(ctx context.Context, i Issue) error {
	edit := &gitlab.UpdateIssueOptions{Description: &i.Body, StateEvent: new("close")}
	if i.State == Open {
		edit.StateEvent = new("reopen") // which does nothing to an open one
	}
	_, err := fromGitLab(g.client.Issues.UpdateIssue(g.path, int64(i.Number), edit, gitlab.WithContext(ctx)))
	return err
}
