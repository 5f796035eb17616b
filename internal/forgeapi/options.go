package forgeapi

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Options name a repository on a forge.
type Options struct {
	URL        string // of the site or of its API; "" is github.com
	Repository string // owner/name
	Token      string
	App        *App // on GitHub, in place of Token
	// Waiting, if set, is told before each pause for a rate limit or a retry.
	Waiting func(pause time.Duration, why string)
}

func splitRepository(repository string) (owner, name string, err error) {
	owner, name, _ = strings.Cut(repository, "/")
	if owner == "" || name == "" || strings.ContainsAny(owner+name, "/?#% ") {
		return "", "", fmt.Errorf("%q does not name a repository: its address must end in owner/name", repository)
	}
	return owner, name, nil
}

func checkToken(token string) error {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("no usable token: set SNUG_TOKEN or GITHUB_TOKEN to one that may write contents and pull requests")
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
