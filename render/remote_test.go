package render_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/render"
)

// serveCharts starts a chart repository with the chart web, whose versions 1.N.0 ask for N cores.
func serveCharts(t *testing.T) *httptest.Server {
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(t.TempDir(), "none"))
	files, index := fstest.MapFS{}, "entries:\n  web:\n"
	for cores := 1; cores <= 2; cores++ {
		var out bytes.Buffer
		zipped := gzip.NewWriter(&out)
		packed := tar.NewWriter(zipped)
		err := packed.AddFS(fstest.MapFS{
			"web/Chart.yaml":  {Data: fmt.Appendf(nil, "{apiVersion: v2, name: web, version: 1.%d.0}", cores)},
			"web/values.yaml": {Data: fmt.Appendf(nil, "resources: {requests: {cpu: %d}}", cores)},
			"web/templates/web.yaml": {Data: []byte(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: app, resources: {{ toJson .Values.resources }} }]}}}
`)},
		})
		if err := errors.Join(err, packed.Close(), zipped.Close()); err != nil {
			t.Fatal(err)
		}
		files[fmt.Sprint(cores, ".tgz")] = &fstest.MapFile{Data: out.Bytes()}
		index += fmt.Sprintf("  - {version: 1.%d.0, urls: [%[1]d.tgz]}\n", cores)
	}
	files["index.yaml"] = &fstest.MapFile{Data: []byte(index)}
	server := httptest.NewServer(http.FileServerFS(files))
	t.Cleanup(server.Close)
	return server
}

func TestEditsTheValuesOfARemoteChart(t *testing.T) {
	server := serveCharts(t)
	for _, c := range []struct {
		name, app, before, file, added string
		files                          map[string]string
	}{
		{"locked dependency", "shop", "requests.cpu=1\n", "shop/values.yaml", "web:\n  resources:\n    requests:\n      cpu: 250m\n", map[string]string{
			"shop/Chart.yaml":  "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: web, version: 1.x, repository: 'URL'}]}",
			"shop/Chart.lock":  "dependencies: [{name: web, version: 1.1.0, repository: 'URL'}]",
			"shop/values.yaml": "owner: shop\n",
		}},
		{"application", "web", "requests.cpu=2\n", "apps/web.yaml", "        resources:\n          requests:\n            cpu: 250m\n", map[string]string{
			"apps/web.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web}
spec:
  destination: {namespace: web}
  source:
    repoURL: URL
    chart: web
    targetRevision: 1.x
    helm:
      valuesObject:
        owner: shop
`,
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := fstest.MapFS{}
			for name, text := range c.files {
				files[name] = &fstest.MapFile{Data: []byte(strings.NewReplacer(" URL", " "+server.URL, "'URL", "'"+server.URL).Replace(text))}
			}
			cache := t.TempDir()
			shows := func(options render.Options, want string) *render.Repo {
				t.Helper()
				options.CacheDir = cache
				repo := load(t, files, options)
				if got := listing(repo); !strings.Contains(got, want) {
					t.Fatalf("got %q, want %q", got, want)
				}
				return repo
			}
			shows(render.Options{Offline: true}, "without --offline")
			shows(render.Options{AllowRemote: func(string) bool { return false }}, "is not allowed")
			repo := shows(render.Options{}, c.before)
			if hosts := repo.RemoteHosts(); !slices.Equal(hosts, []string{server.Listener.Addr().String()}) {
				t.Errorf("got hosts %v", hosts)
			}
			change := (&scenario{wants: c.app + " web/app requests.cpu=250m"}).edit(t, repo)
			if len(change.Files) != 1 || string(change.Files[0].New) != string(files[c.file].Data)+c.added {
				t.Fatalf("got %s%s", outcomes(change), change.Files)
			}
			files[c.file].Data = change.Files[0].New
			shows(render.Options{Offline: true}, "requests.cpu=250m@"+c.file)
		})
	}
}
