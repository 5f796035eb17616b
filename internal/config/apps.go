package config

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/pathglob"
)

// A Cluster is a place that apps are deployed to.
type Cluster struct {
	Prometheus  Prometheus        `yaml:"prometheus" doc:"What differs from the top-level prometheus settings."`
	Server      string            `yaml:"server" doc:"The API server's URL, for Applications that name their destination by it."`
	Labels      map[string]string `yaml:"labels" doc:"The cluster's labels, for ApplicationSets."`
	Annotations map[string]string `yaml:"annotations" doc:"The cluster's annotations, for ApplicationSets."`

	ApplicationSets []string `yaml:"applicationSets" doc:"Globs for the directories whose ApplicationSets see the cluster. Default: all."`

	Platform `yaml:",inline"`
}

// An App is a directory of manifests, a Kustomize overlay or a Helm chart.
type App struct {
	Name      string   `yaml:"name" doc:"The app's name in plans and pull requests."`
	Path      string   `yaml:"path" doc:"The directory, from that of this file."`
	Values    []string `yaml:"values" doc:"Helm values files, relative to path; later ones win."`
	Release   string   `yaml:"release" doc:"The Helm release name."`
	Namespace string   `yaml:"namespace" doc:"The namespace of objects that name none."`
	Cluster   string   `yaml:"cluster" doc:"A key of clusters."`
	Chart     Chart    `yaml:"chart" doc:"A published chart, if path holds only its values. Then values defaults to values.yaml."`
}

// A Chart is a Helm chart that is not in the repository.
type Chart struct {
	Repository string `yaml:"repository" doc:"The URL of a chart repository, or oci://host/path without the chart's name."`
	Name       string `yaml:"name" doc:"The chart's name."`
	Version    string `yaml:"version" doc:"The version that is deployed, or a range. Default: the newest."`
}

func (c *Chart) check() error {
	switch {
	case c.Repository == "":
		return keyError{"repository", "is missing: give a URL such as https://host/charts or oci://host/charts"}
	case c.Name == "":
		return keyError{"name", "is missing: give the chart's name in that repository"}
	}
	return nil
}

func (a *App) check() error {
	if a.Path == "" {
		return keyError{"path", "is missing: give the app's directory, or . for the root"}
	}
	a.Path = path.Clean(a.Path)
	if !fs.ValidPath(a.Path) {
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

func checkClusters(clusters map[string]Cluster) error {
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if err := checkGlobs("clusters."+name+".applicationSets", clusters[name].ApplicationSets); err != nil {
			return err
		}
	}
	return nil
}

func checkGlobs(key string, patterns []string) error {
	for i, pattern := range patterns {
		if _, err := pathglob.Clean(pattern); err != nil {
			return keyError{fmt.Sprintf("%s[%d]", key, i), err.Error()}
		}
	}
	return nil
}

// A Kind maps one place in an operator's resource to the containers that it sizes.
type Kind struct {
	Group     string    `yaml:"group" doc:"The API group. Leave out to match any."`
	Kind      string    `yaml:"kind" doc:"The custom resource's kind."`
	Resources fieldPath `yaml:"resources" doc:"The path of a resources block, such as spec.resources."`
	Container string    `yaml:"container" doc:"The name, in the pods, of the container that the block sizes."`
	PodSpec   fieldPath `yaml:"podSpec" doc:"In place of resources and container, the path of a whole pod spec."`
	Pods      Pods      `yaml:"pods" doc:"The owner of the pods. Default: the custom resource itself."`
}

// Pods names the object that owns an operator's pods.
type Pods struct {
	Kind string `yaml:"kind" doc:"Such as StatefulSet or Deployment."`
	Name string `yaml:"name" doc:"Its name, in which {name} stands for the custom resource's. Default: {name}."`
}

func (k *Kind) check() error {
	switch {
	case k.Kind == "":
		return keyError{"kind", "is missing: give the custom resource's kind"}
	case strings.Contains(k.Group, "/"):
		return keyError{"group", "has a version: leave out the slash and what follows it"}
	case k.PodSpec != "" && (k.Resources != "" || k.Container != ""):
		return keyError{"podSpec", "names its own containers: remove resources and container, or give them an entry of their own"}
	case k.PodSpec == "" && k.Resources == "":
		return keyError{"resources", "is missing: give the path of the resources block, such as spec.resources"}
	case k.PodSpec == "" && k.Container == "":
		return keyError{"container", "is missing: give the container's name, as kubectl describe pod shows it"}
	}
	return nil
}

func (p *Pods) check() error {
	if strings.ContainsAny(strings.ReplaceAll(p.Name, "{name}", ""), "{}*?[ ") {
		return keyError{"name", fmt.Sprintf(`%.40q is not one name: write it like "{name}-server"`, p.Name)}
	}
	return nil
}

// A fieldPath leads to a field of an object.
type fieldPath string

var fieldPathPattern = regexp.MustCompile(`^[\w-]+(\.[\w-]+|\[\d{1,4}\])*$`)

func (p *fieldPath) UnmarshalText(text []byte) error {
	if !fieldPathPattern.Match(text) {
		return fmt.Errorf(`%.60q is not a path: write it like spec.resources or "spec.pools[0].resources"`, text)
	}
	*p = fieldPath(text)
	return nil
}
