package lifecycle_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/forgetest"
)

func (s *site) connect(t *testing.T, token string) *forgeapi.Client {
	kind := map[string]*forgeapi.Kind{"github": forgeapi.GitHubKind, "gitlab": forgeapi.GitLabKind, "gitea": forgeapi.GiteaKind}[s.kind]
	host, err := kind.Open(forgeapi.Options{URL: s.url, Repository: s.repository, Token: token})
	expect.NoError(t, err)
	return host
}

// testClient holds each forge to the promises of [forgeapi.Client] that snug pr's story does not reach.
func testClient(t *testing.T, s *site) {
	ctx, host := t.Context(), s.connect(t, s.token)
	s.Commit("topic", map[string]string{"new.yaml": "a: 1\nb: 2\nc: 3\n"})
	head := s.Head("topic")
	made, err := host.Create(ctx, forgeapi.PullRequest{Title: "Title", Branch: "topic", Base: "main", Reviewers: []string{forgetest.Stranger, reviewer}})
	if !errors.Is(err, forgeapi.ErrRejected) || !strings.Contains(err.Error(), forgetest.Stranger) {
		t.Fatalf("want the unknown reviewer named, got %v", err)
	}
	got, err := host.Get(ctx, made.Number)
	expect.NoError(t, err)
	expect.Equal(t, got, forgeapi.PullRequest{
		Number: 1, URL: made.URL, State: forgeapi.Open, Title: "Title", Branch: "topic", Base: "main",
		Commit: head, BaseCommit: s.Head("main"), Mine: true, Reviewers: []string{reviewer},
	})
	if _, err := host.Create(ctx, forgeapi.PullRequest{Title: "Again", Branch: "topic", Base: "main"}); !errors.Is(err, forgeapi.ErrRejected) {
		t.Errorf("a second pull request from one branch: %v", err)
	}
	if err := s.connect(t, s.readToken).Comment(ctx, 1, "text"); !errors.Is(err, forgeapi.ErrForbidden) {
		t.Errorf("a comment with a token that only reads: %v", err)
	}
	testComments(t, host)
	testSuggestions(t, host, head)

	// A commit that came after the merge must not look merged.
	s.Merge(1)
	s.Commit("topic", map[string]string{"later.yaml": "d: 4\n"})
	ended, err := host.ListEnded(ctx, "main", "topic")
	if err != nil || len(ended) != 1 || ended[0].State != forgeapi.Merged || ended[0].Commit != head {
		t.Errorf("want one merged at %s, got %+v, %v", head, ended, err)
	}
	merged, err := host.ListMerged(ctx, time.Now().Add(-time.Hour))
	if err != nil || len(merged) != 1 || merged[0].MergeCommit != s.Head("main") || !merged[0].Mine || merged[0].OpenedAt.IsZero() {
		t.Errorf("want one merged as %s, got %+v, %v", s.Head("main"), merged, err)
	}
}

func testComments(t *testing.T, host *forgeapi.Client) {
	for i := range 3 {
		expect.NoError(t, host.Comment(t.Context(), 1, fmt.Sprint("comment ", i)))
	}
	want, err := host.Comments(t.Context(), 1)
	if err != nil || len(want) != 3 || !want[2].Mine || want[2].Body != "comment 2" {
		t.Fatalf("got %+v, %v", want, err)
	}
	want[2].Body = "edited"
	expect.NoError(t, host.EditComment(t.Context(), 1, want[2].ID, "edited"))
	got, err := host.Comments(t.Context(), 1)
	expect.NoError(t, err)
	expect.Equal(t, got, want)
}

func testSuggestions(t *testing.T, host *forgeapi.Client, head string) {
	want := []forgeapi.Suggestion{
		{Path: "new.yaml", Line: 1, Text: "  a: 10", Body: "Too low."},
		{Path: "new.yaml", Line: 2, Text: "b: |\n```\n", Body: "Two\n\nparagraphs."},
		{Path: "new.yaml", Line: 3, Text: "c: 30", Body: "Later."},
	}
	expect.NoError(t, host.Suggest(t.Context(), 1, head, want[:2]))
	expect.NoError(t, host.Suggest(t.Context(), 1, head, want[2:]))
	got, err := host.Suggestions(t.Context(), 1)
	expect.NoError(t, err)
	slices.SortFunc(got, func(a, b forgeapi.Suggestion) int { return a.Line - b.Line })
	expect.Equal(t, got, want)
}
