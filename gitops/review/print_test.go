package review_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/gitops/review"
	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestRisksComeBeforeRenderErrors(t *testing.T) {
	version := func(memory, missing string) fstest.MapFS {
		files := fstest.MapFS{}
		deployment := func(name, memory string) *fstest.MapFile {
			return &fstest.MapFile{Data: fmt.Appendf(nil, "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s}\n"+
				"spec: {template: {spec: {containers: [{name: app, resources: {limits: {memory: %s}}}]}}}\n", name, memory)}
		}
		files["shop/api.yaml"] = deployment("api", memory)
		for i := range 18 {
			// The old ones render in neither version, and the others only in the base.
			files[fmt.Sprintf("old-%d/kustomization.yaml", i)] = &fstest.MapFile{Data: []byte("resources: [gone.yaml] # " + memory + "\n")}
			files[fmt.Sprintf("app-%d/kustomization.yaml", i)] = &fstest.MapFile{Data: []byte("resources: [app.yaml" + missing + "]\n")}
			files[fmt.Sprintf("app-%d/app.yaml", i)] = deployment(fmt.Sprint("app-", i), "1Gi")
		}
		return files
	}
	result, err := review.Run(t.Context(), review.Options{Base: version("1Gi", ""), Head: version("512m", ", gone.yaml")})
	expect.NoError(t, err)
	expect.Equal(t, len(result.Findings), 18)
	for _, text := range []string{review.Table(result, false), review.Markdown(result, 0)} {
		text, last := strings.Join(strings.Fields(text), " "), -1
		for _, part := range []string{"unit-typo", "no longer renders", "renders in neither"} {
			if strings.Count(text, part) != 1 || strings.Index(text, part) < last {
				t.Errorf("%q is not said once, in its place:\n%s", part, text)
			}
			last = strings.Index(text, part)
		}
		expect.Equal(t, strings.Count(text, "The same goes for 17 more."), 2)
	}
}

func TestANoteOnManyContainersIsSaidOnce(t *testing.T) {
	version := func(resources string) fstest.MapFS {
		files := fstest.MapFS{}
		for i := range 6 {
			files[fmt.Sprintf("shop/api-%d.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil,
				"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api-%d}\n"+
					"spec: {template: {spec: {containers: [{name: app, resources: {%s}}]}}}\n", i, resources)}
		}
		return files
	}
	result, err := review.Run(t.Context(), review.Options{Base: version(""), Head: version("requests: {memory: 1.3Gi}")})
	expect.NoError(t, err)
	expect.Equal(t, len(result.Remarks()), 6) // each keeps its annotation
	for _, text := range []string{review.Table(result, false), review.Markdown(result, 0)} {
		expect.Equal(t, strings.Count(text, "BestEffort to Burstable"), 1)
		expect.Contains(t, text, "and 5 other containers", "none → 1.3Gi")
	}
}

func TestARenderErrorPointsAtTheFileThatItNames(t *testing.T) {
	version := func(description, template string) fstest.MapFS {
		return fstest.MapFS{
			"chart/Chart.yaml": {Data: []byte("{apiVersion: v2, name: api, version: 1.0.0, description: " + description + "}\n")},
			"chart/templates/api.yaml": {Data: []byte("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\n" + template +
				"spec: {template: {spec: {containers: [{name: app}]}}}\n")},
		}
	}
	result, err := review.Run(t.Context(), review.Options{Base: version("1Gi", ""), Head: version("2Gi", "{{ fail \"broken\" }}\n")})
	expect.NoError(t, err)
	expect.Contains(t, review.Table(result, false), "risk render-failed chart/templates/api.yaml:4\n")
}
