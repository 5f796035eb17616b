package forgeapi

import (
	"context"
	"fmt"

	"code.gitea.io/sdk/gitea"
)

// Comments implements [Client].
func (g *Gitea) Comments(ctx context.Context, number int) ([]Comment, error) {
	if err := g.identify(ctx); err != nil {
		return nil, err
	}
	// Gitea gives the whole conversation, whatever page is asked for.
	found, response, err := g.api(ctx).ListIssueComments(g.owner, g.name, int64(number), gitea.ListIssueCommentOptions{})
	var all []Comment
	for _, c := range found {
		all = append(all, Comment{ID: c.ID, Body: c.Body, Mine: g.isMe(c.Poster)})
	}
	return all, g.fail(fmt.Sprintf("read the comments of pull request %d", number), response, err)
}

// Comment implements [Client].
func (g *Gitea) Comment(ctx context.Context, number int, body string) error {
	_, response, err := g.api(ctx).CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: body})
	return g.fail(fmt.Sprintf("comment on pull request %d", number), response, err)
}

// EditComment implements [Client].
func (g *Gitea) EditComment(ctx context.Context, id int64, body string) error {
	_, response, err := g.api(ctx).EditIssueComment(g.owner, g.name, id, gitea.EditIssueCommentOption{Body: body})
	return g.fail(fmt.Sprintf("edit comment %d", id), response, err)
}

// Suggest implements [Client]. Gitea shows the new text as a block of code.
func (g *Gitea) Suggest(ctx context.Context, number int, commit string, suggestions []Suggestion) error {
	if len(suggestions) == 0 {
		return nil
	}
	review := gitea.CreatePullReviewOptions{State: gitea.ReviewStateComment, CommitID: commit, Body: reviewBody}
	for _, s := range suggestions {
		review.Comments = append(review.Comments, gitea.CreatePullReviewComment{Path: s.Path, NewLineNum: int64(s.Line), Body: s.markdown()})
	}
	_, response, err := g.api(ctx).CreatePullReview(g.owner, g.name, int64(number), review)
	return g.fail(fmt.Sprintf("suggest changes in pull request %d", number), response, err)
}

// Suggestions implements [Client].
func (g *Gitea) Suggestions(ctx context.Context, number int) ([]Suggestion, error) {
	if err := g.identify(ctx); err != nil {
		return nil, err
	}
	doing := fmt.Sprintf("read the reviews of pull request %d", number)
	reviews, err := giteaPages(g, doing, func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.api(ctx).ListPullReviews(g.owner, g.name, int64(number), gitea.ListPullReviewsOptions{ListOptions: page})
	})
	var all []Suggestion
	for _, review := range reviews {
		if !g.isMe(review.Reviewer) {
			continue
		}
		comments, response, err := g.api(ctx).ListPullReviewComments(g.owner, g.name, int64(number), review.ID)
		if err != nil {
			return nil, g.fail(doing, response, err)
		}
		for _, c := range comments {
			all = appendSuggestion(all, c.Path, int(c.LineNum), c.Body)
		}
	}
	return all, err
}
