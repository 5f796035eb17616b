package main

import (
	"context"
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/command/demo"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/workspace"
)

const demoLabel = "This is snug on its example repository, with 14 days of generated usage. No cluster was read."

type demoOptions struct{ commonOptions }

func newDemoCommand(p *process) *cobra.Command {
	var o demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the whole flow on an example repository and generated usage",
		Long: `Demo plans for the built-in example repository, pushes the branches to a temporary Git
repository, and shows the pull requests. Then it merges one, and verifies it. It needs no
cluster, server, token or configuration. As JSON or HTML it shows only the plan.`,
		Example: `  snug demo
  snug demo -o html > demo.html
  snug demo -o json`,
		Args: cobra.NoArgs,
		RunE: parseAndRun(p, &o),
	}
	o.addOutputFlag(cmd, formatTable, formatJSON, formatMarkdown, formatHTML)
	return cmd
}

func (o *demoOptions) run(ctx context.Context, p *process) error {
	// The label stays with the text when that is saved, but would break JSON. A page has it inside.
	document := o.output == formatJSON || o.output == formatHTML
	if document {
		p.statusf(demoLabel)
	} else if err := printText(p, demoLabel+"\n\n"); err != nil {
		return err
	}
	result, err := demo.Run(ctx, func(c *config.Config) gitops.Options {
		return o.gitopsOptions(p, &workspace.Workspace{Config: c, Usage: &o.usage})
	}, !document)
	if err != nil {
		return err
	}
	if err := o.printPlan(p, result.Plan, demoLabel); err != nil {
		return err
	}
	if !document {
		if err := printText(p, o.pullRequests(p, result.Result)+o.afterMerge(p, result)); err != nil {
			return err
		}
		if err := printVerdicts(p, o.output, result.Verdicts); err != nil {
			return err
		}
	}
	p.statusf("\nPushed %d branches to a temporary Git repository, and removed it.", len(result.PullRequests))
	p.statusf("Next, in a repository of your own: snug scan")
	return nil
}

func (o *demoOptions) pullRequests(p *process, result *pr.Result) string {
	var b strings.Builder
	for _, request := range result.PullRequests {
		if o.output == formatMarkdown {
			fmt.Fprintf(&b, "\n## Pull request: %s\n\n%s\n", markdown.Text(request.Title), request.Body)
			continue
		}
		heading := terminal.Wrap("", fmt.Sprintf("Pull request from %s into %s\n%s", request.Branch, result.Base, request.Title))
		fmt.Fprintf(&b, "\n%s\n%s\n", strings.Repeat("─", terminal.Width), terminal.Painter(p.color).Paint(terminal.Bold, heading))
		b.WriteString(readable(request.Body))
	}
	return b.String()
}

func (o *demoOptions) afterMerge(p *process, result *demo.Result) string {
	label := fmt.Sprintf("This is snug verify, after merging %s and generating %d more days of usage.",
		result.Merged.Branch, demo.DaysAfter)
	if o.output == formatMarkdown {
		return "\n## After the merge\n\n" + markdown.Text(label) + "\n\n"
	}
	return fmt.Sprintf("\n%s\n%s\n", strings.Repeat("─", terminal.Width), terminal.Painter(p.color).Heading(label))
}

// readable shows Markdown in a terminal: it aligns tables, wraps text and, as a
// forge does, hides comments and escapes. It leaves out the chart.
func readable(body string) string {
	var b strings.Builder
	var table []terminal.Row
	fenced := false
	for line := range strings.SplitSeq(strings.TrimSpace(hiddenMarkup.ReplaceAllString(body, ""))+"\n", "\n") {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		switch {
		case fenced:
			b.WriteString(terminal.Text(line) + "\n")
		case strings.HasPrefix(line, "|--"):
		case strings.HasPrefix(line, "| "):
			table = append(table, terminal.Row{Cells: strings.Split(plainText(strings.Trim(line, "|")), " | ")})
		default:
			b.WriteString(terminal.Painter(false).Table(table))
			table = nil
			if item, ok := strings.CutPrefix(line, "- "); ok {
				b.WriteString(terminal.Wrap("- ", plainText(item)))
			} else {
				b.WriteString(terminal.Wrap("", plainText(line)))
			}
		}
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

var (
	hiddenMarkup = regexp.MustCompile(`(?s)<!--.*?-->|\x60{3}mermaid\n.*?</sub>\n\n|</?(details|summary|sub)>|&#8288;`)
	inlineMarkup = regexp.MustCompile("\\\\(.)|\\*\\*|`")
)

func plainText(line string) string {
	return html.UnescapeString(strings.ReplaceAll(inlineMarkup.ReplaceAllString(line, "$1"), "<br>", "\n"))
}
