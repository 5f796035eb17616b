// Package config reads .snug.yaml and the snug/ annotations.
//
// The decoder and the JSON Schema both follow the struct tags, so a new section
// is a field of [Config] and its type. A type may have a check method, for the
// rules that its fields' types cannot express.
package config

import (
	"cmp"
	"fmt"
)

const (
	// FileName is where the configuration is looked for.
	FileName = ".snug.yaml"
	// version is the newest format that this build reads.
	version = 1
	// maxBytes is the most that a ConfigMap, which carries the file into a cluster, can hold.
	maxBytes = 1 << 20
)

// Config is the content of a configuration file.
type Config struct {
	Version       int                `yaml:"version" doc:"The version of this format: 1."`
	Repository    string             `yaml:"repository" doc:"The Git URL that Argo CD or Flux know this repository by, if that is a mirror."`
	DeclaredIn    []string           `yaml:"declaredIn" doc:"Git URLs or paths whose Argo CD or Flux objects deploy this repository."`
	EditTemplates bool               `yaml:"editTemplates" doc:"Add a key to a chart's template that gives a container no resources."`
	Prometheus    Prometheus         `yaml:"prometheus" doc:"Where usage is read from."`
	Clusters      map[string]Cluster `yaml:"clusters" doc:"Settings for each cluster, by name."`
	Apps          []App              `yaml:"apps" doc:"What to render. Leave out to discover the apps."`
	Exclude       []string           `yaml:"exclude" doc:"Globs for the paths and names of apps that run nowhere."`
	ReadOnly      []string           `yaml:"readOnly" doc:"Globs for the files that snug never edits."`
	Kinds         []Kind             `yaml:"kinds" doc:"Where operators' resources size which pods."`
	Rules         []Rule             `yaml:"rules" doc:"Every matching rule applies; later ones win."`
	PullRequests  PullRequests       `yaml:"pullRequests" doc:"How snug pr groups, limits and marks pull requests."`
	Verify        Verify             `yaml:"verify" doc:"How snug verify judges a merged change."`
	Notify        Notify             `yaml:"notify" doc:"Where snug pr tells of a new urgent raise or regression."`
	Actuator      Actuator           `yaml:"actuator" doc:"Settings of snug actuate."`
	Prices        Prices             `yaml:"prices" doc:"What reserved capacity costs, for estimates of savings."`

	Platform `yaml:",inline"`
}

// Default returns the configuration of a repository that has no file.
func Default() *Config { return &Config{Version: version, Prices: DefaultPrices()} }

// An Error is a mistake in a configuration file or an annotation.
type Error struct {
	// File is the file's name or, for an annotation, the workload's.
	File string
	// Line is 0 if unknown.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func (c *Config) check() error {
	return cmp.Or(c.Platform.check(), checkApps(c.Apps, c.Clusters), checkGlobs("exclude", c.Exclude), checkGlobs("readOnly", c.ReadOnly),
		checkStages(c.Rules), checkClusters(c.Clusters))
}

// Actuator holds what only snug actuate reads.
type Actuator struct {
	Paused bool `yaml:"paused" doc:"Start no resize and no eviction. Pods stay as they are."`
}

// Prices turn reserved capacity into money.
type Prices struct {
	CPUCoreMonth   float64 `yaml:"cpuCoreMonth" doc:"The price of one core for a month."`
	MemoryGiBMonth float64 `yaml:"memoryGiBMonth" doc:"The price of one GiB for a month."`
	Currency       string  `yaml:"currency" doc:"The label shown beside amounts."`
}

// DefaultPrices are round figures of the order of on-demand cloud machines: enough to rank savings.
func DefaultPrices() Prices { return Prices{CPUCoreMonth: 23, MemoryGiBMonth: 3, Currency: "USD"} }

func (p *Prices) check() error {
	const text = "is negative: give a price of 0 or more"
	switch {
	case p.CPUCoreMonth < 0:
		return keyError{"cpuCoreMonth", text}
	case p.MemoryGiBMonth < 0:
		return keyError{"memoryGiBMonth", text}
	}
	return nil
}
