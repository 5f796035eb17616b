package forgeapi

import (
	"context"
	"fmt"

	"github.com/google/go-github/v62/github"
)

// Comments implements [Client].
func (g *GitHub) Comments(ctx context.Context, number int) ([]Comment, error) {
	if err := g.identify(ctx); err != nil {
		return nil, err
	}
	found, err := githubPages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.client.Issues.ListComments(ctx, g.owner, g.name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
	var all []Comment
	for _, c := range found {
		all = append(all, Comment{ID: c.GetID(), Body: c.GetBody(), Mine: g.isMe(c.GetUser())})
	}
	return all, g.fail(fmt.Sprintf("read the comments of pull request %d", number), err)
}

// Comment implements [Client].
func (g *GitHub) Comment(ctx context.Context, number int, body string) error {
	_, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, number, &github.IssueComment{Body: &body})
	return g.fail(fmt.Sprintf("comment on pull request %d", number), err)
}

// EditComment implements [Client].
func (g *GitHub) EditComment(ctx context.Context, id int64, body string) error {
	_, _, err := g.client.Issues.EditComment(ctx, g.owner, g.name, id, &github.IssueComment{Body: &body})
	return g.fail(fmt.Sprintf("edit comment %d", id), err)
}

// Suggest implements [Client].
func (g *GitHub) Suggest(ctx context.Context, number int, commit string, suggestions []Suggestion) error {
	if len(suggestions) == 0 {
		return nil
	}
	review := &github.PullRequestReviewRequest{CommitID: &commit, Event: new("COMMENT"), Body: new(reviewBody)}
	for _, s := range suggestions {
		review.Comments = append(review.Comments, &github.DraftReviewComment{Path: &s.Path, Line: &s.Line, Side: new("RIGHT"), Body: new(s.markdown())})
	}
	_, _, err := g.client.PullRequests.CreateReview(ctx, g.owner, g.name, number, review)
	return g.fail(fmt.Sprintf("suggest changes in pull request %d", number), err)
}

// Suggestions implements [Client].
func (g *GitHub) Suggestions(ctx context.Context, number int) ([]Suggestion, error) {
	if err := g.identify(ctx); err != nil {
		return nil, err
	}
	found, err := githubPages(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return g.client.PullRequests.ListComments(ctx, g.owner, g.name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
	var all []Suggestion
	for _, c := range found {
		if g.isMe(c.GetUser()) {
			all = appendSuggestion(all, c.GetPath(), c.GetLine(), c.GetBody())
		}
	}
	return all, g.fail(fmt.Sprintf("read the reviews of pull request %d", number), err)
}
