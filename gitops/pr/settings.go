package pr

import (
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	defaultMaxOpen = 5 // as many as a team reviews in one sitting
	// The default minimum is the price of this much memory, so that it means the same in every currency.
	defaultMinGiB = 0.5
)

// A Grouping says which changes share a pull request.
type Grouping string

// The groupings.
const (
	ByApp      Grouping = "app"
	ByWorkload Grouping = "workload"
	AllInOne   Grouping = "all"
)

// Settings are a repository's choices. The zero value has the defaults.
type Settings struct {
	// GroupBy is [ByApp] if empty.
	GroupBy Grouping
	// MaxOpen limits the open pull requests that are not urgent. Nil is 5, and 0 is no limit.
	MaxOpen *int
	// MinSaving is the least monthly saving for which a pull request that only
	// cuts is opened. Nil is the price of half a GiB.
	MinSaving *float64
	// Base is the branch to merge into, unless [Options.Base] names one.
	Base string
	// TitlePrefix starts each title and commit subject.
	TitlePrefix string
	// Labels, Reviewers and Draft apply when a pull request is opened.
	Labels, Reviewers []string
	Draft             bool
	// UrgentLabel is added for an urgent raise. If empty, it is "urgent".
	UrgentLabel string
	// SignCommits has the forge make, and so sign, the commits.
	SignCommits bool
}

// whyFull says why no other pull request may open, or is "" if one may.
func (s Settings) whyFull(open int) string {
	most := defaultMaxOpen
	if s.MaxOpen != nil {
		most = *s.MaxOpen
	}
	if most == 0 || open < most {
		return ""
	}
	return fmt.Sprintf("it waits for a place: pullRequests.maxOpen is %d", most)
}

// whyTooSmall says why these changes are not worth a rollout, or is "" if they are.
func (s Settings) whyTooSmall(plan *gitops.Plan) string {
	least := defaultMinGiB * plan.Prices.GiBMonth
	if s.MinSaving != nil {
		least = *s.MinSaving
	}
	if plan.Saving.PerMonth >= least || slices.ContainsFunc(changed(plan.Containers), isMoreThanSaving) {
		return ""
	}
	return fmt.Sprintf("it saves %.2f %s a month, and pullRequests.minSaving is %g", plan.Saving.PerMonth, plan.Prices.Currency, least)
}

// isMoreThanSaving reports whether a change has a purpose that money does not measure.
func isMoreThanSaving(c gitops.Container) bool {
	return c.Usage == nil || len(c.ResizePolicy) > 0 || hasReason(c, recommend.CodeOutOfBounds, gitops.CodeImplausible) ||
		slices.ContainsFunc(c.Current.Diff(c.Proposed), func(f size.Field) bool { return raises(c, f) })
}
