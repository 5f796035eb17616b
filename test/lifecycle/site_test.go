package lifecycle_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

// The account that stands for a person on each forge, and its team.
const (
	reviewer = "octocat"
	team     = "acme/platform"
)

// A pull is a pull request as a person sees it.
type pull struct {
	number              int
	state, branch, body string
	draft               bool
	labels, reviewers   []string
	comments            int
}

// A person works on a forge by other means than snug's client.
type person interface {
	Commit(branch string, files map[string]string)
	Head(branch string) string
	Git(args ...string) string
	Close(number int)
	Merge(number int)
	Unmark(number int, labelOrReviewer string)
	pulls() []pull // oldest first

	// protect allows one way of merging, and makes main require a check or nothing.
	protect(method string, check bool)
	// pass reports success for that check, on the pull request's head.
	pass(number int)
	setAutoMerge(number int, on bool)
	hasAutoMerge(number int) bool
	// mergeBy takes merge, rebase or squash. A squash gets a message of its own, without snug's trailers.
	mergeBy(method string, number int)
	commentsOn(number int) []string
}

// A site is a forge with the repository acme/fleet. snug reaches it through a
// proxy, which records writes and can fail them.
type site struct {
	person
	kind, url        string
	token, readToken string
	// prefix is the path that the site is under, and repository takes the place of acme/fleet.
	prefix, repository string

	mu      sync.Mutex
	writes  []string
	failing string
	// afterWrite, unless nil, is called when the forge has carried a write out. snug then gets no answer.
	afterWrite func()
}

func (s *site) startProxy(t *testing.T, target string) *site {
	to, err := url.Parse(target)
	expect.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(to)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch pass, after := s.record(r); {
		case !pass:
			w.WriteHeader(http.StatusBadGateway)
		case after != nil:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			after()
			<-r.Context().Done()
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url, s.repository = server.URL+s.prefix, cmp.Or(s.repository, forgetest.Repository)
	return s
}

func (s *site) remote() string { return s.url + "/" + s.repository + ".git" }

func (s *site) flags() []string {
	if s.prefix != "" {
		return []string{"--forge", s.kind, "--forge-url", s.url}
	}
	return []string{"--forge", s.kind}
}

func (s *site) record(r *http.Request) (pass bool, after func()) {
	last := path.Base(r.URL.Path)
	last = cmp.Or(forgetest.Mutation(r), last)
	if r.Method == http.MethodGet || last == "git-upload-pack" || last == "graphql" {
		return true, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes = append(s.writes, r.Method+" "+r.URL.Path)
	return last != s.failing, s.afterWrite
}

// fail answers 502 to the writes whose path ends in last.
func (s *site) fail(last string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failing = last
}

func (s *site) onWrite(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterWrite = f
}

func (s *site) takeWrites() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes := s.writes
	s.writes = nil
	return writes
}

// newest returns the last pull request whose branch has part in its name.
func (s *site) newest(t *testing.T, part string) pull {
	t.Helper()
	all := s.pulls()
	for _, p := range slices.Backward(all) {
		if strings.Contains(p.branch, part) {
			return p
		}
	}
	t.Fatalf("no pull request for %s in %+v", part, all)
	return pull{}
}

type githubPerson struct{ *forgetest.Server }

func (g githubPerson) pulls() (all []pull) {
	for _, p := range g.Pulls() {
		all = append(all, pull{p.Number, state(p.Closed, p.Merged), p.Branch, p.Body, p.Draft, p.Labels, p.Reviewers, len(p.Comments)})
	}
	return all
}

func state(closed, merged bool) string {
	switch {
	case merged:
		return "merged"
	case closed:
		return "closed"
	}
	return "open"
}

func startGitHub(t *testing.T) *site {
	fake := forgetest.Start(t, readTree(t, "testdata/fleet"))
	return (&site{person: githubPerson{fake}, kind: "github", token: forgetest.Token, readToken: forgetest.ReadToken}).startProxy(t, fake.URL)
}

func TestGitHubLifecycle(t *testing.T) { testLifecycle(t, startGitHub(t)) }
func TestGitHubClient(t *testing.T)    { testClient(t, startGitHub(t)) }
