package pr

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/gitrepo"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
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
		message := commitMessage(title("", group{App: app, Workload: app}, nil), []gitops.Container{{App: app, Name: app, Container: app}})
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
		c := gitrepo.Commit{Tree: two, Parents: []gitrepo.Hash{one}, Message: seal("Edit\n", one, two)}
		if alter(&c); isSealed(c) != (name == "nothing") {
			t.Errorf("after a change of %s, sealed is %v", name, isSealed(c))
		}
	}
}

func TestLongBodyKeepsItsData(t *testing.T) {
	p := proposal{forge: forgeapi.GitHubKind, group: group{App: "<!-- snug:v2 x -->"}, plan: &gitops.Plan{}}
	for i := range 2000 {
		p.changes = append(p.changes, gitops.Container{Name: fmt.Sprint("worker-", i), Container: "app", Proposed: size.Resources{}.With(size.RequestCPU, int64(i))})
	}
	p.containers = p.changes
	body, err := p.body()
	if err != nil || !strings.Contains(body, " more: `snug plan`") {
		t.Fatal("no rows were dropped: ", err)
	}
	saved := parsePull(forgeapi.PullRequest{Mine: true, Body: strings.ReplaceAll(body, "\n", "\r\n")}) // as the web editor saves it
	if !saved.record.describes(p.changes) {
		t.Error("the data did not survive")
	}
	if closed, err := withdrawnBody(parsePull(forgeapi.PullRequest{Mine: true, Body: body}), "no need"); err != nil || len(closed) > forgeapi.GitHubKind.MaxBody {
		t.Errorf("%d bytes: %v", len(closed), err)
	}
}

// Open and closed pull requests outlive a release, so this body must always be read.
func TestReadsAVersion1Body(t *testing.T) {
	body, err := os.ReadFile("testdata/body-v1.md")
	if err != nil {
		t.Fatal(err)
	}
	r := parsePull(forgeapi.PullRequest{Mine: true, Body: string(body)}).record
	if r == nil || len(r.Entries) != 1 {
		t.Fatalf("%+v", r)
	}
	e := r.Entries[0]
	got := fmt.Sprintln(r.group().branch(""), r.Paths[e.App], r.At.Format(time.RFC3339), e.Workload, e.Container, e.Old.Text(size.LimitMemory), e.New.Text(size.LimitMemory), e.Urgent, e.OOMKills)
	if got != "snug/shop-production--urgent apps/shop/overlays/production 2026-01-15T12:00:00Z shop/Deployment/worker app 512Mi 800Mi true 1\n" {
		t.Error(got)
	}
}

func TestBodyAdmitsWhatFollowsFromTheEdit(t *testing.T) {
	c := gitops.Container{Kind: "Deployment", Name: "api", Container: size.PodLevel, Proposed: size.Resources{}.With(size.RequestCPU, 100)}
	for _, code := range []string{render.CodeOverride, render.CodeFollows, render.CodeVersionBump} {
		c.Reasons = []recommend.Reason{{Code: code, Text: "note"}}
		text := proposal{forge: forgeapi.GitHubKind, plan: &gitops.Plan{}, changes: []gitops.Container{c}}.text(1, nil)
		if strings.Contains(text, "only these values differ") != (code == render.CodeOverride) || !strings.Contains(text, "(the whole pod)") {
			t.Errorf("%s:\n%s", code, text)
		}
	}
}

func TestChartLeavesOutDaysWithoutData(t *testing.T) {
	memory := recommend.NewSeries(6)
	memory[0], memory[1], memory[5] = 100<<20, 300<<20, 200<<20
	c := gitops.Container{
		Name: "```", Container: "app", Current: size.Resources{}.With(size.RequestMemory, size.Gi), Proposed: size.Resources{}.With(size.RequestMemory, 384*size.Mi),
		History: &recommend.Usage{Start: time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), Step: 12 * time.Hour, Containers: map[string]*recommend.History{"app": {Memory: memory}}},
	}
	const want = "xychart-beta\nx-axis [\"Jan 31\",\"Feb 2\"]\ny-axis \"Mi\" 0 --> 1127\nbar [300,200]\nline [384,384]\nline [1024,1024]\n```\n"
	if got := (proposal{forge: forgeapi.GitHubKind, plan: &gitops.Plan{}, changes: []gitops.Container{c}}).chart(); !strings.Contains(got, want) {
		t.Error(got)
	}
	if got := (proposal{forge: &forgeapi.Kind{}, plan: &gitops.Plan{}, changes: []gitops.Container{c}}).chart(); got != "" {
		t.Errorf("a forge without Mermaid gets:\n%s", got)
	}
	c.Current = size.Resources{}
	if got := (proposal{forge: forgeapi.GitHubKind, plan: &gitops.Plan{}, changes: []gitops.Container{c}}).chart(); strings.Count(got, "line [") != 1 || strings.Contains(got, "Red:") {
		t.Errorf("a value that was not set is drawn:\n%s", got)
	}
}
