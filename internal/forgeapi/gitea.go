package forgeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
)

const giteaPageSize = 50 // the most that a server gives by default

// Gitea marks a draft by its title. These are the prefixes that it knows by default.
const draftPrefix = "WIP: "

var draftTitle = regexp.MustCompile(`(?i)^(WIP:|\[WIP\])\s*`)

// GiteaKind is Gitea and Forgejo.
var GiteaKind = &Kind{
	Name:          "gitea",
	Title:         "Gitea and Forgejo",
	Also:          "Forgejo",
	MaxBody:       65536, // as on GitHub, and more than anyone reads
	Mermaid:       true,
	GitUser:       "x-access-token", // any name serves
	TokenVariable: "GITHUB_TOKEN",   // its workflows have the variables of GitHub's
	SiteVariable:  "GITHUB_SERVER_URL",
	PublicSite:    "https://github.com",
	Locate:        locateOwnerAndName,
	Workflows:     Workflows{Dirs: []string{".forgejo/workflows", ".gitea/workflows"}, ActionByURL: true},

	tokenRemedy: "one that may write contents and pull requests",
	suggestion:  "suggestion",
	newBackend:  newGitea,
}

type giteaAPI struct {
	*connection
	site   string
	http   *http.Client
	client *gitea.Client
	ended  []PullRequest // of every branch; nil until read
}

func newGitea(conn *connection, o Options) (backend, error) {
	if o.App != nil {
		return nil, errors.New("a GitHub App cannot sign in to Gitea: set SNUG_TOKEN instead")
	}
	site, err := parseSite(o.URL)
	if err := errors.Join(err, conn.checkToken(o.Token)); err != nil {
		return nil, err
	}
	site.Path = strings.TrimSuffix(site.Path, "/api/v1")
	conn.host, conn.token = site.Host, o.Token
	conn.permission = "give the token the scopes write:repository, write:issue and read:user, " +
		"and its account write access to the repository"
	g := &giteaAPI{connection: conn, site: site.String(), http: newHTTPClient(conn.retrier)}
	// The library cannot compare Forgejo's version numbers, so it is told not to ask.
	g.client, err = gitea.NewClient(g.site,
		gitea.SetHTTPClient(g.http), gitea.SetToken(o.Token), gitea.SetUserAgent("snug"), gitea.SetGiteaVersion(""))
	return g, err
}

// with returns the library's client, set to send under ctx.
func (g *giteaAPI) with(ctx context.Context) *gitea.Client {
	g.client.SetContext(ctx)
	return g.client
}

// fromGitea takes the results of a call to the library, and turns an error status into a [refusal].
func fromGitea[T any](answer T, response *gitea.Response, err error) (T, error) {
	if err != nil && response != nil && response.Response != nil && response.StatusCode >= http.StatusBadRequest {
		err = refusal{status: response.StatusCode, message: err.Error()}
	}
	return answer, err
}

// giteaPages reads until a page is empty: not every list has a Link header, and
// a server may give fewer items than were asked for.
func giteaPages[T any](get func(gitea.ListOptions) ([]T, error)) ([]T, error) {
	return everyPage(func(page int) ([]T, int, error) {
		items, err := get(gitea.ListOptions{Page: page, PageSize: giteaPageSize})
		if len(items) == 0 {
			return nil, 0, err
		}
		return items, page + 1, err
	})
}

func (g *giteaAPI) signIn(context.Context) error { return nil }

func (g *giteaAPI) whoAmI(ctx context.Context) (string, error) {
	user, err := fromGitea(g.with(ctx).GetMyUserInfo())
	if err != nil {
		return "", err
	}
	return user.UserName, nil
}

func (g *giteaAPI) isMyUser(user *gitea.User) bool { return user != nil && g.isMe(user.UserName) }

func (g *giteaAPI) listOpen(ctx context.Context, base string) ([]PullRequest, error) {
	g.ended = nil
	all, err := g.list(ctx, gitea.StateOpen)
	return slices.DeleteFunc(all, func(p PullRequest) bool { return p.Base != base }), err
}

// listEnded reads all that have ended once, since Gitea cannot filter by branch, and keeps them until the next listOpen or update.
func (g *giteaAPI) listEnded(ctx context.Context, base, branch string) (found []PullRequest, err error) {
	if g.ended == nil {
		g.ended, err = g.list(ctx, gitea.StateClosed)
		if err != nil {
			return nil, err
		}
	}
	for _, p := range g.ended {
		if p.Base != base || p.Branch != branch || p.Fork {
			continue
		}
		p.Commit, err = g.lastHead(ctx, p.Number)
		if err != nil {
			return nil, err
		}
		found = append(found, p)
	}
	return found, nil
}

// lastHead is where the branch was when a pull request ended. The pull request
// itself may tell where it is now, which would pass later commits off as merged.
func (g *giteaAPI) lastHead(ctx context.Context, number int) (string, error) {
	refs, err := fromGitea(g.with(ctx).GetRepoRefs(g.owner, g.name, fmt.Sprintf("pull/%d/head", number)))
	if err == nil && len(refs) > 0 && refs[0].Object != nil {
		return refs[0].Object.SHA, nil
	}
	if status(err) == http.StatusNotFound { // as after a migration
		return "", nil
	}
	return "", g.explain(fmt.Sprintf("read the head of pull request %d", number), err)
}

func (g *giteaAPI) list(ctx context.Context, state gitea.StateType) ([]PullRequest, error) {
	found, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.PullRequest, error) {
		return fromGitea(g.with(ctx).ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{ListOptions: page, State: state}))
	})
	if err != nil {
		return nil, err
	}
	all := []PullRequest{}
	for _, raw := range found {
		if raw != nil { // Gitea gives null for one that it fails to load
			all = append(all, g.convert(raw))
		}
	}
	slices.SortFunc(all, func(a, b PullRequest) int { return b.Number - a.Number })
	return all, nil
}

func (g *giteaAPI) get(ctx context.Context, number int) (PullRequest, error) {
	raw, err := fromGitea(g.with(ctx).GetPullRequest(g.owner, g.name, int64(number)))
	if err != nil {
		return PullRequest{}, err
	}
	p := g.convert(raw)
	if p.State != Open {
		p.Commit, err = g.lastHead(ctx, number)
	}
	return p, err
}

func (g *giteaAPI) convert(raw *gitea.PullRequest) PullRequest {
	p := PullRequest{
		Number: int(raw.Index), URL: raw.HTMLURL, State: State(raw.State), Body: raw.Body, Mine: g.isMyUser(raw.Poster),
		Title: draftTitle.ReplaceAllString(raw.Title, ""), Draft: draftTitle.MatchString(raw.Title), Fork: true,
	}
	if head, base := raw.Head, raw.Base; head != nil && base != nil {
		// Name outlives the branch; Ref does not.
		p.Branch, p.Commit = head.Name, head.Sha
		p.Base, p.BaseCommit = base.Name, base.Sha
		p.Fork = head.RepoID != base.RepoID
	}
	if raw.HasMerged {
		p.State = Merged
	}
	for _, label := range raw.Labels {
		p.Labels = append(p.Labels, label.Name)
	}
	for _, user := range raw.RequestedReviewers {
		if user != nil {
			p.Reviewers = append(p.Reviewers, user.UserName)
		}
	}
	for _, team := range raw.RequestedReviewersTeams {
		p.Reviewers = append(p.Reviewers, g.owner+"/"+team.Name)
	}
	return p
}

func (g *giteaAPI) create(ctx context.Context, p PullRequest) (PullRequest, error) {
	if p.Draft {
		p.Title = draftPrefix + p.Title
	}
	request := gitea.CreatePullRequestOption{Title: p.Title, Body: p.Body, Head: p.Branch, Base: p.Base}
	raw, err := fromGitea(g.with(ctx).CreatePullRequest(g.owner, g.name, request))
	if err != nil {
		return PullRequest{}, err
	}
	return g.convert(raw), nil
}

func (g *giteaAPI) update(ctx context.Context, p PullRequest) error {
	now, err := fromGitea(g.with(ctx).GetPullRequest(g.owner, g.name, int64(p.Number)))
	if err != nil {
		return err
	}
	edit := gitea.EditPullRequestOption{Title: draftTitle.FindString(now.Title) + draftTitle.ReplaceAllString(p.Title, ""), Body: &p.Body}
	if p.State == Closed {
		edit.State = new(gitea.StateClosed)
	}
	g.ended = nil
	_, err = fromGitea(g.with(ctx).EditPullRequest(g.owner, g.name, int64(p.Number), edit))
	return err
}

// A giteaEvent is an entry of a timeline. The library's own type has no
// reviewers, and cannot decode a label.
type giteaEvent struct {
	ID           int64
	Type         string
	User         *gitea.User
	Label        gitea.Label
	Assignee     gitea.User
	AssigneeTeam gitea.Team `json:"assignee_team"`
}

func (g *giteaAPI) history(ctx context.Context, number int) (labels, reviewers []string, err error) {
	events, err := g.timeline(ctx, number)
	for _, e := range events {
		labels = append(labels, e.Label.Name)
		if e.Type == "review_request" {
			reviewers = append(reviewers, e.Assignee.UserName, "/"+e.AssigneeTeam.Name)
		}
	}
	return labels, reviewers, err
}

// timeline first asks without a page, for which Gitea gives it whole. Pages alone lose events:
// a force push deletes entries while they are read, and a page of line comments comes back empty.
// The later pages are for a server that pages regardless.
func (g *giteaAPI) timeline(ctx context.Context, number int) ([]giteaEvent, error) {
	events, err := giteaPages(func(page gitea.ListOptions) (events []giteaEvent, err error) {
		path := fmt.Sprintf("issues/%d/timeline?limit=%d", number, page.PageSize)
		if page.Page > 1 {
			path += fmt.Sprintf("&page=%d", page.Page)
		}
		answer, err := g.send(ctx, http.MethodGet, path, nil)
		if err == nil {
			err = json.Unmarshal(answer, &events)
		}
		return events, err
	})
	slices.SortFunc(events, func(a, b giteaEvent) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(events, func(a, b giteaEvent) bool { return a.ID == b.ID }), err
}

// send is for the requests that the library cannot make. path starts below the repository, and merge may be nil.
func (g *giteaAPI) send(ctx context.Context, method, path string, merge *gitea.MergePullRequestOption) (answer []byte, err error) {
	var body bytes.Buffer
	if merge != nil {
		if err := json.NewEncoder(&body).Encode(merge); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("%s/api/v1/repos/%s/%s/%s", g.site, g.owner, g.name, path), &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "token "+g.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := g.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		const enough = 1 << 12                                       // for an error's message
		said, _ := io.ReadAll(io.LimitReader(response.Body, enough)) // the status stands, whatever was read
		return nil, refusal{status: response.StatusCode, message: string(said)}
	}
	return io.ReadAll(response.Body)
}

func (g *giteaAPI) addLabels(ctx context.Context, number int, names []string) error {
	const color = "#ededed" // the grey that GitHub gives a new label
	known, err := g.labels(ctx)
	if err != nil {
		return err
	}
	var ids []int64
	for _, name := range names {
		if i := slices.IndexFunc(known, func(l *gitea.Label) bool { return strings.EqualFold(l.Name, name) }); i >= 0 {
			ids = append(ids, known[i].ID)
			continue
		}
		made, err := fromGitea(g.with(ctx).CreateLabel(g.owner, g.name, gitea.CreateLabelOption{Name: name, Color: color}))
		if err != nil {
			return err
		}
		ids = append(ids, made.ID)
	}
	_, err = fromGitea(g.with(ctx).AddIssueLabels(g.owner, g.name, int64(number), gitea.IssueLabelsOption{Labels: ids}))
	return err
}

// labels returns the repository's, and then its organization's if the token may see them.
func (g *giteaAPI) labels(ctx context.Context) ([]*gitea.Label, error) {
	own, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Label, error) {
		return fromGitea(g.with(ctx).ListRepoLabels(g.owner, g.name, gitea.ListLabelsOptions{ListOptions: page}))
	})
	if err != nil {
		return nil, err
	}
	shared, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Label, error) {
		return fromGitea(g.with(ctx).ListOrgLabels(g.owner, gitea.ListOrgLabelsOptions{ListOptions: page}))
	})
	if status(err) == http.StatusNotFound || status(err) == http.StatusForbidden {
		return own, nil
	}
	return append(own, shared...), err
}

func (g *giteaAPI) requestReview(ctx context.Context, number int, reviewer string) error {
	users, teams := userOrTeam(reviewer)
	request := gitea.PullReviewRequestOptions{Reviewers: users, TeamReviewers: teams}
	response, err := g.with(ctx).CreateReviewRequests(g.owner, g.name, int64(number), request)
	if response != nil && response.StatusCode == http.StatusNotFound {
		return refusal{status: http.StatusUnprocessableEntity, message: "no such user or team"}
	}
	_, err = fromGitea(request, response, err)
	return err
}

func (g *giteaAPI) comments(ctx context.Context, number int) ([]Comment, error) {
	// Gitea gives the whole conversation, whatever page is asked for.
	found, err := fromGitea(g.with(ctx).ListIssueComments(g.owner, g.name, int64(number), gitea.ListIssueCommentOptions{}))
	var all []Comment
	for _, c := range found {
		all = append(all, Comment{ID: c.ID, Body: c.Body, Mine: g.isMyUser(c.Poster)})
	}
	return all, err
}

func (g *giteaAPI) comment(ctx context.Context, number int, body string) error {
	_, err := fromGitea(g.with(ctx).CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: body}))
	return err
}

func (g *giteaAPI) editComment(ctx context.Context, _ int, id int64, body string) error {
	_, err := fromGitea(g.with(ctx).EditIssueComment(g.owner, g.name, id, gitea.EditIssueCommentOption{Body: body}))
	return err
}

func (g *giteaAPI) review(ctx context.Context, number int, commit string, comments []lineComment) error {
	review := gitea.CreatePullReviewOptions{State: gitea.ReviewStateComment, CommitID: commit, Body: reviewBody}
	for _, c := range comments {
		review.Comments = append(review.Comments, gitea.CreatePullReviewComment{Path: c.path, NewLineNum: int64(c.line), Body: c.body})
	}
	_, err := fromGitea(g.with(ctx).CreatePullReview(g.owner, g.name, int64(number), review))
	return err
}

func (g *giteaAPI) ownLineComments(ctx context.Context, number int) ([]lineComment, error) {
	reviews, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.PullReview, error) {
		return fromGitea(g.with(ctx).ListPullReviews(g.owner, g.name, int64(number), gitea.ListPullReviewsOptions{ListOptions: page}))
	})
	var all []lineComment
	for _, review := range reviews {
		if !g.isMyUser(review.Reviewer) {
			continue
		}
		comments, err := fromGitea(g.with(ctx).ListPullReviewComments(g.owner, g.name, int64(number), review.ID))
		if err != nil {
			return nil, err
		}
		for _, c := range comments {
			all = append(all, lineComment{c.Path, int(c.LineNum), c.Body})
		}
	}
	return all, err
}
