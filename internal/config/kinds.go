package config

import (
	"fmt"
	"regexp"
	"strings"
)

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
