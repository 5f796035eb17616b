package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
)

// NextSteps says what is left for a person once the files are written. prometheus is [Options.Prometheus].
func (s *Scaffold) NextSteps(prometheus string) (steps []string) {
	if failed := s.Plan.Failed(); len(failed) > 0 {
		steps = append(steps, fmt.Sprintf("Run snug scan to see why %d of %d apps do not render, such as %s. "+
			"Once they do, it shows any clusters that they need.", len(failed), len(s.Plan.Apps), terminal.Line(failed[0].Name)))
	}
	steps = append(steps, s.mapping.steps()...)
	ambiguous := 0
	for _, c := range s.Plan.Containers {
		if slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return r.Code == gitops.CodeAmbiguous }) {
			ambiguous++
		}
	}
	if ambiguous > 0 && len(s.mapping.untied()) == 0 {
		steps = append(steps, fmt.Sprintf("Run snug scan to settle %d containers that several apps render in one cluster. "+
			"They are held until then.", ambiguous))
	}
	if prometheus != "" && s.Config.Prometheus.URL != prometheus {
		steps = append(steps, "Set prometheus.url in the configuration yourself, since it was there already.")
	}
	flag := ""
	if s.Config.Prometheus.URL == "" {
		flag = " Without --prometheus URL, both look for Prometheus in your kubeconfig's cluster."
	}
	steps = append(steps, "Run snug doctor to check the setup, and snug plan to see the recommendations."+flag)
	steps = append(steps, s.workflowSteps()...)
	if len(s.Files) > 0 {
		steps = append(steps, "Commit and push the new files.")
	}
	return steps
}

// workflowSteps say what the workflows need before they can run.
func (s *Scaffold) workflowSteps() (steps []string) {
	if s.pipeline != nil {
		return s.pipeline.steps(s.Config.Prometheus.URL != "")
	}
	if len(s.Unnamed) > 0 {
		step := fmt.Sprintf("The workflows cannot run yet. In %s, replace %s "+
			"with the repository that holds your copy of snug, and a full commit of it.",
			terminal.Line(strings.Join(s.Unnamed, " and ")), Placeholder)
		if s.Forge.Workflows.ActionByURL {
			step += " Write the repository as a whole URL."
		}
		steps = append(steps, step)
	}
	if !slices.ContainsFunc(s.Files, func(f File) bool { return strings.Contains(f.Path, "/workflows/") }) {
		return steps
	}
	settings := "the secret PROMETHEUS_TOKEN if Prometheus needs one"
	if s.Config.Prometheus.URL == "" {
		settings = "the variable PROMETHEUS_URL, and " + settings
	}
	steps = append(steps, "For the workflows, set "+settings+". "+
		"If Prometheus is not on the internet, change runs-on to a runner that reaches it.")
	if s.Forge.Workflows.Setup != "" {
		steps = append(steps, s.Forge.Workflows.Setup)
	}
	return steps
}

// steps say what is left to do about clusters.
func (m mapping) steps() (steps []string) {
	if len(m.tied) > 0 {
		steps = append(steps, "In "+config.FileName+", check the clusters. Their matchers come from the workloads that run there.")
	}
	switch untied := m.untied(); {
	case len(untied) > 0:
		steps = append(steps, fmt.Sprintf("In %s, complete the clusters that are comments: %s. "+
			"Until then, a workload that several of them have is not edited. "+
			"If you have only one cluster, exclude the apps that do not run there.",
			config.FileName, terminal.Line(words.Some(untied, 8))))
	case len(m.tied) == 0 && len(m.values) > 1:
		steps = append(steps, fmt.Sprintf("Prometheus has several values of the label %s: %s. "+
			"If your apps run under more than one, choose with prometheus.matchers or clusters in %s.",
			m.label, m.someValues(), config.FileName))
	case m.rest != "" && !m.restIsSure:
		steps = append(steps, "Some apps have no cluster, and a rule turns them off. Give each one, or exclude it.")
	}
	return steps
}
