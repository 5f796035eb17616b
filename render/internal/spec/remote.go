package spec

import (
	"regexp"
	"strings"
)

// secretInURL matches user information, whatever characters its password has, and a query or fragment, which may hold a token.
var secretInURL = regexp.MustCompile(`^([^/@]*//).*@|^[^/@]*:[^/@]*@|[?#].*`)

// PublicURL returns a URL without the parts that may hold a secret. It need not parse.
func PublicURL(url string) string {
	url, digest, pinned := strings.Cut(url, "@sha256:")
	url = secretInURL.ReplaceAllString(url, "$1")
	if pinned {
		url += "@sha256:" + digest
	}
	return url
}

// String names the remote for people, without any secret in its URL.
func (r Remote) String() string {
	return strings.Join(strings.Fields(PublicURL(r.URL)+" "+r.Chart+" "+r.Version), " ")
}
