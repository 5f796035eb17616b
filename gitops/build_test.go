package gitops_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

var light = steady(map[string]load{"a": {0.1, 200}, "b": {0.4, 500}})

func TestProposedIsWhatRendersAndASecondRunDoesNothing(t *testing.T) {
	files := sharedKey(large, "")
	plan := build(t, files, gitops.Options{Usage: light})
	a, b := entry(t, plan, "a"), entry(t, plan, "b")
	expect(t, a, recommend.Change, render.CodeSharedKey)
	if a.Proposed != b.Recommended || a.Proposed == a.Recommended {
		t.Errorf("a gets %v, want b's larger need %v", a.Proposed, b.Recommended)
	}
	again := build(t, applied(files, plan.Change()), gitops.Options{Usage: light})
	if got := entry(t, again, "a").Current; got != a.Proposed || len(again.Files) > 0 {
		t.Errorf("after the edit a has %v, not %v, and the plan edits %v", got, a.Proposed, again.Files)
	}
}

func TestASharedKeyDoesNotMoveWhatMustStay(t *testing.T) {
	const small = "{requests: {cpu: 100m, memory: 256Mi}}"
	off := func(id size.WorkloadID, _ map[string]string, _ string) (recommend.Policy, error) {
		p := recommend.DefaultPolicy()
		if id.Name == "a" {
			p.Mode = recommend.ModeOff
		}
		return p, nil
	}
	apart := sharedKey(small, "")
	template := apart["chart/templates/all.yaml"]
	template.Data = []byte(strings.Replace(string(template.Data), "namespace: shop", "namespace: other", 1))
	hungry := steady(map[string]load{"a": {0.08, 200}, "b": {1, 200}})
	expect(t, entry(t, build(t, sharedKey(small, ""), gitops.Options{Usage: hungry}), "a"), recommend.Change, render.CodeSharedKey)
	for name, plan := range map[string]*gitops.Plan{
		"mode off":     build(t, sharedKey(small, ""), gitops.Options{Usage: hungry, Policy: off}),
		"autoscaled":   build(t, sharedKey(small, hpa("a")), gitops.Options{Usage: hungry}),
		"filtered out": build(t, apart, gitops.Options{Usage: hungry, Namespace: "shop"}),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, entry(t, plan, "b"), recommend.Hold, render.CodeSharedKey)
			if len(plan.Files) > 0 {
				t.Errorf("edits %v", plan.Files)
			}
		})
	}
}

func TestAnAutoscalerKeepsOnlyItsOwnResourceOfASharedKey(t *testing.T) {
	files := sharedKey("{requests: {cpu: 100m, memory: 256Mi}}", hpa("a"))
	plan := build(t, files, gitops.Options{Usage: steady(map[string]load{"a": {0.08, 200}, "b": {1, 900}})})
	for _, c := range plan.Containers {
		if got := c.Proposed.String(); got != "requests.cpu=100m requests.memory=1088Mi" {
			t.Errorf("%s gets %s, want the CPU that a scales on and the memory that b needs", c.Name, got)
		}
	}
}

func TestAnAutoscalerInAnotherAppHoldsCPU(t *testing.T) {
	plan := build(t, repository("app/a.yaml", deployment("a", large), "scaling/hpa.yaml", hpa("a")), gitops.Options{Usage: light, App: "app"})
	a := entry(t, plan, "a")
	expect(t, a, recommend.Change, recommend.CodeHPA)
	if got := a.Current.Diff(a.Proposed); len(got) != 1 || got[0] != size.RequestMemory {
		t.Errorf("changes %v, want only memory", got)
	}
}

func TestTwinsAreHeldUntilSomethingTellsThemApart(t *testing.T) {
	files := repository("eu/a.yaml", deployment("a", large), "us/a.yaml", deployment("a", large)+hpa("a"))
	plan := build(t, files, gitops.Options{Usage: light})
	text := expect(t, plan.Containers[0], recommend.Hold, gitops.CodeAmbiguous)
	expect(t, plan.Containers[1], recommend.Hold, gitops.CodeAmbiguous)

	_, lines, _ := strings.Cut(text, "\n")
	suggested, err := config.Parse("suggestion", []byte(lines))
	if err != nil {
		t.Fatal(err)
	}
	opts := gitops.Options{Usage: light}
	for name := range suggested.Clusters {
		opts.Render.Clusters = append(opts.Render.Clusters, render.Cluster{Name: name})
	}
	if got := build(t, files, opts).Files; len(got) != 2 {
		t.Errorf("with the suggested lines the plan edits %v", got)
	}
	if !strings.Contains(text, "under exclude") {
		t.Errorf("the advice takes every directory for a cluster's: %s", text)
	}
	for _, opts := range []gitops.Options{{Usage: light, App: "eu"}, {Usage: light, Dir: "eu"}} {
		plan := build(t, files, opts)
		if a := entry(t, plan, "a"); len(plan.Files) != 1 || a.Proposed.Get(size.RequestCPU) >= 2000 {
			t.Errorf("edits %v to %v; want one file, not held by the twin's autoscaler", plan.Files, a.Proposed)
		}
	}
}

func TestSavingsCountThePodsThatRanAndNoTypo(t *testing.T) {
	files := repository("app/all.yaml", deployment("a", large)+deployment("b", `{requests: {cpu: "10Mi", memory: 2Gi}}`))
	plan := build(t, files, gitops.Options{Usage: light, Prices: gitops.Prices{Currency: "EUR", CoreMonth: 10}})
	a, b := entry(t, plan, "a"), entry(t, plan, "b")
	cores := 3 * float64(2000-a.Proposed.Get(size.RequestCPU)) / 1000
	if cores <= 0 || math.Abs(plan.Saving.Cores-cores) > 1e-9 || math.Abs(plan.Saving.PerMonth-10*cores) > 0.01 {
		t.Errorf("saves %+v, want %v cores at 10 each", plan.Saving, cores)
	}
	if b.Saving.Cores != 0 || b.Saving.GiB <= 0 {
		t.Errorf("the typo saves %+v, want memory only", b.Saving)
	}
}

func TestNoUsageAtAllIsAnError(t *testing.T) {
	files := repository("app/all.yaml", deployment("a", large)+deployment("new", large))
	if _, err := gitops.Build(t.Context(), files, gitops.Options{Usage: steady(nil)}); !errors.Is(err, gitops.ErrNoUsage) {
		t.Errorf("got %v", err)
	}
	expect(t, entry(t, build(t, files, gitops.Options{Usage: light}), "new"), recommend.Hold, "")
}

func TestSubsetEditsOnlyItsEntries(t *testing.T) {
	plan := build(t, repository("one/a.yaml", deployment("a", large), "two/b.yaml", deployment("b", large)), gitops.Options{Usage: light})
	a := entry(t, plan, "a")
	a.Proposed = a.Current.With(size.RequestCPU, 750)
	subset, err := plan.Subset(t.Context(), []gitops.Container{a})
	if err != nil {
		t.Fatal(err)
	}
	files := subset.Change().Files
	if len(files) != 1 || string(files[0].New) != deployment("a", "{requests: {cpu: 750m, memory: 2Gi}}") {
		t.Errorf("edits %+v", files)
	}
	if subset.Saving.Cores != 3.75 || len(subset.Apps) != 1 || len(plan.Files) != 2 {
		t.Errorf("the subset saves %+v in %v, and the whole plan edits %v", subset.Saving, subset.Apps, plan.Files)
	}
}

func TestSubsetListsWhatFollowsThroughASharedKey(t *testing.T) {
	plan := build(t, sharedKey(large, ""), gitops.Options{Usage: light})
	a := entry(t, plan, "a")
	a.Proposed = a.Current.With(size.RequestCPU, 3000)
	subset, err := plan.Subset(t.Context(), []gitops.Container{a})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, entry(t, subset, "b"), recommend.Change, render.CodeSharedKey)
	if subset.Saving.Cores != -6 {
		t.Errorf("saves %+v, want a core more for each of six pods", subset.Saving)
	}
}

func TestNoUsageInAnAssumedNamespaceSaysHowToSetIt(t *testing.T) {
	const hint = "namespace may be wrong"
	nowhere := strings.Replace(deployment("c", large), ", namespace: shop", "", 1)
	plan := build(t, repository("app/a.yaml", deployment("a", large)+nowhere+deployment("d", large)), gitops.Options{Usage: light})
	for name, want := range map[string]bool{"c": true, "d": false} {
		if text := expect(t, entry(t, plan, name), recommend.Hold, recommend.CodeNoUsage); strings.Contains(text, hint) != want {
			t.Errorf("%s: %s", name, text)
		}
	}
	if _, err := gitops.Build(t.Context(), repository("app/a.yaml", nowhere), gitops.Options{Usage: light}); err == nil || !strings.Contains(err.Error(), hint) {
		t.Errorf("got %v", err)
	}
}

func TestAPodsOwnResourcesAreEdited(t *testing.T) {
	pod := func(resources string) string {
		return strings.Replace(deployment("a", "{}"), "      containers:", "      resources: "+resources+"\n      containers:", 1)
	}
	opts := gitops.Options{Usage: func(ctx context.Context, cluster string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
		usage, err := light(ctx, cluster, ids, end)
		usage[ids[0]].Containers[size.PodLevel] = usage[ids[0]].Containers["app"]
		return usage, err
	}}
	files := repository("app/a.yaml", pod(large))
	plan := build(t, files, opts)
	own := plan.Containers[1].Recommended
	expectEdit(t, plan, pod("{requests: {cpu: "+own.Text(size.RequestCPU)+", memory: "+own.Text(size.RequestMemory)+"}}"))
	if again := build(t, applied(files, plan.Change()), opts); plan.Saving.Cores < 5 || len(again.Files) > 0 {
		t.Errorf("saves %v, and a second run edits %v", plan.Saving, again.Files)
	}
}
