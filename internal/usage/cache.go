package usage

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/cachedir"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend/prom"
)

// shortestKey is 128 bits in hex. Anyone who gets the files can try keys at leisure.
const shortestKey = 32

// cacheDir returns the directory in which usage is kept between runs, or "" for none.
func (s *Source) cacheDir(warn func(text string)) (string, error) {
	if !s.Cache || s.NoCache {
		return "", nil
	}
	key, dir := cacheKey(), cmp.Or(os.Getenv("SNUG_USAGE_CACHE_DIR"), cachedir.Path("usage", "usage"))
	switch {
	case key != "" && len(key) < shortestKey:
		return "", badinput.Errorf(
			"SNUG_CACHE_KEY (the Action's cache-key) has under %d characters: make one with openssl rand -hex 32", shortestKey)
	case key != "" || dir == "":
	// A workflow may store the cache directory, where a fork's run can restore it.
	case os.Getenv("GITHUB_ACTIONS") == "true" || os.Getenv("GITLAB_CI") == "true":
		if os.Getenv("SNUG_USAGE_CACHE_DIR") != "" { // SNUG_CACHE_DIR may be meant for charts alone.
			warn("usage is not kept between runs, since others can restore a pipeline's cache: set SNUG_CACHE_KEY to encrypt it")
		}
		return "", nil
	// A branch could bring files of its own.
	case s.Checkout != "" && isWithin(s.Checkout, dir):
		if cacheIsChosen() {
			warn("usage is not kept between runs, since the cache directory is inside the repository: move it, or set SNUG_CACHE_KEY")
		}
		return "", nil
	}
	return dir, nil
}

func cacheKey() string { return strings.TrimSpace(os.Getenv("SNUG_CACHE_KEY")) }

// cacheIsChosen tells a user who counts on a cache from one who has, say, a home that cannot be written.
func cacheIsChosen() bool { return os.Getenv("SNUG_USAGE_CACHE_DIR")+os.Getenv("SNUG_CACHE_DIR") != "" }

// isWithin reports whether the way to dir, which need not exist, leads through root. That has no links in it.
func isWithin(root, dir string) bool {
	dir, err := filepath.Abs(dir)
	for ; err == nil; dir = filepath.Dir(dir) {
		resolved, missing := filepath.EvalSymlinks(dir)
		if rel, err := filepath.Rel(root, resolved); missing == nil && err == nil && filepath.IsLocal(rel) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

// cache returns what is kept of a cluster's server, or nil.
func (s *Source) cache(c *config.Config, cluster string, server prom.Options, warn func(text string)) (*usagecache.Cache, error) {
	path, err := s.cacheDir(warn)
	if path == "" {
		return nil, err
	}
	if !s.pruned {
		s.pruned = true
		usagecache.Prune(path)
	}
	settings := s.settings(c, cluster)
	owner := ownerOf(settings, server.URL)
	if s.Finder.Applies(settings) {
		owner.Login = s.Finder.Login(cluster)
	}
	dir, err := usagecache.Open(path, owner, func(error) {
		if cacheIsChosen() {
			warn("usage is not kept between runs, since " + path + " cannot be written: make it writable, or pass --no-cache")
		}
	})
	return &usagecache.Cache{Store: dir, Refresh: usagecache.Lifetime, Now: s.Now}, err
}

// ownerOf leaves out passwords, which a name stands for, and which could be guessed from a hash.
func ownerOf(settings config.Prometheus, address string) usagecache.Owner {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		u.User = url.User(u.User.Username())
		address = u.String()
	}
	settings.URL = address
	server, _ := json.Marshal(settings) // It is plain data.
	o := usagecache.Owner{Server: string(server), Key: cacheKey()}
	token, others := settings.Credentials()
	// A token that rotates and names nobody would never open a cache. The user's key stands for it.
	if subject := subjectOf(token); subject != token || o.Key == "" {
		o.Login = subject
	}
	for _, other := range others {
		o.Login += "\x00" + subjectOf(other)
	}
	return o
}

// subjectOf returns whom a JSON Web Token is for, which stays when it rotates. It returns any other text as it is.
func subjectOf(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return token
	}
	var claims struct{ Iss, Sub, Aud json.RawMessage }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Sub == nil {
		return token
	}
	return fmt.Sprintf("%s %s %s", claims.Iss, claims.Sub, claims.Aud)
}
