package report

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/terminal"
)

// JSON writes the plan in the form that [gitops.ReadPlan] reads.
func JSON(w io.Writer, plan *gitops.Plan) error {
	// The entries go out one at a time: a fleet's would take more memory as one text than the plan does.
	const list = "\n  \"containers\": ["
	frame := *plan
	frame.Containers = plan.Containers[:0]
	data, err := json.MarshalIndent(&frame, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	write := func(text string) { _, _ = out.WriteString(terminal.JSON(text)) } // Flush has the error.
	rest := string(data)
	if len(plan.Containers) > 0 {
		var before string
		before, rest, _ = strings.Cut(rest, list)
		before += list
		for _, entry := range plan.Containers {
			if data, err = json.MarshalIndent(entry, "    ", "  "); err != nil {
				return err
			}
			write(before + "\n    " + string(data))
			before = ","
		}
		write("\n  ")
	}
	write(rest + "\n")
	return out.Flush()
}
