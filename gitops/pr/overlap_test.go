package pr_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render"
)

// pickyChart renders with the proposed CPU for b or for e, and not for both.
const pickyChart = `{{- if and .Values.b .Values.e (eq .Values.b.resources.requests.cpu "200m") (eq .Values.e.resources.requests.cpu "200m") }}{{ fail "too little" }}{{ end }}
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
	expect.Equal(t, outcomesOf(t, w), []pr.Outcome{pr.Opened, pr.Opened, pr.Opened, pr.Opened, pr.Skipped, pr.Opened})
}

// parentChart gives each entry of its values to a child.
const parentChart = `{{ .Files.Get "notes" }}
{{- range $name, $values := .Values }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ $name }}, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: {{ $name }}}
  source: {repoURL: "https://git.example.com/acme/deploy.git", path: chart, helm: {valuesObject: {{ toJson $values }}}}
{{- end }}
`

// withChildren has a pull request for each workload of each child, in the order of the children.
func withChildren(t *testing.T, children ...[]string) *world {
	w := newWorld(t)
	var values strings.Builder
	cpu := 2000
	for i, workloads := range children {
		fmt.Fprintf(&values, "child%d:\n", i)
		for _, name := range workloads {
			cpu -= 50
			fmt.Fprintf(&values, "  %s:\n    resources:\n      requests:\n        cpu: %dm\n", name, cpu)
		}
	}
	w.Commit("main", map[string]string{
		"parent/Chart.yaml": "{apiVersion: v2, name: parent, version: 1.0.0}", "parent/templates/all.yaml": parentChart,
		"parent/values-prod.yaml": values.String(), "parent/values-test.yaml": "{}",
		"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "chart/templates/all.yaml": pickyChart,
	})
	// The chart may read any of its files, so an edit for one environment has the other rendered too.
	w.apps = []render.AppSpec{
		{Name: "prod", Path: "parent", Values: []string{"values-prod.yaml"}}, {Name: "test", Path: "parent", Values: []string{"values-test.yaml"}},
	}
	w.settings.GroupBy, w.settings.MaxOpen = pr.ByWorkload, new(0)
	return w
}

func TestPullRequestsInAParentsFileAreProvedTogetherOnlyForOneChild(t *testing.T) {
	w := withChildren(t, []string{"b", "c"}, []string{"a", "e"}, []string{"b", "e"})
	expect.Equal(t, outcomesOf(t, w), []pr.Outcome{pr.Opened, pr.Opened, pr.Opened, pr.Opened, pr.Opened, pr.Skipped})
}

func TestPullRequestsForManyChildrenCostNoJointProof(t *testing.T) {
	const children = 12
	w := withChildren(t, slices.Repeat([][]string{{"a"}}, children)...)
	var renders atomic.Int32
	w.progress = func(string) func() { renders.Add(1); return func() {} }
	expect.Equal(t, outcomesOf(t, w), slices.Repeat([]pr.Outcome{pr.Opened}, children))
	// A child is loaded, traced and proved, and its proof renders both parents too. Those take a few more by themselves.
	if most := int32(5*children + 6); renders.Load() > most {
		t.Errorf("%d renders, want at most %d", renders.Load(), most)
	}
}

// The first child gains a key, which the second must not inherit, so that edit writes out the merge key.
// The edit for the second overrides what it inherits, a few lines below. Git would give it that key twice.
func TestPullRequestsThatRewriteOneMapAreProvedTogether(t *testing.T) {
	w := withChildren(t)
	w.Commit("main", map[string]string{
		"chart/templates/all.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - {name: first, resources: {{ toJson .Values.unset }}}
        - {name: second, resources: {{ toJson .Values.inherited }}}
`,
		"chart/values.yaml": "unset: {requests: {cpu: 2}}\n",
		"parent/values-prod.yaml": `first-values: &first
  inherited: {requests: {cpu: 1}}
second-values:
  <<: *first
  replicas: 1
  image: web
`,
	})
	w.decide = func(c *gitops.Container) {
		if c.Container+"-values" == c.App {
			needs(200)(c)
		}
	}
	expect.Equal(t, outcomesOf(t, w), []pr.Outcome{pr.Opened, pr.Skipped})
}

// The cut comes first and makes room for both raises, but it may be merged last.
func TestAPullRequestWaitsIfTheParentWouldRefuseItBesideAnother(t *testing.T) {
	w := withChildren(t, []string{"a"}, []string{"c"}, []string{"d"})
	w.Commit("main", map[string]string{"parent/templates/budget.yaml": `{{ $sum := 0 }}
{{- range .Values }}{{ range . }}{{ $sum = add $sum (trimSuffix "m" .resources.requests.cpu) }}{{ end }}{{ end }}
{{- if and (gt $sum 6200) (lt $sum 100000) }}{{ fail "over the budget" }}{{ end }}`})
	w.decide = func(c *gitops.Container) { needs(map[string]int64{"a": 200, "c": 2300, "d": 2200}[c.ID().Name])(c) }
	expect.Equal(t, outcomesOf(t, w), []pr.Outcome{pr.Opened, pr.Opened, pr.Skipped})
}

// Each edit copies the list, to keep the second child as it is. A diff shows both copies in one place, but a merge may put them apart.
func TestAPullRequestWaitsIfOnlyItsDiffSuggestsAConflict(t *testing.T) {
	w := withChildren(t)
	w.Commit("main", map[string]string{
		"parent/templates/all.yaml": strings.Replace(parentChart, "toJson $values", `dict "workers" $values | toJson`, 1),
		"chart/templates/all.yaml": `{{- range .Values.workers }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .name }}}
spec:
  template:
    spec:
      containers: [{name: app, resources: {{ toJson .resources }}}]
{{- end }}
`,
		"parent/values-prod.yaml": `first: &workers
  - name: a
    resources:
      requests:
        cpu: 1000m
  - name: b
    resources:
      requests:
        cpu: 900m
    image: b
    port: 80
second: *workers
`,
	})
	w.decide = func(c *gitops.Container) {
		if c.App == "first" {
			needs(200)(c)
		}
	}
	expect.Equal(t, outcomesOf(t, w), []pr.Outcome{pr.Opened, pr.Skipped})
}

func TestPullRequestsInTwoFilesOfOneAppAreProvedTogether(t *testing.T) {
	w := withChildren(t)
	w.Commit("main", map[string]string{
		"chart/b.yaml": "b: {resources: {requests: {cpu: 1000m}}}\n", "chart/e.yaml": "e: {resources: {requests: {cpu: 900m}}}\n",
	})
	w.apps = []render.AppSpec{{Name: "shop", Path: "chart", Values: []string{"b.yaml", "e.yaml"}}}
	expect.Equal(t, outcomesOf(t, w), []pr.Outcome{pr.Opened, pr.Skipped})
}

func outcomesOf(t *testing.T, w *world) []pr.Outcome {
	t.Helper()
	result, err := pr.Run(t.Context(), w.options)
	expect.NoError(t, err)
	return convert.Slice(result.PullRequests, func(p pr.PullRequest) pr.Outcome {
		if p.Outcome == pr.Skipped {
			expect.Contains(t, p.Reason, "not be right together")
		}
		return p.Outcome
	})
}
