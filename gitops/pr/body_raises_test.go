package pr

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/forgeapi"
	"github.com/snug-k8s/snug/internal/prdata"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func TestBodySaysWhenOneIncidentSetsARaise(t *testing.T) {
	for name, test := range map[string]struct {
		days     string // two steps a day: usual (.), high (^) or missing (_)
		res      size.Resource
		from, to int64
		want     string
	}{
		"one spike":         {"....^...........", size.Memory, 512, 4800, "memory reached 4000Mi on Jan 3, and at most 400Mi on the other 7 days."},
		"over midnight":     {".....^^........_", size.Memory, 0, 4800, "memory reached 4000Mi on Jan 3 and Jan 4, and at most 400Mi on the other 6 days."},
		"today, and over":   {"..............^.", size.CPU, 500, 4800, "the p95 of CPU reached 4 on Jan 8, and at most 400m on the other 7 days."},
		"still going":       {"..............^_", size.Memory, 512, 4800, ""},
		"twice":             {"^.............^.", size.Memory, 512, 4800, ""},
		"three days":        {"..^^^^^.........", size.Memory, 512, 4800, ""},
		"a small raise":     {"....^...........", size.Memory, 4000, 4800, ""},
		"a raise for usual": {"....^...........", size.CPU, 100, 480, ""},
		"little history":    {"______..^.......", size.Memory, 512, 4800, ""},
	} {
		series, unit, sample := recommend.NewSeries(len(test.days)), int64(1), float32(0.001)
		if test.res == size.Memory {
			unit, sample = size.Mi, 1<<20
		}
		for i, mark := range test.days {
			if level, found := map[rune]float32{'.': 400, '^': 4000}[mark]; found {
				series[i] = level * sample
			}
		}
		c := gitops.Container{Container: "app", Proposed: size.Resources{}.With(test.res.Request(), test.to*unit), History: &recommend.Usage{
			Start: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Step: 12 * time.Hour, Containers: map[string]*recommend.History{"app": {CPU: series, Memory: series}},
		}}
		if test.from > 0 {
			c.Current = c.Current.With(test.res.Request(), test.from*unit)
		}
		text, err := proposal{forge: forgeapi.GitHubKind, plan: &gitops.Plan{}, changes: []gitops.Container{c}}.body()
		if err != nil || strings.Contains(text, "one incident") != (test.want != "") || !strings.Contains(text, test.want) {
			t.Errorf("%s: want %q in:\n%s\n%v", name, test.want, text, err)
		}
	}
}

func TestARaiseLeadsWithItsRisk(t *testing.T) {
	p := proposal{forge: forgeapi.GitHubKind, plan: &gitops.Plan{Saving: gitops.Saving{PerMonth: -5}}}
	for _, code := range []string{recommend.CodeCPUShort, recommend.CodeMemoryShort, recommend.CodeNoRequest, recommend.CodeCPUUnused} {
		p.changes = append(p.changes, gitops.Container{Reasons: []recommend.Reason{{Code: code}}})
	}
	if text := p.text(9, nil); !strings.HasPrefix(text, "**A busy node may slow or evict 2 containers with too low a request and 1 container without a request.**\n\n**Costs") {
		t.Error(text)
	}
	p.plan.Saving.PerMonth = 5
	if text := p.text(9, nil); !strings.HasPrefix(text, "**Saves") {
		t.Error(text)
	}
}

func TestLongReasonsAreFoldedAway(t *testing.T) {
	c := gitops.Container{
		Namespace: "apps", Kind: "Job", Name: strings.Repeat("n", 63), Container: strings.Repeat("c", 63), Urgent: true,
		Proposed: size.Resources{}.With(size.LimitMemory, size.Gi),
		Reasons:  []recommend.Reason{{Code: recommend.CodeMemoryShort, Text: strings.Repeat("A long reason. ", 120) + "The end."}},
	}
	for containers, most := range map[int]int{1: 600, 2: 1500} {
		p := proposal{forge: forgeapi.GitHubKind, group: group{App: "shop", Urgent: true}, plan: &gitops.Plan{}}
		p.changes = slices.Repeat([]gitops.Container{c}, containers)
		body, err := p.body()
		above, rest, _ := strings.Cut(prdata.Strip(body), "<details><summary>Why")
		why, below, _ := strings.Cut(rest, "</details>")
		if open := len(above + below); err != nil || open > most || !strings.Contains(why, "The end.") {
			t.Errorf("%d containers: %d characters are not folded, want at most %d:\n%s\n%v", containers, open, most, body, err)
		}
	}
}
