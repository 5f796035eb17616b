package main

import (
	"encoding/json"
	"io"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/report"
)

// print writes a plan to stdout in the format of -o.
func (o *commonOptions) print(p *process, plan *gitops.Plan) error {
	switch o.output {
	case formatJSON:
		return report.JSON(p.stdout, plan)
	case formatMarkdown:
		return report.Markdown(p.stdout, plan)
	case formatHTML:
		return report.HTML(p.stdout, plan, report.HTMLOptions{Note: o.note})
	default:
		return report.Table(p.stdout, plan, report.TableOptions{Color: p.color})
	}
}

func printJSON[T any](p *process, value T) error {
	enc := json.NewEncoder(p.stdout)
	enc.SetIndent("", "  ")
	return enc.Encode(value)
}

func printText(p *process, text string) error {
	_, err := io.WriteString(p.stdout, text)
	return err
}
