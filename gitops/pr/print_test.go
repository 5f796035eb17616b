package pr

import (
	"strings"
	"testing"

	"github.com/snug-k8s/snug/internal/terminal"
)

func TestTableFitsAndKeepsURLsWhole(t *testing.T) {
	const app, url = "kube-prometheus-stack-production-eu-central-1", "https://github.example.com/platform-engineering/fleet/pull/1234"
	r := Result{PullRequests: []PullRequest{{
		App: app, Branch: branchName("", app), Outcome: Skipped, Number: 1234, URL: url, Reason: "another account has a pull request open from this branch",
	}}}
	var b strings.Builder
	if err := r.WriteTable(&b); err != nil || !strings.Contains(b.String(), "\n"+url+"\n") || !strings.Contains(b.String(), "#1234 another") {
		t.Errorf("%v:\n%s", err, &b)
	}
	for line := range strings.SplitSeq(b.String(), "\n") {
		if len(line) > terminal.Width {
			t.Errorf("too wide: %s", line)
		}
	}
}
