package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// A MergeRequest is one on GitLab or, without branches, an issue. Each sort has its own numbers.
type MergeRequest struct {
	Number             int
	State              string // opened, closed, locked or merged
	Author             string
	Title, Description string
	Branch, Base       string
	Fork               bool
	Labels, Reviewers  []string
	Todos              []string // the groups that a comment has mentioned
	Notes              []gitlab.Note
	AutoMerge          string // the login that enabled it, or ""

	diff                      gitlab.MergeRequestDiffRefs // of the last diff that was computed
	unchecked                 bool                        // it is not yet known whether that diff merges
	labelEvents               []gitlab.LabelEvent
	deleteBranch, squash      bool
	created, updated          time.Time
	merged                    *time.Time
	mergeCommit, squashCommit string
}

var draftTitle = regexp.MustCompile(`(?i)^(\[draft\]|\(draft\)|draft:)`)

// Draft reports whether the title marks it so.
func (m *MergeRequest) Draft() bool { return draftTitle.MatchString(m.Title) }

type requestHandler func(http.ResponseWriter, *http.Request, *MergeRequest)

const mergeRequest = project + "/merge_requests/{number}"

func (g *GitLab) mergeRequestRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET "+project+"/merge_requests", g.inProject(g.list))
	mux.HandleFunc("POST "+project+"/merge_requests", g.inProject(g.create))
	mux.HandleFunc("GET "+mergeRequest, g.with(&g.requests, func(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
		answer(w, http.StatusOK, g.view(r, m))
		g.work(m)
	}))
	mux.HandleFunc("PUT "+mergeRequest, g.with(&g.requests, func(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
		if g.edit(w, r, m) {
			answer(w, http.StatusOK, g.view(r, m))
		}
	}))
	mux.HandleFunc("PUT "+mergeRequest+"/merge", g.with(&g.requests, g.accept))
	mux.HandleFunc("POST "+mergeRequest+"/cancel_merge_when_pipeline_succeeds", g.with(&g.requests, g.cancel))
	labelEvents := func(w http.ResponseWriter, r *http.Request, m *MergeRequest) { answerPage(w, r, m.labelEvents) }
	mux.HandleFunc("GET "+mergeRequest+"/resource_label_events", g.with(&g.requests, labelEvents))
	mux.HandleFunc("GET "+project+"/issues", g.withIssues(g.inProject(g.listIssues)))
	mux.HandleFunc("POST "+project+"/issues", g.withIssues(g.inProject(func(w http.ResponseWriter, r *http.Request) {
		if issue := (&MergeRequest{Author: gitlabLogin(r), State: "opened"}); g.edit(w, r, issue) {
			answer(w, http.StatusCreated, g.viewIssue(add(&g.issues, issue)))
		}
	})))
	mux.HandleFunc("PUT "+project+"/issues/{number}", g.withIssues(g.with(&g.issues, g.editIssue)))
}

func (g *GitLab) editIssue(w http.ResponseWriter, r *http.Request, issue *MergeRequest) {
	if g.edit(w, r, issue) {
		answer(w, http.StatusOK, g.viewIssue(issue))
	}
}

func (g *GitLab) with(all *[]*MergeRequest, handle requestHandler) http.HandlerFunc {
	return g.inProject(func(w http.ResponseWriter, r *http.Request) {
		number, err := strconv.Atoi(r.PathValue("number"))
		if err != nil || number < 1 || number > len(*all) {
			gitlabError(w, http.StatusNotFound)
			return
		}
		handle(w, r, (*all)[number-1])
	})
}

func (g *GitLab) withIssues(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if g.settings.NoIssues {
			gitlabError(w, http.StatusForbidden)
			return
		}
		handle(w, r)
	}
}

func add(all *[]*MergeRequest, m *MergeRequest) *MergeRequest {
	m.Number, m.State, m.created, m.updated = len(*all)+1, cmp.Or(m.State, "opened"), time.Now(), time.Now()
	*all = append(*all, m)
	return m
}

// filtered is newest first, unless the request has another order.
func filtered(r *http.Request, all []*MergeRequest) (found []*MergeRequest) {
	is := func(filter, value string) bool { return cmp.Or(r.FormValue(filter), value) == value }
	for _, m := range slices.Backward(all) {
		if (is("state", m.State) || is("state", "all")) && is("source_branch", m.Branch) && is("target_branch", m.Base) &&
			is("author_id", fmt.Sprint(gitlabUser(m.Author).ID)) {
			found = append(found, m)
		}
	}
	if r.FormValue("order_by") == "updated_at" {
		slices.SortStableFunc(found, func(a, b *MergeRequest) int { return b.updated.Compare(a.updated) })
	}
	if r.FormValue("sort") == "asc" {
		slices.Reverse(found)
	}
	return found
}

func (g *GitLab) list(w http.ResponseWriter, r *http.Request) {
	var found []gitlab.BasicMergeRequest
	for _, m := range filtered(r, g.requests) {
		found = append(found, g.basicView(m))
	}
	answerPage(w, r, found)
}

func (g *GitLab) listIssues(w http.ResponseWriter, r *http.Request) {
	var found []gitlab.Issue
	for _, m := range filtered(r, g.issues) {
		found = append(found, g.viewIssue(m))
	}
	answerPage(w, r, found)
}

// A change is the fields of a request that makes or edits a merge request or an issue.
type change struct {
	Title, Description *string
	SourceBranch       string `json:"source_branch"`
	TargetBranch       string `json:"target_branch"`
	RemoveSourceBranch bool   `json:"remove_source_branch"`
	Squash             bool
	StateEvent         string `json:"state_event"`
	AddLabels          string `json:"add_labels"`
	ReviewerIDs        *[]int `json:"reviewer_ids"`
}

func (g *GitLab) create(w http.ResponseWriter, r *http.Request) {
	var in change
	if !decode(w, r, &in) {
		return
	}
	m := &MergeRequest{Author: gitlabLogin(r), State: "opened", Branch: in.SourceBranch, Base: in.TargetBranch}
	m.deleteBranch, m.squash = in.RemoveSourceBranch, in.Squash
	twin := slices.IndexFunc(g.requests, func(o *MergeRequest) bool {
		return o.State == "opened" && !o.Fork && o.Branch == m.Branch && o.Base == m.Base
	})
	switch {
	case g.role(m.Author) < gitlab.DeveloperPermissions:
		gitlabError(w, http.StatusForbidden)
	case g.settings.StaleBranches > 0, g.Head(m.Branch) == "":
		g.settings.StaleBranches--
		gitlabInvalid(w, "source_branch", "does not exist")
	case twin >= 0:
		const exists = `{"message":["Another open merge request already exists for this source branch: !%d"]}`
		answer(w, http.StatusConflict, json.RawMessage(fmt.Sprintf(exists, twin+1)))
	case g.apply(w, m.Author, m, in):
		answer(w, http.StatusCreated, g.view(r, add(&g.requests, m)))
	}
}

func (g *GitLab) edit(w http.ResponseWriter, r *http.Request, m *MergeRequest) bool {
	var in change
	return decode(w, r, &in) && g.apply(w, gitlabLogin(r), m, in)
}

// apply runs the description's quick actions even if that is not among the changes, as older versions do.
func (g *GitLab) apply(w http.ResponseWriter, login string, m *MergeRequest, in change) bool {
	title, description := strings.TrimSpace(*cmp.Or(in.Title, &m.Title)), *cmp.Or(in.Description, &m.Description)
	switch {
	case title == "" || utf8.RuneCountInString(title) > 255:
		gitlabInvalid(w, "title", "is blank or too long (maximum is 255 characters)")
		return false
	case len(description) > 1<<20:
		gitlabInvalid(w, "description", "is too long")
		return false
	}
	m.Title, m.updated = title, time.Now()
	m.Description = g.runQuickActions(m, description)
	switch {
	case in.StateEvent == "close" && m.State == "opened":
		g.close(m)
	case in.StateEvent == "reopen" && m.State == "closed":
		m.State = "opened"
	}
	for name := range strings.SplitSeq(in.AddLabels, ",") {
		m.label(strings.TrimSpace(name))
	}
	if in.ReviewerIDs != nil {
		g.setReviewers(login, m, *in.ReviewerIDs)
	}
	return true
}

func (m *MergeRequest) label(name string) {
	if name != "" && !slices.Contains(m.Labels, name) {
		m.Labels = append(m.Labels, name)
		m.labelEvents = append(m.labelEvents, gitlab.LabelEvent{Action: "add", Label: gitlab.LabelEventLabel{Name: name}})
	}
}

// setReviewers replaces them. Without a word, it does nothing if one may not read the project.
func (g *GitLab) setReviewers(login string, m *MergeRequest, ids []int) {
	if g.settings.Free {
		ids = ids[:min(len(ids), 1)]
	}
	if slices.ContainsFunc(ids, func(id int) bool { return id < 1 || id >= slices.Index(gitlabUsers, Stranger) }) {
		return
	}
	old := m.Reviewers
	m.Reviewers = nil
	for _, id := range ids {
		m.Reviewers = append(m.Reviewers, gitlabUsers[id])
		if !slices.Contains(old, gitlabUsers[id]) {
			g.systemNote(m, login, "requested review from @"+gitlabUsers[id])
		}
	}
}

func (g *GitLab) close(m *MergeRequest) {
	g.refresh(m)
	m.State, m.AutoMerge = "closed", ""
}

func (g *GitLab) basicView(m *MergeRequest) gitlab.BasicMergeRequest {
	v := gitlab.BasicMergeRequest{
		ID: int64(m.Number) + 1000, IID: int64(m.Number), State: m.State, Title: m.Title, Description: m.Description, Draft: m.Draft(),
		SourceBranch: m.Branch, TargetBranch: m.Base, SourceProjectID: gitlabProjectID, TargetProjectID: gitlabProjectID,
		Author: gitlabUser(m.Author), Labels: append(gitlab.Labels{}, m.Labels...), CreatedAt: &m.created, UpdatedAt: &m.updated,
		SHA: m.diff.HeadSha, MergedAt: m.merged, MergeCommitSHA: m.mergeCommit, SquashCommitSHA: m.squashCommit,
		WebURL: fmt.Sprintf("%s/%s/-/merge_requests/%d", g.URL, GitLabProject, m.Number),
	}
	if m.Fork {
		v.SourceProjectID++
	}
	if m.AutoMerge != "" {
		v.MergeWhenPipelineSucceeds, v.MergeUser = true, gitlabUser(m.AutoMerge)
	}
	for _, name := range m.Reviewers {
		v.Reviewers = append(v.Reviewers, gitlabUser(name))
	}
	return v
}

func (g *GitLab) view(r *http.Request, m *MergeRequest) gitlab.MergeRequest {
	v := gitlab.MergeRequest{BasicMergeRequest: g.basicView(m), DiffRefs: m.diff}
	v.DetailedMergeStatus, v.User.CanMerge = g.mergeStatus(m), g.role(gitlabLogin(r)) >= gitlab.MaintainerPermissions
	return v
}

func (g *GitLab) viewIssue(m *MergeRequest) gitlab.Issue {
	return gitlab.Issue{
		ID: int64(m.Number) + 1000, IID: int64(m.Number), State: m.State, Title: m.Title, Description: m.Description,
		Author: &gitlab.IssueAuthor{Username: m.Author}, WebURL: fmt.Sprintf("%s/%s/-/issues/%d", g.URL, GitLabProject, m.Number),
	}
}
