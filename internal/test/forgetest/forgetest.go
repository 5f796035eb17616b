// Package forgetest runs stateful fakes of GitHub's and GitLab's APIs, each beside a
// real Git remote over HTTP. The remote is git http-backend, and merges are
// made by git, so only the API and the rules that refuse a push are imitated.
package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-github/v62/github"
)

// The one repository, and the tokens that open it.
const (
	Repository = "acme/fleet"
	// Token is a workflow's: like the real one, it may not read /user.
	Token = "ghs_workflow0123456789"
	// UserToken is a personal token of another account.
	UserToken = "ghp_personal0123456789"
	// ReadToken is that of a workflow started from a fork: it may not write.
	ReadToken = "ghs_readonly0123456789"
	// AppToken is what the App is given in return for a signed request.
	AppToken = "ghs_installation0123456789"
)

var logins = map[string]string{Token: "github-actions[bot]", UserToken: "octocat", ReadToken: "github-actions[bot]", AppToken: AppLogin}

// A Server is one repository on GitHub, with a default branch named main.
type Server struct {
	remote
	api http.Handler

	settings Settings
	passed   []string // the commits that have met the requirements
	labels   []string // those that a pull request has had
	pulls    []*Pull
	lastID   int64 // of a comment
	appKey   *rsa.PublicKey
}

// A Fault replaces the answer to one call.
type Fault struct {
	Status  int
	Message string
	// Header is sent with it. A 429 or 5xx without one says to retry at once,
	// so that tests do not wait.
	Header http.Header
	// After carries the call out first, as when an answer is lost.
	After bool
}

// Start serves a repository whose one commit has these files.
func Start(t testing.TB, files map[string]string) *Server {
	t.Helper()
	s := &Server{}
	s.api = s.routes()
	s.start(t, "", Repository, files, http.HandlerFunc(s.serve))
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	call, mutation := r.Method+" "+r.URL.RequestURI(), Mutation(r)
	if mutation != "" {
		call = r.Method + " /api/" + mutation
	}
	readingPosts := []string{"git-upload-pack", "graphql", "access_tokens"}
	writes := mutation != "" || r.Method != http.MethodGet && !slices.Contains(readingPosts, filepath.Base(r.URL.Path))
	s.mu.Lock()
	barred := s.settings.barred(r, writes && mutation == "")
	s.mu.Unlock()
	s.receive(w, call, writes, func(w http.ResponseWriter) { s.route(w, r, barred) })
}

func (s *Server) route(w http.ResponseWriter, r *http.Request, barred string) {
	switch {
	case r.URL.Path == repo+"/installation", strings.HasPrefix(r.URL.Path, "/api/v3/app/"):
		s.serveApp(w, r)
	case login(r) == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		refuse(w, http.StatusUnauthorized, "Bad credentials")
	case barred != "":
		forbid(w, r, barred)
	case isAPI(r):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.api.ServeHTTP(w, r)
	default:
		s.serveGit(w, r, s.judgePush)
	}
}

func (f *Fault) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), f.Header)
	if f.Header == nil && f.Status >= http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "0")
	}
	refuse(w, f.Status, f.Message)
}

func login(r *http.Request) string { return logins[token(r)] }

func token(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// The one GitHub App.
const (
	AppID          = 4242
	InstallationID = 77
	AppLogin       = "acme-sizer[bot]"
)

// NewAppKey returns a private key of the App, as PEM, and revokes any earlier one.
func (s *Server) NewAppKey() []byte {
	s.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 1024) // the smallest that Go allows, for speed
	if err != nil {
		s.t.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.appKey = &key.PublicKey
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}

func (s *Server) serveApp(w http.ResponseWriter, r *http.Request) {
	var options github.InstallationTokenOptions
	switch {
	case !s.signedByApp(r):
		refuse(w, http.StatusUnauthorized, "A JSON web token could not be decoded")
	case r.URL.Path == repo+"/installation":
		answer(w, http.StatusOK, github.Installation{ID: new(int64(InstallationID))})
	case r.URL.Path != fmt.Sprintf("/api/v3/app/installations/%d/access_tokens", InstallationID):
		refuse(w, http.StatusNotFound, "Not Found")
	case !decode(w, r, &options):
	case !slices.Equal(options.Repositories, []string{"fleet"}):
		invalid(w, "this fake issues tokens for its one repository only")
	default:
		expires := &github.Timestamp{Time: time.Now().Add(time.Hour)}
		answer(w, http.StatusCreated, github.InstallationToken{Token: new(AppToken), ExpiresAt: expires})
	}
}

func (s *Server) signedByApp(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.appKey == nil {
		return false
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token(r), &claims, func(*jwt.Token) (any, error) { return s.appKey, nil })
	return err == nil && claims.Issuer == fmt.Sprint(AppID)
}
