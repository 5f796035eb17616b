package render_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// tiedChart has a Deployment for each service. If that is tied to another, the other's CPU request is also its priority,
// through the function named in the place of FILTER.
const tiedChart = `{{- range $name, $s := .Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  template:
    spec:
      {{- with $s.tiedTo }}
      priorityClassName: cpu-{{ (index $.Values .).resources.requests.cpu | FILTER }}
      {{- end }}
      containers: [{name: app, resources: {{ toJson $s.resources }}}]
{{- end }}
`

func TestEditsThatFailTheProofShareTheirRenders(t *testing.T) {
	name := func(i int) string { return fmt.Sprintf("s%03d", i) }
	// Every second service's edit fails, and that shows in the next service, whose own edit is right.
	renders := func(services int, filter string) int32 {
		var values strings.Builder
		for i := range services {
			fmt.Fprintf(&values, "%s:\n  resources: {requests: {cpu: 500m, memory: 512Mi}}\n", name(i))
			if i%2 == 1 {
				fmt.Fprintf(&values, "  tiedTo: %s\n", name(i-1))
			}
		}
		var count atomic.Int32
		repo := load(t, mapFS(files{
			"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "chart/values.yaml": values.String(),
			"chart/templates/all.yaml": strings.Replace(tiedChart, "FILTER", filter, 1),
		}), render.Options{Progress: func(string) func() { count.Add(1); return func() {} }})
		var wants []render.Want
		for ref, current := range containers(repo) {
			wants = append(wants, render.Want{Ref: ref, Resources: current.With(size.RequestCPU, 200).With(size.RequestMemory, 256<<20)})
		}
		change, err := repo.Edit(t.Context(), wants)
		expect.NoError(t, err)
		if len(change.Outcomes) != services {
			t.Fatalf("got %d outcomes for %d services", len(change.Outcomes), services)
		}
		for i, o := range change.Outcomes {
			if fails := i%2 == 0; o.Held != fails || fails && !strings.Contains(o.Notes[0].Text, name(i+1)) {
				t.Errorf("%s: held is %v, with %v", o.Workload, o.Held, o.Notes)
			}
		}
		return count.Load()
	}
	if few, many := renders(12, "toString"), renders(60, "toString"); many != few || many > 8 {
		t.Errorf("where the value shows, 12 services take %d renders and 60 take %d: want as many, and at most 8", few, many)
	}
	if few, many := renders(12, "b64enc"), renders(60, "b64enc"); many > 2*few || many > 60 {
		t.Errorf("12 services take %d renders and 60 take %d: want at most twice as many, and fewer than one each", few, many)
	}
}

// countRenders returns options that count the renders of each app, and a function that gives the counts since its last call.
func countRenders() (render.Options, func() map[string]int) {
	var mu sync.Mutex
	counts := map[string]int{}
	progress := func(task string) func() {
		mu.Lock()
		defer mu.Unlock()
		counts[strings.TrimPrefix(task, "Rendering ")]++
		return func() {}
	}
	return render.Options{Progress: progress}, func() map[string]int {
		defer func() { counts = map[string]int{} }()
		return counts
	}
}

// fussyChart fails to render if a service that is fussy has a CPU request of 200m.
const fussyChart = `{{- range $name, $s := .Values }}
{{- if and $s.fussy (eq $s.resources.requests.cpu "200m") }}{{ fail "too little CPU" }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  template:
    spec:
      containers: [{name: app, resources: {{ toJson $s.resources }}}]
{{- end }}
`

// addFussyChart adds a chart of so many services.
func addFussyChart(repo files, dir string, services int, fussy func(int) bool) files {
	var values strings.Builder
	for i := range services {
		fmt.Fprintf(&values, "s%03d: {fussy: %v, resources: {requests: {cpu: 500m, memory: 512Mi}}}\n", i, fussy(i))
	}
	repo[dir+"/Chart.yaml"], repo[dir+"/values.yaml"] = "{apiVersion: v2, name: "+dir+", version: 1.0.0}", values.String()
	repo[dir+"/templates/all.yaml"] = fussyChart
	return repo
}

// cutAll asks for less CPU and memory for each container of the apps, or of all.
func cutAll(t *testing.T, repo *render.Repo, apps ...string) *render.Change {
	t.Helper()
	var wants []render.Want
	for ref, current := range containers(repo) {
		if len(apps) == 0 || slices.Contains(apps, ref.App) {
			current = current.With(size.RequestCPU, 200).With(size.RequestMemory, 256<<20)
		}
		wants = append(wants, render.Want{Ref: ref, Resources: current})
	}
	change, err := repo.Edit(t.Context(), wants)
	expect.NoError(t, err)
	return change
}

func TestEditsThatBreakTheRenderAlikeShareTheirRenders(t *testing.T) {
	renders := func(services int, fussy func(int) bool) int {
		opts, counts := countRenders()
		change := cutAll(t, load(t, mapFS(addFussyChart(files{}, "shop", services, fussy)), opts))
		if len(change.Outcomes) != services {
			t.Fatalf("got %d outcomes for %d services", len(change.Outcomes), services)
		}
		for i, o := range change.Outcomes {
			if o.Held != fussy(i) || o.Held && !strings.Contains(o.Notes[0].Text, "too little CPU") {
				t.Errorf("%s: held is %v, with %v", o.Workload, o.Held, o.Notes)
			}
		}
		return counts()["shop"]
	}
	all := func(int) bool { return true }
	if few, many := renders(24, all), renders(96, all); many > few {
		t.Errorf("24 services take %d renders and 96 take %d: want no more", few, many)
	}
	// A sample must not condemn edits that pass.
	renders(24, func(i int) bool { return i%2 == 0 })
	renders(24, func(i int) bool { return i < 20 })
}

func TestAnAppIsRenderedOnlyForItsOwnEdits(t *testing.T) {
	repo := files{}
	addFussyChart(repo, "fussy", 4, func(i int) bool { return i == 1 })
	addFussyChart(repo, "easy", 4, func(int) bool { return false })
	addFussyChart(repo, "idle", 4, func(int) bool { return false })
	opts, counts := countRenders()
	loaded := load(t, mapFS(repo), opts)
	counts()
	if change := cutAll(t, loaded, "fussy", "easy"); len(change.Files) != 2 {
		t.Fatalf("edited %d files, want 2", len(change.Files))
	}
	if got := counts(); got["easy"] != 1 || got["idle"] != 0 {
		t.Errorf("got the renders %v, want one of easy and none of idle", got)
	}
	// As for a pull request of its own.
	if change := cutAll(t, loaded, "easy"); len(change.Files) != 1 {
		t.Fatalf("edited %d files, want 1", len(change.Files))
	}
	if got := counts(); len(got) > 0 {
		t.Errorf("the same edit again takes the renders %v, want none", got)
	}
}

func TestKeysAreSearchedForOnce(t *testing.T) {
	repo := addFussyChart(files{}, "chart", 4, func(int) bool { return false })
	repo["chart/values-prod.yaml"] = "region: eu\n"
	opts, counts := countRenders()
	opts.Apps = []render.AppSpec{{Name: "prod", Path: "chart", Values: []string{"values-prod.yaml"}}}
	repo["chart/templates/all.yaml"] = strings.Replace(fussyChart, ".Values }}", `omit .Values "region" }}`, 1)
	loaded := load(t, mapFS(repo), opts)
	counts()
	first := cutAll(t, loaded)
	if got := counts()["prod"]; got < 3 || len(first.Files) != 1 || first.Files[0].Path != "chart/values-prod.yaml" {
		t.Fatalf("%d renders edit %d files, want a search, a probe and a proof for the release's own", got, len(first.Files))
	}
	cutAll(t, loaded)
	if got := counts(); len(got) > 0 {
		t.Errorf("the same edit again takes the renders %v, want none", got)
	}
}
