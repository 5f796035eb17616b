package forgetest

import (
	"cmp"
	"slices"
)

// What a person does or sees comes after GitLab's background jobs have caught up.

// MergeRequests returns them all, oldest first.
func (g *GitLab) MergeRequests() []MergeRequest { return g.listed(&g.requests) }

// Issues returns them all, oldest first.
func (g *GitLab) Issues() []MergeRequest { return g.listed(&g.issues) }

func (g *GitLab) listed(all *[]*MergeRequest) (copies []MergeRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range *all {
		g.refresh(m)
		copies = append(copies, *m)
	}
	return copies
}

// QuickActions returns the commands that GitLab has run.
func (g *GitLab) QuickActions() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.actions)
}

// Add opens a merge request as m.Author, unchecked, and returns its number. Its diff is yet to be computed.
func (g *GitLab) Add(m MergeRequest) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	m.Base = cmp.Or(m.Base, "main")
	return add(&g.requests, &m).Number
}

// AddIssue opens an issue as an account, and returns its number.
func (g *GitLab) AddIssue(author, title, description string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return add(&g.issues, &MergeRequest{Author: author, Title: title, Description: description}).Number
}

// CloseIssue closes an issue.
func (g *GitLab) CloseIssue(number int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.issues[number-1].State = "closed"
}

// Change calls f with a merge request, which it may alter.
func (g *GitLab) Change(number int, f func(*MergeRequest)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh(g.requests[number-1])
	f(g.requests[number-1])
}

// Close closes a merge request without a merge.
func (g *GitLab) Close(number int) { g.Change(number, g.close) }

// Merge squashes a merge request, and makes a merge commit of that. A conflict fails the test.
func (g *GitLab) Merge(number int) { g.MergeAs(number, GitLabSettings{Squash: true}) }

// MergeAs merges as a project with these settings would.
func (g *GitLab) MergeAs(number int, how GitLabSettings) {
	g.Change(number, func(m *MergeRequest) { g.merge(m, how) })
}

// Unmark takes a label, a reviewer or a group's to-do item off a merge request.
func (g *GitLab) Unmark(number int, name string) {
	g.Change(number, func(m *MergeRequest) {
		if slices.Contains(m.Reviewers, name) {
			g.systemNote(m, "octocat", "removed review request for @"+name)
		}
		for _, names := range []*[]string{&m.Labels, &m.Reviewers, &m.Todos} {
			*names = slices.DeleteFunc(slices.Clone(*names), func(other string) bool { return other == name })
		}
	})
}

// SetAutoMerge turns auto-merge on or off as the account login. A push turns it off.
func (g *GitLab) SetAutoMerge(number int, login string, on bool) {
	g.Change(number, func(m *MergeRequest) { g.setAutoMerge(m, login, on) })
}

// Pass has a merge request's head meet every requirement. With auto-merge, it is then merged.
func (g *GitLab) Pass(number int) {
	g.Change(number, func(m *MergeRequest) {
		g.passed = append(g.passed, m.diff.HeadSha)
		if m.AutoMerge != "" && g.canMerge(m) {
			g.merge(m, g.settings)
		}
	})
}
