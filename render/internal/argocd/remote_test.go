package argocd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      containers:
        - name: app
          resources: {{ toJson .Values.resources }}
`

func serveChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if _, err := chartutil.Save(&chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.2.0"},
		Templates: []*common.File{{Name: "templates/web.yaml", Data: []byte(deployment)}},
	}, dir); err != nil {
		t.Fatal(err)
	}
	index := "apiVersion: v1\nentries:\n  web: [{apiVersion: v2, name: web, version: 1.2.0, urls: [web-1.2.0.tgz]}]\n"
	if err := os.WriteFile(filepath.Join(dir, "index.yaml"), []byte(index), 0o644); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPublishedChartWithValuesHere(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	repo, err := render.Load(t.Context(), fstest.MapFS{
		"envs/shop.yaml": {Data: []byte("resources: {requests: {cpu: 100m}}\n")},
		"argocd/shop.yaml": {Data: fmt.Appendf(nil, `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  sources:
    - {repoURL: %q, chart: web, targetRevision: 1.x, helm: {valueFiles: [$values/envs/shop.yaml]}}
    - {repoURL: "https://git.example.com/acme/deploy", ref: values}
`, serveChart(t))},
	}, render.Options{CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	resources, err := size.Parse("requests.cpu=250m")
	if err != nil {
		t.Fatal(err)
	}
	var wants []render.Want
	for _, app := range repo.Apps() {
		for _, w := range app.Workloads {
			wants = append(wants, render.Want{Ref: render.Ref{App: app.Name, Workload: w.ID, Container: "app"}, Resources: resources})
		}
	}
	if len(wants) != 1 || wants[0].Workload.Name != "shop" {
		t.Fatalf("want the one workload shop, got %+v", repo.Apps())
	}
	change, err := repo.Edit(t.Context(), wants)
	if err != nil {
		t.Fatal(err)
	}
	if len(change.Files) != 1 || string(change.Files[0].New) != "resources: {requests: {cpu: 250m}}\n" {
		t.Errorf("want the values file edited, got %+v", change)
	}
}
