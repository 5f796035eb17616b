package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/render/internal/remote"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// serveGit serves files with git's own server, as the tag v1 of /org/repo.
func serveGit(t *testing.T, files fstest.MapFS) http.Handler {
	t.Helper()
	root := t.TempDir()
	dir := filepath.Join(root, "org", "repo")
	git, err := exec.LookPath("git")
	if err := errors.Join(err, os.CopyFS(dir, files)); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m first", "tag v1"} {
		command := exec.CommandContext(t.Context(), git, strings.Fields(args)...)
		command.Dir, command.Env = dir, []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, output)
		}
	}
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
}

func packed(t *testing.T, files fstest.MapFS) *fstest.MapFile {
	t.Helper()
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	if err := errors.Join(archive.AddFS(files), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return &fstest.MapFile{Data: data.Bytes()}
}

func TestKustomizationsFetch(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	mux := http.NewServeMux()
	mux.Handle("/org/", serveGit(t, fstest.MapFS{
		"base/kustomization.yaml": text("resources: [../web.yaml]"),
		"part/kustomization.yaml": text("kind: Component\nnamePrefix: part-"),
		"web.yaml":                text(web),
	}))
	mux.Handle("/", http.FileServerFS(fstest.MapFS{
		"web.yaml":   text(web),
		"install":    text(web),
		"index.yaml": text("entries: {c: [{version: 1.0.0, urls: [c.tgz]}]}"),
		"c.tgz": packed(t, fstest.MapFS{
			"c/Chart.yaml":       text("{apiVersion: v2, name: c, version: 1.0.0}"),
			"c/values.yaml":      text("{a: default, b: default, c: default}"),
			"c/templates/a.yaml": named("{{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}"),
		}),
	}))
	server := httptest.NewServer(mux)
	defer server.Close()
	cache := t.TempDir()
	for _, offline := range []bool{false, true} {
		if offline {
			server.Close()
		}
		for kustomization, want := range map[string]string{
			"resources: ['URL/org/repo//base?ref=v1']":                                                                 "objects [web]",
			"{bases: [URL/org/repo/base], components: [URL/org/repo//part]}":                                           "objects [part-web]",
			"resources: ['URL/org/repo//gone?ref=v1']":                                                                 "/org/repo v1)/gone",
			"resources: ['URL/org/repo//base?ref=v2']":                                                                 "app/kustomization.yaml needs",
			"helmCharts: [{name: c, repo: 'URL', version: 1.0.0, valuesFile: values.yaml, valuesInline: {b: inline}}]": "objects [file-inline-default]",
			"resources: [URL/web.yaml]":                                                                                "objects [web]",
			"resources: [URL/install]":                                                                                 "objects [web]",
			"configMapGenerator: [{name: m, files: [URL/web.yaml]}]":                                                   `"data":{"web.yaml":"apiVersion`,
		} {
			fsys := repofs.New(fstest.MapFS{
				"app/kustomization.yaml": text(strings.ReplaceAll(kustomization, "URL", server.URL)),
				"app/values.yaml":        text("{a: file, b: file}"),
			}).WithRemotes(remote.New(remote.Options{CacheDir: cache, Offline: offline}).Fetch).Track()
			if got := outcome(t, fsys, spec.Source{Path: "app"}); !strings.Contains(got, want) {
				t.Errorf("%s, offline %t: got %s, want %s", kustomization, offline, got, want)
			}
			reads := []string{"app/kustomization.yaml"}
			if strings.Contains(kustomization, "valuesFile") {
				reads = append(reads, "app/values.yaml")
			}
			if !slices.Equal(fsys.Reads(), reads) {
				t.Errorf("%s: read %v, want %v", kustomization, fsys.Reads(), reads)
			}
		}
	}
}
