package render

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/render/internal/repofs"
)

// An identity tells which of the Git URLs in Applications and GitRepositories mean this repository.
//
// A URL with the owner and name of one of Options.URLs does, on any host and
// over any protocol. Without such a match, as in a fork or an archive, it is the
// URL that most often names paths that exist here.
type identity struct {
	files *repofs.FS
	known []string // owner/name

	mu      sync.Mutex
	votes   map[string]int
	elected string // once the votes are counted
}

func newIdentity(files *repofs.FS, urls []string) *identity {
	id := &identity{files: files, votes: map[string]int{}}
	for _, u := range urls {
		if name := repositoryName(u); name != "" {
			id.known = append(id.known, name)
		}
	}
	return id
}

// repositoryName returns the owner/name of a Git URL, or "" for a local path.
func repositoryName(gitURL string) string {
	var repo string
	if u, err := url.Parse(gitURL); err == nil && u.Host != "" {
		repo = u.Path
	} else if host, rest, ok := strings.Cut(gitURL, ":"); ok && len(host) > 1 && host != "file" {
		repo = rest // git@host:owner/name
	}
	parts := strings.FieldsFunc(strings.TrimSuffix(strings.TrimRight(strings.ToLower(repo), "/"), ".git"), func(r rune) bool { return r == '/' })
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "_git" }) // Azure has it over HTTPS only
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

func (id *identity) isSelf(gitURL, dir string) bool {
	name := cmp.Or(repositoryName(gitURL), gitURL)
	id.mu.Lock()
	defer id.mu.Unlock()
	if slices.Contains(id.known, name) {
		id.votes[name]++
		return true
	}
	if id.elected != "" {
		return name == id.elected
	}
	fork := slices.ContainsFunc(id.known, func(known string) bool { return path.Base(known) == path.Base(name) })
	if _, err := id.files.Stat(path.Join(".", dir)); err != nil || (len(id.known) > 0 && !fork) {
		return false
	}
	weight := 1
	if path.Join(".", dir) == "." {
		weight = 0 // every repository has a root
	}
	id.votes[name] += weight
	return true
}

// elect fixes the answer, so that it no longer depends on the path asked for.
func (id *identity) elect() {
	id.mu.Lock()
	defer id.mu.Unlock()
	names := slices.Sorted(maps.Keys(id.votes))
	switch i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(id.known, name) }); {
	case i >= 0:
		id.elected = names[i]
	case len(names) > 0:
		id.elected = slices.MaxFunc(names, func(a, b string) int { return id.votes[a] - id.votes[b] })
	}
}

// follows reports whether a revision is the branch that edits are merged into.
func follows(branch string) func(string) bool {
	return func(revision string) bool {
		return slices.Contains([]string{"", "HEAD", "main", "master", branch}, strings.TrimPrefix(revision, "refs/heads/"))
	}
}
