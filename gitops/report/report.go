// Package report prints a plan: as a table for a terminal, as JSON, as
// Markdown, as a page for a browser, and as a unified diff.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/chart"
	"github.com/snug-k8s/snug/internal/words"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A group is the containers of one app in one namespace.
type group struct {
	app        gitops.App
	namespace  string
	containers []gitops.Container
	prices     gitops.Prices
}

func groups(plan *gitops.Plan, containers []gitops.Container) []group {
	apps := map[string]gitops.App{}
	for _, app := range plan.Apps {
		apps[app.Name] = app
	}
	var all []group
	for _, c := range slices.SortedStableFunc(slices.Values(containers), func(a, b gitops.Container) int {
		return cmp.Or(cmp.Compare(a.App, b.App), a.ID().Compare(b.ID()))
	}) {
		if n := len(all); n == 0 || all[n-1].app.Name != c.App || all[n-1].namespace != c.Namespace {
			all = append(all, group{app: cmp.Or(apps[c.App], gitops.App{Name: c.App}), namespace: c.Namespace, prices: plan.Prices})
		}
		all[len(all)-1].containers = append(all[len(all)-1].containers, c)
	}
	return all
}

func (g group) title() string {
	parts := []string{g.app.Name + ": namespace " + g.namespace}
	if g.app.Cluster != "" {
		parts = append(parts, "cluster "+g.app.Cluster)
	}
	if g.app.Path != "" {
		parts = append(parts, "from "+g.app.Path)
	}
	return strings.Join(parts, ", ")
}

// An explanation is one reason, with the containers that share it word for word.
type explanation struct {
	recommend.Reason
	subjects []string
}

// explanations leaves out why a container is fine as it is, which the JSON has, and what is said of its whole app.
func (g group) explanations() []explanation {
	var all []explanation
	index, twins := map[recommend.Reason]int{}, g.twins()
	for _, c := range g.containers {
		name := c.Name + "/" + c.Container
		if twins[c.Name] {
			name = c.Kind + "/" + name
		}
		reasons := slices.DeleteFunc(slices.Clone(c.Reasons), func(reason recommend.Reason) bool {
			return c.Action == recommend.Keep && reason.Code != gitops.CodeNotRemoved || g.app.Hold != nil && reason == *g.app.Hold
		})
		for _, sentence := range potentials(c, g.prices) {
			reasons = append(reasons, recommend.Reason{Text: sentence})
		}
		for _, reason := range reasons {
			if _, seen := index[reason]; !seen {
				index[reason] = len(all)
				all = append(all, explanation{Reason: reason})
			}
			e := &all[index[reason]]
			e.subjects = append(e.subjects, name)
		}
	}
	// What is said of the same containers stands together.
	first := map[string]int{}
	for i, e := range slices.Backward(all) {
		first[e.subject()] = i
	}
	slices.SortStableFunc(all, func(a, b explanation) int { return first[a.subject()] - first[b.subject()] })
	return all
}

// twins returns the names that workloads of two kinds have, as a Job and its CronJob may.
func (g group) twins() map[string]bool {
	kinds, twins := map[string]string{}, map[string]bool{}
	for _, c := range g.containers {
		if kind, seen := kinds[c.Name]; seen && kind != c.Kind {
			twins[c.Name] = true
		}
		kinds[c.Name] = c.Kind
	}
	return twins
}

// label starts the text. What a setting would save has no code.
func (e explanation) label() string {
	if e.Code == "" {
		return ""
	}
	return e.Code + ": "
}

func (e explanation) subject() string {
	const most = 3 // the table above has every name
	return words.Some(e.subjects, most)
}

// heldApps returns why edits would not reach apps, whether or not they have anything to change.
func heldApps(plan *gitops.Plan) []explanation {
	var all []explanation
	for _, app := range plan.Apps {
		if app.Hold != nil {
			all = append(all, explanation{Reason: *app.Hold, subjects: []string{app.Name}})
		}
	}
	return all
}

// isScan tells a scan, which has neither prices nor actions, from a plan.
func isScan(plan *gitops.Plan) bool {
	return plan.Prices == gitops.Prices{} && !slices.ContainsFunc(plan.Containers, func(c gitops.Container) bool { return c.Action != "" })
}

// sizing has a line for the request, and one for the limit, an autoscaler's target or a heap if that moves.
func sizing(c gitops.Container, res size.Resource) []string {
	lines := []string{movement(c, res.Request())}
	if f := res.Limit(); words.Value(c.Proposed, f) != words.Value(c.Current, f) || withheld(c, f) {
		lines = append(lines, "limit "+movement(c, f))
	}
	for _, r := range c.Retargets {
		if r.Resource == res && r.To != r.From {
			lines = append(lines, fmt.Sprintf("target %d%% → %d%%", r.From, r.To))
		}
	}
	for _, h := range c.Heaps {
		if res == size.Memory {
			lines = append(lines, heapMovement(h))
		}
	}
	if s := c.Scaling; s != nil {
		for i, t := range s.Targets {
			if t.Resource != res {
				continue
			}
			lines = append(lines, "scales at "+t.Format(t.Point.Old)+" → "+t.Format(t.Point.New),
				"max load "+t.Format(t.MostLoad.Old)+" → "+t.Format(t.MostLoad.New))
			if i == 0 {
				lines = append(lines, fmt.Sprintf("replica-h %.0f → %.0f", s.ReplicaHours.Old, s.ReplicaHours.New))
			}
		}
	}
	return lines
}

func heapMovement(h recommend.HeapChange) string { return h.Setting + " " + h.From + " → " + h.To }

func movement(c gitops.Container, f size.Field) string {
	current := cmp.Or(words.Value(c.Current, f), "unset")
	switch {
	case words.Value(c.Proposed, f) != words.Value(c.Current, f):
		return current + " → " + words.Value(c.Proposed, f)
	case withheld(c, f):
		return current + " (" + words.Value(c.Recommended, f) + ")"
	}
	return current
}

// withheld reports whether a held container has another number to show.
func withheld(c gitops.Container, f size.Field) bool {
	return c.Action == recommend.Hold && c.Recommended.Has(f) && words.Value(c.Recommended, f) != words.Value(c.Current, f)
}

func used(c gitops.Container) string {
	if c.Usage == nil {
		return "-"
	}
	return chart.Amount(size.CPU, 1000*c.Usage.CPUP95Cores) + ", " + c.Usage.MemoryPeak()
}

func action(c gitops.Container) string {
	if c.Urgent && c.Action == recommend.Change {
		return "urgent"
	}
	return string(c.Action)
}

func saved(c gitops.Container) string {
	if c.Saving == (gitops.Saving{}) {
		return ""
	}
	return strconv.FormatFloat(c.Saving.PerMonth, 'f', 2, 64)
}

func renderedApps(plan *gitops.Plan) string {
	return words.Count(len(plan.Apps)-len(plan.Failed()), "app")
}

// summary returns the closing sentences.
func summary(plan *gitops.Plan) []string {
	counts := words.Count(len(plan.Containers), "container") + " in " + renderedApps(plan)
	if !isScan(plan) {
		counts += fmt.Sprintf(": %d to change, %d to keep, %d held",
			plan.Count(recommend.Change), plan.Count(recommend.Keep), plan.Count(recommend.Hold))
	}
	if n := len(plan.Failed()); n > 0 {
		counts += ". " + words.Count(n, "app") + " did not render"
	}
	lines := []string{counts + "."}
	if s := plan.Saving; s != (gitops.Saving{}) {
		lines = append(lines, fmt.Sprintf("Estimate of reserved capacity: %s cores, %s GiB, which %s about %.2f %s a month.",
			words.Signed(-s.Cores), words.Signed(-s.GiB), savesOrCosts(s), math.Abs(s.PerMonth), plan.Prices.Currency))
	}
	return lines
}

// legend explains the marks that the plan's tables use.
func legend(listed []gitops.Container) string {
	text := "CPU and memory are requests. Used is per pod: 95th-percentile CPU, peak memory. Savings are a month's."
	if slices.ContainsFunc(listed, func(c gitops.Container) bool { return c.Action == recommend.Hold }) {
		text += " A value in brackets is recommended, and held."
	}
	return text
}

// values has a row of field, value and source for each value that is set.
func values(c gitops.Container) [][3]string {
	var rows [][3]string
	for _, f := range (size.Resources{}).Diff(c.Current) {
		place := "no line in this repository"
		if source, ok := c.Sources[f]; ok {
			place = source.File + ":" + strconv.Itoa(source.Line)
		}
		rows = append(rows, [3]string{string(f), words.Value(c.Current, f), place})
	}
	return rows
}
