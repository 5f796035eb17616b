package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/capacity"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/reason"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// A Run is what one run of snug pr has found and done.
type Run struct {
	Base  string
	Plan  *gitops.Plan
	Pulls []Pull
	// Verdicts is nil if nothing could be judged.
	Verdicts *verify.Result
	Forge    *forgeapi.Kind // for its words; may be nil
}

// A Pull is a pull request that is open, or that waits to be.
type Pull struct {
	Name         string
	Number       int
	URL          string
	Open, Urgent bool
	// Reason is why it is not open, or not kept up to date.
	Reason     string
	Containers []gitops.Container // those that it changes
}

// over returns what the run knows, laid over an earlier board, which may be nil. It reports whether the run knows of any cluster.
func (r Run) over(old *board) (_ *board, known bool) {
	old = cmp.Or(old, &board{})
	fresh := &board{Clusters: map[string]cluster{}}
	fresh.addPulls(r.Pulls)
	fresh.addPlan(r.Plan)
	fresh.addVerdicts(r.Verdicts)

	next := &board{Base: r.Base, Currency: r.Plan.Prices.Currency, Clusters: map[string]cluster{}}
	for name, isWhole := range coverage(r.Plan) {
		planned, judged := old, old
		if isWhole {
			planned, known = fresh, true
		}
		if isWhole && r.hasJudged(name) {
			judged = fresh
		}
		if _, wasShown := old.Clusters[name]; !wasShown && !isWhole {
			continue
		}
		sums := planned.Clusters[name]
		sums.Realised = judged.Clusters[name].Realised
		next.Clusters[name] = sums
		next.Open = append(next.Open, rowsOf(name, planned.Open)...)
		next.Watched = append(next.Watched, rowsOf(name, judged.Watched)...)
		next.Waiting = append(next.Waiting, rowsOf(name, planned.Waiting)...)
		next.Holds = append(next.Holds, rowsOf(name, planned.Holds)...)
	}
	for _, list := range next.lists() {
		slices.SortFunc(*list, byImportance)
	}
	return next, known
}

func rowsOf(cluster string, all []row) (rows []row) {
	for _, r := range all {
		if r.Cluster == cluster {
			rows = append(rows, r)
		}
	}
	return rows
}

// coverage has each cluster of the repository, and says whether the plan has all of it, with usage.
func coverage(plan *gitops.Plan) map[string]bool {
	isWhole, selected := map[string]bool{}, map[render.Ref]bool{}
	if plan.Repo() == nil {
		return nil
	}
	for _, c := range plan.Containers {
		isWhole[c.Cluster] = isWhole[c.Cluster] || c.Usage != nil
		selected[c.Ref()] = !hasReason(c.Reasons, gitops.CodeLeftOut)
	}
	for _, c := range plan.All() {
		isWhole[c.Cluster] = isWhole[c.Cluster] && selected[c.Ref()]
	}
	for _, app := range plan.Repo().Apps() {
		if app.Err != nil {
			isSelected := slices.ContainsFunc(plan.Apps, func(listed gitops.App) bool { return listed.Name == app.Name })
			isWhole[app.Cluster] = isWhole[app.Cluster] && isSelected
		}
	}
	return isWhole
}

func hasReason(reasons []recommend.Reason, code string) bool {
	return slices.ContainsFunc(reasons, func(why recommend.Reason) bool { return why.Code == code })
}

// hasJudged reports whether the verdicts on a cluster's changes are all there.
func (r Run) hasJudged(cluster string) bool {
	if report := r.Plan.Merged(); r.Verdicts == nil || report != nil && report.List.Err != nil {
		return false
	}
	return !slices.ContainsFunc(r.Verdicts.Changes, func(c verify.Change) bool {
		return c.Cluster == cluster && hasReason(c.Reasons, gitops.CodeUnread)
	})
}

// addPulls gives a pull request a row for each cluster that it changes.
func (b *board) addPulls(pulls []Pull) {
	for _, p := range pulls {
		savings := map[string]gitops.Saving{}
		for _, c := range p.Containers {
			savings[c.Cluster] = savings[c.Cluster].Add(c.Saving)
		}
		for _, name := range slices.Sorted(maps.Keys(savings)) {
			r := row{Cluster: name, Name: clip(p.Name), Text: clip(p.Reason), Number: p.Number, URL: p.URL, PerMonth: savings[name].PerMonth}
			if p.Urgent {
				r.Status, r.Priority = "urgent", 1
			}
			sums := b.Clusters[name]
			if p.Open {
				b.Open, sums.Open = append(b.Open, r), sum(sums.Open, r.PerMonth)
			} else {
				b.Waiting, sums.Waiting = append(b.Waiting, r), sum(sums.Waiting, r.PerMonth)
			}
			b.Clusters[name] = sums
		}
	}
}

func sum(a, b float64) float64 {
	return gitops.Saving{PerMonth: a}.Add(gitops.Saving{PerMonth: b}).PerMonth
}

// addPlan adds what waits before it could be a pull request, and the holds.
func (b *board) addPlan(plan *gitops.Plan) {
	for _, app := range plan.Failed() {
		b.Waiting = append(b.Waiting, row{
			Cluster: app.Cluster, Name: clip(app.Name), Text: "The app does not render. snug scan says why.", Priority: 1,
		})
	}
	for _, c := range plan.Containers {
		name := nameOf(c.App, c.ID(), c.Container)
		sums, best := b.Clusters[c.Cluster], row{Cluster: c.Cluster, Name: name}
		waits := func(why recommend.Reason) bool { return reason.Waits.Includes(why.Code) }
		if i := slices.IndexFunc(c.Reasons, waits); i >= 0 {
			r := row{Cluster: c.Cluster, Name: name, Status: c.Reasons[i].Code, Text: clip(c.Reasons[i].Text)}
			r.PerMonth = stillToCut(c, plan.Prices)
			b.Waiting, sums.Waiting = append(b.Waiting, r), sum(sums.Waiting, r.PerMonth)
		}
		for _, p := range c.WouldSave {
			setting := strings.Join(p.Settings, " and ")
			if sums.Settings == nil {
				sums.Settings = map[string]float64{}
			}
			sums.Settings[setting] = sum(sums.Settings[setting], p.Saving.PerMonth)
			// The bolder setting comes later, and has to save clearly more.
			if p.Saving.PerMonth > best.PerMonth*(1+drift) {
				best.Status, best.Text, best.PerMonth = setting, requests(c.Proposed, p.Proposed), p.Saving.PerMonth
			}
		}
		b.Clusters[c.Cluster] = sums
		if best.Status != "" {
			b.Holds = append(b.Holds, best)
		}
	}
}

// stillToCut prices the way from what the plan proposes for a container down to what its usage asks for.
func stillToCut(c gitops.Container, prices gitops.Prices) float64 {
	if c.Recommended == (size.Resources{}) {
		return 0
	}
	cores, gib := capacity.Freed(corev1.PodSpec{}, c.Container, c.Proposed, c.Recommended, c.Replicas)
	return sum(max(cores, 0)*prices.CoreMonth, max(gib, 0)*prices.GiBMonth)
}

// attention has the states that are listed, the most pressing last.
var attention = []verify.State{verify.Watching, verify.Unknown, verify.NotDeployed, verify.Regressed}

func (b *board) addVerdicts(verdicts *verify.Result) {
	if verdicts == nil {
		return
	}
	for _, c := range verdicts.Changes {
		sums := b.Clusters[c.Cluster]
		sums.Realised = sum(sums.Realised, c.Saving.PerMonth)
		b.Clusters[c.Cluster] = sums
		priority := slices.Index(attention, c.State)
		if priority < 0 {
			continue
		}
		text := moves(c.Old, c.New, c.Old.Diff(c.New))
		if c.State == verify.Regressed || c.State == verify.Unknown { // by their codes, since their texts count hours and events
			codes := convert.Slice(c.Reasons, func(why recommend.Reason) string { return why.Code })
			text += " (" + strings.Join(slices.Compact(codes), ", ") + ")"
		}
		b.Watched = append(b.Watched, row{
			Cluster: c.Cluster, Name: nameOf(c.App, c.WorkloadID, c.Container), Status: string(c.State), Text: text,
			Number: c.PullRequest, URL: c.URL, Priority: priority, PerMonth: c.Saving.PerMonth,
		})
	}
}

func nameOf(app string, id size.WorkloadID, container string) string {
	return clip(fmt.Sprintf("%s: %s, %s", app, id, container))
}

func requests(before, after size.Resources) string {
	return moves(before, after, slices.DeleteFunc(before.Diff(after), size.Field.IsLimit))
}

func moves(before, after size.Resources, fields []size.Field) string {
	return strings.Join(convert.Slice(fields, func(f size.Field) string {
		return fmt.Sprintf("%s %s → %s", f, cmp.Or(words.Value(before, f), "none"), cmp.Or(words.Value(after, f), "none"))
	}), ", ")
}

// clip keeps one name or reason from taking the room of many rows.
func clip(text string) string {
	const most = 300 // a reason of three sentences
	runes := []rune(text)
	if len(runes) <= most {
		return string(runes) // which is valid UTF-8, and so comes back from JSON as it is
	}
	return string(runes[:most]) + "…"
}
