package forgetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Git runs git in the bare repository.
func (s *remote) Git(args ...string) string {
	s.t.Helper()
	return Git(s.t, s.Dir, args...)
}

// Head returns a branch's commit, or "" if there is no such branch.
func (s *remote) Head(branch string) string {
	hash, _ := runGit(s.Dir, "", "rev-parse", "--verify", "--quiet", "refs/heads/"+branch) // it fails for a missing branch
	return hash
}

// Commit writes files on a branch, as a person. A new branch starts from main,
// and an empty content deletes the file.
func (s *remote) Commit(branch string, files map[string]string) {
	s.t.Helper()
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter Test <test@example.com> now\ndata 5\nEdit\n", branch)
	for _, from := range []string{branch, "main"} {
		if head := s.Head(from); head != "" {
			fmt.Fprintf(&script, "from %s\n", head)
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name] == "" {
			fmt.Fprintf(&script, "D %s\n", quotePath(name))
			continue
		}
		fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", quotePath(name), len(files[name]), files[name])
	}
	if _, err := runGit(s.Dir, script.String(), "fast-import", "--quiet", "--date-format=now"); err != nil {
		s.t.Fatal(err)
	}
}

// quotePath writes every byte in octal, as Git's C-style quoting allows.
func quotePath(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		fmt.Fprintf(&b, `\%03o`, c)
	}
	return `"` + b.String() + `"`
}

// Clone makes a checkout whose origin is CloneURL. The flags go to git clone.
func (s *remote) Clone(flags ...string) string {
	s.t.Helper()
	dir := s.t.TempDir()
	Git(s.t, dir, slices.Concat([]string{"clone", "--quiet", "--template="}, flags, []string{"file://" + s.Dir, "."})...)
	Git(s.t, dir, "remote", "set-url", "origin", s.CloneURL)
	return dir
}

// Pulls returns every pull request, oldest first.
func (s *Server) Pulls() []Pull { return s.listed(false) }

func (s *Server) listed(issues bool) []Pull {
	s.mu.Lock()
	defer s.mu.Unlock()
	var pulls []Pull
	for _, p := range s.pulls {
		if p.isIssue == issues {
			pulls = append(pulls, *p)
		}
	}
	return pulls
}

// Add opens a pull request as p.Author, unchecked, and returns its number.
func (s *Server) Add(p Pull) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(p).Number
}

// Close closes a pull request without a merge.
func (s *Server) Close(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(s.pulls[number-1])
}

// Reopen opens a closed pull request again.
func (s *Server) Reopen(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pulls[number-1]
	p.Closed, p.lastHead = false, ""
}

// Merge squashes a pull request into its base and keeps the branch, as GitHub
// does by default. A conflict fails the test.
func (s *Server) Merge(number int) {
	s.t.Helper()
	s.merge(number, "--squash", false)
}

// MergeKeepingMessage merges with Git's own message. how is "--squash" or "--no-ff".
func (s *Server) MergeKeepingMessage(number int, how string) {
	s.t.Helper()
	s.merge(number, how, true)
}

func (s *Server) merge(number int, how string, keepMessage bool) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pulls[number-1]
	dir, message := s.t.TempDir(), "--message="+p.Title
	if keepMessage {
		message = "--no-edit"
	}
	for _, args := range [][]string{
		{"clone", "--quiet", "--template=", "--branch", p.Base, s.Dir, "."},
		{"merge", "--no-commit", how, "origin/" + p.Branch},
		{"commit", "--quiet", message},
		{"push", "--quiet"},
	} {
		Git(s.t, dir, args...)
	}
	p.Merged = true
	s.end(p)
}

// EditBody replaces the body of a pull request, as a person would.
func (s *Server) EditBody(number int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pulls[number-1].Body = body
}

// Unmark takes a label or a reviewer off a pull request, as a person.
func (s *Server) Unmark(number int, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pulls[number-1]
	same := func(other string) bool { return other == name }
	p.Labels = slices.DeleteFunc(slices.Clone(p.Labels), same)
	p.Reviewers = slices.DeleteFunc(slices.Clone(p.Reviewers), same)
}
