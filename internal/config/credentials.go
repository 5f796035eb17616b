package config

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
)

// Credentials returns what says who logs in, and is not in the settings themselves: the token, and then
// a client certificate, the headers from files and AWS' identity. A file that cannot be read gives "".
func (p Prometheus) Credentials() (token string, others []string) {
	read := func(file string) string {
		data, _ := os.ReadFile(file) // The request fails too, and says why.
		return strings.TrimSpace(string(data))
	}
	a := cmp.Or(p.Authorization, &Authorization{})
	switch {
	case a.CredentialsFile != "":
		token = read(a.CredentialsFile)
	case p.Authorization != nil || p.logins() == nil:
		token = strings.TrimSpace(os.Getenv(cmp.Or(a.CredentialsEnv, secretEnvPrefix+"TOKEN")))
	case p.SigV4 != nil:
		others = append(others, os.Getenv("AWS_PROFILE"), os.Getenv("AWS_ROLE_ARN"))
	}
	if p.TLS != nil {
		others = append(others, read(p.TLS.CertFile))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		for _, file := range p.Headers[name].Files {
			others = append(others, read(file))
		}
	}
	return token, others
}
