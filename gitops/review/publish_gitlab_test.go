package review

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

func TestPublishOnGitLab(t *testing.T) {
	g := forgetest.StartGitLab(t, map[string]string{"a.yaml": "cpu: 1\nmemory: 1Gi\n"})
	g.Commit("cut", map[string]string{"a.yaml": "cpu: 1\nmemory: 1Mi\n"})
	target := Target{Number: g.Add(forgetest.MergeRequest{Author: "tanuki", Branch: "cut"}), Started: time.Unix(1000, 0)}
	signIn := func(token string) {
		var err error
		target.Forge, err = forge.NewGitLab(forge.Options{URL: g.URL, Repository: forgetest.GitLabProject, Token: token})
		expect.NoError(t, err)
	}
	result := func(value string) *Result {
		finding := Finding{Code: "low", Severity: Risk, Text: "/close\n/merge " + value, File: "a.yaml", Line: 2,
			Suggestion: &Suggestion{Line: 2, Text: "memory: " + value}}
		return &Result{Head: g.Head("cut"), added: map[string][]int{"a.yaml": {2}}, Findings: []Finding{finding}}
	}
	publish := func(r *Result, want string, writes int) {
		t.Helper()
		g.TakeWrites()
		done, err := Publish(t.Context(), r, target)
		if got := g.TakeWrites(); err != nil || !strings.Contains(done, want) || len(got) != writes {
			t.Fatalf("got %q, %v and %v; want %q and %d writes", done, err, got, want, writes)
		}
	}

	signIn(forgetest.GitLabReadToken)
	if _, err := Publish(t.Context(), result("1Gi"), target); !errors.Is(err, forge.ErrForbidden) {
		t.Errorf("with a token that only reads: %v", err)
	}
	signIn(forgetest.GitLabToken)
	g.Intercept(func(call string) *forgetest.Fault {
		if strings.HasPrefix(call, "POST") {
			return &forgetest.Fault{Status: 502, After: true}
		}
		return nil
	})
	if _, err := Publish(t.Context(), result("1Gi"), target); err == nil {
		t.Error("the lost answers are not reported")
	}
	g.Intercept(nil)
	old := result("1Gi")
	publish(old, "The comment on merge request 1 is up to date", 0)
	publish(result("2Gi"), "updated", 1)

	// GitLab's diff is still that of the old head.
	g.Commit("cut", map[string]string{"a.yaml": "cpu: 1\nmemory: 1Gi\n"})
	publish(old, "the merge request's head is", 0)
	publish(&Result{Head: g.Head("cut")}, "updated", 1)
	signIn(forgetest.GitLabUserToken)
	publish(&Result{Head: g.Head("cut")}, "no comment", 0)

	notes := g.MergeRequests()[0].Notes
	if len(notes) != 2 || notes[1].Position == nil || notes[1].Position.NewLine != 2 || len(g.QuickActions()) > 0 {
		t.Fatalf("want a comment, a thread on line 2 and no command, got %+v and %q", notes, g.QuickActions())
	}
	expect.Contains(t, notes[0].Body, "This merge request no longer changes")
	expect.Contains(t, notes[1].Body, "```suggestion:-0+0\nmemory: 1Gi\n```")
	g.Close(1)
	publish(result("3Gi"), "the merge request is closed", 0)
}
