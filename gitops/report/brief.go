package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/holds"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
)

const (
	// shortPlan is how many containers fit a screen or two with all their reasons, so that nothing need be left out.
	shortPlan = 10
	// mostCauses keeps the holds to half of the 80 lines that one change in a large repository may take.
	mostCauses = 6
	// mostConfigLines leaves room for the lines of a remedy that is about one kind or a few clusters.
	mostConfigLines = 8
)

// A view is what the table and the Markdown show of a plan.
type view struct {
	// listed are shown one by one.
	listed   []gitops.Container
	heldApps [][]explanation
	failures [][]gitops.App
	causes   []heldCause
	// rest says what is left out.
	rest []string
}

// A heldCause is an example of what holds some containers that are not listed.
type heldCause struct {
	recommend.Reason
	count   int
	example string
}

func newView(plan *gitops.Plan, brief bool) view {
	v := view{listed: plan.Containers, heldApps: alone(heldApps(plan)), failures: alone(plan.Failed())}
	if brief {
		v.failures = failures(plan)
		v.heldApps = cause.Common(heldApps(plan), func(e explanation) string { return e.Code + cause.Of(e.Text, e.subjects...) })
	}
	if !brief || isScan(plan) || len(plan.Containers) <= shortPlan {
		return v
	}
	v.listed = nil
	var others []gitops.Container
	for _, c := range plan.Containers {
		if c.Action == recommend.Change || holds.IsUrgent(c) || hasCode(c, gitops.CodeNotRemoved) {
			v.listed = append(v.listed, c)
		} else {
			others = append(others, c)
		}
	}
	byCause := holds.ByCause(others, plan.Apps)
	shown := min(len(byCause), mostCauses)
	v.causes = convert.Slice(byCause[:shown], newHeldCause)
	if rest := slices.Concat(byCause[shown:]...); len(rest) > 0 {
		v.rest = append(v.rest, "Held for other causes: "+holds.Counts(rest)+".")
	}
	if len(others) > 0 {
		v.rest = append(v.rest, "Add --all to list what is kept or held too: "+words.Count(len(others), "more container")+".")
	}
	return v
}

func hasCode(c gitops.Container, code string) bool {
	return slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return r.Code == code })
}

func newHeldCause(group []holds.Hold) heldCause {
	c := group[0].Container
	held := heldCause{Reason: group[0].Reason, count: len(group), example: c.App + ": " + c.Name + "/" + c.Container}
	if first, rest, _ := strings.Cut(held.Text, "\n"); strings.Count(rest, "\n") >= mostConfigLines {
		held.Text = first + " --all shows them."
	}
	return held
}

// title is followed by the example's name.
func (h heldCause) title() string {
	if h.count == 1 {
		return h.Code + ", 1 container: "
	}
	return fmt.Sprintf("%s, %d containers, such as ", h.Code, h.count)
}

const causesTitle = "Held, by cause"

// notEdited starts the sentence about apps that one cause holds.
func notEdited(apps []explanation, quote func(string) string) string {
	if len(apps) == 1 {
		return quote(apps[0].subject()) + " is not edited"
	}
	return fmt.Sprintf("%d apps are not edited, such as %s", len(apps), quote(apps[0].subject()))
}

func failures(plan *gitops.Plan) [][]gitops.App {
	return cause.Common(plan.Failed(), func(app gitops.App) string { return cause.Of(app.Error, app.Name) })
}

func alone[T any](items []T) [][]T {
	return convert.Slice(items, func(item T) []T { return []T{item} })
}
