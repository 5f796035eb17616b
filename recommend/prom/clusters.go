package prom

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/size"
)

const clusterRemedy = "choose one with prometheus.matchers, or list them under clusters, in .snug.yaml"

// clusters collects the values of labels that name a cluster, from the
// workloads' own series only.
type clusters struct {
	mu     sync.Mutex
	values map[string]map[string]bool
}

func namesCluster(label string) bool { return strings.Contains(strings.ToLower(label), "cluster") }

func (c *clusters) note(l labels) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, value := range l {
		if !namesCluster(name) {
			continue
		}
		if c.values == nil {
			c.values = map[string]map[string]bool{}
		}
		if c.values[name] == nil {
			c.values[name] = map[string]bool{}
		}
		c.values[name][value] = true
	}
}

func (c *clusters) check() error {
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		if values := slices.Sorted(maps.Keys(c.values[name])); len(values) > 1 {
			return fmt.Errorf("the workloads run in several clusters (%s is one of %q): %s", name, values, clusterRemedy)
		}
	}
	return nil
}

// foreign reports whether a series is from another cluster than the workloads.
func (c *clusters) foreign(l labels) bool {
	for name, values := range c.values {
		if l[name] != "" && !values[l[name]] {
			return true
		}
	}
	return false
}

// checkNamesakes notices clusters whatever their label is called: within one,
// no two pods have the same name at the same time.
func checkNamesakes(id size.WorkloadID, tenures []tenure) error {
	differing := map[string]bool{}
	for i, a := range tenures {
		for _, b := range tenures[:i] {
			if min(a.to, b.to)-max(a.from, b.from) <= maxGap || a.labels["uid"] == "" || b.labels["uid"] == "" || a.labels["uid"] == b.labels["uid"] {
				continue
			}
			differing["uid"] = true
			for name, value := range a.labels {
				if other := b.labels[name]; other != value && name != "uid" {
					differing[fmt.Sprintf("%s=%q", name, value)], differing[fmt.Sprintf("%s=%q", name, other)] = true, true
				}
			}
		}
	}
	if len(differing) == 0 {
		return nil
	}
	return fmt.Errorf("pod %s/%s runs in several clusters (its series differ in %s): %s",
		id.Namespace, id.Name, strings.Join(slices.Sorted(maps.Keys(differing)), ", "), clusterRemedy)
}
