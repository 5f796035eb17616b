package review

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

// A conversation is pull request 1 on the fake of GitHub.
type conversation struct {
	*forgetest.Server
	t      *testing.T
	target Target
}

func startConversation(t *testing.T) *conversation {
	c := &conversation{Server: forgetest.Start(t, map[string]string{"a.yaml": "cpu: 1\nmemory: 1Gi\n"}), t: t}
	c.Commit("cut", map[string]string{"a.yaml": "cpu: 1\nmemory: 1Mi\n"})
	number := c.Add(forgetest.Pull{Author: "octocat", Branch: "cut", Base: "main"})
	c.target = Target{Forge: c.as(forgetest.Token), Number: number, Started: time.Unix(1000, 0)}
	return c
}

func (c *conversation) as(token string) *forge.Host {
	host, err := forge.NewGitHub(forge.Options{URL: c.URL, Repository: forgetest.Repository, Token: token})
	if err != nil {
		c.t.Fatal(err)
	}
	return host
}

// result has a fix for line 2, which is in the diff, twice, and for line 1, which is not.
func (c *conversation) result(text string) *Result {
	r := &Result{Head: c.Head("cut"), added: map[string][]int{"a.yaml": {2}}}
	for _, line := range []int{1, 2, 2} {
		r.Findings = append(r.Findings, Finding{
			Code: "low", Severity: Risk, Text: text, File: "a.yaml", Line: line,
			Suggestion: &Suggestion{Line: line, Text: "memory: " + text},
		})
	}
	return r
}

func (c *conversation) publish(r *Result, want string, writes int) {
	c.t.Helper()
	c.TakeWrites()
	done, err := Publish(c.t.Context(), r, c.target)
	if got := c.TakeWrites(); err != nil || !strings.Contains(done, want) || len(got) != writes {
		c.t.Fatalf("got %q, %v and %v; want %q and %d writes", done, err, got, want, writes)
	}
}

func (c *conversation) shows(parts ...string) {
	c.t.Helper()
	comments := c.Pulls()[0].Comments
	if len(comments) != len(parts) {
		c.t.Fatalf("want %d comments, got %v", len(parts), comments)
	}
	for i, part := range parts {
		if !strings.Contains(comments[i].GetBody(), part) {
			c.t.Errorf("no %q in:\n%s", part, comments[i].GetBody())
		}
	}
}

func TestPublishKeepsOneComment(t *testing.T) {
	c := startConversation(t)
	c.publish(&Result{Head: c.Head("cut")}, "no comment", 0)
	old := c.result("1Gi")
	c.publish(old, "added", 2)
	c.target.Started = time.Unix(2000, 0)
	c.publish(old, "up to date", 0)
	c.publish(c.result("2Gi"), "updated", 1)
	c.target.Started = time.Unix(1500, 0)
	c.publish(old, "a later run", 0)
	c.shows("2Gi")

	c.Commit("cut", map[string]string{"a.yaml": "cpu: 1\nmemory: 1Gi\n"})
	c.publish(&Result{Head: c.Head("cut")}, "updated", 1)
	c.target.Started = time.Unix(3000, 0)
	c.publish(old, "the pull request's head is", 0)
	c.Commit("cut", map[string]string{"README.md": "more\n"})
	c.publish(&Result{Head: c.Head("cut")}, "up to date", 0)
	c.shows("no longer changes")
	if got := c.Pulls()[0].ReviewComments; len(got) != 1 || got[0].GetLine() != 2 || !strings.HasSuffix(got[0].GetBody(), "```suggestion\nmemory: 1Gi\n```") {
		t.Errorf("want one suggestion on line 2, got %v", got)
	}
	c.Close(1)
	c.publish(c.result("3Gi"), "closed", 0)
}

func TestPublishOwnsOnlyItsComment(t *testing.T) {
	c := startConversation(t)
	c.target.Forge = c.as(forgetest.UserToken)
	c.publish(c.result("1Gi"), "added", 2)
	c.target.Forge = c.as(forgetest.Token)
	c.publish(c.result("2Gi"), "added", 2)
	c.target.Scope = "another --> directory"
	c.publish(&Result{Head: c.Head("cut")}, "no comment", 0)
	c.publish(c.result("3Gi"), "added", 1)
	c.shows("1Gi", "2Gi", "3Gi")

	last := c.Pulls()[0].Comments[2]
	if err := c.target.api().Comment(t.Context(), 1, last.GetBody()); err != nil {
		t.Fatal(err)
	}
	c.publish(c.result("4Gi"), "updated", 2)
	c.shows("1Gi", "2Gi", "4Gi", "earlier comment")

	if err := c.target.api().EditComment(t.Context(), 1, last.GetID(), strings.Replace(last.GetBody(), `"version":1`, `"version":2`, 1)); err != nil {
		t.Fatal(err)
	}
	c.publish(c.result("5Gi"), "newer version", 0)
}

func TestPublishOfATestMergeSuggestsNothing(t *testing.T) {
	c := startConversation(t)
	r := c.result(strings.Repeat("é", forgeapi.GitHubKind.MaxBody/5))
	c.target.Commit, r.Head = r.Head, "a test merge"
	c.publish(r, "added", 1)
	if c.shows("do not fit"); len(c.Pulls()[0].Comments[0].GetBody()) > forgeapi.GitHubKind.MaxBody {
		t.Error("the comment is too long")
	}
}

func TestPublishWithoutTheRightToWrite(t *testing.T) {
	c := startConversation(t)
	c.target.Forge = c.as(forgetest.ReadToken)
	if _, err := Publish(t.Context(), c.result("1Gi"), c.target); !errors.Is(err, forge.ErrForbidden) {
		t.Errorf("got %v", err)
	}
}

func TestPublishAfterALostAnswer(t *testing.T) {
	for _, path := range []string{"/comments", "/reviews"} {
		c := startConversation(t)
		c.Intercept(func(call string) *forgetest.Fault {
			if strings.HasPrefix(call, "POST") && strings.HasSuffix(call, path) {
				return &forgetest.Fault{Status: 502, After: true}
			}
			return nil
		})
		if _, err := Publish(t.Context(), c.result("1Gi"), c.target); err == nil {
			t.Errorf("%s: the failure is not reported", path)
		}
		c.Intercept(nil)
		c.publish(c.result("1Gi"), "up to date", 0)
		if c.shows("1Gi"); c.Pulls()[0].Reviews != 1 {
			t.Errorf("%s: %d reviews", path, c.Pulls()[0].Reviews)
		}
	}
}

func TestMissingOptionsAreNamed(t *testing.T) {
	_, err := Run(t.Context(), Options{})
	expect.Contains(t, fmt.Sprint(err), "Options.Base")
	_, err = Publish(t.Context(), &Result{}, Target{})
	expect.Contains(t, fmt.Sprint(err), "Target.Forge")
}
