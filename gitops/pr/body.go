package pr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/internal/holds"
	"github.com/snug-k8s/snug/gitops/verify"
	"github.com/snug-k8s/snug/internal/chart"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/markdown"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// closingRoom is left free for the line that snug puts on top when it closes the pull request.
const closingRoom = 1024

// foldAfter is how many items a list may have before it is folded away, so that the table and chart fit one screen.
const foldAfter = 3

// oneScreen is how many characters the body for one container should have, with its chart and its data.
const oneScreen = 1800

// A layout says what becomes of the text under the chart.
type layout int

const (
	whole  layout = iota
	terse         // without what the diff or the warning shows, and with the holds as a count
	folded        // as terse, but the reasons and holds are whole, and folded away
)

// A proposal is what a pull request's body tells.
type proposal struct {
	forge      *forgeapi.Kind
	group      group
	plan       *gitops.Plan       // this group's edits alone
	changes    []gitops.Container // those of plan that change
	containers []gitops.Container // all of the group's
	verdicts   *verify.Result     // may be nil
	layout     layout
}

// body fits the forge's limit by dropping rows, never the record.
func (p proposal) body() (string, error) {
	// What matters most comes first, and is dropped last.
	byMoney := func(a, b gitops.Container) int { return cmp.Compare(moneyMoved(b), moneyMoved(a)) }
	p.changes = slices.SortedStableFunc(slices.Values(p.changes), byMoney)
	r := record{Group: prdata.Group(p.group), At: p.plan.At, Paths: map[string]string{}, Entries: convert.Slice(p.changes, newEntry)}
	for _, app := range p.plan.Apps {
		r.Paths[app.Name] = app.Path
	}
	data, err := r.encode()
	if err != nil {
		return "", err
	}
	// Incidents take every sample, so they are found once.
	incidents := p.incidents()
	most := max(len(p.containers), 100) // more files and apps than anyone reads
	for len(p.changes) == 1 && p.layout < folded && len(p.text(most, incidents))+1+len(data) >= oneScreen {
		p.layout++
	}
	for ; most > 0; most = most * 2 / 3 {
		body := p.text(most, incidents) + "\n" + data
		if len(body) <= p.forge.MaxBody-closingRoom {
			return body, nil
		}
	}
	return "", fmt.Errorf("%w: %d containers are too many for one %s: set pullRequests.groupBy to workload",
		errProposal, len(p.changes), p.forge.Say("pull request"))
}

// text shows at most that many items of each list.
func (p proposal) text(most int, incidents []string) string {
	var risks, rows, why []string
	for _, c := range p.changes {
		if c.Urgent && c.Container != size.PodLevel && !isRevert(c) {
			risks = append(risks, "> - "+p.subject(c)+" "+risk(c)+"\n")
		}
		rows = append(rows, valueRows(p.name(c), c))
		if len(p.changes) == 1 {
			why = append(why, p.reasons(c)+"\n")
		} else {
			why = append(why, "- "+p.name(c)+": "+p.reasons(c)+"\n")
		}
	}
	section := func(heading string, items []string) string {
		if len(items) > foldAfter || p.layout == folded || len(p.changes) > 1 && len(strings.Join(items, "")) > oneScreen/3 {
			return fold(heading, list("", items, most))
		}
		return list("### "+heading+"\n\n", items, most)
	}
	// A warning names a few, and the table the rest.
	warning := func(heading string, items []string) string {
		if len(items) > foldAfter {
			items = append(items[:foldAfter:foldAfter], fmt.Sprintf("> - And %d more.\n", len(items)-foldAfter))
		}
		return list("> "+heading+"\n", items, len(items))
	}
	header, shown := markdown.Header("Container", "Value", "Old", "New", "Observed per pod"), min(len(rows), foldAfter+1, most)
	parts := []string{
		warning("**Urgent: a merged cut did harm, and this takes it back.**", p.regressions()),
		warning("**Urgent: at risk of running out of memory until this is merged.**", risks),
		p.shortfall(), p.headline(), p.live(min(most, foldAfter)),
		warning("**A large raise rests on one incident.** It is needed only if that may happen again.", incidents),
		list(header, rows[:shown], most), fold(words.Count(len(rows)-shown, "more container"), list(header, rows[shown:], most)), p.chart(),
		section("Evidence", p.evidence()), p.readers(most), section("Why", why), p.held(most), p.proof(most), p.window(),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// list is "" if there are no items.
func list(heading string, items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("\nAnd %d more: `snug plan` shows them all.\n", len(items)-most))
	}
	if len(items) == 0 {
		return ""
	}
	return heading + strings.Join(items, "")
}

// fold hides Markdown until it is asked for. The summary is HTML.
func fold(summary, text string) string {
	if text == "" {
		return ""
	}
	return "<details><summary>" + summary + "</summary>\n\n" + text + "\n</details>\n"
}

func (p proposal) readers(most int) string {
	rows := p.readerRows()
	if len(rows) > foldAfter {
		return readersLead + fold(words.Count(len(rows), "reader"), list(readersHeader, rows, most))
	}
	return list(readersLead+readersHeader, rows, most)
}

// held tells of the group's containers that do not change. Only those in danger are named in the open.
func (p proposal) held(most int) string {
	held := slices.DeleteFunc(slices.Clone(p.containers), func(c gitops.Container) bool { return c.Action != recommend.Hold })
	if len(held) == 0 || p.group.Urgent {
		return ""
	}
	var text string
	if urgent := slices.DeleteFunc(slices.Clone(held), func(c gitops.Container) bool { return !holds.IsUrgent(c) }); len(urgent) > 0 {
		text = "**Held, and short of memory:** " + words.Some(convert.Slice(urgent, p.name), foldAfter) + ".\n\n"
	}
	title := "Held: " + words.Count(len(held), "container")
	if p.layout == terse {
		if slices.ContainsFunc(held, func(c gitops.Container) bool { return hasReason(c, gitops.CodeUnread) }) {
			title += ", as some usage could not be read" // The reviewer should know that a cluster is missing.
		}
		return text + title + ". `snug plan` says why.\n"
	}
	items := convert.Slice(holds.ByCause(held, nil), func(group []holds.Hold) string {
		name := words.Some(convert.Slice(group, func(h holds.Hold) string { return p.name(*h.Container) }), 1)
		return "- " + name + ": " + markdown.Text(sentence(group[0].Text)) + "\n"
	})
	return text + fold(title, list("", items, most))
}

// subject starts a sentence above the table, which names the container too.
func (p proposal) subject(c gitops.Container) string {
	if p.layout >= terse {
		return "It"
	}
	return p.name(c)
}

func risk(c gitops.Container) string {
	if c.Usage != nil && c.Usage.OOMKills > 0 {
		return "had " + words.Count(c.Usage.OOMKills, "OOM kill") + "."
	}
	return "is close to its memory limit."
}

func (p proposal) window() string {
	if p.layout >= terse {
		return ""
	}
	prices := p.plan.Prices
	text := fmt.Sprintf("The estimate takes %g %s a core and %g a GiB each month.",
		prices.CoreMonth, markdown.Text(prices.Currency), prices.GiBMonth)
	if !p.plan.At.IsZero() {
		text = "Usage is up to " + p.plan.At.UTC().Format("2006-01-02 15:04 UTC. ") + text
	}
	return "<sub>" + text + "</sub>\n"
}

func (p proposal) proof(most int) string {
	change := p.plan.Change()
	files := convert.Slice(change.Files, func(f render.File) string { return f.Path })
	differs := "only these values differ."
	if slices.ContainsFunc(p.changes, func(c gitops.Container) bool { return hasReason(c, render.CodeFollows, render.CodeVersionBump) }) {
		differs = "**more than these values differs**: what follows from the edit is listed under Why."
	}
	edit := "The edit is in " + codeList(files, min(most, foldAfter)) + ". snug rendered it again, and "
	others := "No other app reads what was edited."
	switch n := len(change.Unchanged); {
	case n > foldAfter || n > 0 && p.layout >= terse:
		others = "Proved unchanged: " + words.Count(n, "other app") + "."
	case n > 0:
		others = "Other apps that read what was edited were proved unchanged: " + codeList(change.Unchanged, most) + "."
	}
	choice := p.forge.Say("- Close this pull request to turn the values down. Push to its branch, and snug leaves it to you.\n")
	short := p.rollout(most) + "- Rendered again, " + differs + " " + others + "\n"
	if p.layout >= terse && p.group.Urgent {
		return short // Its warning takes the room.
	}
	if p.layout >= terse {
		return short + choice
	}
	return "### Before you merge\n\n" + p.rollout(min(most, foldAfter)) + "- " + edit + differs + "\n- " + others + "\n" + choice
}

// rollout says what the merge does to the pods.
func (p proposal) rollout(most int) string {
	var delays []string
	heading := "- **Merging alone does not deploy this:**\n"
	for _, c := range p.changes {
		if !hasReason(c, render.CodeDeploysLater) {
			heading = "- **Merging alone deploys only part of this:**\n"
		}
		for _, r := range c.Reasons {
			if item := "  - " + markdown.Text(r.Text) + ".\n"; r.Code == render.CodeDeploysLater && !slices.Contains(delays, item) {
				delays = append(delays, item)
			}
		}
	}
	if len(delays) == 0 && p.layout >= terse {
		return "- **Merging starts a rollout.**\n"
	}
	if len(delays) == 0 {
		return "- **Merging starts a rollout**, because it changes the pod template of each workload above.\n"
	}
	if len(delays) > most {
		delays = append(delays[:most:most], fmt.Sprintf("  - And %d more.\n", len(delays)-most))
	}
	return heading + strings.Join(delays, "")
}

func withdrawnBody(p *pull, reason string) (string, error) {
	r := *p.record
	r.Withdrawn = true
	data, err := r.encode()
	// A person may have reopened it, and then it has such a line already.
	const closing = "> **Closed by snug:** "
	text := p.text
	if strings.HasPrefix(text, closing) {
		_, text, _ = strings.Cut(text, "\n")
	}
	return closing + markdown.Text(reason) + ".\n\n" + strings.TrimSpace(text) + "\n\n" + data, err
}

func (p proposal) name(c gitops.Container) string {
	text := markdown.Code(c.ID().String()) + " " + markdown.Code(c.Container)
	if c.Container == size.PodLevel {
		text = markdown.Code(c.ID().String()) + " (the whole pod)"
	}
	if p.group.App == "" {
		return markdown.Code(c.App) + " " + text
	}
	return text
}

func (p proposal) reasons(c gitops.Container) string {
	isSaidElsewhere := func(r recommend.Reason) bool {
		isShown := r.Code == render.CodeOverride || r.Code == render.CodeRestated || r.Code == recommend.CodeOOMKilled && c.Urgent
		return r.Code == render.CodeDeploysLater || p.layout == terse && isShown
	}
	said := map[string]bool{}
	texts := convert.Slice(slices.DeleteFunc(slices.Clone(c.Reasons), isSaidElsewhere), func(r recommend.Reason) string {
		if r.Code == recommend.CodeRegressed { // CPU and memory each tell of the same harm
			r.Text = newSentences(r.Text, said)
		}
		return markdown.Text(sentence(r.Text))
	})
	return cmp.Or(strings.Join(texts, " "), "As planned.")
}

// newSentences drops the sentences that have been said, and adds the others to those. The last one always stays.
func newSentences(text string, said map[string]bool) string {
	var kept strings.Builder
	for s := range strings.SplitAfterSeq(text, ". ") {
		if !said[s] {
			kept.WriteString(s)
		}
		said[s] = strings.HasSuffix(s, " ")
	}
	return kept.String()
}

// sentence lets a note that is only a phrase stand among others.
func sentence(text string) string {
	if strings.HasSuffix(text, ".") {
		return text
	}
	return "(" + text + ")"
}

func codeList(items []string, most int) string {
	return words.Some(convert.Slice(items, markdown.Code), most)
}

// amount shows no more digits than an estimate deserves.
func amount(v float64) string {
	if v >= 10 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.2g", v)
}

func valueRows(label string, c gitops.Container) string {
	var b strings.Builder
	said := map[string]bool{}
	row := func(what, old, proposed, seen string) {
		if said[seen] { // by the request's row
			seen = ""
		}
		said[seen] = true
		b.WriteString(markdown.Row(label, what, old, "**"+proposed+"**", seen))
		label = ""
	}
	for _, f := range c.Current.Diff(c.Proposed) {
		row(string(f), value(c.Current, f), value(c.Proposed, f), observed(c.Usage, f.Resource()))
	}
	for _, t := range movedTargets(c) {
		what := fmt.Sprintf("%s target of %s", t.Resource, markdown.Code(t.Kind+"/"+t.Name))
		row(what, fmt.Sprintf("%d%%", t.From), fmt.Sprintf("%d%%", t.To), "")
	}
	for _, h := range c.Heaps {
		row("heap "+markdown.Code(h.Setting), h.From, h.To, "")
	}
	if s := c.Scaling; s != nil {
		for _, t := range s.Targets {
			row(fmt.Sprintf("%s scaling point, a pod", t.Resource), t.Format(t.Point.Old), t.Format(t.Point.New), "")
			row(fmt.Sprintf("most %s at maxReplicas", t.Resource), t.Format(t.MostLoad.Old), t.Format(t.MostLoad.New),
				"peak "+t.Format(t.Peak)+" over all pods")
		}
		row("replica-hours", amount(s.ReplicaHours.Old), amount(s.ReplicaHours.New), "replayed on "+amount(s.Hours/24)+" days")
	}
	for _, p := range c.ResizePolicy {
		row("resizePolicy."+string(p.ResourceName), "none", string(p.RestartPolicy), "")
	}
	return b.String()
}

func observed(u *recommend.Summary, res size.Resource) string {
	if u == nil {
		return "no data"
	}
	span := amount(u.CoverageHours/24) + " days"
	if u.CoverageHours < 48 {
		span = amount(u.CoverageHours) + " h"
	}
	if res == size.CPU && u.CPUBusiestHourCores > 0 {
		return fmt.Sprintf("busiest hour %s in %s", chart.Amount(res, 1000*u.CPUBusiestHourCores), span)
	}
	if res == size.CPU {
		return fmt.Sprintf("p95 %s in %s", chart.Amount(res, 1000*u.CPUP95Cores), span)
	}
	text := fmt.Sprintf("peak %s in %s", u.MemoryPeak(), span)
	if u.OOMKills > 0 {
		text += ", " + words.Count(u.OOMKills, "OOM kill")
	}
	return text
}
