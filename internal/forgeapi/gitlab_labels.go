package forgeapi

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/snug-k8s/snug/internal/convert"
)

// groupRequest starts the comment that asks a group for a review. A reviewer must be a user, but a mention gives to-do items.
const groupRequest = "<!-- snug:review-request -->\n"

var (
	reviewerNote = regexp.MustCompile(`^(requested review from|removed review request for) `)
	mention      = regexp.MustCompile(`@([\w./-]+)`)
)

// history reads the reviewers from notes, as nothing else in the API keeps those who were removed.
func (g *gitlabAPI) history(ctx context.Context, number int) (labels, reviewers []string, err error) {
	events, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.LabelEvent, *gitlab.Response, error) {
		options := &gitlab.ListLabelEventsOptions{ListOptions: page}
		return g.client.ResourceLabelEvents.ListMergeRequestsLabelEvents(g.path, int64(number), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, nil, err
	}
	notes, err := g.notes(ctx, number)
	for _, n := range notes {
		if n.System && reviewerNote.MatchString(n.Body) || g.isMe(n.Author.Username) && strings.HasPrefix(n.Body, groupRequest) {
			for _, name := range mention.FindAllStringSubmatch(n.Body, -1) {
				reviewers = append(reviewers, name[1])
			}
		}
	}
	return convert.Slice(events, func(e *gitlab.LabelEvent) string { return e.Label.Name }), reviewers, err
}

func (g *gitlabAPI) addLabels(ctx context.Context, number int, names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ",") }) {
		return rejected("GitLab would split it at the comma: choose a label without one")
	}
	_, err := g.edit(ctx, number, gitlab.UpdateMergeRequestOptions{AddLabels: new(gitlab.LabelOptions(names))})
	return err
}

// requestReview takes a user or a group. They share one namespace, so a name without a slash may be either.
func (g *gitlabAPI) requestReview(ctx context.Context, number int, reviewer string) error {
	if !strings.Contains(reviewer, "/") {
		users, err := fromGitLab(g.client.Users.ListUsers(&gitlab.ListUsersOptions{Username: &reviewer}, gitlab.WithContext(ctx)))
		if err != nil {
			return err
		}
		if len(users) > 0 {
			return g.addReviewer(ctx, number, users[0].ID)
		}
	}
	group, err := fromGitLab(g.client.Groups.GetGroup(reviewer, nil, gitlab.WithContext(ctx)))
	if status(err) == http.StatusNotFound {
		return rejected("the token sees no such user or group (its account must be a member of a private group)")
	}
	if err != nil {
		return err
	}
	if !strings.EqualFold(group.FullPath, reviewer) { // the history would not show that it was asked
		return rejected("the group's path is now " + group.FullPath)
	}
	if group.MentionsDisabled {
		return rejected(`a mention would reach nobody: turn off "Group mentions are disabled" in the group's settings`)
	}
	return g.comment(ctx, number, fmt.Sprintf("%s@%s, please review this merge request.", groupRequest, group.FullPath))
}

// addReviewer sends the whole list, with the new one last, since the Free tier keeps only the first.
func (g *gitlabAPI) addReviewer(ctx context.Context, number int, id int64) error {
	raw, err := g.mergeRequest(ctx, number)
	if err != nil {
		return err
	}
	ids := append(convert.Slice(raw.Reviewers, func(user *gitlab.BasicUser) int64 { return user.ID }), id)
	isAsked := func(user *gitlab.BasicUser) bool { return user.ID == id }
	if !slices.ContainsFunc(raw.Reviewers, isAsked) {
		raw, err = g.edit(ctx, number, gitlab.UpdateMergeRequestOptions{ReviewerIDs: &ids})
	}
	if err == nil && !slices.ContainsFunc(raw.Reviewers, isAsked) { // GitLab answers 200 all the same
		return rejected("GitLab left this reviewer out (its Free tier keeps one, so name a group there in place of several users)")
	}
	return err
}
