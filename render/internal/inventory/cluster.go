package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// withCluster gives a discovered root the cluster that is named like it, like one of its directories or like its environment.
func withCluster(root spec.App, clusters []spec.Cluster) spec.App {
	// Flux has no field for the cluster: by convention it is the directory below clusters/.
	if _, below, ok := strings.Cut("/"+root.Path+"/", "/clusters/"); ok {
		root.Destination, _, _ = strings.Cut(below, "/")
	}
	root.Environment = strings.Join(discover.Variant(root), "")
	names := slices.Concat([]string{root.Name}, strings.Split(root.Path, "/"), discover.Variant(root))
	root.ClusterNames = slices.DeleteFunc(names, func(name string) bool { return name == "." })
	for _, name := range root.ClusterNames {
		if slices.ContainsFunc(clusters, func(c spec.Cluster) bool { return c.Name == name }) {
			root.Cluster = name
			break
		}
	}
	return root
}

// checkApplicationSets fails if a cluster's pattern leads to no ApplicationSet among all the repository's apps.
// Such a slip would hide the cluster's apps, and the values that they share would be sized without them.
func checkApplicationSets(clusters []spec.Cluster, nodes []*tree.Node) error {
	if !slices.ContainsFunc(clusters, func(c spec.Cluster) bool { return len(c.ApplicationSets) > 0 }) {
		return nil
	}
	var withSets, unrendered []string
	isSet := func(o *unstructured.Unstructured) bool { return o.GetKind() == "ApplicationSet" }
	for _, n := range nodes {
		if n.Err != nil {
			unrendered = append(unrendered, n.Path)
		} else if slices.ContainsFunc(n.Objects(), isSet) {
			withSets = append(withSets, n.Path)
		}
	}
	withSets = slices.Compact(slices.Sorted(slices.Values(withSets)))
	const mostShown = 20 // more than a team has Argo CDs
	for _, c := range clusters {
		for _, pattern := range c.ApplicationSets {
			one := repofs.Globs{Dir: c.GlobDir, Patterns: []string{pattern}}
			if !slices.ContainsFunc(withSets, one.Match) && !slices.ContainsFunc(unrendered, one.Match) {
				return fmt.Errorf("clusters.%s.applicationSets: no app in %s renders an ApplicationSet; "+
					"correct it in .snug.yaml. These do: %s", c.Name, pattern, cmp.Or(words.Some(withSets, mostShown), "none"))
			}
		}
	}
	return nil
}
