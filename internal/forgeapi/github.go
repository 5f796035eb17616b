package forgeapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

const pageSize = 100 // the most that GitHub gives

// GitHubKind is github.com and GitHub Enterprise Server.
var GitHubKind = &Kind{
	Name:          "github",
	Title:         "GitHub",
	MaxBody:       65536, // its limit counts characters
	Mermaid:       true,
	GitUser:       "x-access-token", // which an App's token needs
	TokenVariable: "GITHUB_TOKEN",
	SiteVariable:  "GITHUB_SERVER_URL",
	PublicSite:    "https://github.com",
	Locate:        locateOnGitHub,
	Workflows: Workflows{
		MergeQueue: true,
		Setup: `On GitHub, turn on Settings > Actions > General > "Allow GitHub Actions to create and approve pull requests". ` +
			"If your copy of snug is private, let this repository use it, under Access on the same page of the copy.",
	},

	tokenRemedy: "one that may write contents and pull requests",
	suggestion:  "suggestion",
	newBackend:  newGitHub,
}

func locateOnGitHub(remote gitrepo.Remote) (site, repository string) {
	site, repository = locateOwnerAndName(remote)
	if remote.IsSSH() && site == "https://ssh.github.com" { // SSH on port 443
		site = "https://github.com"
	}
	return site, repository
}

type githubAPI struct {
	*connection
	client *github.Client
	app    *installation // nil with a token
}

func newGitHub(conn *connection, o Options) (backend, error) {
	api, err := apiURL(cmp.Or(o.URL, "https://github.com"))
	if err != nil {
		return nil, err
	}
	conn.host = api.Host
	g := &githubAPI{connection: conn}
	g.client = newGitHubClient(api, authorizer{g})
	if o.App != nil {
		conn.permission = "give the App write access to contents and pull requests, and accept that in its installation"
		g.app, err = newInstallation(*o.App, api, conn.retrier)
		return g, err
	}
	conn.token = o.Token
	conn.permission = "give the token write access to contents and pull requests (in a workflow, contents: write and pull-requests: write)"
	return g, conn.checkToken(o.Token)
}

func newGitHubClient(api *url.URL, transport http.RoundTripper) *github.Client {
	client := github.NewClient(newHTTPClient(transport))
	client.BaseURL, client.UserAgent = api, "snug"
	return client
}

func apiURL(site string) (*url.URL, error) {
	u, err := parseSite(site)
	if err != nil {
		return nil, err
	}
	host := strings.TrimPrefix(strings.TrimPrefix(u.Hostname(), "api."), "www.")
	switch {
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return &url.URL{Scheme: "https", Host: "api." + host, Path: "/"}, nil
	case !strings.HasSuffix(u.Path, "/api/v3"):
		u.Path += "/api/v3"
	}
	u.Path += "/"
	return u, nil
}

// githubError turns an error status into a [refusal].
func githubError(err error) error {
	e, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok || e.Response == nil {
		return err
	}
	r := refusal{status: e.Response.StatusCode, message: e.Message, accepts: e.Response.Header.Get("X-Accepted-GitHub-Permissions")}
	for _, detail := range e.Errors {
		r.message += "; " + cmp.Or(detail.Message, detail.Field+" is "+detail.Code)
	}
	return r
}

func githubPages[T any](get func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	return everyPage(func(page int) ([]T, int, error) {
		items, response, err := get(github.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, 0, githubError(err)
		}
		return items, response.NextPage, nil
	})
}

func (g *githubAPI) listOpen(ctx context.Context, base string) ([]PullRequest, error) {
	return g.list(ctx, github.PullRequestListOptions{State: "open", Base: base})
}

func (g *githubAPI) listEnded(ctx context.Context, base, branch string) ([]PullRequest, error) {
	return g.list(ctx, github.PullRequestListOptions{State: "closed", Base: base, Head: g.owner + ":" + branch})
}

func (g *githubAPI) list(ctx context.Context, filter github.PullRequestListOptions) ([]PullRequest, error) {
	found, err := githubPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		filter.ListOptions = page
		return g.client.PullRequests.List(ctx, g.owner, g.name, &filter)
	})
	return convert.Slice(found, g.convert), err
}

func (g *githubAPI) get(ctx context.Context, number int) (PullRequest, error) {
	raw, _, err := g.client.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return PullRequest{}, githubError(err)
	}
	return g.convert(raw), nil
}

func (g *githubAPI) convert(raw *github.PullRequest) PullRequest {
	head, base := raw.GetHead(), raw.GetBase()
	p := PullRequest{
		Number: raw.GetNumber(), URL: raw.GetHTMLURL(), State: State(raw.GetState()), Title: raw.GetTitle(), Body: raw.GetBody(),
		Branch: head.GetRef(), Base: base.GetRef(), Commit: head.GetSHA(), BaseCommit: base.GetSHA(),
		Mine: g.isMe(raw.GetUser().GetLogin()), Draft: raw.GetDraft(),
		Fork: !strings.EqualFold(head.GetRepo().GetFullName(), base.GetRepo().GetFullName()),
	}
	if raw.MergedAt != nil { // a list has no "merged" field
		p.State = Merged
	}
	for _, label := range raw.Labels {
		p.Labels = append(p.Labels, label.GetName())
	}
	for _, user := range raw.RequestedReviewers {
		p.Reviewers = append(p.Reviewers, user.GetLogin())
	}
	for _, team := range raw.RequestedTeams {
		p.Reviewers = append(p.Reviewers, g.owner+"/"+team.GetSlug())
	}
	return p
}

func (g *githubAPI) create(ctx context.Context, p PullRequest) (PullRequest, error) {
	request := &github.NewPullRequest{Title: &p.Title, Body: &p.Body, Head: &p.Branch, Base: &p.Base, Draft: &p.Draft}
	raw, _, err := g.client.PullRequests.Create(ctx, g.owner, g.name, request)
	if err != nil {
		return PullRequest{}, githubError(err)
	}
	return g.convert(raw), nil
}

func (g *githubAPI) update(ctx context.Context, p PullRequest) error {
	edit := &github.PullRequest{Title: &p.Title, Body: &p.Body}
	if p.State == Closed {
		edit.State = new("closed")
	}
	_, _, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, p.Number, edit)
	return githubError(err)
}

func (g *githubAPI) events(ctx context.Context, number int) ([]*github.IssueEvent, error) {
	return githubPages(func(page github.ListOptions) ([]*github.IssueEvent, *github.Response, error) {
		return g.client.Issues.ListIssueEvents(ctx, g.owner, g.name, number, &page)
	})
}

func (g *githubAPI) history(ctx context.Context, number int) (labels, reviewers []string, err error) {
	events, err := g.events(ctx, number)
	for _, e := range events {
		labels = append(labels, e.GetLabel().GetName())
		reviewers = append(reviewers, e.GetRequestedReviewer().GetLogin(), "/"+e.GetRequestedTeam().GetSlug())
	}
	return labels, reviewers, err
}

func (g *githubAPI) addLabels(ctx context.Context, number int, names []string) error {
	_, _, err := g.client.Issues.AddLabelsToIssue(ctx, g.owner, g.name, number, names)
	return githubError(err)
}

func (g *githubAPI) requestReview(ctx context.Context, number int, reviewer string) error {
	users, teams := userOrTeam(reviewer)
	request := github.ReviewersRequest{Reviewers: users, TeamReviewers: teams}
	_, _, err := g.client.PullRequests.RequestReviewers(ctx, g.owner, g.name, number, request)
	return githubError(err)
}

func (g *githubAPI) comments(ctx context.Context, number int) ([]Comment, error) {
	found, err := githubPages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.client.Issues.ListComments(ctx, g.owner, g.name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
	var all []Comment
	for _, c := range found {
		all = append(all, Comment{ID: c.GetID(), Body: c.GetBody(), Mine: g.isMe(c.GetUser().GetLogin())})
	}
	return all, err
}

func (g *githubAPI) comment(ctx context.Context, number int, body string) error {
	_, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, number, &github.IssueComment{Body: &body})
	return githubError(err)
}

func (g *githubAPI) editComment(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.client.Issues.EditComment(ctx, g.owner, g.name, id, &github.IssueComment{Body: &body})
	return githubError(err)
}

func (g *githubAPI) review(ctx context.Context, number int, commit string, comments []lineComment) error {
	review := &github.PullRequestReviewRequest{CommitID: &commit, Event: new("COMMENT"), Body: new(reviewBody)}
	for _, c := range comments {
		draft := &github.DraftReviewComment{Path: &c.path, Line: &c.line, Side: new("RIGHT"), Body: &c.body}
		review.Comments = append(review.Comments, draft)
	}
	_, _, err := g.client.PullRequests.CreateReview(ctx, g.owner, g.name, number, review)
	return githubError(err)
}

func (g *githubAPI) ownLineComments(ctx context.Context, number int) ([]lineComment, error) {
	found, err := githubPages(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return g.client.PullRequests.ListComments(ctx, g.owner, g.name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
	var all []lineComment
	for _, c := range found {
		if g.isMe(c.GetUser().GetLogin()) {
			all = append(all, lineComment{c.GetPath(), c.GetLine(), c.GetBody()})
		}
	}
	return all, err
}
