package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A container is one of a scan's, with the owners that its pods have in the metrics.
type container struct {
	gitops.Container
	owners []size.WorkloadID
}

// containersOf returns a scan's containers in one cluster. The metrics do not show a pod's own resources, so those are left out.
func containersOf(plan *gitops.Plan, cluster string) (all []container) {
	for _, c := range plan.Containers {
		if c.Cluster == cluster && c.Container != size.PodLevel {
			all = append(all, container{c, plan.Owners(c)})
		}
	}
	return all
}

// checkGitMatches counts the containers whose pods have had the requests that Git renders. It has nothing to say without usage.
func checkGitMatches(containers []container, usage map[size.WorkloadID]*recommend.Usage) []Check {
	if len(containers) == 0 || len(usage) == 0 {
		return nil
	}
	var differing, unknown []string
	whyOf := map[string]string{}
	for _, c := range containers {
		name := fmt.Sprintf("%s %s (app %s): ", c.ID(), c.Container.Container, c.App)
		switch difference, whyUnknown := c.compare(usage); {
		case difference != "":
			differing = append(differing, name+difference)
		case whyUnknown != "":
			item := name + "cannot be told, as " + whyUnknown
			unknown, whyOf[item] = append(unknown, item), whyUnknown
		}
	}
	check := passed("git-matches", "%d of %d containers have run with the requests in Git. %d differ, and %d cannot be told.",
		len(containers)-len(differing)-len(unknown), len(containers), len(differing), len(unknown))
	check.Items = slices.Concat(differing, unknown)
	check.byCause = cause.Common(check.Items, func(item string) string { return cmp.Or(whyOf[item], item) })
	if differing != nil {
		check.Status = Warning
		check.Fix = "Requests that differ are not edited. Deploy what Git has. " +
			"If another tool sets the values, list the apps with their real values under apps in .snug.yaml."
	}
	return []Check{check}
}

// compare returns the first request that differs, or else why it cannot be told whether one does. Both are "" for a match.
func (c container) compare(usage map[size.WorkloadID]*recommend.Usage) (difference, whyUnknown string) {
	if slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return r.Code == gitops.CodeAmbiguous }) {
		return "", "several apps render it"
	}
	if c.Current.Request(size.CPU) == 0 && c.Current.Request(size.Memory) == 0 {
		return "", "Git sets no request"
	}
	for _, res := range []size.Resource{size.CPU, size.Memory} {
		inGit := c.Current.Request(res)
		var inCluster []int64
		for _, owner := range c.owners {
			inCluster = append(inCluster, usage[owner].RequestInCluster(c.Container.Container, res, inGit, c.Policy))
		}
		switch other := slices.Max(append(inCluster, 0)); {
		case inGit == 0, slices.Contains(inCluster, inGit):
		case other > 0:
			return fmt.Sprintf("%s is %s in Git and %s in the cluster", res.Request(), words.Amount(res, inGit), words.Amount(res, other)), ""
		case c.Policy.ResizesLive():
			whyUnknown = "the metrics do not show what its pods had before the actuator"
		default:
			whyUnknown = "the metrics do not show its pods' requests"
		}
	}
	return "", whyUnknown
}
