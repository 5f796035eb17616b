package pr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/size"
)

func TestNamesStayText(t *testing.T) {
	seen := map[string]bool{}
	for _, app := range []string{"a-b", "a/b", "a b", "A-b", "a..b.lock", "@{", "", "é", "x\nfixes #1 @all [skip ci]", strings.Repeat("n", 300), strings.Repeat("n", 301)} {
		for _, base := range []string{"", "release/1"} {
			name := branchName(base, app)
			if err := plumbing.NewBranchReferenceName(name).Validate(); err != nil || seen[name] || len(name) > 100 {
				t.Errorf("%q on %q gives branch %q: %v", app, base, name, err)
			}
			seen[name] = true
		}
		message := commitMessage(title("", group{App: app, Workload: app}), []gitops.Container{{App: app, Name: app, Container: app}})
		if strings.ContainsAny(message, "#@[") || strings.Count(message, "\n") != 6 {
			t.Errorf("%q gives message %q", app, message)
		}
	}
}

func TestSealNoticesAnyChange(t *testing.T) {
	one, two := gitrepo.Hash{1}, gitrepo.Hash{2}
	for name, alter := range map[string]func(*gitrepo.Commit){
		"nothing": func(*gitrepo.Commit) {},
		"tree":    func(c *gitrepo.Commit) { c.Tree = one },
		"parent":  func(c *gitrepo.Commit) { c.Parents[0] = two },
		"merge":   func(c *gitrepo.Commit) { c.Parents = append(c.Parents, two) },
		"message": func(c *gitrepo.Commit) { c.Message += "Reviewed-by: Test\n" },
	} {
		c := gitrepo.Commit{Tree: two, Parents: []gitrepo.Hash{one}, Committer: author, Message: seal("Edit\n", one, two)}
		if alter(&c); isSealed(c) != (name == "nothing") {
			t.Errorf("after a change of %s, sealed is %v", name, isSealed(c))
		}
	}
}

func TestLongBodyKeepsItsData(t *testing.T) {
	p := proposal{group: group{App: "<!-- snug:v2 x -->"}, plan: &gitops.Plan{}}
	for i := range 2000 {
		p.changes = append(p.changes, gitops.Container{Name: fmt.Sprint("worker-", i), Container: "app", Proposed: size.Resources{}.With(size.RequestCPU, int64(i))})
	}
	p.containers = p.changes
	body, err := p.body()
	if err != nil || !strings.Contains(body, " more: `snug plan`") {
		t.Fatal("no rows were dropped: ", err)
	}
	saved := newRequest(forge.PullRequest{Mine: true, Body: strings.ReplaceAll(body, "\n", "\r\n")}) // as the web editor saves it
	if !saved.record.describes(p.changes) {
		t.Error("the data did not survive")
	}
	if closed, err := withdrawnBody(newRequest(forge.PullRequest{Mine: true, Body: body}), "no need"); err != nil || len(closed) > forge.MaxBody {
		t.Errorf("%d bytes: %v", len(closed), err)
	}
}
