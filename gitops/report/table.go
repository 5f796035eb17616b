package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// TableOptions adapt a table to its terminal.
type TableOptions struct {
	Color bool
	// Brief lists only the changes and the urgent holds of a plan with over ten containers, and counts the other holds by cause.
	Brief bool
}

// Table writes the plan for a person, in 100 columns. Only the lines of the
// diff and of configuration, which must stay as they are, can be longer.
func Table(w io.Writer, plan *gitops.Plan, opts TableOptions) error {
	var b strings.Builder
	paint, scan := terminal.Painter(opts.Color), isScan(plan)
	heading := func(style terminal.Style, text string) {
		b.WriteString(paint.Paint(style, strings.TrimSpace(terminal.Wrap("", terminal.Line(text)))) + "\n")
	}
	printed := map[string]bool{}
	v := newView(plan, opts.Brief)
	for _, g := range groups(plan, v.listed) {
		heading(terminal.Bold, g.title())
		if scan {
			writeSources(&b, g)
		} else {
			b.WriteString(paint.Table(decisionRows(g)))
		}
		writeExplanations(&b, g, printed)
		b.WriteString("\n")
	}
	if !scan && len(v.listed) > 0 {
		b.WriteString(paint.Paint(terminal.Faint, terminal.Wrap("", legend(v.listed))) + "\n")
	}
	writeDiff(&b, paint, terminalDiff(plan.Change().Files))
	for _, apps := range v.heldApps {
		heading(terminal.Yellow, notEdited(apps, terminal.Line))
		b.WriteString(terminal.Wrap("    - ", apps[0].Code+": "+apps[0].Text) + "\n")
	}
	if rows := dangerRows(v.inDanger); rows != nil {
		b.WriteString(paint.Heading(dangerTitle) + paint.Table(withHeader(rows, terminal.Red)) + "\n")
	}
	writeCauses(&b, paint, v)
	for _, line := range summary(plan) {
		b.WriteString(terminal.Wrap("", terminal.Line(line)))
	}
	writePotentials(&b, paint, potentialRows(plan))
	_, err := io.WriteString(w, b.String())
	return err
}

func writeCauses(b *strings.Builder, paint terminal.Painter, v view) {
	if len(v.causes) > 0 {
		b.WriteString(paint.Heading(causesTitle))
	}
	for _, held := range v.causes {
		title := terminal.Wrap("  ", terminal.Line(held.title()+held.example))
		b.WriteString(paint.Paint(terminal.Yellow, strings.TrimSuffix(title, "\n")) + "\n")
		if first, rest, more := strings.Cut(held.Text, "\n"); more && isConfig(held.Code) {
			b.WriteString(terminal.Wrap("    ", first) + terminal.Text(strings.TrimSuffix(rest, "\n")) + "\n")
		} else {
			b.WriteString(terminal.Wrap("    ", held.Text))
		}
	}
	if len(v.rest) > 0 {
		b.WriteString(terminal.Wrap("", terminal.Line(strings.Join(v.rest, " "))) + "\n")
	}
}

// isConfig reports whether the lines after a reason's first are configuration.
func isConfig(code string) bool {
	return code == gitops.CodeAmbiguous || code == render.CodeUnmappedKind
}

func writePotentials(b *strings.Builder, paint terminal.Painter, cells [][]string) {
	if cells == nil {
		return
	}
	b.WriteString("\n" + paint.Paint(terminal.Bold, potentialsTitle) + "\n" + paint.Table(withHeader(cells, "")))
	b.WriteString(paint.Paint(terminal.Faint, strings.TrimSpace(terminal.Wrap("", potentialsHint))) + "\n")
}

// withHeader makes a header of the first row, and gives the others a style.
func withHeader(cells [][]string, style terminal.Style) []terminal.Row {
	rows := convert.Slice(cells, func(row []string) terminal.Row {
		return terminal.Row{Style: style, Cells: convert.Slice(row, terminal.Line)}
	})
	rows[0] = terminal.Row{Style: terminal.Faint, Cells: convert.Slice(rows[0].Cells, strings.ToUpper)}
	return rows
}

func decisionRows(g group) []terminal.Row {
	header := []string{"WORKLOAD", "CONTAINER", "CPU", "MEMORY", "USED", "ACTION", "SAVES " + g.prices.Currency}
	rows := []terminal.Row{{Style: terminal.Faint, Cells: header}}
	for _, c := range g.containers {
		rows = append(rows, terminal.Row{Style: rowStyle(c), Cells: []string{
			terminal.Line(c.Kind + "/" + c.Name), terminal.Line(c.Container),
			strings.Join(sizing(c, size.CPU), "\n"), strings.Join(sizing(c, size.Memory), "\n"),
			used(c), action(c), saved(c),
		}})
	}
	if terminal.Fits(rows) {
		return rows
	}
	// A workload gets a line of its own, so that its name stays whole. An empty column indents the rest.
	for i, c := range g.containers {
		if i == 0 || c.ID() != g.containers[i-1].ID() {
			rows[i+1].Heading = rows[i+1].Cells[0]
		}
		rows[i+1].Cells[0] = ""
	}
	rows[0].Cells[0] = ""
	return rows
}

func rowStyle(c gitops.Container) terminal.Style {
	switch {
	case c.Action == recommend.Hold:
		return terminal.Yellow
	case c.Action == recommend.Change && c.Urgent:
		return terminal.Red
	case c.Action == recommend.Change:
		return terminal.Green
	}
	return ""
}

// writeSources gives each value a line, or two if its path is long, so that its file:line stays whole for an editor to open.
func writeSources(b *strings.Builder, g group) {
	for _, c := range g.containers {
		b.WriteString(terminal.Wrap("  ", terminal.Line(fmt.Sprintf("%s/%s, container %s", c.Kind, c.Name, c.Container))))
		rows := values(c)
		for _, row := range rows {
			value, place := fmt.Sprintf("    %-15s  %-6s  ", row[0], row[1]), terminal.Line(row[2])
			line := terminal.Wrap(value, place)
			if strings.Count(line, "\n") > 1 {
				line = strings.TrimRight(value, " ") + "\n" + terminal.Wrap("      ", place)
			}
			b.WriteString(line)
		}
		if len(rows) == 0 {
			b.WriteString("    no requests or limits\n")
		}
	}
}

// writeExplanations prints lines of configuration once, and as they are, so that they can be pasted.
func writeExplanations(b *strings.Builder, g group, printed map[string]bool) {
	previous := ""
	for i, e := range g.explanations() {
		if i == 0 {
			b.WriteString("\n")
		}
		if subject := e.subject(); subject != previous {
			b.WriteString(terminal.Wrap("  ", terminal.Line(subject)))
			previous = subject
		}
		first, rest, more := strings.Cut(e.Text, "\n")
		switch {
		case !more || !isConfig(e.Code):
			b.WriteString(terminal.Wrap("    - ", e.label()+e.Text))
		case printed[rest]:
			b.WriteString(terminal.Wrap("    - ", e.Code+": "+first+" see above."))
		default:
			printed[rest] = true
			b.WriteString(terminal.Wrap("    - ", e.Code+": "+first) + "\n" + terminal.Text(rest) + "\n\n")
		}
	}
}

func writeDiff(b *strings.Builder, paint terminal.Painter, diff string) {
	styles := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red, '@': terminal.Faint}
	for line := range strings.Lines(terminal.Text(diff)) {
		b.WriteString(paint.Paint(styles[line[0]], strings.TrimSuffix(line, "\n")) + "\n")
	}
	if diff != "" {
		b.WriteString("\n")
	}
}
