//go:build corpus

package corpus

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// leastShare is the part of all containers that must be edited.
const leastShare = 0.95

const govuk = "govuk-helm-charts"

// environments returns the releases of a parent chart, and the .snug.yaml that gives each its cluster.
func environments(dir string, names ...string) (roots []app, config string) {
	clusters, apps := "clusters:\n", "apps:\n"
	for _, name := range names {
		file := "values-" + name + ".yaml"
		roots = append(roots, app{path: dir, cluster: name, release: name, valueFiles: []string{file}})
		clusters += fmt.Sprintf("  %s: {prometheus: {matchers: {cluster: %[1]s}}}\n", name)
		apps += fmt.Sprintf("  - {name: %s, cluster: %[1]s, path: %s, values: [%s]}\n", name, dir, file)
	}
	return roots, "version: 1\n" + clusters + apps
}

func try(tb testing.TB, original, config, cluster string, roots []app) trial {
	tb.Helper()
	t := trial{original: original, edited: workingCopy(tb, original), roots: roots, cluster: cluster}
	if config != "" {
		writeFile(tb, t.edited, ".snug.yaml", config)
	}
	t.scan, _ = snug(tb, t.edited, "", "scan")
	t.asked = ask(t.scan, cluster)
	t.written, _ = write(tb, t.edited, t.asked)
	return t
}

func tryRepository(tb testing.TB, name, settings string) trial {
	tb.Helper()
	dir := checkout(tb, name)
	if name == govuk {
		roots, config := environments("charts/app-config", "production", "staging", "integration")
		return try(tb, dir, config+settings, "production", roots)
	}
	return try(tb, dir, settings, "", everyApp(tb, dir))
}

func TestPublicRepositories(t *testing.T) {
	needTools(t)
	t.Run("defaults", func(t *testing.T) { judgeAll(t, "") })
	t.Run("editTemplates", func(t *testing.T) {
		if share := judgeAll(t, "editTemplates: true\n").share(0); share < leastShare {
			t.Errorf("%.1f %% of the containers were edited, want %.0f %%", 100*share, 100*leastShare)
		}
	})
}

// judgeAll fails on any wrong edit, and prints the table.
func judgeAll(t *testing.T, settings string) verdict {
	t.Helper()
	table := "| Repository | Apps | Containers | Exact | Shared key | Held | Of these, Jobs | Wrong | Edited | Without Jobs |\n|" + strings.Repeat("---|", 10) + "\n"
	var all verdict
	for _, name := range []string{"podinfo", "argocd-example-apps", "bank-of-anthos", "helm-charts", govuk} {
		t.Run(name, func(t *testing.T) {
			v := tryRepository(t, name, settings).judge()
			slices.Sort(v.held)
			t.Logf("%d other apps did not change\n%s", v.untouched, strings.Join(slices.Concat(v.held, v.remarks), "\n"))
			if slices.Sort(v.wrong); len(v.wrong) > 0 || v.exact == 0 {
				t.Errorf("%d exact, %d wrong:\n%s", v.exact, len(v.wrong), strings.Join(v.wrong, "\n"))
			}
			table += v.row(name)
			all = verdict{
				apps: all.apps + v.apps, exact: all.exact + v.exact, shared: all.shared + v.shared, plainJobs: all.plainJobs + v.plainJobs,
				held: append(all.held, v.held...), wrong: append(all.wrong, v.wrong...),
			}
		})
	}
	fmt.Print(table, all.row("All"))
	return all
}

func (v verdict) containers() int { return v.exact + v.shared + len(v.held) + len(v.wrong) }

func (v verdict) share(without int) float64 {
	return float64(v.exact+v.shared) / float64(v.containers()-without)
}

func (v verdict) row(name string) string {
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %d | %d | %.1f %% | %.1f %% |\n",
		name, v.apps, v.containers(), v.exact, v.shared, len(v.held), v.plainJobs, len(v.wrong), 100*v.share(0), 100*v.share(v.plainJobs))
}

// TestJudgeFindsWrongEdits spoils a right edit in each way that the judge must notice.
func TestJudgeFindsWrongEdits(t *testing.T) {
	needTools(t)
	roots, config := environments("charts/fleet", "production", "staging")
	right := try(t, generate(t, 1), config, "production", roots)
	if v := right.judge(); len(v.wrong) > 0 || v.exact != 2 || v.shared != 1 || v.untouched != 1 {
		t.Fatalf("the unspoiled edit: %+v", v)
	}
	proxy := right.asked.entries(right.asked.Containers[0].App)[containerID{"Deployment", "app-0", "proxy"}].Proposed.Requests["cpu"]
	for _, c := range []struct{ name, file, old, new, want string }{
		{"another number", "charts/fleet/values-production.yaml", proxy.String(), "77m", "but snug reported"},
		{"another field", "charts/fleet/values-production.yaml", "replicas: 2", "replicas: 3", "also changes Deployment//app-0 .spec.replicas"},
		{"another environment", "charts/service/values.yaml", "cpu: 50m", "cpu: 51m", "nothing was asked of staging"},
		{"a broken chart", "charts/service/values.yaml", "proxy:", "proxy: [", "no longer renders"},
	} {
		t.Run(c.name, func(t *testing.T) {
			spoiled := right
			spoiled.edited = workingCopy(t, right.edited)
			writeFile(t, spoiled.edited, c.file, strings.Replace(readFile(t, right.edited, c.file), c.old, c.new, 1))
			if wrong := strings.Join(spoiled.judge().wrong, "\n"); !strings.Contains(wrong, c.want) {
				t.Errorf("the judge found %q, want %q", wrong, c.want)
			}
		})
	}
	t.Run("a shared key kept quiet", func(t *testing.T) {
		quiet := right
		quiet.written.Containers = slices.Clone(right.written.Containers)
		for i := range quiet.written.Containers {
			quiet.written.Containers[i].Reasons = nil
		}
		if v := quiet.judge(); len(v.wrong) != 1 {
			t.Errorf("the judge found %q, want one fault", v.wrong)
		}
	})
}
