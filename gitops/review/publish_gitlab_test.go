package review

import (
	"errors"
	"slices"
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

// A discussion is merge request 1 on the fake of GitLab. It changes both lines of a.yaml.
type discussion struct {
	*forgetest.GitLab
	t *testing.T
}

func startDiscussion(t *testing.T) discussion {
	d := discussion{forgetest.StartGitLab(t, map[string]string{"a.yaml": "cpu: 1\nmemory: 1Gi\n"}), t}
	d.Commit("cut", map[string]string{"a.yaml": "cpu: 1m\nmemory: 1Mi\n"})
	d.Add(forgetest.MergeRequest{Author: "tanuki", Branch: "cut"})
	return d
}

// publish has a fix for each of the lines, and returns how many writes it took.
func (d discussion) publish(token, fix string, lines ...int) (writes int, err error) {
	host, err := forge.NewGitLab(forge.Options{URL: d.URL, Repository: forgetest.GitLabProject, Token: token})
	expect.NoError(d.t, err)
	r := &Result{Head: d.Head("cut"), added: map[string][]int{"a.yaml": slices.Sorted(slices.Values(lines))}}
	for _, line := range lines {
		suggestion := &Suggestion{Line: line, Text: fix}
		r.Findings = append(r.Findings, Finding{Code: "low", Severity: Risk, Text: fix, File: "a.yaml", Line: line, Suggestion: suggestion})
	}
	d.TakeWrites()
	_, err = Publish(d.t.Context(), r, Target{Forge: host, Number: 1})
	return len(d.TakeWrites()), err
}

func (d discussion) takes(want int, token, fix string, lines ...int) {
	d.t.Helper()
	if got, err := d.publish(token, fix, lines...); err != nil || got != want {
		d.t.Fatalf("got %d writes and %v, want %d", got, err, want)
	}
}

func TestPublishOnGitLabFindsItsOwnAmongManyNotes(t *testing.T) {
	d := startDiscussion(t)
	d.takes(2, forgetest.GitLabUserToken, "memory: 1Gi", 2) // which looks like the bot's
	d.Change(1, func(m *forgetest.MergeRequest) {
		for i := range 250 {
			note := m.Notes[0]
			note.ID, note.Body, note.System = int64(1000+i), "added 1 commit", true
			m.Notes = append(m.Notes, note)
		}
	})
	d.takes(2, forgetest.GitLabToken, "memory: 1Gi", 2)
	d.takes(0, forgetest.GitLabToken, "memory: 1Gi", 2)
}

func TestPublishOnGitLabRepeatsNoSuggestionAfterAPush(t *testing.T) {
	d := startDiscussion(t)
	d.takes(2, forgetest.GitLabToken, "memory: 1Gi", 2)
	d.Commit("cut", map[string]string{"a.yaml": "# lower\ncpu: 1m\nmemory: 1Mi\n"})
	d.takes(1, forgetest.GitLabToken, "memory: 1Gi", 3)
	d.takes(2, forgetest.GitLabToken, "memory: 2Gi", 3)
}

func TestPublishOnGitLabGoesOnAfterARefusal(t *testing.T) {
	d := startDiscussion(t)
	if _, err := d.publish(forgetest.GitLabToken, "memory: 1Gi", 9, 2); !errors.Is(err, forge.ErrRejected) {
		t.Errorf("with a line that the file lacks: %v", err)
	}
	d.takes(1, forgetest.GitLabToken, "memory: 1Gi", 2) // the comment loses a finding, and the thread is there
	expect.Equal(t, len(d.MergeRequests()[0].Notes), 2)

	d.Configure(forgetest.GitLabSettings{Archived: true})
	_, err := d.publish(forgetest.GitLabToken, "memory: 2Gi", 2)
	if !errors.Is(err, forge.ErrForbidden) || !strings.Contains(err.Error(), "not archived") {
		t.Errorf("in an archived project: %v", err)
	}
}
