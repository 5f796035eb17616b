package render_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/render"
)

func TestRemoteManifestIsOverriddenByAPatch(t *testing.T) {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{"web.yaml": {Data: []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 500m}}}]}}}
`)}}))
	defer server.Close()
	s := &scenario{
		repo:    fstest.MapFS{"shop/kustomization.yaml": {Data: []byte("resources:\n  - " + server.URL + "/web.yaml\n")}},
		options: render.Options{CacheDir: t.TempDir()},
		wants:   "shop web/app requests.cpu=250m",
	}
	repo := load(t, s.repo, s.options)
	change := s.edit(t, repo)
	if len(change.Files) != 1 || change.Files[0].Path != "shop/kustomization.yaml" {
		t.Fatalf("want one edit of the kustomization, got %d:\n%s", len(change.Files), outcomes(change))
	}
	s.checkApplied(t, repo, change)
}
