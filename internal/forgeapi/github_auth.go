package forgeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v62/github"

	"github.com/snug-k8s/snug/internal/secret"
)

// An installation issues an App's short-lived tokens.
type installation struct {
	id     int64
	signer *ghinstallation.AppsTransport
	client *github.Client // speaks as the App itself
	tokens *ghinstallation.Transport
}

func newInstallation(app App, api *url.URL, transport http.RoundTripper) (*installation, error) {
	signer, err := ghinstallation.NewAppsTransport(secret.Transport(transport), app.ID, app.Key)
	if err != nil {
		return nil, errors.New("the App's key is not usable: give the whole .pem file from the App's settings, under Private keys")
	}
	signer.BaseURL = api.String()
	return &installation{id: app.InstallationID, signer: signer, client: newGitHubClient(api, signer)}, nil
}

func (i *installation) token(ctx context.Context, owner, name string) (string, error) {
	if i.id == 0 {
		found, _, err := i.client.Apps.FindRepositoryInstallation(ctx, owner, name)
		if err != nil {
			return "", err
		}
		i.id = found.GetID()
	}
	if i.tokens == nil {
		i.tokens = ghinstallation.NewFromAppsTransport(i.signer, i.id)
		// The options' type is from another major version of go-github.
		only := fmt.Appendf(nil, `{"repositories":[%q]}`, name)
		if err := json.Unmarshal(only, &i.tokens.InstallationTokenOptions); err != nil {
			return "", err
		}
	}
	token, err := i.tokens.Token(ctx)
	if refused, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && refused.Response != nil {
		defer func() { _ = refused.Response.Body.Close() }()
		return "", github.CheckResponse(refused.Response)
	}
	return token, err
}

// signIn gets an App's token, which opens this repository alone and lasts for an hour.
func (g *githubAPI) signIn(ctx context.Context) error {
	if g.app == nil {
		return nil
	}
	const doing = "sign in as the App"
	token, err := g.app.token(ctx, g.owner, g.name)
	err = githubError(err)
	switch {
	case status(err) == http.StatusUnauthorized:
		return endRun("%s at %s: the key was refused: "+
			"check the App's ID, that the key is one of its own, and this machine's clock", doing, g.host)
	case status(err) == http.StatusNotFound, status(err) == http.StatusUnprocessableEntity:
		return endRun("%s at %s: it is not installed on %s/%s: install it there, and check the IDs", doing, g.host, g.owner, g.name)
	case errors.Is(err, context.Canceled):
		return err
	case err != nil:
		return endRun("%v", g.explain(doing, err))
	}
	g.token = token
	return nil
}

// An authorizer adds the current token to each request.
type authorizer struct{ g *githubAPI }

func (a authorizer) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := a.g.signIn(request.Context()); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+a.g.token)
	return a.g.retrier.RoundTrip(request)
}

// whoAmI asks the REST API, which answers only a user's token. That of a workflow or an App must ask GraphQL.
func (g *githubAPI) whoAmI(ctx context.Context) (string, error) {
	user, _, err := g.client.Users.Get(ctx, "")
	login, err := user.GetLogin(), githubError(err)
	if status(err) == http.StatusForbidden {
		login, err = g.viewer(ctx)
	}
	if status(err) == http.StatusNotFound || status(err) == http.StatusGone { // GitLab has retired its own /api/v3
		return "", endRun("found no GitHub API at %s: "+
			"for GitLab give --forge gitlab, for Gitea or Forgejo give --forge gitea, or else name the API with --forge-url", g.host)
	}
	return login, err
}

// viewer returns the login as REST writes it. GraphQL leaves "[bot]" off the
// author of a comment, but not off the viewer, so nothing is added here: a
// person's token can get a 403 from /user too.
func (g *githubAPI) viewer(ctx context.Context) (string, error) {
	answer, err := graphQL[struct{ Viewer struct{ Login string } }](ctx, g, "{viewer{login}}", nil)
	return answer.Viewer.Login, err
}
