package pr

import (
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
)

// doubt says why the plan cannot judge the open pull request, or is "" if it can.
func doubt(s situation) string {
	switch {
	case s.open.record == nil && len(s.changes) == 0:
		return "the data in the pull request's body is damaged; close it by hand"
	case s.open.record == nil:
		return ""
	}
	for _, e := range s.open.record.Entries {
		app := slices.IndexFunc(s.plan.Apps, func(a gitops.App) bool { return a.Name == e.App })
		switch c, found := s.container(e); {
		case !found && s.narrowed:
			return fmt.Sprintf("this run leaves out %s", e.Workload)
		case app < 0 && !s.removed[e.App]:
			return fmt.Sprintf("app %s is not among those that this run found", e.App)
		case app >= 0 && s.plan.Apps[app].Error != "":
			return fmt.Sprintf("app %s does not render", e.App)
		case found && e.underFloor(c): // what happened to pods needs no more data
		case found && e.Old == c.Current && betweenSizes(c):
			return fmt.Sprintf("the pods of %s have not settled on one size", e.Workload)
		case found && !e.isDone(c) && (lacksData(c) || losesKills(e, c)) && !e.stands(c):
			return fmt.Sprintf("there is too little data to judge %s, container %s", e.Workload, e.Container)
		}
	}
	return ""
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
		hasReason(c, missingData...)
}

// losesKills reports whether the kills behind an entry are now out of the metrics' sight.
func losesKills(e entry, c gitops.Container) bool { return e.OOMKills > 0 && c.Usage.OOMUnknown }
