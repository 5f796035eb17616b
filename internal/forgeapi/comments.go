package forgeapi

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/snug-k8s/snug/internal/markdown"
)

// A Comment is in a pull request's conversation.
type Comment struct {
	ID   int64
	Body string
	Mine bool
}

// A Suggestion offers to replace one line of a pull request's head.
type Suggestion struct {
	Path string
	Line int    // 0 in an earlier one whose line GitHub has seen change
	Text string // the new line or lines, with no final newline
	Body string // Markdown shown above it
}

var suggestionBlock = regexp.MustCompile("(?s)^(.*?)\n*`{3,}suggestion(?::-0\\+0)?\n(.*)\n`{3,}$")

// reviewBody is there because GitHub requires one.
const reviewBody = "snug suggests these values, from observed usage."

// A lineComment is a review's comment on one line of the head.
type lineComment struct {
	path string
	line int
	body string
}

// Comments returns a pull request's conversation, oldest first.
func (c *Client) Comments(ctx context.Context, number int) ([]Comment, error) {
	return withLogin(ctx, c, fmt.Sprintf("read the comments of pull request %d", number), func() ([]Comment, error) {
		return c.api.comments(ctx, number)
	})
}

// Comment adds to a pull request's conversation.
func (c *Client) Comment(ctx context.Context, number int, body string) error {
	return c.conn.explain(fmt.Sprintf("comment on pull request %d", number), c.api.comment(ctx, number, body))
}

// EditComment replaces the text of a comment on a pull request.
func (c *Client) EditComment(ctx context.Context, number int, id int64, body string) error {
	return c.conn.explain(fmt.Sprintf("edit comment %d", id), c.api.editComment(ctx, number, id, body))
}

// Suggest posts one review of commit. Every line must be in the diff. Gitea shows the new text as a block of code.
func (c *Client) Suggest(ctx context.Context, number int, commit string, suggestions []Suggestion) error {
	if len(suggestions) == 0 {
		return nil
	}
	var comments []lineComment
	for _, s := range suggestions {
		block := strings.TrimSuffix(markdown.Block(c.Kind().suggestion, s.Text+"\n"), "\n")
		comments = append(comments, lineComment{s.Path, s.Line, s.Body + "\n\n" + block})
	}
	return c.conn.explain(fmt.Sprintf("suggest changes in pull request %d", number), c.api.review(ctx, number, commit, comments))
}

// Suggestions returns those that the token's own account made.
func (c *Client) Suggestions(ctx context.Context, number int) ([]Suggestion, error) {
	comments, err := withLogin(ctx, c, fmt.Sprintf("read the reviews of pull request %d", number), func() ([]lineComment, error) {
		return c.api.ownLineComments(ctx, number)
	})
	var all []Suggestion
	for _, comment := range comments {
		if m := suggestionBlock.FindStringSubmatch(comment.body); m != nil {
			all = append(all, Suggestion{Path: comment.path, Line: comment.line, Body: m[1], Text: m[2]})
		}
	}
	return all, err
}
