package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/report"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/scope"
	"github.com/snug-k8s/snug/internal/terminal"
)

// printPlan writes a plan to stdout. The note heads an HTML page.
func (o *commonOptions) printPlan(p *process, plan *gitops.Plan, note string) error {
	switch {
	case o.output == formatJSON:
		return report.JSON(p.stdout, plan)
	case o.output == formatMarkdown && o.listAll:
		return report.Markdown(p.stdout, plan)
	case o.output == formatMarkdown:
		return report.BriefMarkdown(p.stdout, plan)
	case o.output == formatHTML:
		return report.HTML(p.stdout, plan, report.HTMLOptions{Note: note})
	default:
		return report.Table(p.stdout, plan, report.TableOptions{Color: p.color, Brief: !o.listAll})
	}
}

func printJSON(p *process, value any) error { return encodeJSON(p, value, true) }

// printUnescapedJSON leaves <, > and & as they are, for results that hold Markdown.
func printUnescapedJSON(p *process, value any) error { return encodeJSON(p, value, false) }

func encodeJSON(p *process, value any, escapeHTML bool) error {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(escapeHTML)
	return encoder.Encode(value)
}

func printText(p *process, text string) error {
	_, err := io.WriteString(p.stdout, text)
	return err
}

// warnOfRules names the first rule that stops the actuator, and those that match no container. An incomplete plan cannot tell the latter.
func warnOfRules(p *process, c *config.Config, plan *gitops.Plan) {
	for _, entry := range plan.Containers {
		if err := c.CheckLive(subjectOf(entry), entry.Policy); err != nil {
			p.warning(fmt.Sprintf("%s: %v", entry.ID(), err))
			break
		}
	}
	if _, complete := plan.Rendered(); !complete {
		return
	}
	for _, warning := range c.IdleRules(convert.Slice(plan.All(), subjectOf)) {
		p.warning(warning)
	}
}

func subjectOf(c gitops.Container) config.Subject {
	return config.Subject{Scope: scope.Scope{Cluster: c.Cluster, App: c.App, Labels: c.Labels}, Workload: c.ID(), Container: c.Container}
}

// checkApps reports warnings, and the apps that did not render. The others go on, unless
// there are none or --strict is given.
func (o *commonOptions) checkApps(p *process, plan *gitops.Plan) error {
	o.warn(p, plan.Warnings())
	failed := plan.Failed()
	for _, apps := range cause.Common(failed, func(app gitops.App) string {
		if o.listAll {
			return app.Name
		}
		return cause.Of(app.Error, app.Name)
	}) {
		p.statusf("snug: app %s does not render: %s", terminal.Line(apps[0].Name), terminal.Text(apps[0].Error))
		if len(apps) > 1 {
			p.statusf("snug: %d more apps do not render for the same cause: snug scan --all lists them", len(apps)-1)
		}
	}
	switch {
	case len(failed) == 0:
	case len(failed) == len(plan.Apps):
		return errors.New("no app renders: mend the files above, or list the apps with their values in " + config.FileName)
	case o.strict:
		return fmt.Errorf("%d of %d apps did not render: mend them, or leave out --strict to go on without them",
			len(failed), len(plan.Apps))
	}
	return nil
}

// warn says a common cause once, unless --all is given.
func (o *commonOptions) warn(p *process, warnings []string) {
	if !o.listAll {
		warnings = cause.Once(warnings)
	}
	for _, warning := range warnings {
		p.warning(warning)
	}
}
