package forgeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/oauth2"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

const (
	gitlabSite     = "https://gitlab.com"
	gitlabAPIPath  = "/api/v4"
	gitlabPageSize = 100 // the most that it gives
	gitlabMaxTitle = 255 // characters
	jobTokenPrefix = "glcbt-"
)

const gitlabTokenRemedy = "a project, group or personal access token with the scope api and at least the role Developer"

// ErrJobToken refuses the token that GitLab gives each job of a pipeline.
var ErrJobToken = errors.New("a job token (CI_JOB_TOKEN) cannot open merge requests, comment, or tell whose it is: " +
	"set GITLAB_TOKEN to " + gitlabTokenRemedy)

// GitLab marks a draft by its title.
var gitlabDraft = regexp.MustCompile(`(?i)^((\[draft\]|\(draft\)|draft:)\s*)+`)

// GitLabKind is gitlab.com and self-managed GitLab.
var GitLabKind = &Kind{
	Name:          "gitlab",
	Title:         "GitLab",
	MaxBody:       65536, // more than anyone reads. It takes a million characters, which leaves room for the marks of gitlab_text.go
	Mermaid:       true,
	GitUser:       "oauth2", // which an OAuth token needs; any name serves the others
	TokenVariable: "GITLAB_TOKEN",
	SiteVariable:  "CI_SERVER_URL",
	PublicSite:    gitlabSite,
	Locate:        locateOnGitLab,

	mergeRequests: true,
	nestedGroups:  true,
	tokenRemedy:   gitlabTokenRemedy + "; a job token will not do",
	suggestion:    "suggestion:-0+0",
	newBackend:    newGitLab,
}

// locateOnGitLab takes the whole path for the project's, as nothing tells a site's prefix from a group. See [Kind.Repository].
func locateOnGitLab(remote gitrepo.Remote) (site, repository string) {
	if remote.IsLocal() {
		return locateOwnerAndName(remote)
	}
	site, repository = remote.Web()
	if remote.IsSSH() && site == "https://altssh.gitlab.com" { // SSH on port 443
		site = gitlabSite
	}
	return site, repository
}

type gitlabAPI struct {
	*connection
	path     string // of the project, which the API takes as its ID
	client   *gitlab.Client
	userID   int64           // of the login
	settings *gitlab.Project // nil until read
}

func newGitLab(conn *connection, o Options) (backend, error) {
	if o.App != nil {
		return nil, errors.New("a GitHub App cannot sign in to GitLab: set GITLAB_TOKEN instead")
	}
	if strings.HasPrefix(o.Token, jobTokenPrefix) {
		return nil, ErrJobToken
	}
	site, err := parseSite(cmp.Or(o.URL, gitlabSite))
	if err := errors.Join(err, conn.checkToken(o.Token)); err != nil {
		return nil, err
	}
	site.Path = strings.TrimSuffix(site.Path, gitlabAPIPath) + gitlabAPIPath
	conn.host, conn.token = site.Host, o.Token
	conn.permission = "give the token the scope api, and its account at least the role Developer in a project that is not archived"
	conn.issuesPermission = "turn on issues under Settings > General > Visibility, and give the token the scope api"
	g := &gitlabAPI{connection: conn, path: conn.repository()}
	token := gitlab.OAuthTokenSource{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: o.Token})}
	// The library's own retries would repeat a write that may have been carried out.
	g.client, err = gitlab.NewAuthSourceClient(token, gitlab.WithBaseURL(site.String()), gitlab.WithUserAgent("snug"),
		gitlab.WithHTTPClient(newHTTPClient(inertText{conn.retrier})), gitlab.WithoutRetries(), gitlab.WithCustomLimiter(unpaced{}))
	return g, err
}

// unpaced replaces the library's limiter, which would pause before each request without a word, and beyond [maxWait].
type unpaced struct{}

func (unpaced) Wait(context.Context) error { return nil }

// fromGitLab takes the results of a call to the library, and turns an error status into a [refusal].
func fromGitLab[T any](answer T, _ *gitlab.Response, err error) (T, error) {
	if refused, ok := errors.AsType[*gitlab.ErrorResponse](err); ok {
		// The library writes {"message": ["text"]} as {message: [text]}.
		message := strings.NewReplacer("{message: ", "", "{", "", "}", "", "[", "", "]", "").Replace(refused.Message)
		message = strings.TrimPrefix(message, fmt.Sprint(refused.StatusCode, " "))
		err = refusal{status: refused.StatusCode, message: message, invalid: refused.StatusCode == http.StatusBadRequest}
	}
	return answer, err
}

func gitlabPages[T any](get func(gitlab.ListOptions) ([]T, *gitlab.Response, error)) ([]T, error) {
	return everyPage(func(page int) ([]T, int, error) {
		items, response, err := get(gitlab.ListOptions{Page: int64(page), PerPage: gitlabPageSize})
		if _, err := fromGitLab(items, response, err); err != nil {
			return nil, 0, err
		}
		return items, int(response.NextPage), nil
	})
}

func (g *gitlabAPI) signIn(context.Context) error { return nil }

func (g *gitlabAPI) whoAmI(ctx context.Context) (string, error) {
	user, err := fromGitLab(g.client.Users.CurrentUser(gitlab.WithContext(ctx)))
	if status(err) == http.StatusNotFound {
		return "", endRun("found no GitLab API at %s: check --forge, and if the site is under a path, "+
			"give it with --forge-url, like https://example.com/gitlab", g.host)
	}
	if err != nil {
		return "", err
	}
	g.userID = user.ID
	return user.Username, nil
}

func (g *gitlabAPI) isMyUser(user *gitlab.BasicUser) bool {
	return user != nil && g.isMe(user.Username)
}

// project asks once.
func (g *gitlabAPI) project(ctx context.Context) (_ *gitlab.Project, err error) {
	if g.settings == nil {
		g.settings, err = fromGitLab(g.client.Projects.GetProject(g.path, nil, gitlab.WithContext(ctx)))
	}
	return g.settings, err
}

func (g *gitlabAPI) grant(ctx context.Context) (Grant, error) {
	var grant Grant
	token, err := fromGitLab(g.client.PersonalAccessTokens.GetSinglePersonalAccessToken(gitlab.WithContext(ctx)))
	if status(err) == http.StatusBadRequest { // an OAuth token has no such entry
		return grant, nil
	}
	if err != nil {
		return grant, err
	}
	grant.Text = "It has the scopes " + strings.Join(token.Scopes, ", ")
	if token.ExpiresAt != nil {
		grant.Text += ", until " + token.ExpiresAt.String()
	}
	grant.Text += "."
	member, err := fromGitLab(g.client.ProjectMembers.GetInheritedProjectMember(g.path, g.userID, gitlab.WithContext(ctx)))
	switch {
	case err != nil && status(err) != http.StatusNotFound: // an administrator need not be a member
		return grant, err
	case !slices.Contains(token.Scopes, "api") && !slices.Contains(token.Scopes, "granular"): // a fine-grained token does not tell
		grant.Lacks = "Without the scope api it serves snug verify, but opens no merge request and posts no review."
	case err == nil && member.AccessLevel < gitlab.DeveloperPermissions:
		grant.Lacks = "With a role below Developer it serves snug review and snug verify, but opens no merge request."
	}
	return grant, nil
}

// listOpen includes those that are locked, as one is while GitLab merges it.
func (g *gitlabAPI) listOpen(ctx context.Context, base string) ([]PullRequest, error) {
	opened, err := g.list(ctx, "opened", base, "")
	if err != nil {
		return nil, err
	}
	locked, err := g.list(ctx, "locked", base, "")
	return newestFirst(append(opened, locked...)), err
}

func (g *gitlabAPI) listEnded(ctx context.Context, base, branch string) ([]PullRequest, error) {
	all, err := g.list(ctx, "all", base, branch)
	return slices.DeleteFunc(newestFirst(all), func(p PullRequest) bool { return p.State == Open }), err
}

// newestFirst also drops repeats: a new merge request between two requests moves one to the next page.
func newestFirst(all []PullRequest) []PullRequest {
	slices.SortFunc(all, func(a, b PullRequest) int { return b.Number - a.Number })
	return slices.CompactFunc(all, func(a, b PullRequest) bool { return a.Number == b.Number })
}

func (g *gitlabAPI) list(ctx context.Context, state, base, branch string) ([]PullRequest, error) {
	filter := gitlab.ListProjectMergeRequestsOptions{State: &state}
	if base != "" {
		filter.TargetBranch = &base
	}
	if branch != "" {
		filter.SourceBranch = &branch
	}
	found, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		filter.ListOptions = page
		return g.client.MergeRequests.ListProjectMergeRequests(g.path, &filter, gitlab.WithContext(ctx))
	})
	return convert.Slice(found, g.convert), err
}

// closedPage has only those that were merged.
func (g *gitlabAPI) closedPage(ctx context.Context, page int) ([]Ended, error) {
	found, err := fromGitLab(g.client.MergeRequests.ListProjectMergeRequests(g.path, &gitlab.ListProjectMergeRequestsOptions{
		State: new("merged"), OrderBy: new("updated_at"), Sort: new("desc"),
		ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: gitlabPageSize},
	}, gitlab.WithContext(ctx)))
	return convert.Slice(found, func(raw *gitlab.BasicMergeRequest) Ended {
		// A fast-forward makes no merge commit: the base moves to the squashed commit, or else to the branch's head.
		commit := cmp.Or(raw.MergeCommitSHA, raw.SquashCommitSHA, raw.SHA)
		return Ended{g.convert(raw), orZero(raw.CreatedAt), orZero(raw.UpdatedAt), orZero(cmp.Or(raw.MergedAt, raw.UpdatedAt)), commit}
	}), err
}

func (g *gitlabAPI) mergeRequest(ctx context.Context, number int) (*gitlab.MergeRequest, error) {
	return fromGitLab(g.client.MergeRequests.GetMergeRequest(g.path, int64(number), nil, gitlab.WithContext(ctx)))
}

// withDiff waits for the diff of commit, or for any if that is "". GitLab computes one after a merge request is made, and after each push.
func (g *gitlabAPI) withDiff(ctx context.Context, number int, commit string) (raw *gitlab.MergeRequest, err error) {
	err = untilCaughtUp(ctx, func() error {
		raw, err = g.mergeRequest(ctx, number)
		if err == nil && raw.State == "opened" && (raw.DiffRefs.HeadSha == "" || commit != "" && raw.DiffRefs.HeadSha != commit) {
			return errNotYet
		}
		return err
	})
	if errors.Is(err, errNotYet) {
		err = refuse(fmt.Sprintf("GitLab has not computed the diff of merge request %d for this commit: run again", number))
	}
	return raw, err
}

func (g *gitlabAPI) get(ctx context.Context, number int) (PullRequest, error) {
	raw, err := g.withDiff(ctx, number, "")
	if err != nil {
		return PullRequest{}, err
	}
	p := g.convert(&raw.BasicMergeRequest)
	p.BaseCommit = raw.DiffRefs.StartSha
	if p.State != Open || p.Fork {
		return p, nil
	}
	// The merge request has the head of its last diff, which may be a push behind.
	branch, err := fromGitLab(g.client.Branches.GetBranch(g.path, p.Branch, gitlab.WithContext(ctx)))
	if status(err) == http.StatusNotFound {
		return p, nil
	}
	if err == nil && branch.Commit != nil {
		p.Commit = branch.Commit.ID
	}
	return p, err
}

func (g *gitlabAPI) convert(raw *gitlab.BasicMergeRequest) PullRequest {
	p := PullRequest{
		Number: int(raw.IID), URL: raw.WebURL, State: gitlabState(raw.State), Mine: g.isMyUser(raw.Author),
		Title: gitlabDraft.ReplaceAllString(raw.Title, ""), Draft: raw.Draft, Body: descriptionMarks.remove(raw.Description),
		Branch: raw.SourceBranch, Base: raw.TargetBranch, Commit: raw.SHA, Fork: raw.SourceProjectID != raw.TargetProjectID,
	}
	p.Labels = append(p.Labels, raw.Labels...)
	for _, user := range raw.Reviewers {
		p.Reviewers = append(p.Reviewers, user.Username)
	}
	return p
}

func gitlabState(state string) State {
	if state == "opened" || state == "locked" {
		return Open
	}
	return State(state)
}

// create follows the project's choices on deleting merged branches and on squashing, which older versions apply only in their own form.
func (g *gitlabAPI) create(ctx context.Context, p PullRequest) (made PullRequest, err error) {
	project, err := g.project(ctx)
	if err != nil {
		return made, err
	}
	if p.Draft && !gitlabDraft.MatchString(p.Title) {
		p.Title = "Draft: " + p.Title
	}
	request := &gitlab.CreateMergeRequestOptions{
		Title: gitlabTitle(p.Title), Description: &p.Body, SourceBranch: &p.Branch, TargetBranch: &p.Base,
		RemoveSourceBranch: &project.RemoveSourceBranchAfterMerge,
	}
	// Where squashing is required, auto-merge fails without this. It is never false, as a branch's own rule may require it.
	if project.SquashOption == gitlab.SquashOptionAlways || project.SquashOption == gitlab.SquashOptionDefaultOn {
		request.Squash = new(true)
	}
	err = untilCaughtUp(ctx, func() error {
		raw, err := fromGitLab(g.client.MergeRequests.CreateMergeRequest(g.path, request, gitlab.WithContext(ctx)))
		if err == nil {
			made = g.convert(&raw.BasicMergeRequest)
		}
		// GitLab's list of branches is a cache, which a push renews a little later.
		if status(err) == http.StatusBadRequest && strings.Contains(err.Error(), "source_branch: does not exist") {
			return errNotYet
		}
		return err
	})
	if errors.Is(err, errNotYet) {
		err = rejected("GitLab does not see the branch yet: run again")
	}
	return made, err
}

func gitlabTitle(title string) *string { return new(fmt.Sprintf("%.*s", gitlabMaxTitle, title)) }

func (g *gitlabAPI) update(ctx context.Context, p PullRequest) error {
	now, err := g.mergeRequest(ctx, p.Number)
	if err != nil {
		return err
	}
	title := gitlabDraft.FindString(now.Title) + gitlabDraft.ReplaceAllString(p.Title, "")
	edit := gitlab.UpdateMergeRequestOptions{Title: gitlabTitle(title), Description: &p.Body}
	if p.State == Closed {
		edit.StateEvent = new("close")
	}
	_, err = g.edit(ctx, p.Number, edit)
	return err
}

func (g *gitlabAPI) edit(ctx context.Context, number int, edit gitlab.UpdateMergeRequestOptions) (*gitlab.MergeRequest, error) {
	return fromGitLab(g.client.MergeRequests.UpdateMergeRequest(g.path, int64(number), &edit, gitlab.WithContext(ctx)))
}
