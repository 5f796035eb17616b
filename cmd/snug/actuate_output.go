package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops/actuate"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
)

func printActuation(p *process, output format, result *actuate.Result) error {
	if output == formatJSON {
		return printJSON(p, result)
	}
	if len(result.Workloads) == 0 {
		_, err := io.WriteString(p.stdout, "No workload has opted in. Set both \"mode: in-place\" and \"live: true\" in a rule,\n"+
			"or the annotations snug/mode and snug/live on a workload.\n")
		return err
	}
	rows := []terminal.Row{{Cells: []string{"WORKLOAD", "POD", "STATE", "CHANGE"}, Style: terminal.Bold}}
	var notes strings.Builder
	count := map[string]int{}
	for _, w := range result.Workloads {
		name := w.String()
		for _, pod := range w.Pods {
			count[pod.State]++
			rows = append(rows, terminal.Row{Cells: []string{name, pod.Name, pod.State, podChanges(pod)}})
			name = ""
		}
		if len(w.Pods) == 0 {
			rows = append(rows, terminal.Row{Cells: []string{name, "none", "", ""}})
		}
		if reasons := actuationReasons(w); len(reasons) > 0 {
			notes.WriteString("\n" + terminal.Line(w.String()) + "\n")
			for _, r := range reasons {
				notes.WriteString(terminal.Wrap("  "+r.Code+": ", r.Text))
			}
		}
	}
	done := fmt.Sprintf("%d resized", count["resized"])
	if result.DryRun {
		done = fmt.Sprintf("%d would be resized (dry run)", count["would-resize"])
	}
	_, err := fmt.Fprintf(p.stdout, "%s%s\nPods: %s, %d in sync, %d skipped, %d refused.\n",
		terminal.Painter(p.color).Table(rows), notes.String(), done, count["in-sync"], count["skipped"], count["refused"])
	return err
}

func podChanges(pod actuate.Pod) string {
	var lines []string
	for _, c := range pod.Containers {
		for _, f := range c.Before.Diff(c.Desired) {
			lines = append(lines, fmt.Sprintf("%s %s %s → %s", c.Container, f, cmp.Or(words.Value(c.Before, f), "none"), words.Value(c.Desired, f)))
		}
	}
	if pod.Reason != nil {
		lines = append(lines, "("+pod.Reason.Code+")")
	}
	return strings.Join(lines, "\n")
}

// actuationReasons returns each reason once, however many pods share it.
func actuationReasons(w actuate.Workload) []recommend.Reason {
	var reasons []recommend.Reason
	for _, c := range w.Containers {
		for _, r := range c.Reasons {
			if c.Action != recommend.Keep {
				reasons = append(reasons, recommend.Reason{Code: r.Code, Text: c.Container + ": " + r.Text})
			}
		}
	}
	reasons = append(reasons, w.Notes...)
	for _, pod := range w.Pods {
		if pod.Reason != nil && !slices.Contains(reasons, *pod.Reason) {
			reasons = append(reasons, *pod.Reason)
		}
	}
	return reasons
}
