package gitlabci

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/terminal"
)

// A violation is an entry of a Code Quality report. GitLab needs every field, and drops all from the first entry that lacks one.
type violation struct {
	Description string   `json:"description"`
	CheckName   string   `json:"check_name"`
	Fingerprint string   `json:"fingerprint"`
	Severity    string   `json:"severity"`
	Location    location `json:"location"`
}

type location struct {
	Path  string `json:"path"`
	Lines lines  `json:"lines"`
}

type lines struct {
	Begin int `json:"begin"`
}

// severities leave out "blocker", since only --fail-on blocks a merge.
var severities = map[review.Severity]string{review.Risk: "critical", review.Warning: "minor", review.Note: "info"}

// WriteCodeQuality writes a review as a Code Quality report. Each description passes through redact.
func WriteCodeQuality(file string, result *review.Result, redact func(string) string) error {
	// The file is usually in the checkout, where the head's author could put a link to any other.
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link or a directory", file)
	}
	data, err := json.MarshalIndent(violations(result, redact), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}

func violations(result *review.Result, redact func(string) string) []violation {
	report := []violation{}
	seen := map[string]int{}
	for _, m := range result.Remarks() {
		text := m.Text
		if m.Subject != "" {
			text = m.About() + ": " + text
		}
		// GitLab shows one entry for each fingerprint.
		fingerprint := m.Fingerprint()
		if seen[fingerprint]++; seen[fingerprint] > 1 {
			fingerprint = fmt.Sprintf("%s-%d", fingerprint, seen[fingerprint])
		}
		report = append(report, violation{
			Description: terminal.Line(redact(text)), CheckName: "snug/" + m.Code, Fingerprint: fingerprint, Severity: severities[m.Severity],
			Location: location{Path: cmp.Or(m.File, "."), Lines: lines{Begin: max(m.Line, 1)}},
		})
	}
	return report
}
