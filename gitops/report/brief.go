package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/holds"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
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
	listed []gitops.Container
	// inDanger are the urgent holds that get only a line each.
	inDanger []gitops.Container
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
	// One urgent hold is told in full. Several would bury the changes.
	urgent := slices.DeleteFunc(slices.Clone(plan.Containers), func(c gitops.Container) bool { return !holds.IsUrgent(c) })
	if len(urgent) > 1 {
		v.inDanger = urgent
	}
	var others []gitops.Container
	for _, c := range plan.Containers {
		if c.Action == recommend.Change || holds.IsUrgent(c) && v.inDanger == nil || hasCode(c, gitops.CodeNotRemoved) {
			v.listed = append(v.listed, c)
		} else {
			others = append(others, c)
		}
	}
	byCause, dangerous := urgentFirst(holds.ByCause(others, plan.Apps))
	shown := min(len(byCause), mostCauses)
	if dangerous > 0 {
		shown = min(shown, max(dangerous, mostCauses/2)) // their table takes the room
	}
	v.causes = convert.Slice(byCause[:shown], newHeldCause)
	if rest := slices.Concat(byCause[shown:]...); len(rest) > 0 {
		v.rest = append(v.rest, "Held for other causes: "+holds.Counts(rest)+".")
	}
	if len(others) > 0 {
		v.rest = append(v.rest, "Add --all to list what is kept or held too: "+words.Count(len(others), "more container")+".")
	}
	return v
}

// urgentFirst puts first the causes that hold a container in danger, each with such a one as its example, and counts them.
func urgentFirst(byCause [][]holds.Hold) ([][]holds.Hold, int) {
	var urgent, others [][]holds.Hold
	for _, group := range byCause {
		if i := slices.IndexFunc(group, func(h holds.Hold) bool { return holds.IsUrgent(*h.Container) }); i >= 0 {
			group[0], group[i] = group[i], group[0]
			urgent = append(urgent, group)
		} else {
			others = append(others, group)
		}
	}
	return append(urgent, others...), len(urgent)
}

const dangerTitle = "Held, and short of memory"

// dangerRows has a header and a row for each container, or is nil if there are none.
func dangerRows(containers []gitops.Container) [][]string {
	if len(containers) == 0 {
		return nil
	}
	rows := [][]string{{"Container", "Limit", "Peak", "Kills", "Held by"}}
	for _, c := range containers {
		peak, kills := "-", "-"
		if c.Usage != nil {
			peak, kills = c.Usage.MemoryPeak(), strconv.Itoa(c.Usage.OOMKills)
		}
		codes := convert.Slice(holds.Of(c), func(r recommend.Reason) string { return r.Code })
		codes = slices.Compact(slices.Sorted(slices.Values(codes)))
		rows = append(rows, []string{nameInPlan(c), movement(c, size.LimitMemory), peak, kills, strings.Join(codes, ", ")})
	}
	return rows
}

func nameInPlan(c gitops.Container) string { return c.App + ": " + c.Name + "/" + c.Container }

func hasCode(c gitops.Container, code string) bool {
	return slices.ContainsFunc(c.Reasons, func(r recommend.Reason) bool { return r.Code == code })
}

func newHeldCause(group []holds.Hold) heldCause {
	held := heldCause{Reason: group[0].Reason, count: len(group), example: nameInPlan(*group[0].Container)}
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
