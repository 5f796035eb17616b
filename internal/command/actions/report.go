package actions

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/gitops/report"
	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
)

// ReportFailure shows why the step fails.
func (s *Step) ReportFailure(err error) {
	if s == nil {
		return
	}
	// The log has the message too, and the step fails either way.
	_, _ = s.annotate(annotation{Level: levelError, Title: "snug", Text: err.Error()})
	_ = s.summarize("**snug failed:** " + s.escape(err.Error()) + "\n")
}

// ReportNote adds a remark to the summary.
func (s *Step) ReportNote(text string) error {
	if s == nil {
		return nil
	}
	return s.summarize("> " + s.escape(text) + "\n")
}

// escape takes secrets out first, since they would not be recognised afterwards.
func (s *Step) escape(text string) string { return markdown.Text(s.redact(text)) }

// ReportPlan shows a plan.
func (s *Step) ReportPlan(plan *gitops.Plan) error {
	if s == nil {
		return nil
	}
	var summary strings.Builder
	if err := report.BriefMarkdown(&summary, plan); err != nil {
		return err
	}
	return s.report("## snug plan\n\n"+summary.String(), plan, planOutputs(plan)...)
}

// ReportPullRequests shows what became of the pull requests, and their plan.
func (s *Step) ReportPullRequests(result *pr.Result) error {
	if s == nil {
		return nil
	}
	// Nobody reads the log of a run that passed. The summary has the warnings that do not fit.
	var warnings []annotation
	for _, text := range result.Warnings {
		warnings = append(warnings, annotation{Level: levelWarning, Title: "snug", Text: text})
	}
	_, logErr := s.annotate(warnings...)

	var summary strings.Builder
	summary.WriteString("## snug pull requests\n\n")
	if len(result.PullRequests) == 0 && (result.Plan == nil || result.Plan.UsageErr() == nil) {
		summary.WriteString("No pull request is needed.\n")
	}
	if err := result.WriteMarkdown(&summary); err != nil {
		return err
	}
	var written []string
	for _, pull := range result.PullRequests {
		if !result.DryRun && (pull.Outcome == pr.Opened || pull.Outcome == pr.Updated) {
			written = append(written, strconv.Itoa(pull.Number))
		}
	}
	outputs := []output{{"pull-requests", "[" + strings.Join(written, ",") + "]"}}
	if result.Plan != nil {
		summary.WriteString("\n## Plan\n\n")
		if err := report.BriefMarkdown(&summary, result.Plan); err != nil {
			return err
		}
		outputs = append(outputs, planOutputs(result.Plan)...)
	}
	return errors.Join(logErr, s.report(summary.String(), result, outputs...))
}

// ReportReview shows a review, and each of its findings beside its line.
func (s *Step) ReportReview(result *review.Result) error {
	if s == nil {
		return nil
	}
	levels := map[review.Severity]level{review.Risk: levelError, review.Warning: levelWarning, review.Note: levelNotice}
	var annotations []annotation
	for _, m := range result.Remarks() {
		annotations = append(annotations, annotation{
			Level: levels[m.Severity], File: m.File, Line: m.Line,
			Title: "snug " + m.Code, Text: strings.TrimSpace(m.About() + "\n" + m.Text),
		})
	}
	left, err := s.annotate(annotations...)
	if err != nil {
		return err
	}
	const reserved = 4096 // room for what may follow: why it was not posted, or why the step fails
	summary := review.Markdown(result, maxSummary-reserved)
	if left > 0 {
		summary += fmt.Sprintf("\nGitHub's limit leaves %d of these findings without an annotation.\n", left)
	}
	return s.report(summary, result, countOutput("changes", len(result.Changes)),
		countOutput("risks", result.Count(review.Risk)), savingOutput(0-result.Cost.PerMonth))
}

// ReportVerdicts shows the verdicts on merged changes, and marks each regression on the run's page.
func (s *Step) ReportVerdicts(result *verify.Result) error {
	if s == nil {
		return nil
	}
	var annotations []annotation
	for _, text := range result.Notices {
		annotations = append(annotations, annotation{Level: levelWarning, Title: "snug", Text: text})
	}
	for _, c := range result.Changes {
		if c.State == verify.Regressed {
			text := fmt.Sprintf("%s %s of %s\n%s", c.WorkloadID, c.Container, words.AppIn(c.App, c.Cluster), c.Reasons[0].Text)
			annotations = append(annotations, annotation{Level: levelError, Title: "snug regressed", Text: text})
		}
	}
	_, logErr := s.annotate(annotations...) // The summary has those that do not fit.
	var summary strings.Builder
	if err := result.WriteMarkdown(&summary); err != nil {
		return err
	}
	return errors.Join(logErr, s.report("## snug verify\n\n"+summary.String(), result, countOutput("changes", len(result.Changes)),
		countOutput("regressions", result.Count(verify.Regressed)), savingOutput(result.Saving.PerMonth)))
}

// report writes the job summary and the outputs. The output result-file names a file with the result as JSON.
func (s *Step) report(summary string, result any, outputs ...output) error {
	data, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	file, err := s.saveResult(s.redactData(string(data) + "\n"))
	if err != nil {
		return err
	}
	return errors.Join(s.summarize(summary), s.setOutputs(append(outputs, output{"result-file", file})))
}

func planOutputs(plan *gitops.Plan) []output {
	return []output{countOutput("changes", plan.Count(recommend.Change)), savingOutput(plan.Saving.PerMonth)}
}

func countOutput(name string, n int) output { return output{name, strconv.Itoa(n)} }

func savingOutput(perMonth float64) output { return output{"saving", fmt.Sprintf("%.2f", perMonth)} }
