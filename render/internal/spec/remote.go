package spec

import (
	"regexp"
	"strings"
)

// secretInURL matches user information, and a query, which may hold a token.
var secretInURL = regexp.MustCompile(`(//).*@|\?.*`)

// String names the remote for people, without any secret in its URL.
func (r Remote) String() string {
	url, digest, pinned := strings.Cut(r.URL, "@sha256:")
	url = secretInURL.ReplaceAllString(url, "$1")
	if pinned {
		url += "@sha256:" + digest
	}
	return strings.Join(strings.Fields(url+" "+r.Chart+" "+r.Version), " ")
}
