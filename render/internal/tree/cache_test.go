package tree

import (
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

func TestTrimKeepsOnlyTheLastRenderOfTheAppsNamed(t *testing.T) {
	file := &fstest.MapFile{Data: []byte(manifestOf("ConfigMap", "settings", "1"))}
	r := New(repofs.New(fstest.MapFS{"kept/all.yaml": file, "dropped/all.yaml": file}), Config{})
	render := func(app spec.App) *Result {
		rendered, err := r.Render(t.Context(), Request{Roots: []spec.App{app}})
		expect.NoError(t, err)
		return rendered.Node(app.Name).Result
	}
	apps := []spec.App{folder("dropped", "shop"), folder("kept", "earlier"), folder("kept", "shop")}
	var before []*Result
	for _, app := range apps {
		before = append(before, render(app))
	}
	r.Trim(map[string]bool{"kept": true})
	for i, want := range []bool{false, false, true} {
		expect.Equal(t, render(apps[i]) == before[i], want)
	}
}
