package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// work is one step of GitLab's background jobs, taken after each read of a merge request.
// So the first read after its creation or a push has the old diff, and the second an unchecked merge.
func (g *GitLab) work(m *MergeRequest) {
	if g.settings.StuckDiffs {
		return
	}
	old := m.diff
	g.refresh(m)
	m.unchecked = m.diff != old
}

// refresh catches up with the branch.
func (g *GitLab) refresh(m *MergeRequest) {
	if m.State != "opened" || m.Branch == "" {
		return
	}
	m.unchecked = false
	switch head := g.Head(m.Branch); head {
	case m.diff.HeadSha:
		if m.AutoMerge != "" && g.needsRebase(m) {
			g.abortAutoMerge(m, "target branch was updated")
		}
	case "":
		m.State, m.AutoMerge = "closed", ""
	default:
		m.diff = gitlab.MergeRequestDiffRefs{HeadSha: head, StartSha: g.Head(m.Base), BaseSha: g.Git("merge-base", m.Base, head)}
		if m.AutoMerge != "" {
			g.abortAutoMerge(m, "the source branch was updated. [Learn more](/help).")
		}
	}
}

func (g *GitLab) abortAutoMerge(m *MergeRequest, why string) {
	g.systemNote(m, m.AutoMerge, "aborted the automatic merge because "+why)
	m.AutoMerge = ""
}

func (g *GitLab) needsRebase(m *MergeRequest) bool {
	return g.settings.FastForward && !g.settings.AutoRebase && g.Git("rev-list", m.diff.HeadSha+".."+m.Base) != ""
}

// canMerge has a condition that the status does not show.
func (g *GitLab) canMerge(m *MergeRequest) bool {
	return g.mergeStatus(m) == "mergeable" && (m.squash || !g.settings.Squash)
}

func (g *GitLab) mergeStatus(m *MergeRequest) string {
	needsApproval, _ := path.Match(g.settings.ApprovalOn, m.Base) // a bad pattern matches nothing
	switch passed := slices.Contains(g.passed, m.diff.HeadSha); {
	case m.State != "opened":
		return "not_open"
	case m.diff.HeadSha == "":
		return "preparing"
	case m.unchecked:
		return "checking"
	case m.Draft():
		return "draft_status"
	case g.needsRebase(m):
		return "need_rebase"
	case g.settings.PipelineMustSucceed && !passed:
		return "ci_must_pass"
	case needsApproval && !passed:
		return "not_approved"
	}
	return "mergeable"
}

// accept merges at once if nothing is left to wait for, even when it is asked for auto-merge.
func (g *GitLab) accept(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
	var in struct {
		SHA       string
		AutoMerge bool `json:"auto_merge"`
	}
	switch status := g.mergeStatus(m); {
	case !decode(w, r, &in):
	case g.role(gitlabLogin(r)) < gitlab.MaintainerPermissions:
		gitlabError(w, http.StatusUnauthorized)
	case in.SHA != "" && in.SHA != m.diff.HeadSha:
		refuse(w, http.StatusConflict, "SHA does not match HEAD of source branch: "+m.diff.HeadSha)
	case g.canMerge(m):
		g.merge(m, g.settings)
		answer(w, http.StatusOK, g.view(r, m))
	case status == "mergeable", status == "not_approved" && g.settings.MergesOncePassed:
		refuse(w, http.StatusUnprocessableEntity, "Branch cannot be merged")
	case !in.AutoMerge || slices.Contains([]string{"not_open", "preparing", "checking"}, status):
		gitlabError(w, http.StatusMethodNotAllowed)
	default:
		g.setAutoMerge(m, gitlabLogin(r), true)
		answer(w, http.StatusOK, g.view(r, m))
	}
}

// cancel answers 201 whatever happens.
func (g *GitLab) cancel(w http.ResponseWriter, r *http.Request, m *MergeRequest) {
	if m.AutoMerge == "" || m.State != "opened" {
		answer(w, http.StatusCreated, json.RawMessage(`{"status":"error","message":"Can't cancel the automatic merge","http_status":406}`))
		return
	}
	g.setAutoMerge(m, gitlabLogin(r), false)
	answer(w, http.StatusCreated, json.RawMessage(`{"status":"success"}`))
}

func (g *GitLab) setAutoMerge(m *MergeRequest, login string, on bool) {
	enabled, canceled := "enabled an automatic merge when all merge checks for %s pass", "canceled the automatic merge"
	if g.settings.MergeTrains {
		enabled, canceled = "enabled automatic add to merge train when the pipeline for %s succeeds", "cancelled automatic add to merge train"
	}
	if on {
		m.AutoMerge = login
		g.systemNote(m, login, fmt.Sprintf(enabled, m.diff.HeadSha))
		return
	}
	m.AutoMerge = ""
	g.systemNote(m, login, canceled)
}

// closesIssue is the part of GitLab's default pattern that is about this project's issues.
var closesIssue = regexp.MustCompile(`(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +` +
	`(?:issues? +)?(?:#|http\S+/-/issues/)(\d+)`)

// merge gives a squashed commit the title for its message. It does not tell the commits of a rebase.
func (g *GitLab) merge(m *MergeRequest, how GitLabSettings) {
	g.t.Helper()
	dir, head := g.t.TempDir(), m.diff.HeadSha
	git := func(args ...string) string { return Git(g.t, dir, args...) }
	git("clone", "--quiet", "--template=", "--branch", m.Base, g.Dir, ".")
	if how.Squash {
		head = git("commit-tree", "-p", git("merge-base", "HEAD", head), "-m", m.Title, head+"^{tree}")
	}
	if how.FastForward {
		git("cherry-pick", "--ff", "HEAD.."+head)
		head = git("rev-parse", "HEAD")
	} else {
		git("merge", "--no-ff", "-m", fmt.Sprintf("Merge branch '%s' into '%s'", m.Branch, m.Base), head)
		m.mergeCommit = git("rev-parse", "HEAD")
	}
	if how.Squash {
		m.squashCommit = head
	}
	git("push", "--quiet")
	if m.deleteBranch {
		g.Git("branch", "-D", m.Branch)
	}
	m.State, m.updated, m.merged = "merged", time.Now(), new(time.Now())
	for _, match := range closesIssue.FindAllStringSubmatch(m.Title+"\n"+m.Description, -1) {
		if number, _ := strconv.Atoi(match[1]); number >= 1 && number <= len(g.issues) { // the pattern admits only digits
			g.issues[number-1].State = "closed"
		}
	}
}
