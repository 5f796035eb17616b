package kustomize

import "testing"

func TestParseBase(t *testing.T) {
	for reference, want := range map[string]string{
		"github.com/org/repo/a/b?ref=v1":                  "https://github.com/org/repo a/b v1",
		"github.com:org/repo":                             "https://github.com/org/repo . ",
		"git::http://GitHub.com/org/repo//a?version=v2":   "https://github.com/org/repo a v2",
		"ssh://git@github.com/org/repo.git/a":             "git@github.com:org/repo.git a ",
		"git@example.com:group/sub/repo.git//a?ref=x/y":   "git@example.com:group/sub/repo.git a x/y",
		"ssh://git@example.com:2222/group/sub/repo//a":    "ssh://git@example.com:2222/group/sub/repo a ",
		"https://example.com/org/project/_git/repo/a":     "https://example.com/org/project/_git/repo a ",
		"https://example.com/org/repo?timeout=9&ref=main": "https://example.com/org/repo . main",
		"https://example.com/org/repo//a/../../b":         "",
		"https://example.com/repo":                        "",
		"file:///srv/repo//a":                             "",
	} {
		got := ""
		if repository, dir, err := parseBase(reference); err == nil {
			got = repository.URL + " " + dir + " " + repository.Version
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", reference, got, want)
		}
	}
}
