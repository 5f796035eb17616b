package pr

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/internal/terminal"
)

func TestTableFitsAndKeepsURLsAndBranchesWhole(t *testing.T) {
	const app, url = "kube-prometheus-stack-production-eu-central-1", "https://github.example.com/platform-engineering/fleet/pull/1234"
	r := Result{PullRequests: []PullRequest{{
		App: app, Branch: branchName("", app), Outcome: Skipped, Number: 1234, URL: url, Reason: "another account has a pull request open from this branch",
	}}}
	var b strings.Builder
	if err := r.WriteTable(&b); err != nil || !strings.Contains(b.String(), "\n"+url+"\n") || !strings.Contains(b.String(), "#1234 another") {
		t.Errorf("%v:\n%s", err, &b)
	}
	if !strings.Contains(b.String(), "\nBranch "+r.PullRequests[0].Branch+"\n") {
		t.Errorf("the branch is not whole:\n%s", &b)
	}
	for line := range strings.SplitSeq(b.String(), "\n") {
		if len(line) > terminal.Width {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestBriefResultCountsWhatIsLeftAlone(t *testing.T) {
	r := Result{PullRequests: []PullRequest{{App: "open", Branch: "snug/open", Outcome: Skipped, Number: 7, Reason: "5 are open"}}}
	for i := range 40 {
		app := fmt.Sprint("app-", i)
		r.PullRequests = append(r.PullRequests, PullRequest{App: app, Branch: "snug/" + app, Outcome: Skipped, Reason: "5 are open"})
	}
	for brief, rows := range map[bool]int{false: 41, true: 2} {
		var table, markdown strings.Builder
		r.Brief = brief
		err := errors.Join(r.WriteTable(&table), r.WriteMarkdown(&markdown))
		for _, text := range []string{table.String(), markdown.String()} {
			if err != nil || strings.Count(text, "skipped") != rows || strings.Contains(text, "39 more") != brief {
				t.Errorf("%v, want %d rows:\n%s", err, rows, text)
			}
		}
	}
}
