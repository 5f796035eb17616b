package main

import (
	"io"
	"regexp"
	"strings"
)

// shortestSecret keeps a placeholder such as "x" from blanking ordinary words.
const shortestSecret = 8

var urlUserinfo = regexp.MustCompile(`(https?://)[^/\s"]+@`)

// A redactor is the last guard against a secret in a message, such as a server
// that repeats the token it refused. It expects whole lines in each write.
type redactor struct {
	out     io.Writer
	secrets *strings.Replacer
}

func newRedactor(out io.Writer, environ []string) redactor {
	var pairs []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value = strings.TrimSpace(value); holdsSecret(name) && len(value) >= shortestSecret {
			pairs = append(pairs, value, "***")
		}
	}
	return redactor{out, strings.NewReplacer(pairs...)}
}

func holdsSecret(variable string) bool {
	return variable == "SNUG_TOKEN" || variable == "GITHUB_TOKEN" || variable == "SNUG_APP_KEY" || variable == "AWS_SECRET_ACCESS_KEY" || variable == "AWS_SESSION_TOKEN" ||
		strings.HasPrefix(variable, "SNUG_PROMETHEUS_")
}

func (r redactor) Write(p []byte) (int, error) {
	text := urlUserinfo.ReplaceAllString(r.secrets.Replace(string(p)), "${1}***@")
	if _, err := io.WriteString(r.out, text); err != nil {
		return 0, err
	}
	return len(p), nil
}
