package pr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/gitops"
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

// A proposal is what a pull request's body tells.
type proposal struct {
	forge      *forgeapi.Kind
	group      group
	plan       *gitops.Plan       // this group's edits alone
	changes    []gitops.Container // those of plan that change
	containers []gitops.Container // all of the group's
	verdicts   *verify.Result     // may be nil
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
	for most := max(len(p.containers), 100); most > 0; most = most * 2 / 3 { // 100: more files and apps than anyone reads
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
	var risks, rows, why, held []string
	for _, c := range p.changes {
		if c.Urgent && c.Container != size.PodLevel && !isRevert(c) {
			risks = append(risks, "> - "+p.name(c)+" "+risk(c)+"\n")
		}
		rows = append(rows, valueRows(p.name(c), c))
		why = append(why, "- "+p.name(c)+": "+reasons(c)+"\n")
	}
	for _, c := range p.containers {
		if c.Action == recommend.Hold && !p.group.Urgent {
			held = append(held, "- "+p.name(c)+": "+reasons(c)+"\n")
		}
	}
	list := func(heading string, items []string) string {
		if len(items) > most {
			items = append(items[:most:most], fmt.Sprintf("\nAnd %d more: `snug plan` shows them all.\n", len(items)-most))
		}
		if len(items) == 0 {
			return ""
		}
		return heading + strings.Join(items, "")
	}
	section := func(heading string, items []string) string {
		if len(items) > foldAfter {
			return list("<details><summary>"+heading+" ("+words.Count(len(items), "container")+")</summary>\n\n", items) + "\n</details>\n"
		}
		return list("### "+heading+"\n\n", items)
	}
	parts := []string{
		list("> **Urgent: a merged cut did harm, and this takes it back.**\n", p.regressions()),
		list("> **Urgent: at risk of running out of memory until this is merged.**\n", risks),
		p.shortfall(), p.headline(), p.live(most),
		list("> **A large raise rests on one incident.** It is needed only if that may happen again.\n", incidents),
		list(markdown.Header("Container", "Value", "Old", "New", "Observed per pod"), rows), p.chart(),
		section("Evidence", p.evidence()), list(readersHeading, p.readerRows()),
		section("Why", why), section("Held", held), p.proof(most), p.window(),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

func risk(c gitops.Container) string {
	if c.Usage != nil && c.Usage.OOMKills > 0 {
		return "had " + words.Count(c.Usage.OOMKills, "OOM kill") + "."
	}
	return "is close to its memory limit."
}

func (p proposal) window() string {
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
	others := "No other app reads what was edited."
	if len(change.Unchanged) > 0 {
		others = "Other apps that read what was edited were proved unchanged: " + codeList(change.Unchanged, most) + "."
	}
	differs := "only these values differ."
	if slices.ContainsFunc(p.changes, func(c gitops.Container) bool { return hasReason(c, render.CodeFollows, render.CodeVersionBump) }) {
		differs = "**more than these values differs**: what follows from the edit is listed under Why."
	}
	return "### Before you merge\n\n" + p.rollout(most) +
		"- The edit is in " + codeList(files, most) + ". snug rendered it again, and " + differs + "\n" +
		"- " + others + "\n" +
		p.forge.Say("- Close this pull request to turn the values down. Push to its branch, and snug leaves it to you.\n")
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

func reasons(c gitops.Container) string {
	isSaidBelow := func(r recommend.Reason) bool { return r.Code == render.CodeDeploysLater }
	said := map[string]bool{}
	texts := convert.Slice(slices.DeleteFunc(slices.Clone(c.Reasons), isSaidBelow), func(r recommend.Reason) string {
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
	row := func(what, old, proposed, seen string) {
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
