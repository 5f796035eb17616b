package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/holds"
	"github.com/snug-k8s/snug/gitops/internal/htmlpage"
	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
)

// mostOpen is how many held containers or edited files are still shown unfolded.
const mostOpen = 12

// A page is what page.html shows.
type page struct {
	htmlpage.Head

	Scan          bool
	Note, Summary string
	// From and To are the usage window, in Unix seconds. Until is its end in words.
	From, To int64
	Until    string
	Currency string
	Tiles    []htmlpage.Tile
	Actions  []actionCount
	Apps     []string
	Rows     []row
	Warnings []string
	Totals   []breakdown
	// Failures are the Failed apps that did not render, by cause.
	Failures [][]gitops.App
	Failed   int
	Holds    []holdGroup
	Held     int
	Files    []fileDiff
	// Potentials are a header and the totals by setting.
	Potentials                      [][]string
	PotentialsTitle, PotentialsHint string
	// OpenHolds and OpenFiles unfold the short lists.
	OpenHolds, OpenFiles bool
}

type actionCount struct {
	Name  string
	Count int
}

type fileDiff struct {
	Path           string
	Added, Removed int
	Runs           []diffRun
}

// A diffRun is adjacent lines of one kind.
type diffRun struct{ Kind, Text string }

func newPage(plan *gitops.Plan) *page {
	p := &page{
		Scan: isScan(plan), Summary: summary(plan)[0], Currency: plan.Prices.Currency,
		Warnings: cause.Once(plan.Warnings()), Failures: failures(plan), Failed: len(plan.Failed()),
		Potentials: potentialRows(plan), PotentialsTitle: potentialsTitle, PotentialsHint: potentialsHint,
	}
	if !plan.At.IsZero() {
		p.From, p.To = plan.At.Add(-recommend.Window).Unix(), plan.At.Unix()
		p.Until = plan.At.UTC().Format("2 January 2006, 15:04 UTC")
	}
	for _, e := range heldApps(plan) {
		p.hold(e.Code, heldItem{Name: e.subject() + " is not edited", Text: e.Text})
	}
	for i, c := range byImportance(plan.Containers) {
		r := newRow(c, i, plan)
		p.Rows = append(p.Rows, r)
		p.Apps = append(p.Apps, c.App)
		for _, reason := range holds.Of(c) {
			p.hold(reason.Code, heldItem{r.Anchor, fmt.Sprintf("%s: %s/%s, %s", c.App, c.Kind, c.Name, c.Container), reason.Text})
		}
	}
	p.Apps = slices.Compact(slices.Sorted(slices.Values(p.Apps)))
	slices.SortStableFunc(p.Holds, func(a, b holdGroup) int { return len(b.Items) - len(a.Items) })
	for _, f := range plan.Change().Files {
		p.Files = append(p.Files, newFileDiff(f))
	}
	p.OpenHolds, p.OpenFiles = p.Held <= mostOpen, len(p.Files) <= mostOpen
	if p.Scan {
		p.Tiles = scanTiles(plan)
	} else {
		p.Tiles, p.Totals, p.Actions = planTiles(plan), breakdowns(plan), countActions(p.Rows)
	}
	return p
}

// actionOrder puts first what needs attention first.
var actionOrder = []string{"urgent", string(recommend.Change), string(recommend.Hold), string(recommend.Keep)}

// rank puts an urgent hold right after the urgent changes.
func rank(c gitops.Container) int {
	if holds.IsUrgent(c) {
		return 1
	}
	return 2 * slices.Index(actionOrder, action(c))
}

func byImportance(containers []gitops.Container) []gitops.Container {
	return slices.SortedStableFunc(slices.Values(containers), func(a, b gitops.Container) int {
		return cmp.Or(rank(a)-rank(b),
			cmp.Compare(b.Saving.PerMonth, a.Saving.PerMonth), cmp.Compare(a.App, b.App), a.ID().Compare(b.ID()))
	})
}

func scanTiles(plan *gitops.Plan) []htmlpage.Tile {
	var set, traced, unsized int
	for _, c := range plan.Containers {
		n := len(values(c))
		set += n
		traced += len(c.Sources)
		if n == 0 {
			unsized++
		}
	}
	return []htmlpage.Tile{
		{Label: "Containers", Value: fmt.Sprint(len(plan.Containers)), Detail: "in " + renderedApps(plan)},
		{Label: "Values traced", Value: fmt.Sprint(traced), Unit: fmt.Sprint("of ", set), Detail: "to a line in this repository"},
		{Label: "Unsized", Value: fmt.Sprint(unsized), Detail: "with no request and no limit"},
	}
}

func planTiles(plan *gitops.Plan) []htmlpage.Tile {
	detail, urgent, urgentHolds := "in "+words.Count(len(plan.Change().Files), "file"), 0, 0
	for _, c := range plan.Containers {
		if action(c) == "urgent" {
			urgent++
		} else if holds.IsUrgent(c) {
			urgentHolds++
		}
	}
	if urgent > 0 {
		detail += fmt.Sprintf("; %d urgent", urgent)
	}
	if urgentHolds > 0 {
		detail += "; " + words.Count(urgentHolds, "urgent hold")
	}
	return append(htmlpage.SavingTiles("Estimated", plan.Saving, plan.Prices), htmlpage.Tile{
		Label: "Containers to change", Value: fmt.Sprint(plan.Count(recommend.Change)), Unit: fmt.Sprint("of ", len(plan.Containers)),
		Detail: detail,
	})
}

func countActions(rows []row) (counts []actionCount) {
	byAction := map[string]int{}
	for _, r := range rows {
		byAction[r.Action]++
	}
	for _, name := range actionOrder {
		if n := byAction[name]; n > 0 {
			counts = append(counts, actionCount{name, n})
		}
	}
	return counts
}

func newFileDiff(f render.File) fileDiff {
	d := fileDiff{Path: f.Path}
	kinds := map[byte]string{'+': "ins", '-': "del", '@': "hunk"}
	const headers = 2 // --- and +++, which the path above them replaces
	lines := slices.Collect(strings.Lines(publishedDiff([]render.File{f})))
	for rest := lines[min(headers, len(lines)):]; len(rest) > 0; {
		kind, n := kinds[rest[0][0]], 1
		for n < len(rest) && kinds[rest[n][0]] == kind {
			n++
		}
		switch kind {
		case "ins":
			d.Added += n
		case "del":
			d.Removed += n
		}
		d.Runs = append(d.Runs, diffRun{kind, strings.Join(rest[:n], "")})
		rest = rest[n:]
	}
	return d
}

// A holdGroup is what is held for one kind of reason.
type holdGroup struct {
	Code, Meaning string
	Items         []heldItem
}

type heldItem struct {
	Row        string // its anchor, or "" for an app
	Name, Text string
}

// meanings has each reason code's meaning.
var meanings = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for _, r := range slices.Concat(recommend.Reasons(), gitops.Reasons()) {
		text := strings.TrimPrefix(r.Text, "Held: ") // The heading says so.
		all[r.Code] = strings.ToUpper(text[:1]) + text[1:]
	}
	for _, n := range render.Codes() {
		all[n.Code] = n.Text
	}
	return all
})

func (p *page) hold(code string, item heldItem) {
	i := slices.IndexFunc(p.Holds, func(g holdGroup) bool { return g.Code == code })
	if i < 0 {
		i = len(p.Holds)
		p.Holds = append(p.Holds, holdGroup{Code: code, Meaning: meanings()[code]})
	}
	p.Holds[i].Items = append(p.Holds[i].Items, item)
	p.Held++
}
