package review

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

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
	return cmp.Or(r.Text(f), "none")
}

func (c Change) observed() string {
	if c.Usage == nil {
		return "no usage"
	}
	return fmt.Sprintf("CPU p95 %s, memory peak %s", size.CPU.Format(int64(math.Round(c.Usage.CPUP95Cores*1000))), c.Usage.MemoryPeak())
}

func (f Finding) place() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}
