package forgeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/failure"
	"github.com/snug-k8s/snug/internal/retry"
)

// A Client speaks for one repository on a forge. It is not safe for concurrent use.
// Its errors say what to do, and have a scope as package failure defines it.
//
// The public forge.Host is defined as this type, so it must have no exported field.
type Client struct {
	conn *connection
	api  backend
}

// A connection is what a [Client] and its backend share.
type connection struct {
	kind             *Kind
	owner, name      string
	host             string
	token            string
	login            string // whose token it is, once asked
	permission       string // the remedy for a 403
	issuesPermission string // the remedy where issues are refused, if it is not GitHub's
	retrier          *retry.Transport
}

// A backend sends one forge's requests. It returns an answer with an error status as a [refusal].
type backend interface {
	// signIn sets the connection's token, if that has to be fetched or renewed.
	signIn(ctx context.Context) error
	whoAmI(ctx context.Context) (login string, err error)

	// The lists are newest first, and may have pull requests from forks.
	listOpen(ctx context.Context, base string) ([]PullRequest, error)
	listEnded(ctx context.Context, base, branch string) ([]PullRequest, error)
	// closedPage is a page of the closed and merged pull requests to any branch, the last updated first. Past the end it is empty.
	closedPage(ctx context.Context, page int) ([]Ended, error)
	get(ctx context.Context, number int) (PullRequest, error)
	// create leaves out the labels and reviewers.
	create(ctx context.Context, p PullRequest) (PullRequest, error)
	update(ctx context.Context, p PullRequest) error

	// history returns the labels and reviewers that a pull request has ever had. A team of the repository's owner may be "/name".
	history(ctx context.Context, number int) (labels, reviewers []string, err error)
	// addLabels makes those that do not exist.
	addLabels(ctx context.Context, number int, names []string) error
	requestReview(ctx context.Context, number int, reviewer string) error

	autoMerge(ctx context.Context, number int) (AutoMerge, error)
	mergeRules(ctx context.Context, base string) (MergeRules, error)
	// enableAutoMerge returns errNotYet while the pull request's head is not commit.
	enableAutoMerge(ctx context.Context, number int, commit string, rules MergeRules) error
	disableAutoMerge(ctx context.Context, number int, found AutoMerge) error

	comments(ctx context.Context, number int) ([]Comment, error)
	comment(ctx context.Context, number int, body string) error
	editComment(ctx context.Context, number int, id int64, body string) error
	review(ctx context.Context, number int, commit string, comments []lineComment) error
	ownLineComments(ctx context.Context, number int) ([]lineComment, error)

	issueBackend
}

// IsSet is false for a nil or zero client, which stands for no forge.
func (c *Client) IsSet() bool { return c != nil && c.api != nil }

// Unset returns a client that stands for no forge, but has this kind's words and limits.
func (k *Kind) Unset() *Client { return &Client{conn: &connection{kind: k}} }

// Kind returns the default for a nil or zero client.
func (c *Client) Kind() *Kind {
	if c == nil || c.conn == nil {
		return Kinds()[0]
	}
	return c.conn.kind
}

// Repository returns its path on the forge.
func (c *Client) Repository() string { return c.conn.repository() }

func (c *connection) repository() string { return c.owner + "/" + c.name }

// Token returns the token in use, which also serves Git over HTTPS.
func (c *Client) Token(ctx context.Context) (string, error) {
	if err := c.api.signIn(ctx); err != nil {
		return "", err
	}
	return c.conn.token, nil
}

// withLogin sends a request whose answer is compared with the token's account, which it looks up the first time.
func withLogin[T any](ctx context.Context, c *Client, doing string, send func() (T, error)) (answer T, err error) {
	if c.conn.login == "" {
		login, err := c.api.whoAmI(ctx)
		if err == nil && login == "" {
			err = errors.New("the answer names no account")
		}
		if err != nil {
			return answer, c.conn.explain("identify the token", err)
		}
		c.conn.login = login
	}
	answer, err = send()
	return answer, c.conn.explain(doing, err)
}

func (c *connection) isMe(login string) bool { return strings.EqualFold(login, c.login) }

// ListOpen returns the open pull requests to base, newest first, without those from forks.
func (c *Client) ListOpen(ctx context.Context, base string) ([]PullRequest, error) {
	all, err := withLogin(ctx, c, "list pull requests", func() ([]PullRequest, error) { return c.api.listOpen(ctx, base) })
	return slices.DeleteFunc(all, func(p PullRequest) bool { return p.Fork }), err
}

// ListEnded returns the merged and closed pull requests from branch to base, newest first.
func (c *Client) ListEnded(ctx context.Context, base, branch string) ([]PullRequest, error) {
	all, err := withLogin(ctx, c, "list pull requests", func() ([]PullRequest, error) { return c.api.listEnded(ctx, base, branch) })
	return slices.DeleteFunc(all, func(p PullRequest) bool { return p.Fork || p.Branch != branch }), err
}

// Get returns one pull request, which may come from a fork.
func (c *Client) Get(ctx context.Context, number int) (PullRequest, error) {
	return withLogin(ctx, c, fmt.Sprintf("read pull request %d", number), func() (PullRequest, error) { return c.api.get(ctx, number) })
}

// Create opens a pull request and gives it p's labels and reviewers. If
// only that second part fails, it returns the pull request, and joins an
// error for each label and reviewer that failed.
func (c *Client) Create(ctx context.Context, p PullRequest) (PullRequest, error) {
	made, err := withLogin(ctx, c, "open a pull request from "+p.Branch, func() (PullRequest, error) { return c.api.create(ctx, p) })
	if failure.ScopeOf(err) == failure.Refused && !errors.Is(err, ErrRejected) {
		// The refusal was not about the content, so other new pull requests would fare no better.
		err = failure.Mark(failure.Opening, err)
	}
	if err != nil {
		return PullRequest{}, err
	}
	labels, reviewers := c.missing(made, p.Labels, p.Reviewers)
	return made, c.addLabelsAndReviewers(ctx, made.Number, labels, reviewers)
}

// Update sets the title and body and, if p is Closed, closes it in the same
// call. It never reopens a pull request, nor changes whether it is a draft.
func (c *Client) Update(ctx context.Context, p PullRequest) error {
	return c.conn.explain(fmt.Sprintf("update pull request %d", p.Number), c.api.update(ctx, p))
}

// A Grant is what a forge tells of a token, in sentences. Either may be "".
type Grant struct {
	Text  string
	Lacks string // what snug cannot do with it
}

// Grant is zero on a forge that tells nothing.
func (c *Client) Grant(ctx context.Context) (Grant, error) {
	g, tells := c.api.(*gitlabAPI)
	if !tells {
		return Grant{}, nil
	}
	return withLogin(ctx, c, "read the token's scopes", func() (Grant, error) { return g.grant(ctx) })
}

// A Signer makes signed commits.
type Signer interface {
	// Commit returns the hash of a new commit, which is on no branch yet. The
	// forge chooses its author and committer, and may drop the message's final newline.
	Commit(ctx context.Context, r CommitRequest) (string, error)
}

// Signer returns nil if the forge signs no commits, or if there is no forge.
func (c *Client) Signer() Signer {
	if !c.IsSet() {
		return nil
	}
	signer, _ := c.api.(Signer)
	return signer
}
