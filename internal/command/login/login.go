// Package login signs in to a forge, with the token or the GitHub App that the environment names.
package login

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/command/gitlabci"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
)

// A Forge is the code host that a command talks to.
type Forge struct {
	Kind *forgeapi.Kind
	URL  string // "" for the site that hosts the remote
	// Job is zero unless a job of GitLab CI runs for the remote's project. See [Forge.Infer].
	Job    gitlabci.Job
	Getenv func(name string) string
	// Waiting is called before a request is tried again.
	Waiting func(pause time.Duration, why string)
}

// Token returns the token in the environment, or "".
func (f Forge) Token() string {
	return cmp.Or(strings.TrimSpace(f.Getenv("SNUG_TOKEN")), strings.TrimSpace(f.Getenv(f.Kind.TokenVariable)))
}

// HasApp reports whether any of an App's variables is set.
func (f Forge) HasApp() bool {
	return f.HasAppKey() || f.Getenv("SNUG_APP_ID") != "" || f.Getenv("SNUG_APP_INSTALLATION_ID") != ""
}

// HasAppKey reports whether an App's private key is set.
func (f Forge) HasAppKey() bool {
	return f.Getenv("SNUG_APP_KEY") != "" || f.Getenv("SNUG_APP_KEY_FILE") != ""
}

// CanSignIn reports whether a token or an App is set.
func (f Forge) CanSignIn() bool { return f.Token() != "" || f.HasApp() }

// GitCredentials are for fetching and pushing with a token.
func (f Forge) GitCredentials(token string) gitrepo.Credentials {
	return gitrepo.Credentials{User: f.Kind.GitUser, Token: token, SSHKeyFile: f.Getenv("SNUG_SSH_KEY_FILE")}
}

// Site returns URL, or else the site that hosts the remote. That is "" for a directory.
func (f Forge) Site(remote gitrepo.Remote) string {
	site, _ := f.Kind.Locate(remote)
	return cmp.Or(f.URL, site)
}

// Connect opens the remote's repository on the forge. It also returns the token for Git.
func (f Forge) Connect(ctx context.Context, remote gitrepo.Remote) (host *forge.Host, token string, err error) {
	app, err := f.app()
	if err != nil {
		return nil, "", err
	}
	if f.Token() != "" && f.Token() == f.Getenv("CI_JOB_TOKEN") {
		return nil, "", badinput.Mark(forgeapi.ErrJobToken)
	}
	site := f.Site(remote)
	options := forgeapi.Options{URL: site, Repository: f.Kind.Repository(remote, site), Token: f.Token(), App: app, Waiting: f.Waiting}
	client, err := f.Kind.Open(options)
	if err != nil {
		return nil, "", badinput.Mark(err)
	}
	token, err = client.Token(ctx)
	if err != nil {
		return nil, "", err
	}
	return (*forge.Host)(client), token, nil
}

// ConnectIfSet opens the repository of the checkout at root, for a command that can do without. It is nil if there is no login or no forge.
// Many shells and jobs have a GITHUB_TOKEN or GITLAB_TOKEN, so without a URL that goes only to the public site or to the job's own.
func (f Forge) ConnectIfSet(ctx context.Context, root string) (*forge.Host, error) {
	if !f.CanSignIn() {
		return nil, nil
	}
	remote, err := gitrepo.RemoteOf(root)
	if err != nil && f.URL != "" {
		return nil, err
	}
	site := f.Site(remote)
	meant := f.URL != "" || f.HasApp() || f.Getenv("SNUG_TOKEN") != "" ||
		site == f.Kind.PublicSite || site == f.Getenv(f.Kind.SiteVariable)
	if err != nil || site == "" || !meant {
		return nil, nil
	}
	host, _, err := f.Connect(ctx, remote)
	return host, err
}

// app returns nil if none is set. No error quotes a variable's value, since the key may be in the wrong one.
func (f Forge) app() (*forgeapi.App, error) {
	if !f.HasApp() {
		return nil, nil
	}
	id, err := strconv.ParseInt(strings.TrimSpace(f.Getenv("SNUG_APP_ID")), 10, 64)
	if err != nil || id <= 0 {
		return nil, badinput.Errorf("SNUG_APP_ID must be the number that the App's settings show as App ID")
	}
	app := &forgeapi.App{ID: id}
	if text := strings.TrimSpace(f.Getenv("SNUG_APP_INSTALLATION_ID")); text != "" {
		app.InstallationID, err = strconv.ParseInt(text, 10, 64)
		if err != nil || app.InstallationID <= 0 {
			return nil, badinput.Errorf("SNUG_APP_INSTALLATION_ID is not a number: unset it, and snug looks it up")
		}
	}
	key, file := f.Getenv("SNUG_APP_KEY"), f.Getenv("SNUG_APP_KEY_FILE")
	if (key == "") == (file == "") {
		return nil, badinput.Errorf("an App needs its private key: set either SNUG_APP_KEY_FILE or SNUG_APP_KEY")
	}
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, badinput.Errorf("SNUG_APP_KEY_FILE names no file that can be read: give the path of the App's .pem file")
		}
		key = string(data)
	}
	// Secret stores often keep a key on one line, with \n for each break.
	app.Key = []byte(strings.TrimSpace(strings.NewReplacer(`\n`, "\n", "\ufeff", "").Replace(key)))
	return app, nil
}
