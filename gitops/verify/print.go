package verify

import (
	"fmt"
	"io"
	"strings"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/terminal"
)

// WriteTable writes the result for a terminal. It leaves the notices to the caller.
func (r *Result) WriteTable(w io.Writer, color bool) error {
	paint := terminal.Painter(color)
	styles := map[State]terminal.Style{
		Regressed: terminal.Red, NotDeployed: terminal.Yellow, Unknown: terminal.Yellow,
		Verified: terminal.Green, Superseded: terminal.Faint,
	}
	var blocks []string
	for _, c := range r.Changes {
		state := string(c.State) + ": " + strings.Join(c.moves(), ", ")
		if perMonth := c.Saving.PerMonth; perMonth > 0 {
			state += fmt.Sprintf("; saves %s %s a month", amount(perMonth), r.Prices.Currency)
		} else if perMonth < 0 {
			state += fmt.Sprintf("; costs %s %s a month", amount(-perMonth), r.Prices.Currency)
		}
		block := paint.Heading(c.name()+" of "+c.place()) +
			paint.Paint(styles[c.State], strings.TrimSuffix(terminal.Wrap("", terminal.Line(state)), "\n")) + "\n"
		block += terminal.Wrap("", c.dates()) + c.evidence().table(paint)
		for _, why := range c.Reasons {
			block += terminal.Wrap("- ", why.Code+": "+why.Text)
		}
		blocks = append(blocks, block)
	}
	for _, g := range r.totals() {
		blocks = append(blocks, g.table(paint))
	}
	blocks = append(blocks, strings.Join(convert.Slice(r.summary(), func(line string) string { return terminal.Wrap("", line) }), ""))
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func (g grid) table(paint terminal.Painter) string {
	if g == nil {
		return ""
	}
	rows := convert.Slice(g, func(cells []string) terminal.Row { return terminal.Row{Cells: cells} })
	rows[0] = terminal.Row{Cells: convert.Slice(g[0], strings.ToUpper), Style: terminal.Faint}
	return paint.Table(rows)
}

// WriteMarkdown writes the result for a job summary or a comment. Names and messages stay text.
func (r *Result) WriteMarkdown(w io.Writer) error {
	blocks := []string{markdown.Text(strings.Join(r.summary(), " ")) + "\n"}
	for _, notice := range r.Notices {
		blocks = append(blocks, "> Warning: "+markdown.Text(notice)+"\n")
	}
	if len(r.Changes) > 0 {
		overview := markdown.Header("State", "Container", "App", "Change", "Saves "+markdown.Text(r.Prices.Currency))
		for _, c := range r.Changes {
			overview += markdown.Row(string(c.State), markdown.Code(c.name()), markdown.Code(c.place()),
				strings.Join(c.moves(), "<br>"), c.saved())
		}
		blocks = append(blocks, overview, legend+"\n")
	}
	blocks = append(blocks, convert.Slice(r.totals(), grid.markdown)...)
	for _, c := range r.Changes {
		heading := fmt.Sprintf("### %s of %s: %s\n", markdown.Code(c.name()), markdown.Code(c.place()), c.State)
		blocks = append(blocks, heading, c.Markdown())
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// Markdown returns the change's dates, evidence and reasons, as [Result.WriteMarkdown] has them.
func (c Change) Markdown() string {
	dates := markdown.Text(c.dates())
	if c.URL != "" {
		dates += forgeapi.WordsOf(c.URL).Say(" [Pull request](") + markdown.Destination(c.URL) + ")"
	}
	blocks := []string{dates + "\n"}
	if g := c.evidence(); g != nil {
		blocks = append(blocks, g.markdown())
	}
	var list string
	for _, why := range c.Reasons {
		list += "- " + markdown.Text(why.Code+": "+terminal.Line(why.Text)) + "\n"
	}
	if list != "" {
		blocks = append(blocks, list)
	}
	return strings.Join(blocks, "\n")
}

func (g grid) markdown() string {
	table := markdown.Header(convert.Slice(g[0], markdown.Text)...)
	for _, row := range g[1:] {
		table += markdown.Row(convert.Slice(row, markdown.Text)...)
	}
	return table
}
