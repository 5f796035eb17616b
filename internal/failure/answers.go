package failure

import (
	"slices"
	"strings"
)

// An answer is a refusal that is known by its words, since its status is the same as others'.
type answer struct {
	words  []string // any one of them, in lower case
	scope  Scope
	remedy string
}

// answers are GitHub's, GitLab's and Gitea's, to the API and to a push. The first that fits counts.
var answers = []answer{
	{[]string{"was archived", "is archived", "archived project"}, Run, "unarchive the repository, or stop running snug on it"},
	{[]string{"saml enforcement", "saml sso"}, Run, "authorize the token or key for the organization's single sign-on"},
	{[]string{"ip allow list"}, Run, "run snug from an address on the organization's IP allow list"},
	{[]string{"for moved projects"}, Run, "point the remote at the project's new address"},
	{[]string{"not allowed to upload code", "not allowed to push code to this project"}, Run,
		"give the token the scope api, and its account at least the role Developer"},
	{[]string{"submitted too quickly"}, Run, "the forge is limiting the rate of new content, so run again later"},

	{[]string{"not permitted to create or approve pull requests"}, Opening, `turn on Settings > Actions > General > ` +
		`"Allow GitHub Actions to create and approve pull requests" (the organization must allow it too), ` +
		"or set SNUG_TOKEN to another token"},
	{[]string{"draft pull requests are not supported"}, Opening, "turn off draft under pullRequests in the configuration"},

	{[]string{"permission to create labels"}, Refused,
		"create the label in the repository, or give the token write access to issues (in a workflow, issues: write)"},
	{[]string{"could not resolve to a node"}, Refused,
		"a team needs a token that may read the organization's members, which a workflow's cannot: use an App or set SNUG_TOKEN"},
	{[]string{"issue is locked", "a locked issue", "lock prevents review"}, Refused, "unlock the conversation"},
	{[]string{"commenting is disabled"}, Refused, "the conversation is full, so go on in a new pull request"},
	{[]string{"one pending review"}, Refused, "submit or discard the review that the token's account has pending there"},

	{[]string{"in clean status", "in unstable status"}, Refused, "GitHub sees no requirement left to wait for, so merge it yourself"},
	{[]string{"not authorized for this protected branch"}, Refused,
		`add snug's account under "Restrict who can push to matching branches" in the base branch's protection`},

	{[]string{"merge queue. branches"}, Refused, "let the merge queue finish, or take the pull request out of it"},
	{[]string{"cannot contain secrets", "secret detected", "secrets detected"}, Refused,
		"take the secret out of that file on the base branch, or allow it as the server says"},
	{[]string{"create or update workflow"}, Refused,
		"use an App or a personal token that may write workflows, or keep snug from editing that file with mode: off"},
	{[]string{"verified signatures"}, Refused,
		"set signCommits under pullRequests in the configuration, and use an App's or a workflow's token"},
	{[]string{"not a member of team", "your own verified emails", "author's email", "committer's email", "with gitlab account name",
		"commit must be signed", "dco signoff"}, Refused,
		"snug's commits are by snug@snug.invalid, with no signature or sign-off, so relax that under Settings > Repository > Push rules"},
	{[]string{"contains the forbidden pattern"}, Refused, "let the push rule admit snug's message, under Settings > Repository > Push rules"},
	{[]string{"not follow the pattern"}, Refused, "let the push rule admit the branches snug/*, and set titlePrefix to fit it"},
	{[]string{"gh006", "gh013", "rule violations", "protected branch", "is protected"}, Refused,
		"leave the branches snug/** out of that rule, or let snug's account bypass it"},
}

// Known returns the remedy for what a server said, and its scope. The scope is 0 if the words are not known.
func Known(said string) (remedy string, scope Scope) {
	said = strings.ToLower(oneLine(said))
	for _, a := range answers {
		if slices.ContainsFunc(a.words, func(words string) bool { return strings.Contains(said, words) }) {
			return a.remedy, a.scope
		}
	}
	return "", 0
}

// Quote returns a server's text on one line. Of a long one it keeps both ends, since a rule
// gives its verdict first and a hook last. Take secrets out before, as the cut could split one.
func Quote(said string) string {
	// Push protection names the file and its link within two of these. A proxy may answer with a whole page.
	const half = 500
	text := []rune(oneLine(said))
	if len(text) <= 2*half {
		return string(text)
	}
	return string(text[:half]) + " ... " + string(text[len(text)-half:])
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
