package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/chart"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

// Table returns the report for a terminal. It is empty if no sizing changed.
func Table(r *Result, color bool) string {
	if r.Empty() {
		return ""
	}
	var b strings.Builder
	painter := terminal.Painter(color)
	styles := map[Severity]terminal.Style{Risk: terminal.Red, Warning: terminal.Yellow}
	for _, m := range r.briefRemarks() {
		title := terminal.Line(strings.Join([]string{string(m.Severity), m.Code, m.place()}, " "))
		b.WriteString(painter.Paint(styles[m.Severity], title) + "\n")
		if m.Subject != "" {
			b.WriteString(terminal.Wrap("  in ", terminal.Line(m.About())))
		}
		b.WriteString(terminal.Wrap("  ", terminal.Line(m.Text)))
		if s := m.Suggestion; s != nil {
			b.WriteString("  -" + terminal.Text(secret.OnlySizes(s.Old)) + "\n  +" + terminal.Text(secret.OnlySizes(s.Text)) + "\n")
		}
		b.WriteString("\n")
	}
	if len(r.Changes) > 0 {
		header := []string{"CONTAINER", "CHANGE", "OBSERVED", strings.ToUpper(r.Prices.Currency) + "/MONTH"}
		rows := []terminal.Row{{Style: terminal.Bold, Cells: header}}
		for _, c := range r.Changes {
			rows = append(rows, terminal.Row{Cells: []string{
				terminal.Line(c.String()), strings.Join(c.values(), "\n"), strings.ReplaceAll(c.observed(), ", ", "\n"),
				fmt.Sprintf("%+.2f", c.Cost.PerMonth),
			}})
		}
		b.WriteString(painter.Table(rows) + "\n")
	}
	for _, notice := range cause.Once(r.Notices) {
		b.WriteString(terminal.Wrap("", terminal.Line(notice)))
	}
	return b.String() + terminal.Wrap("", r.headline())
}

// Markdown returns the report in at most maxBytes, or whole if maxBytes is 0.
// To fit, it leaves out rows and then the lightest findings, and says how many.
func Markdown(r *Result, maxBytes int) string {
	if r.Empty() && len(r.Notices) == 0 {
		return nothingChanged + "\n"
	}
	blocks := []string{nothingChanged + "\n\n"}
	if !r.Empty() {
		blocks[0] = "### snug review\n\n**" + markdown.Text(r.headline()) + "**\n\n"
	}
	remarks := r.briefRemarks()
	risks := len(slices.DeleteFunc(slices.Clone(remarks), func(m Remark) bool { return m.Severity != Risk }))
	blocks = append(blocks, convert.Slice(remarks[:risks], Remark.markdown)...)
	// What could not be judged is not the first to be left out.
	for _, notice := range cause.Once(r.Notices) {
		blocks = append(blocks, "> "+markdown.Text(notice)+"\n\n")
	}
	blocks = append(blocks, convert.Slice(remarks[risks:], Remark.markdown)...)
	header := markdown.Header("Container", "Change", "Observed", markdown.Text(r.Prices.Currency+" a month"))
	for _, c := range r.Changes {
		blocks = append(blocks, header+c.markdown())
		header = "" // it goes with the first row, so that it never stands alone
	}
	return fit(blocks, maxBytes)
}

// fit keeps as many of the first blocks as there is room for.
func fit(blocks []string, maxBytes int) string {
	if whole := strings.Join(blocks, ""); maxBytes <= 0 || len(whole) <= maxBytes {
		return whole
	}
	const rest = "\n%d more findings and rows do not fit. Run `snug review` to see them all.\n"
	room := maxBytes - len(fmt.Sprintf(rest, len(blocks)))
	if room < 0 {
		return ""
	}
	n := slices.IndexFunc(blocks, func(block string) bool {
		room -= len(block)
		return room < 0
	})
	return strings.Join(blocks[:n], "") + fmt.Sprintf(rest, len(blocks)-n)
}

func (m Remark) markdown() string {
	text := "**" + markdown.Text(string(m.Severity)) + "** " + markdown.Code(m.Code)
	if m.Subject != "" {
		text += " in " + markdown.Code(m.Subject) + m.others()
	}
	if m.File != "" {
		text += " at " + markdown.Code(m.place())
	}
	text += "<br>" + markdown.Text(m.Text) + "\n\n"
	if m.Suggestion != nil {
		text += markdown.Block("yaml", secret.OnlySizes(m.Suggestion.Text)) + "\n"
	}
	return text + m.foldOthers()
}

// foldOthers hides what holds for the other containers until it is asked for.
func (m Remark) foldOthers() string {
	const most = 10 // the table names them all
	if len(m.Also) == 0 {
		return ""
	}
	text := "<details><summary>The others</summary>\n\n"
	for _, other := range m.Also[:min(len(m.Also), most)] {
		text += "- " + markdown.Code(other.Subject)
		if other.Text != m.Text {
			text += ": " + markdown.Text(other.Text)
		}
		text += "\n"
	}
	if len(m.Also) > most {
		text += fmt.Sprintf("- And %d more.\n", len(m.Also)-most)
	}
	return text + "\n</details>\n\n"
}

func (c Change) markdown() string {
	values := c.values()
	for i, v := range values {
		values[i] = markdown.Text(v)
	}
	return markdown.Row(markdown.Code(c.String()), strings.Join(values, "<br>"), c.observed(), fmt.Sprintf("%+.2f", c.Cost.PerMonth))
}

const nothingChanged = "No sizing changed."

// headline gives the verdict in one line.
func (r *Result) headline() string {
	var counts []string
	for _, s := range []Severity{Risk, Warning} {
		if n := r.Count(s); n > 0 {
			counts = append(counts, words.Count(n, string(s)))
		}
	}
	clean := "No risk found"
	if len(r.Notices) > 0 {
		clean += " in what could be judged"
	}
	text := cmp.Or(strings.Join(counts, " and "), clean) + "; " + words.Count(len(r.Changes), "container") + " changed"
	if r.Cost != (Cost{}) {
		text += fmt.Sprintf("; %+.2f %s a month (%+g cores, %+g GiB)", r.Cost.PerMonth, r.Prices.Currency, r.Cost.Cores, r.Cost.GiB)
	}
	return text + "."
}

// values describes what happens to the container's values, one field an entry.
func (c Change) values() []string {
	var parts []string
	for _, f := range c.Old.Diff(c.New) {
		parts = append(parts, fmt.Sprintf("%s %s → %s", f, valueText(c.Old, f), valueText(c.New, f)))
	}
	if h := c.Heap; h != nil {
		parts = append(parts, "heap "+chart.Amount(size.Memory, float64(h.Old))+" → "+chart.Amount(size.Memory, float64(h.New)))
	}
	for _, r := range c.Retargets {
		parts = append(parts, fmt.Sprintf("%s target %d%% → %d%%", r.Resource, r.From, r.To))
	}
	if m := c.MinReplicas; m != nil {
		parts = append(parts, fmt.Sprintf("minReplicas %d → %d", m.Old, m.New))
	}
	if m := c.MaxReplicas; m != nil {
		parts = append(parts, fmt.Sprintf("maxReplicas %d → %d", m.Old, m.New))
	}
	if s := c.Scaling; s != nil && s.ReplicaHours.New != s.ReplicaHours.Old {
		parts = append(parts, fmt.Sprintf("replica-hours %.0f → %.0f", s.ReplicaHours.Old, s.ReplicaHours.New))
	}
	if c.OldReplicas != nil {
		parts = append(parts, fmt.Sprintf("replicas %.0f → %.0f", *c.OldReplicas, c.Replicas))
	}
	switch {
	case c.Was != nil:
		return slices.Insert(parts, 0, "renamed from "+c.Was.String())
	case c.Status != Changed:
		return slices.Insert(parts, 0, string(c.Status))
	case len(parts) == 0:
		return []string{"same values"}
	}
	return parts
}

// valueText names the unit of a few bytes, which is what a typo such as 512m comes to.
func valueText(r size.Resources, f size.Field) string {
	if amount := r.Get(f); f.Resource() == size.Memory && amount > 0 && amount < size.Ki {
		return words.Count(int(amount), "byte")
	}
	return cmp.Or(words.Value(r, f), "none")
}

func (c Change) observed() string {
	if c.Usage == nil {
		return "no usage"
	}
	return fmt.Sprintf("CPU p95 %s, memory peak %s", chart.Amount(size.CPU, 1000*c.Usage.CPUP95Cores), c.Usage.MemoryPeak())
}

func (f Finding) place() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}
