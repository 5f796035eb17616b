package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/pr"
	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const largeTemplate = `{{- $own := index .Values .Release.Name }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, namespace: shop, labels: {example.com/team: {{ $own.team }}}}
spec:
  template:
    spec:
      containers:
        - name: app
          resources: {{ toJson $own.resources }}
`

// largeRepository has 200 apps in one values file, of which the first changes, and 130 whose charts cannot be fetched.
// So many of the apps are held though they ran out of memory. It returns the arguments that name it and its usage.
func largeRepository(t *testing.T, inDanger int) (*fleet, string) {
	const step, steps = 5 * time.Minute, int(recommend.Window / (5 * time.Minute))
	f := &fleet{t: t, dir: t.TempDir()}
	usage := map[size.WorkloadID]*recommend.Usage{}
	config, values := "version: 1\napps:\n", ""
	for i := range 200 {
		name := fmt.Sprint("service-", i)
		config += fmt.Sprintf("  - {name: %s, release: %[1]s, path: chart, values: [../values.yaml]}\n", name)
		values += fmt.Sprintf("%s:\n  team: team-%d\n  resources:\n    limits:\n      memory: 1Gi\n"+
			"    requests:\n      cpu: 50m\n      memory: 512Mi\n", name, i%3)
		flat := func(v float32) recommend.Series { return slices.Repeat(recommend.Series{v}, steps) }
		h := &recommend.History{CPU: flat(0.039), Memory: flat(400 << 20), Pods: slices.Repeat([]uint16{2}, steps), OOMKnown: true}
		u := &recommend.Usage{Start: verifyEnd.Add(-recommend.Window), Step: step, Containers: map[string]*recommend.History{"app": h}}
		switch {
		case i == 0:
			h.Memory = flat(100 << 20)
		case i%10 == 1 && i/10 < inDanger:
			h.OOMKills = []recommend.OOMKill{{Time: daysAgo(1), Limit: size.Gi}}
			u.Autoscalers = []recommend.Autoscaler{{Kind: "VerticalPodAutoscaler", Name: name}}
		case i%10 == 2:
			h.Memory, u.Partial = flat(100<<20), "store "+name+" timed out"
		case i%10 == 3:
			continue
		}
		usage[size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: name}] = u
	}
	for i := range 130 {
		name := "tool" + string(rune('a'+i/26)) + string(rune('a'+i%26))
		config += fmt.Sprintf("  - {name: addon-%d, path: addons, chart: {repository: 'https://charts.invalid/%s', name: %[2]s, version: 1.%[1]d.0}}\n", i, name)
	}
	f.write(".snug.yaml", config)
	f.write("values.yaml", values)
	f.write("addons/README", "")
	f.write("chart/Chart.yaml", "apiVersion: v2\nname: service\nversion: 1.0.0\n")
	f.write("chart/templates/app.yaml", largeTemplate)
	f.git(daysAgo(60), "init", "-q", "-b", "main")
	f.git(daysAgo(60), "add", ".")
	f.git(daysAgo(60), "commit", "-qm", "Start")
	file := filepath.Join(t.TempDir(), "usage.json.gz")
	expect.NoError(t, snapshot.New(verifyEnd).Add("", usage).Save(file))
	return f, " --offline --at " + verifyEnd.Format(time.RFC3339) + " --usage " + file
}

func TestSeveralUrgentHoldsGetALineEach(t *testing.T) {
	f, flags := largeRepository(t, 6)
	for _, format := range []string{"table", "markdown"} {
		code, stdout, stderr := runLine(t, "plan -o "+format+" "+f.dir+flags)
		if n := strings.Count(stdout+stderr, "\n"); code != 0 || n > 80 {
			t.Errorf("exit %d, and %d lines:\n%s%s", code, n, stdout, stderr)
		}
		_, danger, _ := strings.Cut(stdout, "Held, and short of memory")
		danger, causes, _ := strings.Cut(danger, "Held, by cause")
		expect.Contains(t, danger, "service-1: service-1/app", "service-51: service-51/app", "1Gi (")
		expect.Equal(t, strings.Count(danger, "vpa"), 6)
		if first, _, _ := strings.Cut(causes, "containers"); !strings.Contains(first, "vpa, 6") {
			t.Errorf("their cause is not the first:\n%s", causes)
		}
	}
}

func TestOutputOfALargeRepository(t *testing.T) {
	f, flags := largeRepository(t, 1)
	snug := func(t *testing.T, line string) (stdout, stderr string) {
		code, stdout, stderr := runLine(t, line+flags)
		if code != 0 {
			t.Fatalf("exit %d: %s", code, stderr)
		}
		return stdout, stderr
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, format := range []string{"table", "markdown"} {
		t.Run(format, func(t *testing.T) {
			stdout, stderr := snug(t, "plan -o "+format+" "+f.dir)
			if n := strings.Count(stdout+stderr, "\n"); n > 80 || strings.Count(stderr, "not in the cache") != 1 ||
				strings.Count(stdout, "not in the cache") > 1 || strings.Contains(stdout, "service-4") {
				t.Errorf("%d lines:\n%s%s", n, stdout, stderr)
			}
			expect.Contains(t, oneLine(stdout), "from 50m to 55m, which only comes along with the change of memory", "OOM-killed once",
				"no-usage, 20 containers, such as", "partial-data, 20 containers", "Run again once Prometheus answers", "198 more containers")
			expect.Contains(t, stderr, "129 more apps do not render for the same cause")
		})
	}
	t.Run("all", func(t *testing.T) {
		stdout, stderr := snug(t, "plan --all "+f.dir)
		expect.Equal(t, strings.Count(stdout, "Deployment/service-"), 200)
		expect.Equal(t, strings.Count(stderr, "not in the cache"), 130)
	})
	t.Run("json", func(t *testing.T) {
		stdout, _ := snug(t, "plan -o json "+f.dir)
		var plan gitops.Plan
		expect.NoError(t, json.Unmarshal([]byte(stdout), &plan))
		expect.Equal(t, [2]int{len(plan.Containers), len(plan.Failed())}, [2]int{200, 130})
	})
	t.Run("html", func(t *testing.T) {
		stdout, _ := snug(t, "plan -o html "+f.dir)
		top, rest, _ := strings.Cut(stdout, `id="containers"`)
		expect.Contains(t, top, "By namespace", "1 of 200 to change, 41 held", "By team", "team-0<small>1 of 67 to change", "1 urgent hold")
		if strings.Contains(top, "not in the cache") || strings.Count(rest, `class="failure"`) != 1 {
			t.Errorf("the errors are not one group under the result")
		}
	})
	t.Run("pull request", func(t *testing.T) {
		stdout, _ := snug(t, "pr --dry-run -o json --repo "+f.dir)
		var result pr.Result
		expect.NoError(t, json.Unmarshal([]byte(stdout), &result))
		expect.Equal(t, len(result.PullRequests), 1)
		body := result.PullRequests[0].Body
		expect.Contains(t, body, "**Saves about", "| requests.memory | 512Mi |", "```mermaid", "199 other apps", "only comes along")
		if len(body) >= 1800 {
			t.Errorf("%d characters:\n%s", len(body), body)
		}
	})
}
