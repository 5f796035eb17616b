package main

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/size"
)

// mostChoices fill half a screen.
const mostChoices = 12

// kindAliases are kubectl's short names.
var kindAliases = map[string]string{
	"deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "ro": "rollout", "dc": "deploymentconfig",
}

// A workloadName is the NAME argument: name, kind/name or namespace/kind/name.
// Parts that are empty match anything.
type workloadName struct {
	typed                 string
	namespace, kind, name string
	within                string // the glob of --namespace
}

// parseName reads the first argument, if there is one.
func parseName(args []string, within string) (workloadName, error) {
	n := workloadName{within: within}
	if len(args) == 0 {
		return n, nil
	}
	parts := strings.Split(args[0], "/")
	if len(parts) > 3 || slices.Contains(parts, "") || strings.ContainsAny(args[0], `*?[\, `) {
		return n, badinput.Errorf("%q is not a workload's name: write it like api, deployment/api or shop/deployment/api", args[0])
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	n.typed, n.namespace, n.kind, n.name = args[0], parts[0], strings.ToLower(parts[1]), parts[2]
	if n.namespace != "" && !n.covers(n.namespace) {
		return n, badinput.Errorf("%s is not in --namespace %s: leave out one of them", n.typed, n.within)
	}
	return n, nil
}

func (n workloadName) covers(namespace string) bool {
	return n.within == "" || slices.ContainsFunc(strings.Split(n.within, ","), func(glob string) bool {
		ok, _ := path.Match(strings.TrimSpace(glob), namespace) // parse has checked the pattern
		return ok
	})
}

// scope returns the namespaces to read, so that a full name needs rights in its own only.
func (n workloadName) scope() string { return cmp.Or(n.namespace, n.within) }

func (n workloadName) matches(id size.WorkloadID) bool {
	kind := strings.ToLower(id.Kind)
	return n.covers(id.Namespace) && (n.namespace == "" || n.namespace == id.Namespace) && (n.name == "" || n.name == id.Name) &&
		(n.kind == "" || n.kind == kind || n.kind == kind+"s" || kindAliases[n.kind] == kind)
}

// remedy says what to do about a NAME that matches no workload.
func (n workloadName) remedy(all []size.WorkloadID) string {
	names := convert.Slice(all, func(id size.WorkloadID) string { return id.Name })
	if near := words.Nearest(n.name, names); near != "" && near != n.name {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "check --namespace, and write NAME as name, kind/name or namespace/kind/name"
}

// choose returns the one workload that is named, or without a NAME all that --namespace covers.
func (n workloadName) choose(all []size.WorkloadID) ([]size.WorkloadID, error) {
	found := slices.DeleteFunc(slices.Clone(all), func(id size.WorkloadID) bool { return !n.matches(id) })
	slices.SortFunc(found, size.WorkloadID.Compare)
	found = slices.Compact(found)
	switch {
	case n.typed == "", len(found) == 1:
		return found, nil
	case len(found) == 0:
		return nil, badinput.UnknownName(fmt.Errorf("found no workload %s: %s", n.typed, n.remedy(all)))
	}
	var choices strings.Builder
	for _, id := range found[:min(len(found), mostChoices)] {
		choices.WriteString("\n  " + id.String())
	}
	if len(found) > mostChoices {
		fmt.Fprintf(&choices, "\n  and %d more", len(found)-mostChoices)
	}
	return nil, badinput.Errorf("%s could be %d workloads: name one of them%s", n.typed, len(found), choices.String())
}
