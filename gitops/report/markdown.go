package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/size"
)

// Markdown writes the plan for a job summary or a comment. Names and messages stay text.
func Markdown(w io.Writer, plan *gitops.Plan) error {
	return writeMarkdown(w, plan, newView(plan, false))
}

// BriefMarkdown is [Markdown] of what [TableOptions.Brief] shows. Apps that fail for a common cause are counted too.
func BriefMarkdown(w io.Writer, plan *gitops.Plan) error {
	return writeMarkdown(w, plan, newView(plan, true))
}

func writeMarkdown(w io.Writer, plan *gitops.Plan, v view) error {
	blocks := []string{markdown.Text(strings.Join(summary(plan), " ")) + "\n"}
	scan := isScan(plan)
	for _, g := range groups(plan, v.listed) {
		blocks = append(blocks, "### "+markdown.Text(g.title())+"\n")
		if scan {
			blocks = append(blocks, markdownSources(g))
		} else {
			blocks = append(blocks, markdownDecisions(g))
		}
		if list := markdownExplanations(g); list != "" {
			blocks = append(blocks, list)
		}
	}
	if !scan && len(v.listed) > 0 {
		blocks = append(blocks, legend(v.listed)+"\n")
	}
	for _, apps := range v.heldApps {
		blocks = append(blocks, notEdited(apps, markdown.Code)+", "+markdown.Text(apps[0].Code+": "+apps[0].Text)+"\n")
	}
	if rows := dangerRows(v.inDanger); rows != nil {
		blocks = append(blocks, "### "+dangerTitle+"\n", markdownTable(rows))
	}
	if len(v.causes) > 0 {
		blocks = append(blocks, "### "+causesTitle+"\n", strings.Join(convert.Slice(v.causes, func(held heldCause) string {
			return markdownItem(markdown.Text(held.title())+" "+markdown.Code(held.example)+". ", held.Text)
		}), ""))
	}
	if len(v.rest) > 0 {
		blocks = append(blocks, markdown.Text(strings.Join(v.rest, " "))+"\n")
	}
	for _, apps := range v.failures {
		title := apps[0].Name + " does not render"
		if len(apps) > 1 {
			title = fmt.Sprintf("%d apps do not render for one cause, such as %s", len(apps), apps[0].Name)
		}
		blocks = append(blocks, "### "+markdown.Text(title)+"\n", markdown.Block("text", apps[0].Error))
	}
	if diff := publishedDiff(plan.Change().Files); diff != "" {
		blocks = append(blocks, "### Diff\n", markdown.Block("diff", diff))
	}
	if rows := potentialRows(plan); rows != nil {
		blocks = append(blocks, "### "+potentialsTitle+"\n", markdownTable(rows), potentialsHint+"\n")
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// markdownTable takes the first row for a header, and the first column for code.
func markdownTable(rows [][]string) string {
	table := markdown.Header(convert.Slice(rows[0], markdown.Text)...)
	for _, row := range rows[1:] {
		table += markdown.Row(append([]string{markdown.Code(row[0])}, convert.Slice(row[1:], markdown.Text)...)...)
	}
	return table
}

func markdownSources(g group) string {
	var b strings.Builder
	b.WriteString(markdown.Header("Workload", "Container", "Field", "Value", "Source"))
	for _, c := range g.containers {
		rows := values(c)
		if len(rows) == 0 {
			rows = [][3]string{{"", "unset", ""}}
		}
		for _, row := range rows {
			b.WriteString(markdown.Row(markdown.Code(c.Kind+"/"+c.Name), markdown.Code(c.Container), row[0], row[1], markdown.Code(row[2])))
		}
	}
	return b.String()
}

func markdownDecisions(g group) string {
	var b strings.Builder
	b.WriteString(markdown.Header("Workload", "Container", "CPU", "Memory", "Used", "Action", "Saves "+markdown.Text(g.prices.Currency)))
	for _, c := range g.containers {
		b.WriteString(markdown.Row(markdown.Code(c.Kind+"/"+c.Name), markdown.Code(c.Container),
			strings.Join(sizing(c, size.CPU), "<br>"), strings.Join(sizing(c, size.Memory), "<br>"),
			used(c), markdown.Text(action(c)), saved(c)))
	}
	return b.String()
}

func markdownExplanations(g group) string {
	var b strings.Builder
	for _, e := range g.explanations() {
		b.WriteString(markdownItem(markdown.Code(e.subject())+", ", e.label()+e.Text))
	}
	return b.String()
}

// markdownItem sets what follows a reason's first line, such as lines of configuration, as code. The lead is Markdown already.
func markdownItem(lead, reason string) string {
	first, rest, more := strings.Cut(reason, "\n")
	item := "- " + lead + markdown.Text(first) + "\n"
	if more {
		for line := range strings.Lines(markdown.Block("text", strings.ReplaceAll(rest, "\r", ""))) {
			item += "  " + line
		}
	}
	return item
}
