package config

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// A Cluster is a place that apps are deployed to.
type Cluster struct {
	Prometheus Prometheus        `yaml:"prometheus" doc:"What differs from the top-level prometheus settings."`
	Server     string            `yaml:"server" doc:"The API server's URL, for Applications that name their destination by it."`
	Labels     map[string]string `yaml:"labels" doc:"The cluster's labels, for ApplicationSets."`
}

// An App is a directory of manifests, a Kustomize overlay or a Helm chart.
type App struct {
	Name      string   `yaml:"name" doc:"The app's name in plans and pull requests."`
	Path      string   `yaml:"path" doc:"The directory, from that of this file."`
	Values    []string `yaml:"values" doc:"Helm values files, relative to path; later ones win."`
	Release   string   `yaml:"release" doc:"The Helm release name."`
	Namespace string   `yaml:"namespace" doc:"The namespace of objects that name none."`
	Cluster   string   `yaml:"cluster" doc:"A key of clusters."`
}

func (a *App) check() error {
	if a.Path == "" {
		return keyError{"path", "is missing: give the app's directory, or . for the root"}
	}
	if a.Path = path.Clean(a.Path); !fs.ValidPath(a.Path) {
		return keyError{"path", fmt.Sprintf("%q is outside the repository: give a path from its root", a.Path)}
	}
	for i, file := range a.Values {
		if file == "" || path.IsAbs(file) || !fs.ValidPath(path.Join(a.Path, file)) {
			return keyError{fmt.Sprintf("values[%d]", i), fmt.Sprintf("%q is not a file in the repository: give it relative to path", file)}
		}
	}
	return nil
}

func checkApps(apps []App, clusters map[string]Cluster) error {
	named := map[string]bool{}
	for i, a := range apps {
		if a.Name != "" && named[a.Name] {
			return keyError{fmt.Sprintf("apps[%d].name", i), fmt.Sprintf("another app is called %q: give each its own name", a.Name)}
		}
		named[a.Name] = true
		if _, ok := clusters[a.Cluster]; ok || a.Cluster == "" {
			continue
		}
		remedy := "add it there"
		if len(clusters) > 0 {
			remedy = suggest(a.Cluster, slices.Sorted(maps.Keys(clusters)))
		}
		return keyError{fmt.Sprintf("apps[%d].cluster", i), fmt.Sprintf("%q is not under clusters: %s", a.Cluster, remedy)}
	}
	return nil
}
