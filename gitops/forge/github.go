package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

const (
	pageSize       = 100              // the most that GitHub gives
	requestTimeout = 60 * time.Second // GitHub itself gives up after ten seconds
)

// Options name a repository on a forge.
type Options struct {
	URL        string // of the site or of its API; "" is github.com
	Repository string // owner/name
	Token      string
}

// GitHub is a repository on github.com or GitHub Enterprise Server. It is not
// safe for concurrent use.
type GitHub struct {
	client      *github.Client
	owner, name string
	token       string
	login       string // whose token it is, once asked
}

// NewGitHub checks the options. It sends no request.
func NewGitHub(o Options) (*GitHub, error) {
	owner, name, _ := strings.Cut(o.Repository, "/")
	if owner == "" || name == "" || strings.ContainsAny(owner+name, "/?#% ") {
		return nil, fmt.Errorf("%q does not name a repository: its address must end in owner/name", o.Repository)
	}
	if o.Token == "" || strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("no usable token: set SNUG_TOKEN or GITHUB_TOKEN to one that may write contents and pull requests")
	}
	api, err := apiURL(cmp.Or(o.URL, "https://github.com"))
	if err != nil {
		return nil, err
	}
	// go-github adds the token to every request, so also to a redirected one.
	client := github.NewClient(&http.Client{Timeout: requestTimeout, CheckRedirect: checkRedirect}).WithAuthToken(o.Token)
	client.BaseURL, client.UserAgent = api, "snug"
	return &GitHub{client: client, owner: owner, name: name, token: o.Token}, nil
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	const most = 5 // a renamed repository takes one
	if first := via[0]; next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method || len(via) > most {
		return fmt.Errorf("redirected to %s://%s, which snug does not follow", next.URL.Scheme, next.URL.Host)
	}
	return nil
}

func apiURL(site string) (*url.URL, error) {
	u, err := url.Parse(site)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("the forge's URL is not usable: write --forge-url like https://github.example.com, with no credentials in it")
	}
	u.Host, u.Path = strings.ToLower(u.Host), strings.TrimRight(u.Path, "/")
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

// ListOpen returns the open pull requests to base, newest first.
func (g *GitHub) ListOpen(ctx context.Context, base string) ([]PullRequest, error) {
	return g.list(ctx, github.PullRequestListOptions{State: "open", Base: base})
}

// ListEnded returns the merged and closed pull requests from branch to base, newest first.
func (g *GitHub) ListEnded(ctx context.Context, base, branch string) ([]PullRequest, error) {
	return g.list(ctx, github.PullRequestListOptions{State: "closed", Base: base, Head: g.owner + ":" + branch})
}

func (g *GitHub) list(ctx context.Context, filter github.PullRequestListOptions) ([]PullRequest, error) {
	if err := g.identify(ctx); err != nil {
		return nil, err
	}
	var all []PullRequest
	for filter.PerPage = pageSize; ; {
		page, response, err := g.client.PullRequests.List(ctx, g.owner, g.name, &filter)
		if err != nil {
			return nil, g.explain("list pull requests", err)
		}
		for _, p := range page {
			if strings.EqualFold(p.GetHead().GetRepo().GetFullName(), p.GetBase().GetRepo().GetFullName()) {
				all = append(all, g.convert(p))
			}
		}
		if response.NextPage <= filter.Page {
			return all, nil
		}
		filter.Page = response.NextPage
	}
}

func (g *GitHub) convert(p *github.PullRequest) PullRequest {
	state := State(p.GetState())
	if p.MergedAt != nil { // a list has no "merged" field
		state = Merged
	}
	return PullRequest{
		Number: p.GetNumber(), URL: p.GetHTMLURL(), State: state, Title: p.GetTitle(), Body: p.GetBody(),
		Branch: p.GetHead().GetRef(), Base: p.GetBase().GetRef(), Commit: p.GetHead().GetSHA(),
		Mine: strings.EqualFold(p.GetUser().GetLogin(), g.login),
	}
}

// Create opens a pull request with p's title, body, branch and base.
func (g *GitHub) Create(ctx context.Context, p PullRequest) (PullRequest, error) {
	if err := g.identify(ctx); err != nil {
		return PullRequest{}, err
	}
	made, _, err := g.client.PullRequests.Create(ctx, g.owner, g.name,
		&github.NewPullRequest{Title: &p.Title, Body: &p.Body, Head: &p.Branch, Base: &p.Base})
	if err != nil {
		return PullRequest{}, g.explain("open a pull request from "+p.Branch, err)
	}
	return g.convert(made), nil
}

// Update sets a pull request's title and body and, if p is Closed, closes it in
// the same call. It never reopens one.
func (g *GitHub) Update(ctx context.Context, p PullRequest) error {
	edit := &github.PullRequest{Title: &p.Title, Body: &p.Body}
	if p.State == Closed {
		edit.State = github.String("closed")
	}
	_, _, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, p.Number, edit)
	return g.explain(fmt.Sprintf("update pull request %d", p.Number), err)
}

// Comments returns a pull request's conversation, oldest first.
func (g *GitHub) Comments(ctx context.Context, number int) ([]Comment, error) {
	if err := g.identify(ctx); err != nil {
		return nil, err
	}
	var all []Comment
	for options := (github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: pageSize}}); ; {
		page, response, err := g.client.Issues.ListComments(ctx, g.owner, g.name, number, &options)
		if err != nil {
			return nil, g.explain(fmt.Sprintf("read the comments of pull request %d", number), err)
		}
		for _, c := range page {
			all = append(all, Comment{Body: c.GetBody(), Mine: strings.EqualFold(c.GetUser().GetLogin(), g.login)})
		}
		if response.NextPage <= options.Page {
			return all, nil
		}
		options.Page = response.NextPage
	}
}

// Comment adds to a pull request's conversation.
func (g *GitHub) Comment(ctx context.Context, number int, body string) error {
	_, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, number, &github.IssueComment{Body: &body})
	return g.explain(fmt.Sprintf("comment on pull request %d", number), err)
}

// identify learns whose token this is. The REST API tells only a user's token;
// that of a workflow or an App must ask GraphQL.
func (g *GitHub) identify(ctx context.Context) error {
	if g.login != "" {
		return nil
	}
	user, _, err := g.client.Users.Get(ctx, "")
	login := user.GetLogin()
	if status(err) == http.StatusForbidden {
		login, err = g.botLogin(ctx)
	}
	if err == nil && login == "" {
		err = errors.New("the answer names no account")
	}
	g.login = login
	return g.explain("identify the token", err)
}

func (g *GitHub) botLogin(ctx context.Context) (string, error) {
	// This resolves to /graphql on github.com and /api/graphql on Enterprise Server.
	request, err := g.client.NewRequest(http.MethodPost, "../graphql", json.RawMessage(`{"query":"{viewer{login}}"}`))
	if err != nil {
		return "", err
	}
	var answer struct {
		Data struct{ Viewer struct{ Login string } }
	}
	if _, err := g.client.Do(ctx, request, &answer); err != nil || answer.Data.Viewer.Login == "" {
		return "", err
	}
	return strings.TrimSuffix(answer.Data.Viewer.Login, "[bot]") + "[bot]", nil
}
