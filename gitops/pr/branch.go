package pr

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const (
	branchPrefix = "snug/"
	urgentSuffix = "--urgent"
)

var notInBranch = regexp.MustCompile(`[^a-z0-9]+`)

// branchName is stable, and differs for different arguments. An empty base is
// the default branch.
func branchName(base, app string) string {
	name := strings.Trim(notInBranch.ReplaceAllString(strings.ToLower(base+"-"+app), "-"), "-")
	if base != "" || name != app || name == "" || len(name) > maxName {
		// A name that needs no hash has no underscore, so the two kinds cannot meet.
		sum := sha256.Sum256([]byte(base + "\x00" + app))
		name = fmt.Sprintf("%.*s_%x", maxName, name, sum[:4])
	}
	return branchPrefix + name
}

// branch is stable. No app's branch has two hyphens in a row after its name, so kinds of group cannot meet.
func (g group) branch(base string) string {
	name := branchName(base, g.App)
	switch {
	case g.All:
		name = branchName(base, "all") + "--apps"
	case g.Workload != "":
		name = branchName(base, g.App+"/"+g.Workload) + "--workload"
	}
	if g.Urgent {
		name += urgentSuffix
	}
	return name
}

func (r *run) branch(g group) string {
	if r.heads.Default {
		return g.branch("")
	}
	return g.branch(r.heads.BaseName)
}
