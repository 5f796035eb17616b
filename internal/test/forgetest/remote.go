package forgetest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// A remote is what each fake has: a real Git repository over HTTP, and a record of the calls.
type remote struct {
	URL      string // the site
	CloneURL string
	Dir      string // the bare repository

	t       testing.TB
	backend http.Handler

	mu        sync.Mutex // also for the fake's own state
	writes    []string
	intercept func(call string) *Fault
}

// start makes a repository whose one commit has these files, and serves the site, which is under a prefix.
func (s *remote) start(t testing.TB, prefix, repository string, files map[string]string, site http.Handler) {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatalf("the test remote needs git: %v", err)
	}
	root := t.TempDir()
	s.t, s.Dir = t, filepath.Join(root, repository+".git")
	Git(t, root, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", s.Dir)
	s.Commit("main", files)
	s.backend = &cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: append(gitEnvironment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=pusher")}
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	s.URL = server.URL + prefix
	s.CloneURL = s.URL + "/" + repository + ".git"
}

// Intercept has f see each call, such as "POST /api/v3/repos/acme/fleet/pulls",
// or "POST /api/dequeuePullRequest" for a GraphQL mutation, before it is served. f may change the repository, and may return a fault.
func (s *remote) Intercept(f func(call string) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// TakeWrites returns the calls that tried to write since it was last called.
func (s *remote) TakeWrites() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes := s.writes
	s.writes = nil
	return writes
}

// receive records a call, and has it served unless a fault takes its place.
func (s *remote) receive(w http.ResponseWriter, call string, writes bool, serve func(http.ResponseWriter)) {
	s.mu.Lock()
	intercept := s.intercept
	if writes {
		s.writes = append(s.writes, call)
	}
	s.mu.Unlock()
	if intercept != nil {
		if fault := intercept(call); fault != nil {
			defer fault.send(w)
			w = httptest.NewRecorder()
			if !fault.After {
				return
			}
		}
	}
	serve(w)
}

func (s *remote) serveGit(w http.ResponseWriter, r *http.Request, judge pushJudge) {
	// CGI takes no chunked body.
	body, _ := io.ReadAll(r.Body) // git rejects one that is cut short
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	if !s.refusePush(w, r, body, judge) {
		s.backend.ServeHTTP(w, r)
	}
}
