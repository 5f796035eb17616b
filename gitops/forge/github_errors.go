package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

// status returns the HTTP status of a refusal, or 0 for any other error.
func status(err error) int {
	var refusal *github.ErrorResponse
	if errors.As(err, &refusal) && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	return 0
}

// explain says what failed, where, and what to do, without the token.
func (g *GitHub) explain(doing string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	text := strings.ReplaceAll(remedy(err), g.token, "***")
	return fmt.Errorf("%s (%s/%s at %s): %s", doing, g.owner, g.name, g.client.BaseURL.Host, text)
}

func remedy(err error) string {
	var (
		primary   *github.RateLimitError
		secondary *github.AbuseRateLimitError
		refusal   *github.ErrorResponse
	)
	switch {
	case errors.As(err, &primary):
		return "the token's rate limit is used up: run again after " + primary.Rate.Reset.UTC().Format(time.RFC3339)
	case errors.As(err, &secondary), status(err) == http.StatusTooManyRequests:
		return "GitHub is limiting the rate of requests: run again in a few minutes"
	case !errors.As(err, &refusal):
		return err.Error() + ": check --forge-url, and that the API can be reached from here"
	}
	said := strings.TrimSpace(fmt.Sprintf("%d %s", status(err), refusal.Message))
	for _, detail := range refusal.Errors {
		said += "; " + detail.Message
	}
	switch code := status(err); {
	case code == http.StatusUnauthorized:
		return "the token was refused (" + said + "): set SNUG_TOKEN or GITHUB_TOKEN to a valid one"
	case strings.Contains(said, "not permitted to create or approve pull requests"):
		return `GitHub Actions may not open pull requests here: turn on Settings > Actions > General > ` +
			`"Allow GitHub Actions to create and approve pull requests" (the organization must allow it too), or set SNUG_TOKEN to another token`
	case code == http.StatusForbidden:
		return said + ": give the token write access to pull requests (in a workflow, pull-requests: write)"
	case code == http.StatusNotFound:
		return said + ": check the repository's address and --forge-url, and that the token may see the repository"
	}
	return said + ": run again, and snug goes on from where it stopped"
}
