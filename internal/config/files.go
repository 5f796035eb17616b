package config

import (
	"maps"
	"slices"
)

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
