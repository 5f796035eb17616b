//go:build gitea

package lifecycle_test

import (
	"testing"

	"code.gitea.io/sdk/gitea"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// TestGiteaRefusals is one story, since a server takes long to start.
func TestGiteaRefusals(t *testing.T) {
	s := schedule{startGitea(t), t}
	owner := s.person.(giteaPerson)
	api := owner.api

	// The urgent branch is protected, and the other pull request opens all the same.
	s.configure(noRule)
	_, _, err := api.CreateBranchProtection("acme", "fleet", gitea.CreateBranchProtectionOption{RuleName: urgentBranches})
	expect.NoError(t, err)
	expect.Contains(t, s.run(1), "Not allowed to push to protected branch", "snug/** out of that rule")
	shop := s.expect("open")
	expect.Equal(t, len(s.pulls()), 1)
	_, _, err = api.EditBranchProtection("acme", "fleet", urgentBranches, gitea.EditBranchProtectionOption{EnablePush: new(true)})
	expect.NoError(t, err)

	// A token without write:issue cannot label or comment.
	writer := s.token
	s.token = owner.server.Token("bot", "write:repository,read:user")
	s.Commit(shop.branch, map[string]string{"NOTES": "by hand\n"})
	expect.Contains(t, s.run(0), `warning: add the label "sizing"`, "The same goes for 3 more", "warning: read the comments", "write:issue")
	expect.Equal(t, len(s.newest(t, "web").reviewers), 2)
	s.token = writer
	s.run(0)
	expect.Equal(t, len(s.newest(t, "web").labels), 4)

	s.Commit("main", map[string]string{".snug.yaml": readTree(t, "testdata/fleet")[".snug.yaml"] + "rules: [{memory: {min: 1Gi}}]\n"})
	_, _, err = api.EditRepo("acme", "fleet", gitea.EditRepoOption{Archived: new(true)})
	expect.NoError(t, err)
	expect.Contains(t, s.run(1), "is archived", "unarchive")
}
