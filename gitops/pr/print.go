package pr

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/internal/terminal"
)

// WriteTable prints a line for each pull request and, after a dry run, the text
// of those that would be written.
func (r *Result) WriteTable(w io.Writer) error {
	var b strings.Builder
	rows := []terminal.Row{{Cells: []string{"APP", "BRANCH", "OUTCOME", r.forge.Say("PULL REQUEST")}}}
	var links string
	for _, p := range r.rows() {
		detail := r.detail(p)
		if p.URL != "" {
			// URLs go under the table: one that is wrapped in a cell cannot be opened.
			links += "\n" + terminal.Line(p.URL)
			detail = r.forge.Ref(p.Number) + " " + detail
		}
		rows = append(rows, terminal.Row{Cells: []string{p.app(), p.Branch, r.outcome(p), cmp.Or(detail, "-")}})
	}
	if len(r.PullRequests) > 0 {
		b.WriteString(table(rows))
	}
	if links != "" {
		b.WriteString(links + "\n")
	}
	for _, c := range r.Comments {
		fmt.Fprintf(&b, "\n%s %s\n", r.describe(c), terminal.Line(c.URL))
	}
	status, preview := r.dashboardText()
	if status != "" {
		b.WriteString("\n" + strings.TrimSpace(status+"\n"+terminal.Line(r.Dashboard.URL)) + "\n")
	}
	for _, p := range r.previews() {
		fmt.Fprintf(&b, "\n# %s\n\n%s\n", terminal.Line(p.Title), terminal.Text(p.Text()))
	}
	if preview != "" {
		fmt.Fprintf(&b, "\n# Dashboard\n\n%s\n", terminal.Text(preview))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// table puts each branch above its row if one does not fit its cell, since a name that is wrapped cannot be copied.
func table(rows []terminal.Row) string {
	const branch = 1 // the column
	text := terminal.Painter(false).Table(rows)
	if !slices.ContainsFunc(rows, func(row terminal.Row) bool { return !strings.Contains(text, terminal.Line(row.Cells[branch])) }) {
		return text
	}
	for i, row := range rows {
		if i > 0 && row.Cells[branch] != "" {
			rows[i].Heading = "Branch " + row.Cells[branch]
		}
		rows[i].Cells = slices.Delete(row.Cells, branch, branch+1)
	}
	return terminal.Painter(false).Table(rows)
}

// WriteMarkdown prints the same as Markdown, for a job summary.
func (r *Result) WriteMarkdown(w io.Writer) error {
	var b strings.Builder
	if len(r.PullRequests) > 0 {
		b.WriteString(markdown.Header("App", "Branch", "Outcome", r.forge.Say("Pull request")))
	}
	for _, p := range r.rows() {
		detail := markdown.Text(r.detail(p))
		if p.URL != "" {
			detail = fmt.Sprintf("[%d](%s) %s", p.Number, markdown.Destination(p.URL), detail)
		}
		b.WriteString(markdown.Row(markdown.Code(p.app()), markdown.Code(p.Branch), r.outcome(p), detail))
	}
	for _, c := range r.Comments {
		fmt.Fprintf(&b, "\n%s [%d](%s)\n", r.describe(c), c.Number, markdown.Destination(c.URL))
	}
	status, preview := r.dashboardText()
	if status != "" && r.Dashboard.URL != "" {
		status += fmt.Sprintf(" [Issue %d](%s)", r.Dashboard.Number, markdown.Destination(r.Dashboard.URL))
	}
	if status != "" {
		b.WriteString("\n" + status + "\n")
	}
	for _, warning := range r.warnings() {
		fmt.Fprintf(&b, "\n**Warning:** %s\n", markdown.Text(warning))
	}
	for _, p := range r.previews() {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", markdown.Text(p.Title), p.Text())
	}
	if preview != "" {
		fmt.Fprintf(&b, "\n## Dashboard\n\n%s\n", preview)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// rows returns the pull requests to list. One that is written, open or urgent always has its own row.
func (r *Result) rows() []PullRequest {
	if !r.Brief {
		return r.PullRequests
	}
	groups := cause.Common(r.PullRequests, func(p PullRequest) string {
		if p.Outcome != Skipped && p.Outcome != Failed || p.Number != 0 || p.Urgent {
			return p.Branch
		}
		return string(p.Outcome) + " " + cause.Of(p.Reason, p.App)
	})
	return convert.Slice(groups, func(group []PullRequest) PullRequest {
		p := group[0]
		if len(group) > 1 {
			p.Reason += fmt.Sprintf("; the same for %d more, which --all lists", len(group)-1)
		}
		return p
	})
}

func (r *Result) warnings() []string {
	if r.Brief {
		return cause.Once(r.Warnings)
	}
	return r.Warnings
}

// Text returns the body as a reader sees it, without its hidden data.
func (p PullRequest) Text() string {
	return strings.TrimSpace(prdata.Strip(p.Body))
}

func (p PullRequest) app() string {
	if p.Shared != "" {
		return strings.TrimSpace(p.App + " (shared)")
	}
	return cmp.Or(p.App, "(all)")
}

func (r *Result) outcome(p PullRequest) string {
	if r.DryRun && slices.Contains([]Outcome{Opened, Updated, Closed, Pushed}, p.Outcome) {
		return "would be " + string(p.Outcome)
	}
	return string(p.Outcome)
}

func (r *Result) describe(c Comment) string {
	if r.DryRun {
		return fmt.Sprintf(r.forge.Say("Would say %s on a merged pull request:"), c.State)
	}
	return fmt.Sprintf(r.forge.Say("Said %s on a merged pull request:"), c.State)
}

func (r *Result) detail(p PullRequest) string {
	switch {
	case p.AutoMerge == "":
		return p.Reason
	case r.DryRun && p.AutoMerge != AutoMergeDeclined:
		return strings.TrimPrefix(p.Reason+"; auto-merge would be "+string(p.AutoMerge), "; ")
	}
	return strings.TrimPrefix(p.Reason+"; auto-merge "+string(p.AutoMerge), "; ")
}

func (r *Result) previews() []PullRequest {
	return slices.DeleteFunc(slices.Clone(r.PullRequests), func(p PullRequest) bool {
		return !r.DryRun || !slices.Contains([]Outcome{Opened, Updated, Pushed}, p.Outcome)
	})
}
