package render_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render"
)

func TestAnAppsErrorQuotesNoSecret(t *testing.T) {
	const chart = "{apiVersion: v2, name: web, version: 1.0.0}"
	const generator = "secretGenerator: [{name: a, envs: [s.env]}]"
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: "
	const application = `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web}, spec: {destination: {namespace: shop},
  source: {repoURL: "https://git.example/acme/fleet", path: web, helm: {valuesObject: {token: made-up-inline}}}}}`
	for want, files := range map[string]map[string]string{
		"apps/monitoring/exporter/prod/kustomization.yaml: read": {
			"apps/monitoring/exporter/prod/kustomization.yaml": "resources: [s.yaml, ../../../../gone]",
			"apps/monitoring/exporter/prod/s.yaml":             secret + "made-up/monitoring/exporter/eu",
		},
		"ApplicationSet hyper-clusters: it has no generators": {
			"argocd/set.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: hyper-clusters}, spec: {}}",
			"argocd/s.yaml":   secret + "hyper",
		},
		"'***' does not match": {
			"web/Chart.yaml": chart, "web/values.yaml": "password: made-up-value", "web/templates/a.yaml": "",
			"web/values.schema.json": `{"properties": {"password": {"pattern": "^x"}}}`,
		},
		"refused ***": {
			"web/Chart.yaml": chart, "web/templates/a.yaml": `{{ with .Values.token }}{{ fail (print "refused " .) }}{{ end }}`,
			"argocd/web.yaml": application,
		},
		"web/s.env:2: not UTF-8 text; save the file as UTF-8\n": {"web/kustomization.yaml": generator, "web/s.env": "A=1\nB=made-up-\xe9\n"},
		"repeats the key ***":                               {"web/kustomization.yaml": generator, "web/s.env": "made-up-line\nmade-up-line\n"},
		"pairs: invalid literal source ***":                 {"web/kustomization.yaml": "configMapGenerator: [{name: a, literals: [A=made-up-other, B]}]"},
		"web/s.yaml:5: invalid YAML: a value starts with *": {"web/s.yaml": secret + "*made-up-alias"},
		"anchor":                  {"web/Chart.yaml": chart, "web/values.yaml": "a: *made-up-alias"},
		"unknown anchor ***":      {"web/Chart.yaml": chart, "web/templates/a.yaml": `{{ fail (fromYaml (.Files.Get "a")).Error }}`, "web/a": "a: *made-up-alias"},
		"cannot decode !!str ***": {"web/s.yaml": secret + "!!int made-up-tagged"},
		"unsupported map key":     {"web/s.yaml": secret + "{~: made-up-keyless}"},
		"web/s.yaml:5: invalid YAML: found character": {"web/s.yaml": secret + "@made-up-reserved"},
		"web/t.yaml:5: invalid YAML: found character": {"web/t.yaml": secret + "%made-up-directive"},
		"web/s.yaml:5: invalid YAML: did not find":    {"web/s.yaml": secret + "&made-up!anchor"},
		"found undefined tag":                         {"web/s.yaml": secret + "!made-up!tag"},
		"invalid literal source ***":                  {"web/kustomization.yaml": "secretGenerator:\n- name: a\n  literals: [made-up-literal]"},
		"DB_PASSWORD, value: ***":                     {"web/kustomization.yaml": "patches:\n- patch: |\n    env: [{name: DB_PASSWORD, value: made-up-patch}]"},
	} {
		repository := fstest.MapFS{}
		for name, text := range files {
			repository[name] = &fstest.MapFile{Data: []byte(text)}
		}
		repo, err := render.Load(t.Context(), repository, render.Options{Offline: true})
		expect.NoError(t, err)
		var said string
		for _, app := range repo.Apps() {
			said += fmt.Sprintln(app.Err)
		}
		expect.Contains(t, said, want)
		if strings.Contains(said, "made-up") {
			t.Error(said)
		}
	}
}
