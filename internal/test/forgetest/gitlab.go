package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// The one project on GitLab, in a nested group on a site under a path, and the tokens that open it.
const (
	GitLabPrefix  = "/gitlab"
	GitLabProject = "acme/infra/fleet"
	GitLabGroup   = "acme/platform"
	GitLabBot     = "project_7_bot"
	// GitLabToken is the bot's, with the scope api. GitLabReadToken has read_api and read_repository.
	GitLabToken     = "glpat-project0123456789"
	GitLabReadToken = "glpat-readonly0123456789"
	// GitLabUserToken is a personal token of another account.
	GitLabUserToken = "glpat-personal0123456789"
)

var (
	gitlabLogins = map[string]string{GitLabToken: GitLabBot, GitLabReadToken: GitLabBot, GitLabUserToken: "octocat"}
	// gitlabUsers have their place as their ID. The stranger may not read the project.
	gitlabUsers = []string{"", GitLabBot, "octocat", "tanuki", Stranger}
)

const (
	gitlabProjectID = 7
	project         = "/api/v4/projects/{project}"
)

// GitLabSettings are the choices of the site and the project. The zero value is a paid tier that refuses nothing.
type GitLabSettings struct {
	// Free has one reviewer, and no approval rules.
	Free               bool
	Archived, NoIssues bool
	// Role is the bot's. Zero is Maintainer, which alone may merge.
	Role gitlab.AccessLevelValue
	// Protected is a pattern of the branches to which nobody may push.
	Protected string
	// PushRule is what a push rule says of every new commit.
	PushRule string
	// Moved has the project at a new path, to which the old one leads only those who read.
	Moved bool
	// NoMentions turns off the mentions of every group.
	NoMentions bool
	// PerMinute is the limit on requests that each answer announces.
	PerMinute int

	PipelineMustSucceed bool
	// ApprovalOn is the protected branch, or pattern, for which a rule requires an approval.
	ApprovalOn string
	// FastForward makes no merge commits. Without AutoRebase, a branch that is behind cannot be merged then.
	FastForward, AutoRebase bool
	// Squash is required. A merge request that does not ask for it cannot be merged then.
	Squash                      bool
	DeleteBranches, MergeTrains bool
	// MergesOncePassed is an older version, which tries to merge when it is asked for auto-merge after the pipeline has passed.
	MergesOncePassed bool

	// StuckDiffs has GitLab never get round to a diff.
	StuckDiffs bool
	// StaleBranches is how many more new merge requests are told that their branch does not exist.
	StaleBranches int
}

// A GitLab serves one project with a default branch named main. Its URL includes [GitLabPrefix].
type GitLab struct {
	remote
	settings GitLabSettings
	requests []*MergeRequest
	issues   []*MergeRequest
	passed   []string // the commits that have met the requirements
	actions  []string
	lastNote int64
}

// StartGitLab serves a project whose one commit has these files.
func StartGitLab(t testing.TB, files map[string]string) *GitLab {
	t.Helper()
	g := &GitLab{}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { gitlabError(w, http.StatusNotFound) })
	g.projectRoutes(mux)
	g.mergeRequestRoutes(mux)
	g.noteRoutes(mux)
	serve := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, mux) })
	g.start(t, GitLabPrefix, GitLabProject, files, http.StripPrefix(GitLabPrefix, serve))
	return g
}

// Configure replaces the settings.
func (g *GitLab) Configure(settings GitLabSettings) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.settings = settings
}

func (g *GitLab) serve(w http.ResponseWriter, r *http.Request, api http.Handler) {
	writes := r.Method != http.MethodGet && path.Base(r.URL.Path) != "git-upload-pack"
	g.receive(w, r.Method+" "+r.URL.RequestURI(), writes, func(w http.ResponseWriter) {
		switch {
		case gitlabLogin(r) == "":
			w.Header().Set("WWW-Authenticate", `Basic realm="GitLab"`)
			gitlabError(w, http.StatusUnauthorized)
		case !isAPI(r):
			g.serveRepository(w, r)
		case writes && token(r) == GitLabReadToken:
			answer(w, http.StatusForbidden, json.RawMessage(`{"error":"insufficient_scope","scope":"api",`+
				`"error_description":"The request requires higher privileges than provided by the access token."}`))
		default:
			g.mu.Lock()
			defer g.mu.Unlock()
			if g.settings.PerMinute > 0 {
				w.Header().Set("RateLimit-Limit", strconv.Itoa(g.settings.PerMinute))
			}
			api.ServeHTTP(w, r)
		}
	})
}

func (g *GitLab) serveRepository(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	archived, role := g.settings.Archived, g.role(gitlabLogin(r))
	g.mu.Unlock()
	switch push := strings.HasSuffix(r.URL.RequestURI(), "git-receive-pack"); {
	case push && token(r) == GitLabReadToken:
		http.Error(w, "You are not allowed to upload code.", http.StatusForbidden)
	case push && archived:
		http.Error(w, "You can't push code to an archived project.", http.StatusForbidden)
	case push && role < gitlab.DeveloperPermissions:
		http.Error(w, "You are not allowed to push code to this project.", http.StatusForbidden)
	default:
		g.serveGit(w, r, g.judgePush)
	}
}

func (g *GitLab) judgePush(c *packp.Command, _ string) verdict {
	const declined = "pre-receive hook declined"
	if protected, _ := path.Match(g.settings.Protected, c.Name.Short()); protected { // a bad pattern matches nothing
		return verdict{declined, "GitLab: You are not allowed to push code to protected branches on this project.\n"}
	}
	if g.settings.PushRule != "" && !c.New.IsZero() {
		return verdict{declined, "GitLab: " + g.settings.PushRule + "\n"}
	}
	return verdict{}
}

func gitlabLogin(r *http.Request) string { return gitlabLogins[token(r)] }

func gitlabUser(name string) *gitlab.BasicUser {
	return &gitlab.BasicUser{ID: int64(slices.Index(gitlabUsers, name)), Username: name}
}

func (g *GitLab) role(login string) gitlab.AccessLevelValue {
	if login == GitLabBot && g.settings.Role != 0 {
		return g.settings.Role
	}
	return gitlab.MaintainerPermissions
}

// inProject wants the project's ID, or its path as one escaped segment. An archived project takes no write.
func (g *GitLab) inProject(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch name, id := r.PathValue("project"), strconv.Itoa(gitlabProjectID); {
		case name != GitLabProject && name != id:
			refuse(w, http.StatusNotFound, "404 Project Not Found")
		case name != id && g.settings.Moved && r.Method == http.MethodGet:
			http.Redirect(w, r, GitLabPrefix+strings.Replace(r.URL.RequestURI(), url.PathEscape(name), id, 1), http.StatusMovedPermanently)
		case name != id && g.settings.Moved:
			refuse(w, http.StatusMethodNotAllowed, "Non GET methods are not allowed for moved projects")
		case g.settings.Archived && r.Method != http.MethodGet:
			gitlabError(w, http.StatusForbidden)
		default:
			handle(w, r)
		}
	}
}

func (g *GitLab) projectRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, r *http.Request) { answer(w, http.StatusOK, gitlabUser(gitlabLogin(r))) })
	mux.HandleFunc("GET /api/v4/users", func(w http.ResponseWriter, r *http.Request) {
		found := []*gitlab.BasicUser{}
		if name := strings.ToLower(r.FormValue("username")); slices.Contains(gitlabUsers[1:], name) {
			found = append(found, gitlabUser(name))
		}
		answer(w, http.StatusOK, found)
	})
	mux.HandleFunc("GET /api/v4/groups/{group}", func(w http.ResponseWriter, r *http.Request) {
		if name := strings.ToLower(r.PathValue("group")); slices.Contains(gitlabGroups, name) {
			answer(w, http.StatusOK, json.RawMessage(fmt.Sprintf(`{"full_path":%q,"mentions_disabled":%t}`, name, g.settings.NoMentions)))
			return
		}
		refuse(w, http.StatusNotFound, "404 Group Not Found")
	})
	mux.HandleFunc("GET /api/v4/personal_access_tokens/self", func(w http.ResponseWriter, r *http.Request) {
		scopes := cmp.Or(map[string]string{GitLabReadToken: `"read_api","read_repository"`}[token(r)], `"api"`)
		answer(w, http.StatusOK, json.RawMessage(`{"active":true,"expires_at":"2099-01-31","scopes":[`+scopes+`]}`))
	})
	mux.HandleFunc("GET "+project, g.inProject(func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, json.RawMessage(fmt.Sprintf(`{"id":%d,"issues_access_level":%q,"squash_option":%q,`+
			`"only_allow_merge_if_pipeline_succeeds":%t,"remove_source_branch_after_merge":%t}`, gitlabProjectID,
			map[bool]string{true: "disabled", false: "enabled"}[g.settings.NoIssues],
			map[bool]string{true: "always", false: "default_off"}[g.settings.Squash], g.settings.PipelineMustSucceed, g.settings.DeleteBranches)))
	}))
	mux.HandleFunc("GET "+project+"/members/all/{user}", g.inProject(func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("user")) // 0 is nobody
		if id < 1 || id >= slices.Index(gitlabUsers, Stranger) {
			gitlabError(w, http.StatusNotFound)
			return
		}
		answer(w, http.StatusOK, json.RawMessage(fmt.Sprintf(`{"access_level":%d}`, g.role(gitlabUsers[id]))))
	}))
	mux.HandleFunc("GET "+project+"/repository/branches/{branch}", g.inProject(func(w http.ResponseWriter, r *http.Request) {
		if head := g.Head(r.PathValue("branch")); head != "" {
			answer(w, http.StatusOK, json.RawMessage(fmt.Sprintf(`{"commit":{"id":%q}}`, head)))
			return
		}
		refuse(w, http.StatusNotFound, "404 Branch Not Found")
	}))
	mux.HandleFunc("GET "+project+"/approval_rules", g.inProject(func(w http.ResponseWriter, _ *http.Request) {
		const rule = `[{"rule_type":"regular","approvals_required":1,"protected_branches":[{"name":%q}]}]`
		switch {
		case g.settings.Free:
			gitlabError(w, http.StatusNotFound)
		case g.settings.ApprovalOn == "":
			answer(w, http.StatusOK, json.RawMessage("[]"))
		default:
			answer(w, http.StatusOK, json.RawMessage(fmt.Sprintf(rule, g.settings.ApprovalOn)))
		}
	}))
}

var gitlabGroups = []string{"acme", "acme/infra", GitLabGroup}

// gitlabError gives no reason, as GitLab mostly does not.
func gitlabError(w http.ResponseWriter, status int) {
	refuse(w, status, fmt.Sprint(status, " ", http.StatusText(status)))
}

// gitlabInvalid has the form of a model's errors.
func gitlabInvalid(w http.ResponseWriter, field, why string) {
	answer(w, http.StatusBadRequest, json.RawMessage(fmt.Sprintf(`{"message":{%q:[%q]}}`, field, why)))
}

// answerPage gives 20 items unless the request asks for more, and never over 100.
func answerPage[T any](w http.ResponseWriter, r *http.Request, all []T) {
	size, _ := strconv.Atoi(r.FormValue("per_page")) // 0 if it is left out
	number, _ := strconv.Atoi(r.FormValue("page"))
	size, number = min(cmp.Or(size, 20), 100), max(number, 1)
	w.Header().Set("X-Next-Page", "")
	if number*size < len(all) {
		w.Header().Set("X-Next-Page", strconv.Itoa(number+1))
	}
	answer(w, http.StatusOK, append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...))
}
