package render_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/internal/test/expect"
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

// children returns an app of apps with enough containers to be edited in turn, and at each end of the alphabet a child with the files.
func children(source string, files map[string]string) fstest.MapFS {
	repo := fstest.MapFS{}
	var declarations string
	for app := range 41 {
		var text string
		for i := range 50 {
			text += fmt.Sprintf(plainDeployment, fmt.Sprintf("service%d", i))
		}
		name := fmt.Sprint("middle", app)
		repo[name+"/all.yaml"] = &fstest.MapFile{Data: []byte(text)}
		declarations += fmt.Sprintf(fleetApplication, name, "path: "+name)
	}
	for _, end := range []string{"a", "z"} {
		declarations += fmt.Sprintf(fleetApplication, end, "path: "+end+source)
		for name, text := range files {
			repo[end+"/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	repo["argocd/apps.yaml"] = &fstest.MapFile{Data: []byte(declarations)}
	return repo
}

func TestChildrenAreEditedInTurnUnlessAnEditReachesTheirParent(t *testing.T) {
	plain := map[string]string{"web.yaml": fmt.Sprintf(fleetDeployment, "web", "{requests: {cpu: 500m}}")}
	chart := map[string]string{
		"Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"templates/web.yaml": fmt.Sprintf(fleetDeployment, "web", "{{ toJson .Values.resources }}"),
	}
	for name, c := range map[string]struct {
		repo   fstest.MapFS
		inTurn bool
	}{
		"in their own files":     {children("", plain), true},
		"in their parent's file": {children(", helm: {valuesObject: {resources: {requests: {cpu: 500m}}}}", chart), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var (
				mu       sync.Mutex
				rendered []string
			)
			before := load(t, c.repo, render.Options{Progress: func(task string) func() {
				mu.Lock()
				defer mu.Unlock()
				rendered = append(rendered, strings.TrimPrefix(task, "Rendering "))
				return func() {}
			}})
			var wants []render.Want
			for ref, current := range containers(before) {
				wants = append(wants, render.Want{Ref: ref, Resources: current.With(size.RequestCPU, 300).With(size.RequestMemory, 1<<29)})
			}
			rendered = nil
			change, err := before.Edit(t.Context(), wants)
			expect.NoError(t, err)
			// Only a and z need a search, which comes before any proof in its batch.
			expect.Equal(t, slices.Index(rendered, "middle20") < slices.Index(rendered, "z"), c.inTurn)
			for _, f := range change.Files {
				c.repo[f.Path].Data = f.New
			}
			after := containers(load(t, c.repo, render.Options{}))
			expect.Equal(t, len(change.Outcomes), len(wants))
			for _, w := range wants {
				if after[w.Ref] != w.Resources {
					t.Errorf("%s renders with %s, want %s", label(w.Ref), after[w.Ref], w.Resources)
				}
			}
		})
	}
}
