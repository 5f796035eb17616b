package report_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/gitops/report"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

func ExampleDiff() {
	fmt.Print(report.Diff([]render.File{{Path: "values.yaml", Old: []byte("cpu: 1\n"), New: []byte("cpu: 250m\n")}}))
	// Output:
	// --- a/values.yaml
	// +++ b/values.yaml
	// @@ -1 +1 @@
	// -cpu: 1
	// +cpu: 250m
}

func TestGitAppliesTheDiff(t *testing.T) {
	dir := t.TempDir()
	files := []render.File{
		{Path: "crlf.yaml", Old: []byte("a: 1\r\ncpu: 1\r\n"), New: []byte("a: 1\r\ncpu: 2\r\n")},
		{Path: "no final newline.yaml", Old: []byte("a: 1\ncpu: 1"), New: []byte("a: 1\ncpu: 1\nmemory: 1Gi")},
	}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(dir, f.Path), f.Old, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = dir, strings.NewReader(report.Diff(files))
	apply.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, f := range files {
		if got, err := os.ReadFile(filepath.Join(dir, f.Path)); err != nil || string(got) != string(f.New) {
			t.Errorf("%s is %q (%v)", f.Path, got, err)
		}
	}
}

func TestNamesStayTextAndFit(t *testing.T) {
	odd := "a\x1b[2J\r@team <b>" + strings.Repeat("x", 200)
	plan := &gitops.Plan{
		Apps: []gitops.App{{Name: odd, Path: odd}},
		Containers: []gitops.Container{{
			App: odd, Namespace: odd, Kind: "Deployment", Name: "a|b\x1b[2J" + strings.Repeat("y", 200), Container: "c\nd",
			Action: recommend.Hold, Reasons: []recommend.Reason{{Code: "hpa", Text: odd}},
		}},
	}
	var table, markdown strings.Builder
	if err := report.Table(&table, plan, report.TableOptions{}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(table.String(), "\n") {
		if len([]rune(line)) > 100 || strings.ContainsAny(line, "\x1b\r") {
			t.Errorf("the table has the line %q", line)
		}
	}
	if err := report.Markdown(&markdown, plan); err != nil {
		t.Fatal(err)
	}
	for _, markup := range []string{"\x1b", "@team", "<b>", "a|b", "c\nd"} {
		if strings.Contains(markdown.String(), markup) {
			t.Errorf("the Markdown has %q:\n%s", markup, &markdown)
		}
	}
}

func TestPageListsHoldsByTheirMarks(t *testing.T) {
	reasons := []recommend.Reason{{Code: recommend.CodeCPUUnused, Text: "a cause"}, {Code: recommend.CodeHeap, Text: "a hold"}, {Code: render.CodeNoSource, Text: "another hold"}}
	for _, action := range []recommend.Action{recommend.Change, recommend.Hold} {
		plan := &gitops.Plan{Containers: []gitops.Container{{Action: action, Reasons: reasons, HeldBy: []string{recommend.CodeHeap, render.CodeNoSource}}}}
		var page strings.Builder
		if err := report.HTML(&page, plan, report.HTMLOptions{}); err != nil {
			t.Fatal(err)
		}
		_, holds, _ := strings.Cut(page.String(), `id="holds"`)
		expect.Contains(t, holds, "a hold", "another hold", "No value in the repository reaches")
		if strings.Contains(holds, "a cause") {
			t.Errorf("%s: a reason that holds nothing is listed: %s", action, holds)
		}
	}
}

func TestEveryFormSaysWhatASettingWouldSave(t *testing.T) {
	current, err := size.Parse("requests.cpu=500m requests.memory=2Gi")
	expect.NoError(t, err)
	heap := gitops.Potential{
		Settings: []string{"memory.heap: manage", "memory.limit: manage"}, Saving: gitops.Saving{GiB: 3, PerMonth: 9},
	}
	total := heap
	heap.Proposed, total.Containers = current.With(size.RequestMemory, 512*size.Mi), 1
	plan := &gitops.Plan{Prices: gitops.DefaultPrices(), WouldSave: []gitops.Potential{total}, Containers: []gitops.Container{
		{Action: recommend.Keep, Current: current, Proposed: current, WouldSave: []gitops.Potential{heap}},
	}}
	var table, markdown, page strings.Builder
	expect.NoError(t, errors.Join(report.Table(&table, plan, report.TableOptions{}), report.Markdown(&markdown, plan),
		report.HTML(&page, plan, report.HTMLOptions{})))
	for _, form := range []string{table.String(), markdown.String(), page.String()} {
		containers, totals, _ := strings.Cut(strings.Join(strings.Fields(form), " "), "What a setting would save")
		expect.Contains(t, containers, "it would request 512Mi of memory, which saves about 9.00 USD more a month.")
		expect.Contains(t, totals, "memory.heap: manage and memory.limit: manage", "-3.00", "9.00")
	}
}

func table(t *testing.T, plan *gitops.Plan) string {
	t.Helper()
	var b strings.Builder
	expect.NoError(t, report.Table(&b, plan, report.TableOptions{}))
	return b.String()
}

func TestALongSourceStaysWhole(t *testing.T) {
	file := "observatorium/base/instance/thanos/store-index-cache/memcached/statefulset.yaml"
	plan := &gitops.Plan{Containers: []gitops.Container{{
		Current: size.Resources{}.With(size.LimitMemory, 1395864372),
		Sources: map[size.Field]render.Source{size.LimitMemory: {File: file, Line: 107}},
	}}}
	expect.Contains(t, table(t, plan), "    limits.memory    1.3Gi\n      "+file+":107\n")
}

func TestReasonsStandUnderOneHeadingEach(t *testing.T) {
	held := func(kind string, texts ...string) gitops.Container {
		c := gitops.Container{Kind: kind, Name: "scan", Container: "app", Action: recommend.Hold}
		for _, text := range texts {
			c.Reasons = append(c.Reasons, recommend.Reason{Text: text})
		}
		return c
	}
	plan := &gitops.Plan{Containers: []gitops.Container{held("CronJob", "first", "both", "second"), held("Job", "both")}}
	expect.Contains(t, table(t, plan), "  CronJob/scan/app\n    - first\n    - second\n  CronJob/scan/app, Job/scan/app\n    - both\n")
}
