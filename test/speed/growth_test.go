//go:build unix

package speed

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/recommend"
)

// BenchmarkGrowth reports how many times the CPU time each kind of work takes when there is ten times as much of it.
func BenchmarkGrowth(b *testing.B) {
	binary := snugBinary(b)
	for _, row := range []struct {
		name string
		from int
		run  func(job) cost
	}{
		{"snapshot", 1000, job.planFromSnapshot},
		{"inline", 1000, job.planInlineValues},
		{"review", 50, job.reviewOneFile},
		{"unproved", 20, job.planUnproved},
		{"pr", 100, job.proposeOneFile},
		{"pr-again", 30, job.proposeAgain},
	} {
		b.Run(row.name, func(b *testing.B) {
			var base, grown time.Duration
			for b.Loop() {
				base += row.run(job{b, binary, b.TempDir(), row.from}).client
				grown += row.run(job{b, binary, b.TempDir(), 10 * row.from}).client
			}
			b.ReportMetric(base.Seconds()/float64(b.N), "small-cpu-s")
			b.ReportMetric(grown.Seconds()/float64(b.N), "large-cpu-s")
			b.ReportMetric(grown.Seconds()/base.Seconds(), "large/small-cpu")
			b.ReportMetric(0, "ns/op") // leaves it out
		})
	}
}

type planned struct {
	Containers []struct {
		Action  string
		Reasons []recommend.Reason
	}
}

func (j job) planFromSnapshot() cost {
	j.writeApps(podsPerTeam)
	return j.planAll()
}

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app%d, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: shop}
  source:
    repoURL: https://git.example.com/acme/deploy.git
    path: %s
`

func (j job) declare(app int, source string) {
	j.write(fmt.Sprintf("apps/app%d.yaml", app), fmt.Sprintf(application, app, source))
}

// planChildren is planFromSnapshot under an app of apps.
func (j job) planChildren() cost {
	for app := range j.n / podsPerTeam {
		j.declare(app, fmt.Sprint("app", app))
	}
	return j.planFromSnapshot()
}

// planInlineValues has one parent and one chart for all apps, with their values in the Applications, so no edit can be proved apart.
func (j job) planInlineValues() cost {
	j.writeChart("{}", strings.Replace(unprovable, priority, "", 1))
	for app := range j.n / podsPerTeam {
		values := serviceValues(app*podsPerTeam, (app+1)*podsPerTeam, "          ")
		j.declare(app, "chart\n    helm:\n      valuesObject:\n        services:\n"+values)
	}
	return j.planAll()
}

func (j job) planAll() cost {
	var plan planned
	took := j.run(&plan, "plan", "--usage", j.usage())
	j.count("changes", plan.count("change", ""), j.n)
	return took
}

func (j job) reviewOneFile() cost {
	j.writeApps(j.n)
	j.commit()
	j.write("app0/workloads.yaml", strings.ReplaceAll(deployments(0, j.n), "memory: 1Gi", "memory: 100Mi"))
	var result struct {
		Changes []struct {
			Findings []struct{ Suggestion *struct{} }
		}
	}
	took := j.run(&result, "review", "--base", "main", "--usage", j.usage())
	suggestions := 0
	for _, change := range result.Changes {
		for _, f := range change.Findings {
			if f.Suggestion != nil {
				suggestions++
			}
		}
	}
	j.count("suggestions", suggestions, j.n)
	return took
}

const priority = "      priorityClassName: cpu-{{ $service.resources.requests.cpu }}\n"

// unprovable gives each pod a priority that follows from its CPU request, so that no edit of that passes the proof.
const unprovable = `{{- range $name, $service := .Values.services }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}, namespace: shop}
spec:
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
` + priority + `      containers:
        - name: app
          image: example.com/app
          resources: {{- toYaml $service.resources | nindent 12 }}
{{- end }}
`

func serviceValues(from, to int, indent string) string {
	const entry = "%[1]s%[2]s:\n%[1]s  resources:\n%[1]s    requests: {cpu: 1000m, memory: 1Gi}\n%[1]s    limits: {memory: 2Gi}\n"
	var values strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&values, entry, indent, service(i))
	}
	return values.String()
}

func (j job) writeChart(services, template string) {
	j.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	j.write("chart/values.yaml", "services: "+services)
	j.write("chart/templates/services.yaml", template)
}

func (j job) planUnproved() cost {
	j.writeChart("\n"+serviceValues(0, j.n, "  "), unprovable)
	var plan planned
	took := j.run(&plan, "plan", "--usage", j.usage())
	j.count("holds", plan.count("hold", "unproved"), j.n)
	return took
}

func (j job) proposeOneFile() cost {
	j.writeApps(j.n)
	return j.propose(j.remote(), "pushed", 1)
}

func (j job) proposeAgain() cost {
	j.writeApps(1)
	j.write(".snug.yaml", "version: 1\npullRequests: {maxOpen: 0}\n")
	remote := j.remote()
	j.propose(remote, "pushed", j.n)
	return j.propose(remote, "unchanged", j.n)
}

func (j job) propose(remote, outcome string, want int) cost {
	type branch struct{ Outcome string }
	var result struct{ PullRequests []branch }
	took := j.run(&result, "pr", "--repo", remote, "--usage", j.usage())
	j.count(outcome+" branches", len(slices.DeleteFunc(result.PullRequests, func(b branch) bool { return b.Outcome != outcome })), want)
	return took
}

// count returns how many containers have the action and, unless it is "", a reason with the code.
func (p planned) count(action, code string) (n int) {
	for _, c := range p.Containers {
		if c.Action == action && (code == "" || slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return r.Code == code })) {
			n++
		}
	}
	return n
}

// BenchmarkFleet reports the peak memory of a plan that changes every container.
func BenchmarkFleet(b *testing.B) {
	binary := snugBinary(b)
	for _, row := range []struct {
		name       string
		containers int
		run        func(job) cost
		// limit is the remedy that snug names when it refuses the repository as too large.
		limit string
	}{
		{"manifests", 10_000, job.planFromSnapshot, ""},
		{"children", 10_000, job.planChildren, ""},
		{"children", 50_000, job.planChildren, ""},
		{"inline", 10_000, job.planInlineValues, ""},
		{"inline", 50_000, job.planInlineValues, "2048MiB"},
	} {
		b.Run(fmt.Sprint(row.name, "/", row.containers), func(b *testing.B) {
			b.Setenv("GOMEMLIMIT", row.limit)
			var took costs
			for b.Loop() {
				took = append(took, row.run(job{b, binary, b.TempDir(), row.containers}))
			}
			b.ReportMetric(took.mean().peakMiB, "peak-MiB")
			b.ReportMetric(took.mean().client.Seconds(), "cpu-s")
			b.ReportMetric(took.mean().wall.Seconds(), "wall-s")
			b.ReportMetric(0, "ns/op") // leaves it out
		})
	}
}
