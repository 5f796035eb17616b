package secret

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// What marks the name of a secret: anywhere in it, at its end, or as its last word.
var (
	nameParts     = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "signature", "authorization"}
	nameEnds      = []string{"pass", "pwd", "dsn", "key"}
	nameLastWords = []string{"pw", "pin", "sig", "auth"}

	nameMarks  = slices.Concat(nameParts, nameEnds, nameLastWords)
	secretName = regexp.MustCompile("(?i)" + strings.Join(nameParts, "|") +
		"|(" + strings.Join(nameEnds, "|") + ")$|(^|[^a-z])(" + strings.Join(nameLastWords, "|") + ")$")
	// reference matches the names of what only says where a secret is.
	reference = regexp.MustCompile(`(?i)(name|ref|file|path|dir|url|topologyKey|pullSecrets?)$|^existing|^(key|secretKeys)$`)
)

// IsName reports whether a key, a header or a variable is named as those that hold a secret are.
func IsName(name string) bool {
	return mayHaveName(name) && secretName.MatchString(name) && !reference.MatchString(name)
}

// mayHaveName rules out most text far sooner than a regular expression does.
func mayHaveName(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(nameMarks, func(mark string) bool { return strings.Contains(text, mark) })
}

// InEnvironment returns the secrets in the variables that snug and its libraries read, whether or not a run sends them.
func InEnvironment(environ []string) *Set {
	var found []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		owner, _, _ := strings.Cut(name, "_")
		isRead := owner == "SNUG" || owner == "GITHUB" || owner == "AWS" || name == "GITLAB_TOKEN" || name == "CI_JOB_TOKEN"
		if !isRead && !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			continue
		}
		// The configuration may name any variable with this prefix as a secret.
		if IsName(name) || strings.HasPrefix(name, "SNUG_PROMETHEUS_") {
			found = append(found, inVariable(value)...)
		}
		for word := range strings.FieldsSeq(value) {
			address, err := url.Parse(word)
			if err == nil {
				found = append(found, inURL(address)...)
			}
			if err == nil && strings.HasPrefix(name, "SNUG_NOTIFY_") { // a webhook's path is its password
				found = append(found, address.RequestURI())
			}
		}
	}
	return New(longEnough(found)...)
}

// inVariable leaves a URL's host and path to be shown.
func inVariable(value string) []string {
	if strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://") {
		return nil
	}
	return []string{strings.TrimSpace(value)}
}

// shortestGuess is the least length of a value that only may be a secret. A shorter one is likely a placeholder or a tenant's number.
const shortestGuess = 8

// plainHeader matches the headers that snug and its libraries fill in. Any other may be a gateway's key.
var plainHeader = regexp.MustCompile(`(?i)^(:|accept|content-|if-|impersonate-|x-prometheus-|x-github-|x-amz-(date|content)|` +
	`(host|user-agent|referer|range|connection|cache-control|transfer-encoding|git-protocol)$)`)

// Sent returns the credentials of a request. Give it a response's Request, which has the headers as they went out.
func Sent(request *http.Request) *Set {
	if request == nil {
		return New()
	}
	found := inURL(request.URL)
	for name, values := range request.Header {
		found = append(found, inHeader(name, values)...)
	}
	return New(found...)
}

func inURL(address *url.URL) []string {
	var found []string
	if address.User != nil {
		password, _ := address.User.Password()
		found = inLogin(address.User.Username(), password)
	}
	for name, values := range address.Query() {
		if IsName(name) || name == "key" {
			found = append(found, longEnough(values)...)
		}
	}
	return found
}

func isAuthorization(header string) bool {
	return strings.EqualFold(header, "Authorization") || strings.EqualFold(header, "Proxy-Authorization")
}

func inHeader(name string, values []string) []string {
	if plainHeader.MatchString(name) {
		return nil
	}
	var found []string
	for _, value := range values {
		if isAuthorization(name) {
			found = append(found, inAuthorization(value)...)
		} else {
			// The parts are for "Bearer TOKEN" under another name, and for cookies.
			parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;=", r) })
			found = append(found, longEnough(append(parts, value))...)
		}
	}
	return found
}

func inAuthorization(value string) []string {
	scheme, credentials, hasScheme := strings.Cut(value, " ")
	if !hasScheme {
		return []string{value}
	}
	login, err := base64.StdEncoding.DecodeString(credentials)
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return []string{credentials}
	}
	user, password, _ := strings.Cut(string(login), ":")
	return append(inLogin(user, password), credentials)
}

// inLogin counts the user too where that is a token, as Git hosts allow.
func inLogin(user, password string) []string {
	if password == "" || len(user) >= distinct {
		return []string{user, password}
	}
	return []string{password}
}

func longEnough(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < shortestGuess })
}
