package inventory

import (
	"slices"

	"github.com/snug-k8s/snug/render/internal/discover"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/source"
	"github.com/snug-k8s/snug/render/internal/spec"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/render/internal/workload"
	"github.com/snug-k8s/snug/size"
)

// discoverRoots takes for roots everything that renders by itself and that no kustomization or chart includes.
func (inv *Inventory) discoverRoots(clusters []spec.Cluster) error {
	candidates, err := discover.Candidates(inv.Files.FS)
	for _, c := range candidates {
		if c.Base && c.Overlay {
			inv.undeclared = append(inv.undeclared, c.App)
		}
		if c.Base {
			continue
		}
		inv.Roots = append(inv.Roots, withCluster(c.App, clusters))
	}
	return err
}

// keepDeployed drops the roots that an Argo CD or Flux object deploys, since that
// object says how they are really rendered, and those with nothing to size.
func (inv *Inventory) keepDeployed() {
	descendants, supplies := map[string][]*tree.Node{}, map[*tree.Node]bool{}
	for _, n := range inv.Baseline.Nodes {
		for _, supplier := range n.Suppliers {
			supplies[supplier] = true
		}
		if n.Parent != nil {
			descendants[n.Root().Name] = append(descendants[n.Root().Name], n)
		}
	}
	var kept []spec.App
	declared := inv.declaredOutside()
	running := map[size.WorkloadID]bool{}
	for _, d := range declared {
		for _, w := range inv.FindWorkloads(d) {
			running[w.ID] = true
		}
	}
	// The root with the most below it comes first, so that an entry point beats what it includes.
	bySize := func(a, b spec.App) int { return len(descendants[b.Name]) - len(descendants[a.Name]) }
	for _, root := range slices.SortedStableFunc(slices.Values(inv.Roots), bySize) {
		n, own := inv.Baseline.Node(root.Name), descendants[root.Name]
		layer, isRelease := source.OwnLayer(inv.Files.FS, root.Sources[0]), source.TakesValues(root.Sources[0])
		includesRoot := func(other *tree.Node) bool { return other.Path != root.Path && other.Read(layer) }
		isBeside := func(d *tree.Node) bool { return len(own) == 0 && !supplies[n] && inv.declares(d, root) }
		switch {
		case slices.ContainsFunc(declared, func(d *tree.Node) bool { return d.Err == nil && d.Read(layer) && inv.includes(d, root) }):
			// A declared app deploys it.
		case slices.ContainsFunc(declared, isBeside):
			// Its directory is deployed in another way, so it is a leftover.
		case slices.ContainsFunc(declared, func(d *tree.Node) bool { return failsToDeploy(d, root, layer) }):
			if !isRelease { // it shows which bases that app uses
				inv.undeclared = append(inv.undeclared, root)
			}
		case isRelease && slices.ContainsFunc(inv.Baseline.Nodes, includesRoot):
			// A kustomization inflates this chart, or another chart depends on it.
		case len(own) == 0 && slices.ContainsFunc(inv.FindWorkloads(n), func(w workload.Workload) bool { return running[w.ID] }):
			inv.undeclared = append(inv.undeclared, root)
		case len(own) > 0 || supplies[n] || inv.worthListing(n):
			kept = append(kept, root)
			declared = append(declared, own...)
			for _, d := range own {
				for _, w := range inv.FindWorkloads(d) {
					running[w.ID] = true
				}
			}
		default:
			inv.unsized = append(inv.unsized, n)
		}
	}
	inv.Roots = kept
}

// failsToDeploy reports whether a declared app that does not render is meant to deploy the root.
func failsToDeploy(declared *tree.Node, root spec.App, layer string) bool {
	isRoot := func(src spec.Source) bool { return src.Remote == nil && src.Path == root.Path }
	return declared.Err != nil && (declared.Read(layer) || declared.Path == root.Path || slices.ContainsFunc(declared.Sources, isRoot))
}

// findEntries marks the roots that declare an app which deploys the root's own
// files, as flux-system does. That app is listed in place of the root.
func (inv *Inventory) findEntries() {
	for i, root := range inv.Roots {
		layer := source.OwnLayer(inv.Files.FS, root.Sources[0])
		for _, n := range inv.Baseline.Nodes {
			if n.Parent != nil && n.Parent.Name == root.Name && n.Err == nil && n.Read(layer) && n.Declared.Kind != "HelmRelease" {
				inv.Roots[i].Entry = n.Declared
				break
			}
		}
	}
}

// bootstraps reports whether findEntries marked the app.
func bootstraps(n *tree.Node) bool { return n.Entry != object.Key{} }

// worthListing reports whether a discovered app has anything to size, to limit sizes or to report.
func (inv *Inventory) worthListing(n *tree.Node) bool {
	if n.Err != nil || len(inv.FindWorkloads(n)) > 0 || len(workload.CrossAppRollouts(n.Objects())) > 0 {
		return true
	}
	for _, o := range n.Objects() {
		switch o.GetKind() {
		case "HorizontalPodAutoscaler", "VerticalPodAutoscaler", "ScaledObject", "LimitRange", "ResourceQuota":
			return true
		}
	}
	return false
}
