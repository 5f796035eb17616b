package forgetest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// Settings are the choices of the repository and its organization that make GitHub refuse. The zero value refuses nothing.
type Settings struct {
	Archived bool
	// SingleSignOn requires of the personal token an authorization that it lacks.
	SingleSignOn bool
	// NoActionsPullRequests turns off "Allow GitHub Actions to create and approve pull requests".
	NoActionsPullRequests bool
	// NoDrafts is a plan without draft pull requests.
	NoDrafts bool
	// NoIssues turns off the repository's issues.
	NoIssues bool
	// NoIssuesWrite and NoPullRequestsWrite take a permission from the workflow's token.
	NoIssuesWrite, NoPullRequestsWrite bool
	// HiddenTeams keeps the organization's teams from the workflow's token.
	HiddenTeams bool
	// Labels exist in the repository, beside those that a pull request has had.
	Labels []string

	// Locked, Queued and Pending are numbers of pull requests: those whose conversation is locked,
	// those in the merge queue, and those on which the token's account has a pending review.
	Locked, Queued, Pending []int
	Rulesets                []Ruleset
	Merging                 Merging
	// Secret is a text that push protection keeps out of every file.
	Secret string
}

// Configure replaces the settings.
func (s *Server) Configure(settings Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
}

// barred returns what GitHub says, with status 403, to any request of this kind, or "".
func (c Settings) barred(r *http.Request, writes bool) string {
	api, push := isAPI(r), strings.HasSuffix(r.URL.RequestURI(), "git-receive-pack")
	switch {
	case c.SingleSignOn && token(r) == UserToken && strings.Contains(r.URL.Path, Repository) && api:
		return "Resource protected by organization SAML enforcement. You must grant your Personal Access token access to this organization."
	case c.SingleSignOn && token(r) == UserToken && !api:
		return "The 'acme' organization has enabled or enforced SAML SSO."
	case c.Archived && push:
		return "This repository was archived so it is read-only."
	case c.Archived && writes:
		return "Repository was archived so is read-only."
	case token(r) == ReadToken && push:
		return "Write access to repository not granted."
	case token(r) == ReadToken && writes,
		c.NoPullRequestsWrite && token(r) == Token && writes && api && !strings.HasPrefix(r.URL.Path, repo+"/git/"):
		return notAccessible
	}
	return ""
}

const notAccessible = "Resource not accessible by integration"

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func forbid(w http.ResponseWriter, r *http.Request, message string) {
	if !isAPI(r) {
		http.Error(w, message, http.StatusForbidden)
		return
	}
	if message == notAccessible {
		w.Header().Set("X-Accepted-GitHub-Permissions", acceptedPermissions(r.URL.Path))
	}
	refuse(w, http.StatusForbidden, message)
}

func acceptedPermissions(path string) string {
	switch {
	case strings.HasPrefix(path, repo+"/git/"):
		return "contents=write"
	case strings.HasPrefix(path, repo+"/issues/"):
		return "issues=write; pull_requests=write"
	}
	return "pull_requests=write"
}

// lockedOut reports whether a lock keeps the sender out of the conversation. A person with write access may still speak.
func (s *Server) lockedOut(r *http.Request, p *Pull) bool {
	return slices.Contains(s.settings.Locked, p.Number) && token(r) != UserToken
}

// A Ruleset has GitHub's rules for the branches that match a pattern.
type Ruleset struct {
	Branches                                              string
	RestrictCreations, RestrictUpdates, RestrictDeletions bool
	BlockForcePushes, RequireSignatures                   bool
}

// A verdict is why a push is refused: a short status for the report, and a text for the side band.
type verdict struct{ status, text string }

// A pushJudge returns a zero verdict for a push that may go ahead.
type pushJudge func(c *packp.Command, token string) verdict

// refusePush answers a push of one branch that the settings forbid, and reports whether it did.
func (s *remote) refusePush(w http.ResponseWriter, r *http.Request, body []byte, judge pushJudge) bool {
	request := packp.NewReferenceUpdateRequest()
	if path.Base(r.URL.Path) != "git-receive-pack" || request.Decode(bytes.NewReader(body)) != nil {
		return false
	}
	command := request.Commands[0]
	if !command.New.IsZero() {
		pack, _ := io.ReadAll(request.Packfile) // it is in memory
		if _, err := runGit(s.Dir, string(pack), "unpack-objects", "-q"); err != nil {
			return false // git says what is wrong with it
		}
	}
	s.mu.Lock()
	v := judge(command, token(r))
	s.mu.Unlock()
	if v.status == "" {
		return false
	}
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	statuses := []*packp.CommandStatus{{ReferenceName: command.Name, Status: v.status}}
	report := packp.ReportStatus{UnpackStatus: "ok", CommandStatuses: statuses}
	// A write fails only if the client has gone.
	if !request.Capabilities.Supports(capability.Sideband64k) {
		_ = report.Encode(w)
		return true
	}
	bands := sideband.NewMuxer(sideband.Sideband64k, w)
	_, _ = bands.WriteChannel(sideband.ProgressMessage, []byte(v.text))
	_ = report.Encode(bands)
	return true
}

func (s *Server) judgePush(c *packp.Command, token string) verdict {
	branch := c.Name.Short()
	queued := func(number int) bool { return s.pulls[number-1].Branch == branch && !s.pulls[number-1].Closed }
	if slices.ContainsFunc(s.settings.Queued, queued) ||
		slices.ContainsFunc(s.pulls, func(p *Pull) bool { return p.InQueue && queued(p.Number) }) {
		return verdict{"protected branch hook declined", fmt.Sprintf("error: GH006: Protected branch update failed for %s.\n"+
			"error: A pull request for this branch has been added to a merge queue. Branches that\n"+
			"are queued for merging cannot be updated. To modify this branch, dequeue the\nassociated pull request.\n", c.Name)}
	}
	var violations []string
	for _, rules := range s.settings.Rulesets {
		if matches, _ := path.Match(rules.Branches, branch); matches { // a bad pattern matches nothing
			violations = append(violations, s.violations(rules, c)...)
		}
	}
	for _, file := range s.pushedFiles(c) {
		if strings.HasPrefix(file, ".github/workflows/") && token != UserToken {
			return verdict{status: "refusing to allow a GitHub App to create or update workflow `" + file +
				"` without `workflows` permission"}
		}
		if s.settings.Secret != "" && strings.Contains(s.Git("cat-file", "blob", c.New.String()+":"+file), s.settings.Secret) {
			violations = append(violations,
				"GITHUB PUSH PROTECTION\n    - Push cannot contain secrets\n      locations:\n        path: "+file)
		}
	}
	if len(violations) == 0 {
		return verdict{}
	}
	return verdict{"push declined due to repository rule violations",
		fmt.Sprintf("error: GH013: Repository rule violations found for %s.\n\n- %s\n", c.Name, strings.Join(violations, "\n\n- "))}
}

func (s *Server) violations(rules Ruleset, c *packp.Command) (found []string) {
	switch action := c.Action(); {
	case action == packp.Create && rules.RestrictCreations:
		found = append(found, "Cannot create ref due to creations being restricted.")
	case action == packp.Delete && rules.RestrictDeletions:
		found = append(found, "Cannot delete this branch")
	case action == packp.Update && rules.RestrictUpdates:
		found = append(found, "Cannot update this protected ref.")
	case action == packp.Update && rules.BlockForcePushes && s.Git("rev-list", c.New.String()+".."+c.Old.String()) != "":
		found = append(found, "Cannot force-push to this branch")
	}
	if rules.RequireSignatures && !c.New.IsZero() && !strings.Contains(s.Git("cat-file", "commit", c.New.String()), "\ngpgsig ") {
		found = append(found, "Commits must have verified signatures.\n  Found 1 violation:\n\n  "+c.New.String())
	}
	return found
}

// pushedFiles returns those that the pushed commit adds or changes.
func (s *Server) pushedFiles(c *packp.Command) []string {
	if c.New.IsZero() {
		return nil
	}
	// A commit that the repository lacks has none, and git refuses the push itself.
	names, _ := runGit(s.Dir, "", "diff-tree", "-r", "-z", "--no-commit-id", "--name-only", "--diff-filter=AM", c.New.String())
	return strings.FieldsFunc(names, func(r rune) bool { return r == 0 })
}
