package gitlabci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/test/expect"
)

func hide(text string) string { return strings.ReplaceAll(text, "made-up", "***") }

func reviewAt(line int, text string) *review.Result {
	at := review.Finding{Code: review.CodeHPAReplicas, Severity: review.Warning, Text: text, File: "a/api.yaml", Line: line}
	return &review.Result{
		Findings: []review.Finding{{Code: review.CodeRenderFailed, Severity: review.Risk, Text: "It has\nmade-up."}},
		Changes:  []review.Change{{Identity: review.Identity{App: "a", Container: "app"}, Findings: []review.Finding{at, at}}},
	}
}

func TestEachFindingHasAPlaceAndAFingerprintOfItsOwn(t *testing.T) {
	first, later := violations(reviewAt(7, "3 times"), hide), violations(reviewAt(9, "4 times"), hide)
	expect.Equal(t, first[0], violation{"It has ***.", "snug/render-failed", later[0].Fingerprint, "critical", location{".", lines{1}}})
	expect.Equal(t, first[1].Location, location{"a/api.yaml", lines{7}})
	fingerprint := func(v violation) string { return v.Fingerprint }
	all := convert.Slice(first, fingerprint)
	expect.Equal(t, convert.Slice(later, fingerprint), all)
	if all[0] == all[1] || all[1] == all[2] {
		t.Errorf("GitLab would show only one of %q", all)
	}
}

func TestTheReportIsWrittenThroughNoLink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "report.json"), filepath.Join(dir, "link.json")
	expect.NoError(t, WriteCodeQuality(file, &review.Result{}, hide))
	expect.NoError(t, os.Symlink(file, link))
	if WriteCodeQuality(link, reviewAt(7, ""), hide) == nil {
		t.Error("a link was taken")
	}
	data, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.Equal(t, string(data), "[]\n")
}
