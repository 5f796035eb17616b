package render_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// The apps that share something have names from both ends of the alphabet, with a batch's worth of others between them.
func TestAppsThatShareAreEditedTogetherInALargeFleet(t *testing.T) {
	repo := fstest.MapFS{}
	add := func(name, format string, args ...any) {
		repo[name] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
	}
	for app := range 26 {
		var text string
		for i := range 20 {
			text += fmt.Sprintf(plainDeployment, fmt.Sprintf("service%d-%d", app, i))
		}
		add(fmt.Sprintf("middle%d/all.yaml", app), "%s", text)
	}
	add("base/kustomization.yaml", "resources: [web.yaml]\n")
	add("base/web.yaml", fleetDeployment, "web", "{requests: {cpu: 500m}}")
	var declarations string
	for _, end := range []string{"a", "z"} {
		add(end+"-overlay/kustomization.yaml", "namespace: %s\nresources: [../base]\n", end)
		add(end+"-chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
		add(end+"-chart/templates/web.yaml", fleetDeployment, "{{ .Release.Name }}", "{{ toJson .Values.resources }}")
		declarations += fmt.Sprintf(fleetApplication, end+"-release", "path: "+end+"-chart, helm: {valuesObject: {resources: {requests: {cpu: 500m}}}}")
	}
	add("argocd/apps.yaml", "%s", declarations)

	before := load(t, repo, render.Options{})
	asked := map[string]int64{"a-overlay": 100, "z-overlay": 200, "a-release": 110, "z-release": 210}
	var wants []render.Want
	for ref, current := range containers(before) {
		cpu, special := asked[ref.App]
		if !special {
			cpu = 300
		}
		wants = append(wants, render.Want{Ref: ref, Resources: current.With(size.RequestCPU, cpu), Sharing: render.ShareFirst})
	}
	change, err := before.Edit(t.Context(), wants)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.IsSortedFunc(change.Files, func(a, b render.File) int { return strings.Compare(a.Path, b.Path) }) || len(change.Files) != 28 {
		t.Errorf("%d files, want 28 in order", len(change.Files))
	}
	for _, f := range change.Files {
		repo[f.Path].Data = f.New
	}
	asked["a-overlay"] = 200 // the largest need among the base's readers
	after := containers(load(t, repo, render.Options{}))
	if len(change.Outcomes) != 524 || len(change.Shared) != 2 {
		t.Errorf("%d outcomes and %d readers of a shared value, want 524 and 2", len(change.Outcomes), len(change.Shared))
	}
	for _, o := range change.Outcomes {
		want, special := asked[o.App]
		if !special {
			want = 300
		}
		if got := after[o.Ref]; got.Get(size.RequestCPU) != want || got != o.Resources {
			t.Errorf("%s renders with %s and is reported with %s, want a CPU request of %dm", label(o.Ref), got, o.Resources, want)
		}
	}
}

func TestManyWantsThatChangeNothingRenderNothing(t *testing.T) {
	var text string
	for i := range 300 {
		text += fmt.Sprintf(plainDeployment, fmt.Sprintf("service%d", i))
	}
	var renders atomic.Int32
	repo := load(t, fstest.MapFS{"listed/all.yaml": {Data: []byte(text)}, "unlisted/all.yaml": {Data: []byte(text)}}, render.Options{
		Apps:     []render.AppSpec{{Path: "listed"}},
		Progress: func(string) func() { renders.Add(1); return func() {} },
	})
	var wants []render.Want
	for ref, current := range containers(repo) {
		wants = append(wants, render.Want{Ref: ref, Resources: current})
	}
	renders.Store(0)
	change, err := repo.Edit(t.Context(), wants)
	if err != nil || len(change.Outcomes) > 0 || renders.Load() > 0 {
		t.Errorf("got %v, %v after %d renders, want no outcome and no render", change, err, renders.Load())
	}
}
