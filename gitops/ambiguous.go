package gitops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// maxListedApps bounds the lines that every ambiguous entry of a plan repeats.
const maxListedApps = 40

// markAmbiguous marks those of the candidates that several of the workloads' apps render in one cluster.
// Their usage would be one app's, and the edit perhaps another's.
func markAmbiguous(workloads, candidates []*workload) {
	type identity struct {
		cluster string
		id      size.WorkloadID
	}
	apps := map[identity][]*render.App{}
	for _, w := range workloads {
		if key := (identity{w.app.Cluster, w.ID}); !slices.Contains(apps[key], w.app) {
			apps[key] = append(apps[key], w.app)
		}
	}
	for _, w := range candidates {
		if all := apps[identity{w.app.Cluster, w.ID}]; len(all) > 1 {
			w.renderedBy = all
		}
	}
}

// ambiguity is the reason that holds a workload which all these apps render.
func ambiguity(apps []*render.App, clusterAdvice func() string) recommend.Reason {
	remedy := "keep it in one of them."
	switch dirs := applicationSetPaths(apps); {
	case differIn(apps, destination) || differIn(apps, place):
		remedy = clusterAdvice()
	case len(dirs) > 1:
		remedy = fmt.Sprintf("say which Argo CD has the cluster: in .snug.yaml, set clusters.%s.applicationSets to those of these "+
			"directories that it deploys: %s.", apps[0].Cluster, strings.Join(dirs, ", "))
	}
	return reasonf(CodeAmbiguous, "The apps %s render the same workload, so its usage could be any of theirs. Choose one with --app, or %s",
		some(convert.Slice(apps, func(app *render.App) string { return app.Name })), remedy)
}

// applicationSetPaths returns the directories whose clusters generators make some of the apps.
func applicationSetPaths(apps []*render.App) []string {
	dirs := convert.Slice(apps, func(app *render.App) string { return app.ApplicationSetPath })
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == "" })
}

// Settlement returns the lines of a configuration that give a cluster to each app
// that is held as [CodeAmbiguous], or "" if none is or clusters would not help.
func (p *Plan) Settlement() string {
	if p.repo == nil {
		return ""
	}
	m := p.repo.mapClusters()
	if len(m.servers) == 0 {
		return ""
	}
	return m.lines(p.repo.rendered.Roots())
}

// advice words the mapping for a reason.
func (m *clusterMapping) advice(roots []render.AppSpec) string {
	text := "add these lines to .snug.yaml at the repository's root, " +
		"with the labels that tell your clusters apart in Prometheus as the matchers"
	if len(m.names) > 0 { // A directory that was found, and not listed, may be no cluster's.
		text = "list any that runs nowhere under exclude, or " + text
	}
	if m.setsWait {
		text += ". These names are guessed from directories, and ApplicationSets wait for the real ones: " +
			"keep only the clusters that Argo CD has, and give each its labels there"
	}
	if all := len(roots); len(m.listed) > 0 && all > maxListedApps {
		roots = slices.DeleteFunc(roots, func(app render.AppSpec) bool { return m.listed[app.Name] == "" })
		text += fmt.Sprintf(". Keep the other %d entries of apps", all-len(roots))
	}
	return text + ":\n" + strings.TrimSuffix(m.lines(roots), "\n")
}

// lines returns the mapping as lines of .snug.yaml. They have apps only if those are listed already.
func (m *clusterMapping) lines(roots []render.AppSpec) string {
	lines := "clusters:\n"
	for _, name := range slices.Sorted(maps.Keys(m.servers)) {
		server := keyLine("server", m.servers[name])
		lines += fmt.Sprintf("  %s:\n%s    prometheus: {matchers: {cluster: %[1]s}}\n", config.Scalar(name), server)
	}
	if len(m.listed) == 0 {
		return lines
	}
	lines += "apps:\n"
	for _, app := range roots {
		lines += "  - name: " + config.Scalar(app.Name) + "\n" + keyLine("path", app.Path)
		if len(app.Values) > 0 {
			lines += "    values:\n"
		}
		for _, file := range app.Values {
			lines += "      - " + config.Scalar(file) + "\n"
		}
		if chart := app.Chart; chart != (render.Chart{}) {
			lines += fmt.Sprintf("    chart: {repository: %q, name: %q, version: %q}\n", chart.Repository, chart.Name, chart.Version)
		}
		lines += keyLine("release", app.Release) + keyLine("namespace", app.Namespace)
		lines += keyLine("cluster", cmp.Or(m.listed[app.Name], app.Cluster))
	}
	return lines
}

func keyLine(key, value string) string {
	if value == "" {
		return ""
	}
	return "    " + key + ": " + config.Scalar(value) + "\n"
}
