package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/terminal"
)

// SchemaVersion is the version of a report's JSON.
const SchemaVersion = 1

// A Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Warning Status = "warning" // snug works, with less
	Failed  Status = "failed"
	Skipped Status = "skipped" // not configured, or it needs a check that failed
)

// A Check is one finding. Any but an OK one has a Fix.
type Check struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster,omitempty"`
	Status  Status `json:"status"`
	Text    string `json:"text"`
	// Items are all that Text counts. The table shows the first few.
	Items []string `json:"items,omitempty"`
	Fix   string   `json:"fix,omitempty"`

	// byCause has the Items in groups, of which the table shows one item each. If it is nil, each item stands alone.
	byCause [][]string
	// section heads the checks of one cluster in the table.
	section string
}

func passed(name, format string, args ...any) Check {
	return Check{Name: name, Status: OK, Text: fmt.Sprintf(format, args...)}
}

func skipped(name, text, fix string) Check {
	return Check{Name: name, Status: Skipped, Text: text, Fix: fix}
}

func warning(name, text, fix string, items ...string) Check {
	return Check{Name: name, Status: Warning, Text: text, Items: items, Fix: fix}
}

// failure returns a failed check.
func failure(name string, err error, fix string) Check {
	return Check{Name: name, Status: Failed, Text: err.Error(), Fix: fix}
}

// A Report is all checks, in the order in which they ran.
type Report struct {
	SchemaVersion int     `json:"schemaVersion"`
	Checks        []Check `json:"checks"`
}

// add appends the checks of a cluster, or of none.
func (r *Report) add(cluster, section string, checks ...Check) {
	for _, c := range checks {
		c.Cluster, c.section = cluster, section
		r.Checks = append(r.Checks, c)
	}
}

// Count returns how many checks have a status.
func (r *Report) Count(status Status) (n int) {
	for _, c := range r.Checks {
		if c.Status == status {
			n++
		}
	}
	return n
}

// shownItems keeps a healthy report on one screen.
const shownItems = 5

var styles = map[Status]terminal.Style{OK: terminal.Green, Warning: terminal.Yellow, Failed: terminal.Red, Skipped: terminal.Faint}

// Table lays the report out for a terminal. A check that says the same as in the section above is only named, unless it failed.
func (r *Report) Table(paint terminal.Painter) string {
	var b strings.Builder
	var above []Check
	for _, checks := range r.sections() {
		if title := checks[0].section; title != "" {
			b.WriteString("\n" + paint.Heading(title))
		}
		same := map[Status][]string{}
		for _, c := range checks {
			if c.Status != Failed && slices.ContainsFunc(above, c.saysTheSame) {
				same[c.Status] = append(same[c.Status], c.Name)
			} else {
				b.WriteString(row(paint, c.Status, c.Name, c.lines()...))
			}
		}
		for _, status := range []Status{Warning, OK, Skipped} {
			if names := same[status]; names != nil {
				b.WriteString(row(paint, status, "as above", strings.Join(names, ", ")))
			}
		}
		above = checks
	}
	fmt.Fprintf(&b, "\nOK: %d. Warnings: %d. Failed: %d. Skipped: %d.\n",
		r.Count(OK), r.Count(Warning), r.Count(Failed), r.Count(Skipped))
	return b.String()
}

func (r *Report) sections() (all [][]Check) {
	for i, c := range r.Checks {
		if i == 0 || c.section != r.Checks[i-1].section {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], c)
	}
	return all
}

func (c Check) saysTheSame(other Check) bool {
	return c.Name == other.Name && c.Status == other.Status && slices.Equal(c.lines(), other.lines())
}

func row(paint terminal.Painter, status Status, name string, lines ...string) string {
	text := terminal.Wrap(fmt.Sprintf("%-9s%-14s", status, name), strings.Join(lines, "\n"))
	return paint.Paint(styles[status], string(status)) + text[len(status):]
}

func (c Check) lines() []string {
	groups := c.byCause
	if groups == nil {
		groups = slices.Collect(slices.Chunk(c.Items, 1))
	}
	lines, more := []string{c.Text}, len(c.Items)
	for _, group := range groups[:min(len(groups), shownItems)] {
		item := terminal.Line(group[0])
		if len(group) > 1 {
			item = cause.AndMore(item, len(group)-1)
		}
		lines, more = append(lines, "- "+item), more-len(group)
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more (-o json lists all)", more))
	}
	if c.Fix != "" {
		lines = append(lines, "Fix: "+c.Fix)
	}
	return lines
}
