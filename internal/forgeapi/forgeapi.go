// Package forgeapi lists, opens and edits the pull requests of one repository on
// a code host. It knows nothing of what they are for.
//
// [Client] has what is the same on every forge. To add a forge, write a file like gitea.go,
// with a [Kind] and a backend, and name the kind in [Kinds].
package forgeapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/gitrepo"
)

// Errors to test for with [errors.Is].
var (
	// ErrForbidden means that the token may not do this, as in a fork's workflow.
	ErrForbidden = errors.New("the token lacks a permission")
	// ErrRejected means that the forge found a request invalid, such as a
	// reviewer who is no collaborator. Other requests may well succeed.
	ErrRejected = errors.New("the forge rejected the request")
	// ErrNotFound means that what a request names is gone, or hidden from the token.
	ErrNotFound = errors.New("the forge does not have it")
)

// A State is where a pull request stands.
type State string

// The states of a pull request.
const (
	Open   State = "open"
	Closed State = "closed" // without a merge
	Merged State = "merged"
)

// A PullRequest asks to merge Branch into Base.
type PullRequest struct {
	Number     int
	URL        string
	State      State
	Title      string
	Body       string
	Branch     string
	Base       string
	Commit     string // the branch's head, or what it was when the pull request ended
	BaseCommit string
	Mine       bool // opened by the account that the token belongs to
	Fork       bool // the branch is in another repository
	Draft      bool
	Labels     []string
	Reviewers  []string // whose review is asked for: logins, or teams as "org/team"
}

// A CommitRequest describes a commit with one parent.
type CommitRequest struct {
	Parent  string
	Message string
	Files   []File
	// Tree, if set, is the hash that the new tree must have.
	Tree string
}

// A File is the new content of a regular file.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// Kinds returns every forge that snug knows. The first is the default.
func Kinds() []*Kind { return []*Kind{GitHubKind, GitLabKind, GiteaKind} }

// A Kind is one sort of forge, with all that differs between them.
type Kind struct {
	Name  string // the value of --forge
	Title string // for messages
	Also  string // another product that it serves, if any

	// MaxBody is the most bytes that snug puts in a pull request's body or a comment.
	MaxBody int
	// Mermaid says that its Markdown draws Mermaid's charts.
	Mermaid bool
	// GitUser goes with a token, for Git over HTTP.
	GitUser string
	// TokenVariable has the token if SNUG_TOKEN is not set. Many shells and jobs set it, for PublicSite or for the site in SiteVariable.
	TokenVariable, SiteVariable, PublicSite string
	// Locate returns the URL of the site that hosts a remote, and the repository's path there.
	// Either is "" if the address does not tell.
	Locate    func(gitrepo.Remote) (site, repository string)
	Workflows Workflows

	mergeRequests bool   // is its word for pull requests
	nestedGroups  bool   // a repository's path may have more parts than owner/name
	tokenRemedy   string // the token that snug needs
	suggestion    string // the language of a block that replaces one line

	// newBackend checks the options, and fills in the connection's host and permissions.
	newBackend func(*connection, Options) (backend, error)
}

// Workflows says how a forge runs the Action.
type Workflows struct {
	// Dirs are where it looks in place of .github/workflows, if one exists.
	Dirs []string
	// ActionByURL says that an action's name is a whole URL.
	ActionByURL bool
	MergeQueue  bool
	// Setup is what a person must do before a workflow can open pull requests, if anything.
	Setup string
}

// Options name a repository on a forge.
type Options struct {
	URL        string // of the site or of its API; "" is github.com or gitlab.com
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

// Open checks the options. It sends no request.
func (k *Kind) Open(o Options) (*Client, error) {
	parts := strings.Split(o.Repository, "/")
	if len(parts) < 2 || len(parts) > 2 && !k.nestedGroups || slices.Contains(parts, "") || strings.ContainsAny(o.Repository, "?#% ") {
		return nil, fmt.Errorf("%q does not name a repository: its address must end in owner/name", o.Repository)
	}
	owner, name := path.Split(o.Repository)
	conn := &connection{kind: k, owner: strings.TrimSuffix(owner, "/"), name: name, retrier: newRetrier(o)}
	api, err := k.newBackend(conn, o)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, api: api}, nil
}

// Repository returns a remote's path on a site. With nested groups, only the site's URL tells its own path from theirs.
func (k *Kind) Repository(remote gitrepo.Remote, site string) string {
	_, repository := k.Locate(remote)
	u, err := parseSite(site)
	if err != nil || !k.nestedGroups || remote.IsSSH() || remote.IsLocal() {
		return repository
	}
	prefix := strings.TrimSuffix(u.Path, gitlabAPIPath) + "/"
	return strings.TrimPrefix(repository, prefix[1:])
}

// TokenRemedy tells a person to set a token, and which.
func (k *Kind) TokenRemedy() string {
	return "set SNUG_TOKEN or " + k.TokenVariable + " to " + k.tokenRemedy
}

func (c *connection) checkToken(token string) error {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("no usable token: " + c.kind.TokenRemedy())
	}
	return nil
}

func parseSite(site string) (*url.URL, error) {
	u, err := url.Parse(site)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("the forge's URL is not usable: write --forge-url like https://git.example.com, with no credentials in it")
	}
	u.Host, u.Path = strings.ToLower(u.Host), strings.TrimRight(u.Path, "/")
	return u, nil
}

// locateOwnerAndName is [Kind.Locate] where a repository's path is owner/name. What comes before that is part of the site.
func locateOwnerAndName(remote gitrepo.Remote) (site, repository string) {
	site, path := remote.Web()
	parts := strings.Split(path, "/")
	prefix := parts[:max(len(parts)-2, 0)]
	if len(parts) >= 2 {
		repository = strings.Join(parts[len(prefix):], "/")
	}
	if remote.IsLocal() || remote.IsSSH() { // their paths are on a disk, and no part of a URL
		return site, repository
	}
	return strings.Join(append([]string{site}, prefix...), "/"), repository
}
