package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"

	"github.com/snug-k8s/snug/recommend/prom"
)

// secretEnvPrefix keeps a configuration from naming the forge's token, or any
// other variable that was not meant for Prometheus.
const secretEnvPrefix = "SNUG_PROMETHEUS_"

// Prometheus says where usage is read from. The connection keys are named as
// in Prometheus' own configuration, but none of them takes a secret inline.
type Prometheus struct {
	URL string `yaml:"url"`
	// Matchers are labels that every series must have, such as cluster: prod.
	Matchers map[string]string `yaml:"matchers"`
	// RemoteRead, if false, leaves only the query API.
	RemoteRead *bool `yaml:"remote_read"`
	// StoreAPI is the gRPC host and port of the Thanos querier at URL.
	StoreAPI string `yaml:"store_api"`

	Authorization *Authorization    `yaml:"authorization"`
	BasicAuth     *BasicAuth        `yaml:"basic_auth"`
	OAuth2        *OAuth2           `yaml:"oauth2"`
	SigV4         *SigV4            `yaml:"sigv4"`
	TLS           *TLS              `yaml:"tls_config"`
	Headers       map[string]Header `yaml:"http_headers"`
}

// Authorization is a token for the Authorization header.
type Authorization struct {
	Type            string `yaml:"type"` // default Bearer
	CredentialsFile string `yaml:"credentials_file"`
	CredentialsEnv  string `yaml:"credentials_env"`
}

// BasicAuth is a user name and where to find its password.
type BasicAuth struct {
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	PasswordEnv  string `yaml:"password_env"`
}

// TLS names a private authority and a client certificate.
type TLS struct {
	CAFile             string `yaml:"ca_file"`
	CertFile           string `yaml:"cert_file"`
	KeyFile            string `yaml:"key_file"`
	ServerName         string `yaml:"server_name"`
	InsecureSkipVerify bool   `yaml:"insecure_skip_verify"`
}

func (t *TLS) settings() promconfig.TLSConfig {
	if t == nil {
		return promconfig.TLSConfig{}
	}
	return promconfig.TLSConfig{
		CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile, ServerName: t.ServerName, InsecureSkipVerify: t.InsecureSkipVerify,
	}
}

// A Header is an extra request header. Secret values belong in Files.
type Header struct {
	Values []string `yaml:"values"`
	Files  []string `yaml:"files"`
}

// logins returns the keys that are set, of those that fill the Authorization header.
func (p Prometheus) logins() []string {
	var keys []string
	for key, set := range map[string]bool{
		"authorization": p.Authorization != nil, "basic_auth": p.BasicAuth != nil, "oauth2": p.OAuth2 != nil, "sigv4": p.SigV4 != nil,
	} {
		if set {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (p *Prometheus) check() error {
	if keys := p.logins(); len(keys) > 1 {
		return keyError{keys[1], "cannot be used with " + keys[0] + ": keep one"}
	}
	if _, err := prom.New(prom.Options{URL: "http://any", StoreAPI: p.StoreAPI}); err != nil {
		return keyError{"store_api", "is not a host and a port: write it like thanos-query:10901"}
	}
	return nil
}

// Over returns a cluster's settings on top of the shared ones. Matchers add
// up. A cluster with a URL of its own inherits nothing else.
func (p Prometheus) Over(shared Prometheus) Prometheus {
	matchers := map[string]string{}
	maps.Copy(matchers, shared.Matchers)
	maps.Copy(matchers, p.Matchers)
	p.Matchers = matchers
	if p.URL != "" && p.URL != shared.URL {
		return p
	}
	p.URL, p.TLS = shared.URL, cmp.Or(p.TLS, shared.TLS)
	p.RemoteRead, p.StoreAPI = cmp.Or(p.RemoteRead, shared.RemoteRead), cmp.Or(p.StoreAPI, shared.StoreAPI)
	if p.logins() == nil {
		p.Authorization, p.BasicAuth, p.OAuth2, p.SigV4 = shared.Authorization, shared.BasicAuth, shared.OAuth2, shared.SigV4
	}
	if p.Headers == nil {
		p.Headers = shared.Headers
	}
	return p
}

// NoRemoteRead reports whether remote read is turned off.
func (p Prometheus) NoRemoteRead() bool { return p.RemoteRead != nil && !*p.RemoteRead }

// Open returns a reader for the server. It sends no request. Without another
// way to log in, SNUG_PROMETHEUS_TOKEN is the bearer token if set.
func (p Prometheus) Open() (*prom.Reader, error) {
	opts, err := p.Options()
	if err != nil {
		return nil, err
	}
	return prom.New(opts)
}

// Options returns what [Prometheus.Open] passes to [prom.New].
func (p Prometheus) Options() (prom.Options, error) {
	opts := prom.Options{URL: p.URL, Matchers: p.Matchers, NoRemoteRead: p.NoRemoteRead(), StoreAPI: p.StoreAPI}
	if p.URL == "" {
		return opts, errors.New("no Prometheus to read usage from: pass --prometheus URL or set prometheus.url in .snug.yaml")
	}
	settings, err := p.clientConfig()
	if err != nil {
		return opts, err
	}
	opts.Transport, err = promconfig.NewRoundTripperFromConfig(settings, "snug", promconfig.WithUserAgent("snug"))
	if err != nil {
		return opts, fmt.Errorf("prometheus.tls_config: %w", err)
	}
	switch {
	case p.OAuth2 != nil:
		opts.Transport = oauth2Transport{opts.Transport}
	case p.SigV4 != nil:
		opts.Transport, err = p.SigV4.sign(opts.Transport)
	}
	return opts, err
}

func (p Prometheus) clientConfig() (c promconfig.HTTPClientConfig, err error) {
	c = promconfig.DefaultHTTPClientConfig
	c.ProxyFromEnvironment, c.TLSConfig = true, p.TLS.settings()
	if p.logins() == nil && os.Getenv(secretEnvPrefix+"TOKEN") != "" {
		p.Authorization = &Authorization{}
	}
	if p.OAuth2 != nil {
		c.OAuth2, err = p.OAuth2.settings()
		if err != nil {
			return c, err
		}
	}
	if a := p.Authorization; a != nil {
		token, err := prometheusSecret("authorization.credentials", a.CredentialsFile, a.CredentialsEnv, "TOKEN")
		if err != nil {
			return c, err
		}
		c.Authorization = &promconfig.Authorization{Type: a.Type, Credentials: token, CredentialsFile: a.CredentialsFile}
	}
	if b := p.BasicAuth; b != nil {
		password, err := prometheusSecret("basic_auth.password", b.PasswordFile, b.PasswordEnv, "PASSWORD")
		if err != nil {
			return c, err
		}
		c.BasicAuth = &promconfig.BasicAuth{Username: b.Username, Password: password, PasswordFile: b.PasswordFile}
	}
	if len(p.Headers) > 0 {
		c.HTTPHeaders = &promconfig.Headers{Headers: map[string]promconfig.Header{}}
		for name, header := range p.Headers {
			c.HTTPHeaders.Headers[name] = promconfig.Header{Values: header.Values, Files: header.Files}
		}
	}
	if err := c.Validate(); err != nil {
		return c, fmt.Errorf("prometheus settings: %w", err)
	}
	return c, nil
}

// prometheusSecret returns the secret in a variable, or "" if it is in a file:
// the client reads that for each request, since mounted tokens rotate. No error
// repeats the setting, which may be a secret pasted in the wrong place.
func prometheusSecret(key, file, env, defaultSuffix string) (promconfig.Secret, error) {
	if file != "" && env != "" {
		return "", fmt.Errorf("prometheus.%[1]s_file and %[1]s_env are both set: keep one", key)
	}
	if file != "" {
		if _, err := os.Stat(file); err != nil {
			return "", fmt.Errorf("prometheus.%s_file: %w: give the path of a file that holds the secret", key, errors.Unwrap(err))
		}
		return "", nil
	}
	env = cmp.Or(env, secretEnvPrefix+defaultSuffix)
	if !strings.HasPrefix(env, secretEnvPrefix) {
		return "", fmt.Errorf("prometheus.%s_env must name a variable that starts with %s", key, secretEnvPrefix)
	}
	value := strings.TrimSpace(os.Getenv(env))
	if value == "" {
		return "", fmt.Errorf("prometheus.%s: %s is empty: set it, or use %[1]s_file", key, env)
	}
	return promconfig.Secret(value), nil
}

// MoveFiles replaces the name of each file that a connection to Prometheus would read.
func (c *Config) MoveFiles(move func(file string) string) {
	files := c.Prometheus.files()
	for _, name := range slices.Sorted(maps.Keys(c.Clusters)) {
		files = append(files, c.Clusters[name].Prometheus.files()...)
	}
	for _, file := range files {
		if *file != "" {
			*file = move(*file)
		}
	}
}

func (p Prometheus) files() []*string {
	files := p.TLS.files()
	if p.Authorization != nil {
		files = append(files, &p.Authorization.CredentialsFile)
	}
	if p.BasicAuth != nil {
		files = append(files, &p.BasicAuth.PasswordFile)
	}
	if p.OAuth2 != nil {
		files = append(append(files, &p.OAuth2.ClientSecretFile), p.OAuth2.TLS.files()...)
	}
	if p.SigV4 != nil {
		files = append(files, &p.SigV4.SecretKeyFile)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		for i := range p.Headers[name].Files {
			files = append(files, &p.Headers[name].Files[i])
		}
	}
	return files
}

func (t *TLS) files() []*string {
	if t == nil {
		return nil
	}
	return []*string{&t.CAFile, &t.CertFile, &t.KeyFile}
}
