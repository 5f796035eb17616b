package inventory

import (
	"slices"

	"github.com/snug-k8s/snug/render/internal/tree"
)

// Group returns the name of one app that stands for all those on which one edit can bear together. Apps of different groups
// share no file, and none is made from another. So edits for one group can be placed and proved without those for the others.
func (s *Scope) Group(app string) string {
	if first := s.groups[app]; first != "" {
		return first
	}
	return app
}

// groupApps joins the apps that are made from one file, or from one app.
func groupApps(files *Files, nodes []*tree.Node) map[string]string {
	// A tie is an app, a file, or a directory in which a new file would be seen.
	type tie struct{ app, path string }
	leaders := map[tie]tie{} // a forest, whose roots have no entry
	var find func(tie) tie
	find = func(t tie) tie {
		above, ok := leaders[t]
		if !ok {
			return t
		}
		leaders[t] = find(above)
		return leaders[t]
	}
	for _, n := range nodes {
		var ties []tie
		for _, from := range n.Dependencies() {
			ties = append(ties, tie{app: from.Name})
		}
		for _, name := range slices.Concat(n.Reads, n.Via, n.Listed) {
			ties = append(ties, tie{path: name})
			if dir, _, missing := files.Missing(name); missing {
				ties = append(ties, tie{path: dir})
			}
		}
		for _, t := range ties {
			own, other := find(tie{app: n.Name}), find(t)
			switch {
			case own == other:
			case other.app == "":
				leaders[other] = own
			default:
				leaders[own] = other
			}
		}
	}
	groups := map[string]string{}
	for _, n := range nodes {
		groups[n.Name] = find(tie{app: n.Name}).app
	}
	return groups
}
