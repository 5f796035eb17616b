package main

import (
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
	default:
		return report.Table(p.stdout, plan, report.TableOptions{Color: p.color})
	}
}
