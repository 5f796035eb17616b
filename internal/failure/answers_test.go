package failure

import (
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestEachOfGitLabsPushRulesHasItsRemedy(t *testing.T) {
	const author = "by snug@snug.invalid"
	for said, want := range map[string]string{
		"Author 'snug@snug.invalid' is not a member of team":                                   author,
		"Author's email 'snug@snug.invalid' does not follow the pattern '@acme'":               author,
		"Committer's email 'snug@snug.invalid' does not follow the pattern '@acme'":            author,
		"You can only push commits if the committer email is one of your own verified emails.": author,
		"Your git username is inconsistent with GitLab account name":                           author,
		"Commit must be signed":                                author,
		"Commit must be signed with a GPG key":                 author,
		"Commit message must contain a DCO signoff":            "sign-off",
		"Commit message contains the forbidden pattern 'Snug'": "admit snug's message",
		"Commit message does not follow the pattern '^OPS-'":   "titlePrefix",
		"Branch name does not follow the pattern '^feature/'":  "snug/*",
	} {
		remedy, _ := Known("GitLab: " + said)
		expect.Contains(t, said+": "+remedy, want)
	}
}
