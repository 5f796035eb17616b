package pr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/forge"
	"github.com/snug-k8s/snug/recommend"
)

// A situation is everything known about one app's branch.
type situation struct {
	app        *gitops.App        // nil if the plan does not have it
	removed    bool               // the open pull request's app is gone from the repository
	narrowed   bool               // the plan leaves containers out
	containers []gitops.Container // all of the app's in the plan
	changes    []gitops.Container // those to propose, proved

	noForge bool
	tip     tip
	open    *request   // the branch's open pull request, whoever opened it
	ended   []*request // its earlier ones, newest first; read only if none is open
}

// A tip is the commit at the head of a branch.
type tip struct {
	hash    string // "" if there is no branch
	ours    bool   // exactly as snug made it
	current bool   // merging it into the base gives the proved files
}

// A step is what to do with one branch. The zero step is nothing, not even worth a line.
type step struct {
	outcome Outcome
	reason  string
	about   *request // the existing pull request that it concerns

	push     bool // replace the branch with a new commit on the base
	describe bool // write the title and body, opening the pull request if there is none
	withdraw bool // close the pull request and delete the branch
	notify   bool // say, once, that updates have stopped
}

func decide(s situation) step {
	switch {
	case s.open != nil:
		next := decideOpen(s)
		next.about = s.open
		return next
	case len(s.changes) == 0:
		return step{}
	}
	if p := rejection(s); p != nil {
		how := "closed without a merge"
		if p.State == forge.Merged {
			how = "merged, but the base does not have them"
		}
		return step{outcome: Skipped, about: p, reason: fmt.Sprintf("these values were %s; they return if they change materially or after an OOM kill", how)}
	}
	merged := func(p *request) bool { return p.State == forge.Merged && p.Commit == s.tip.hash }
	switch {
	case s.tip.hash != "" && !s.tip.ours && !slices.ContainsFunc(s.ended, merged):
		return step{outcome: Skipped, reason: "the branch has a commit that snug did not make; delete the branch to let snug use it"}
	case s.noForge && s.tip.current:
		return step{outcome: Unchanged}
	case s.noForge:
		return step{outcome: Pushed, push: true}
	}
	// A current tip is from a run that stopped after its push, unless it was merged once.
	return step{outcome: Opened, push: !s.tip.current || slices.ContainsFunc(s.ended, merged), describe: true}
}

func decideOpen(s situation) step {
	switch {
	case !s.open.Mine:
		return step{outcome: Skipped, reason: "another account has a pull request open from this branch"}
	case s.open.newer:
		return step{outcome: Skipped, reason: "a newer snug wrote this pull request; upgrade this one"}
	case s.app == nil && s.narrowed:
		return step{}
	case s.tip.hash == "":
		return step{outcome: Skipped, reason: "the pull request was opened during this run"}
	case !s.tip.ours:
		return step{outcome: Skipped, reason: "the branch has a commit that snug did not make", notify: s.open.record != nil}
	}
	// An urgent raise does not wait for another container's data.
	if reason := doubt(s); reason != "" && !slices.ContainsFunc(s.changes, s.open.record.escalates) {
		return step{outcome: Skipped, reason: reason}
	}
	switch {
	case len(s.changes) == 0:
		return step{outcome: Closed, withdraw: true, reason: whyNotNeeded(s)}
	case !s.open.record.describes(s.changes):
		return step{outcome: Updated, reason: "the proposal changed", push: !s.tip.current, describe: true}
	case !s.tip.current:
		return step{outcome: Updated, reason: "the branch no longer merged into the proved result", push: true}
	}
	return step{outcome: Unchanged}
}

// doubt says why the plan cannot judge the open pull request, or is "" if it can.
func doubt(s situation) string {
	switch {
	case s.app == nil && s.removed:
		return ""
	case s.app == nil:
		return "the app is not among those that this run found"
	case s.app.Error != "":
		return "the app does not render"
	case s.open.record == nil && len(s.changes) == 0:
		return "the data in the pull request's body is damaged; close it by hand"
	case s.open.record == nil:
		return ""
	}
	for _, e := range s.open.record.Entries {
		c, found := s.container(e)
		switch {
		case !found && s.narrowed:
			return fmt.Sprintf("this run leaves out %s", e.Workload)
		case found && c.Current != e.New && (lacksData(c) || losesKills(e, c)) && !e.matches(c, c.Proposed):
			return fmt.Sprintf("there is too little data to judge %s, container %s", e.Workload, e.Container)
		}
	}
	return ""
}

func (s situation) container(e entry) (gitops.Container, bool) {
	i := slices.IndexFunc(s.containers, func(c gitops.Container) bool { return c.Ref() == e.ref() })
	if i < 0 {
		return gitops.Container{}, false
	}
	return s.containers[i], true
}

// missingData are the reasons that speak of the metrics, or of a passing state,
// and not of what a container needs.
var missingData = []string{
	recommend.CodeNoUsage, recommend.CodeLittleHistory, recommend.CodePartialData, recommend.CodeStaleData,
	recommend.CodeNotDeployed, gitops.CodeAmbiguous, gitops.CodeBadPolicy,
}

// lacksData reports whether better metrics might have led to another decision.
func lacksData(c gitops.Container) bool {
	// Partial usage leaves no reason on a value that it would keep.
	return c.Usage == nil || c.History != nil && c.History.Partial != "" ||
		slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return slices.Contains(missingData, r.Code) })
}

// losesKills reports whether the kills behind an entry are now out of the metrics' sight.
func losesKills(e entry, c gitops.Container) bool { return e.OOMKills > 0 && c.Usage.OOMUnknown }

func whyNotNeeded(s situation) string {
	if s.app == nil {
		return "the app is no longer in the repository"
	}
	var reasons []string
	for _, e := range s.open.record.Entries {
		reason := "the current values fit the usage"
		switch c, found := s.container(e); {
		case !found:
			reason = "the container is no longer in the app"
		case c.Current == e.New:
			reason = "the base branch already has these values"
		case c.Action == recommend.Hold || c.Changes():
			reason = "the change is now held (snug plan says why)"
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return strings.Join(reasons, "; ")
}

// rejection returns the pull request in which people turned these changes down,
// by closing it or by reverting its merge. Nothing before the last merge counts.
func rejection(s situation) *request {
	for _, p := range s.ended {
		switch {
		case p.record == nil:
		case (p.State == forge.Merged || !p.record.Withdrawn) && p.record.covers(s.changes):
			return p
		case p.State == forge.Merged:
			return nil
		}
	}
	return nil
}
