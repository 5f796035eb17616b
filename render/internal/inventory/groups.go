package inventory

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// Group returns the name of one app that stands for all those on which one edit can bear together. Apps of different groups
// share no file, and none is made from another. So edits for one group can be placed and proved without those for the others.
func (s *Scope) Group(app string) string { return cmp.Or(s.groups[app], app) }

// FileGroup is [Scope.Group] for an edit that changes no app's declaration. Apps of different groups may have one parent.
func (s *Scope) FileGroup(app string) string { return cmp.Or(s.fileGroups[app], app) }

// A fence notes whether any trial may have changed a declaration, or an app outside some file groups.
type fence struct {
	groups  map[string]bool
	crossed atomic.Bool
}

// Fenced returns a copy of the scope for an edit that is meant to stay within the file groups of some apps.
func (s *Scope) Fenced(apps []string) *Scope {
	fenced := new(*s)
	fenced.fence = &fence{groups: map[string]bool{}}
	for _, app := range apps {
		fenced.fence.groups[s.FileGroup(app)] = true
	}
	return fenced
}

// Crossed reports whether a trial has gone further than [Scope.Fenced] meant.
func (s *Scope) Crossed() bool { return s.fence != nil && s.fence.crossed.Load() }

func (s *Scope) noteTrial(trial *tree.Tree) {
	if s.fence == nil {
		return
	}
	names, known := trial.Revised()
	if !known || slices.ContainsFunc(names, func(app string) bool { return !s.fence.groups[s.FileGroup(app)] }) {
		s.fence.crossed.Store(true)
	}
}

// groupApps joins the apps that read one file and, with declared, those that are made from one app or generator's file.
func groupApps(files *Files, nodes []*tree.Node, declared bool) map[string]string {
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
		paths := slices.Concat(n.Reads, n.Listed)
		if declared {
			ties = convert.Slice(n.Dependencies(), func(from *tree.Node) tie { return tie{app: from.Name} })
			paths = append(paths, n.Via...)
		}
		for _, name := range paths {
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
