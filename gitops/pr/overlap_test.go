package pr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/test/expect"
)

// pickyChart renders with the proposed CPU for b or for e, and not for both.
const pickyChart = `{{- if and (eq .Values.b.resources.requests.cpu "200m") (eq .Values.e.resources.requests.cpu "200m") }}{{ fail "too little" }}{{ end }}
{{- range $name, $s := .Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  template:
    spec:
      containers: [{name: app, resources: {{ toJson $s.resources }}}]
{{- end }}
`

func TestAPullRequestWaitsIfItWouldBreakBesideAnEarlierOne(t *testing.T) {
	w := newWorld(t)
	var values strings.Builder
	for i, name := range []string{"a", "b", "c", "d", "e", "f"} { // in the order of their savings
		fmt.Fprintf(&values, "%s:\n  resources:\n    requests:\n      cpu: %dm\n", name, 1000-100*i)
	}
	w.Commit("main", map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "chart/values.yaml": values.String(), "chart/templates/all.yaml": pickyChart,
	})
	w.apps[0].Path = "chart"
	w.settings.GroupBy, w.settings.MaxOpen = pr.ByWorkload, new(0)
	result, err := pr.Run(t.Context(), w.options)
	expect.NoError(t, err)
	var outcomes []pr.Outcome
	for _, p := range result.PullRequests {
		outcomes = append(outcomes, p.Outcome)
	}
	expect.Equal(t, outcomes, []pr.Outcome{pr.Opened, pr.Opened, pr.Opened, pr.Opened, pr.Skipped, pr.Opened})
	if reason := result.PullRequests[4].Reason; !strings.Contains(reason, "not be right together") {
		t.Errorf("it waits because %s", reason)
	}
}
