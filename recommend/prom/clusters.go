package prom

import (
	"fmt"
	"maps"
	"regexp"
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
	// dividers are labels that may name a cluster under another word.
	dividers map[string]*divider
}

func namesCluster(label string) bool { return strings.Contains(strings.ToLower(label), "cluster") }

func (c *clusters) note(l labels) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.metric() == memoryMetric {
		for name, d := range c.dividers {
			d.compare(l, name)
		}
	}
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
	found := map[string]map[string]bool{}
	for name, d := range c.dividers {
		if !d.refuted {
			found[name] = d.confirmed
		}
	}
	maps.Copy(found, c.values)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if values := slices.Sorted(maps.Keys(found[name])); len(values) > 1 {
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

// withinCluster matches labels that tell pods, exporters or machines apart.
var withinCluster = regexp.MustCompile(`(?i)^(__name__|namespace|uid|container|job|service|endpoint|owner_.*)$|pod|node|host|instance|zone|shard|replica`)

// A divider is a label of the owner series that has one value for each pod,
// and several at once for one workload. It names a cluster if the kubelets'
// series agree, since only a label from outside is the same on both exporters.
type divider struct {
	of        map[size.WorkloadID]string // by pod
	confirmed map[string]bool
	refuted   bool
}

func (d *divider) compare(l labels, name string) {
	switch value, known := d.of[size.WorkloadID{Namespace: l["namespace"], Kind: "Pod", Name: l["pod"]}]; {
	case !known || l[name] == "":
	case l[name] == value:
		d.confirmed[value] = true
	default:
		d.refuted = true
	}
}

func (rd *reading) dividers(pods []pod) map[string]*divider {
	type key struct {
		label    string
		workload size.WorkloadID
	}
	all, times, ignored := map[string]*divider{}, map[key]map[string][]stretch{}, map[string]bool{}
	for _, p := range pods {
		for _, x := range rd.owners.of[p.id] {
			for name, value := range x.labels {
				if _, met := ignored[name]; !met {
					ignored[name] = withinCluster.MatchString(name)
					all[name] = &divider{of: map[size.WorkloadID]string{}, confirmed: map[string]bool{}}
				}
				if ignored[name] || value == "" {
					continue
				}
				d, k := all[name], key{name, p.periods[len(p.periods)-1].workload}
				d.refuted = d.refuted || d.of[p.id] != "" && d.of[p.id] != value
				if d.of[p.id] = value; times[k] == nil {
					times[k] = map[string][]stretch{}
				}
				times[k][value] = append(times[k][value], x.stretch)
			}
		}
	}
	found := map[string]*divider{}
	for k, byValue := range times {
		if !all[k.label].refuted && overlap(byValue) {
			found[k.label] = all[k.label]
		}
	}
	return found
}

// overlap reports whether two values lasted side by side for longer than the
// renaming of a label takes.
func overlap(byValue map[string][]stretch) bool {
	var all []stretch
	for _, own := range byValue {
		all = append(all, merge(own, maxGap)...)
	}
	var apart, together int64
	for _, s := range all {
		apart += s.to - s.from
	}
	for _, s := range merge(all, 0) {
		together += s.to - s.from
	}
	return apart-together > maxGap
}
