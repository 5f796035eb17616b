// Package forge signs in to a repository on GitHub, GitLab or Gitea, so that packages
// pr and review can keep pull requests and comments there.
package forge

import (
	"context"
	"time"

	"github.com/snug-k8s/snug/internal/forgeapi"
)

// Errors to test for with [errors.Is].
var (
	// ErrForbidden means that the token may not do this, as in a fork's workflow.
	ErrForbidden = forgeapi.ErrForbidden
	// ErrRejected means that the forge found a request invalid, such as a
	// reviewer who is no collaborator. Other requests may well succeed.
	ErrRejected = forgeapi.ErrRejected
)

// Options name a repository on a forge.
type Options struct {
	URL        string // of the site or of its API; "" is github.com, or gitlab.com for [NewGitLab]
	Repository string // owner/name; on GitLab, the owner may be group/subgroup
	Token      string
	App        *App // on GitHub, in place of Token
	// Waiting, if set, is told before each pause for a rate limit or a retry.
	Waiting func(pause time.Duration, why string)
}

// An App is a GitHub App that is installed on the repository.
type App struct {
	ID             int64
	InstallationID int64  // 0 to look it up
	Key            []byte // the private key, as PEM
}

// A Host is a repository on a forge, from [NewGitHub], [NewGitLab] or [NewGitea]. It is not
// safe for concurrent use. It waits five minutes in all for rate limits and
// retries, so make one for each run.
type Host forgeapi.Client

// NewGitHub is for github.com and GitHub Enterprise Server. It checks the options, and sends no request.
func NewGitHub(o Options) (*Host, error) { return open(forgeapi.GitHubKind, o) }

// NewGitLab is for gitlab.com and self-managed GitLab, where a pull request is a merge request.
// It checks the options, and sends no request. A job token will not do.
func NewGitLab(o Options) (*Host, error) { return open(forgeapi.GitLabKind, o) }

// NewGitea is for Gitea and Forgejo. It checks the options, and sends no request.
func NewGitea(o Options) (*Host, error) { return open(forgeapi.GiteaKind, o) }

// Token returns the token for Git over HTTPS. An App's opens this repository alone, and lasts for an hour.
func (h *Host) Token(ctx context.Context) (string, error) {
	return (*forgeapi.Client)(h).Token(ctx)
}

func open(kind *forgeapi.Kind, o Options) (*Host, error) {
	client, err := kind.Open(forgeapi.Options{
		URL: o.URL, Repository: o.Repository, Token: o.Token, App: (*forgeapi.App)(o.App), Waiting: o.Waiting,
	})
	return (*Host)(client), err
}
