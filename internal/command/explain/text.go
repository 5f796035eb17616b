package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/chart"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// An explainer writes an explanation for a terminal.
type explainer struct {
	strings.Builder
	paint terminal.Painter
}

// Text lays the explanation out for a terminal.
func (e *Explanation) Text(paint terminal.Painter) string {
	b := &explainer{paint: paint}
	b.WriteString(paint.Heading(e.Workload.String()))
	b.WriteString(terminal.Wrap("", fmt.Sprintf("Usage in the %.0f days up to %s. A bar is the highest of any pod in four hours.",
		recommend.Window.Hours()/24, words.Minute(e.At))))
	for _, c := range e.Containers {
		b.verdict(c.Plan)
		if u := c.Plan.Usage; u != nil && u.WindowDays > 0 {
			b.WriteString(terminal.Wrap("", fmt.Sprintf("Its window is %d days, whatever the charts show.", u.WindowDays)))
		}
		for _, res := range []size.Resource{size.CPU, size.Memory} {
			b.section(map[size.Resource]string{size.CPU: "CPU", size.Memory: "Memory"}[res])
			if drawn := chart.New(c.Plan, res, e.At, chart.TextColumns); drawn != nil {
				b.WriteString(drawn.Text(b.paint) + "\n")
			} else {
				b.WriteString("  No usage was found.\n\n")
			}
			b.steps(c, res)
			b.sources(c, res)
		}
	}
	if e.Diff != "" {
		b.section("The edit")
		diff := e.Diff
		for _, f := range e.change.Files {
			diff = secret.HideInDiff(diff, f.Path, f.Old, f.New)
		}
		b.WriteString(terminal.Text(diff))
	}
	b.selectors(e)
	return b.String()
}

func (b *explainer) section(title string) { b.WriteString("\n" + b.paint.Heading(title)) }

func (b *explainer) verdict(c gitops.Container) {
	where, action := "app "+c.App, string(c.Action)
	if c.Cluster != "" {
		where += ", cluster " + c.Cluster
	}
	if c.Urgent && c.Action == recommend.Change {
		action = "urgent change"
	}
	b.WriteString("\n" + strings.Repeat("━", terminal.Width))
	b.section(fmt.Sprintf("Container %s (%s): %s", c.Container, where, action))
	for _, r := range c.Reasons {
		b.WriteString(terminal.Wrap("  - ", r.Code+": "+r.Text))
	}
	if c.Scaling != nil {
		b.WriteString(terminal.Wrap("  ", c.Scaling.String()))
	}
}

func (b *explainer) steps(c container, res size.Resource) {
	for _, s := range c.Steps {
		if s.Field.Resource() != res {
			continue
		}
		value := s.Value()
		switch {
		case s.Name == "gate", s.Name == "guards": // they judge the value above
			value = ""
		case s.Name == "result" && s.Amount == 0:
			value = "unset"
		}
		b.step(s.Name, value, s.Text)
		// The decision knows nothing of files. The plan can end on another value, if a key is shared or no line can be edited.
		if s.Name == "result" && overruled(c.Plan, s) {
			b.step("in Git", cmp.Or(words.Value(c.Plan.Proposed, res.Request()), "unset"),
				"What the repository allows differs: see the reasons above.")
		}
		if s.Name == "result" {
			b.WriteString("\n")
		}
	}
}

// overruled reports whether the plan ends on another request than the decision did.
func overruled(c gitops.Container, result recommend.Step) bool {
	res := result.Field.Resource()
	if c.Proposed.Has(result.Field) {
		return c.Proposed.Get(result.Field) != result.Amount
	}
	// An unset request follows the limit or a LimitRange, so only one that was to be written counts.
	return c.Recommended.Has(result.Field) && c.Recommended.Request(res) == result.Amount
}

func (b *explainer) step(name, value, text string) {
	b.WriteString(terminal.Wrap(fmt.Sprintf("  %-12s %7s  ", name, value), text))
}

func (b *explainer) sources(c container, res size.Resource) {
	for _, f := range []size.Field{res.Request(), res.Limit()} {
		value := cmp.Or(words.Value(c.Plan.Current, f), "unset")
		if next := words.Value(c.Plan.Proposed, f); next != words.Value(c.Plan.Current, f) {
			value += " → " + next
		}
		line, traced := c.Lines[f]
		switch {
		case traced:
			b.WriteString(terminal.Wrap("  ", terminal.Line(fmt.Sprintf("%s: %s, from %s:%d", f, value, line.File, line.Line))))
		case c.Plan.Current.Has(f):
			fmt.Fprintf(&b.Builder, "  %s: %s, from no line in this repository\n", f, value)
		default:
			fmt.Fprintf(&b.Builder, "  %s: %s\n", f, value)
		}
		if line.Text != "" {
			b.WriteString(terminal.Wrap(fmt.Sprintf("  %5d │ ", line.Line), line.Text))
		}
	}
}

// manyNames finds a list of more than three names in a matcher.
var manyNames = regexp.MustCompile(`(~"[^"|]+\|[^"|]+)((?:\|[^"|]+){2,})"`)

// selectors lists the metrics under each set of matchers, which most of them share.
func (b *explainer) selectors(e *Explanation) {
	if e.Snapshot != "" {
		b.section("Read from the snapshot " + e.Snapshot)
		return
	}
	b.section("Read from Prometheus")
	var order []string
	metrics, shortened := map[string][]string{}, false
	for _, selector := range e.Selectors {
		metric, matchers, _ := strings.Cut(selector, "{")
		if metrics[matchers] == nil {
			order = append(order, matchers)
		}
		metrics[matchers] = append(metrics[matchers], metric)
	}
	for _, matchers := range order {
		short := manyNames.ReplaceAllString(matchers, `$1|…"`)
		shortened = shortened || short != matchers
		b.WriteString(terminal.Wrap("  ", "{"+strings.ReplaceAll(short, `",`, `", `)))
		b.WriteString(terminal.Wrap("      ", strings.Join(metrics[matchers], ", ")))
	}
	if shortened {
		b.WriteString("  Long lists are cut short here. -o json has each selector whole.\n")
	}
}
