package secret

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestOnlySizesKeepsAnEditReadable(t *testing.T) {
	for _, line := range []string{
		"", "  resources:", `    cpu: "1"`, "    memory: 1536Mi # busy on Mondays, was 2Gi", "    cpu: !!str '500m'", "  cpu: ${CPU:=100m}",
		"resources: {requests: {cpu: 0.5, memory: 1Gi}, limits: {}}", `  "memory": "1Gi",`, "- name: api", "apiVersion: apps/v1", "- path: snug-api.yaml",
		"  path: /spec/template/spec/containers/0/resources", "  value: 240m", "  - api.yaml", "  patch: |-", "version: 1.2.4", "  averageUtilization: 80",
		"  {{- toYaml .Values.resources | nindent 12 }}", "API_CPU=240m", "---", "  <<: *defaults",
	} {
		expect.Equal(t, OnlySizes(line), line)
	}
}

func TestOnlySizesMasksAllElse(t *testing.T) {
	for line, want := range map[string]string{
		"  password: 12":                               "  password: ***",
		"  greeting: made up, really":                  "  greeting: ***",
		"  value: 123456":                              "  value: ***",
		"  bWFkZSB1cA==":                               "  ***",
		"  url: db://me:word@host":                     "  url: ***",
		"  note: cpu: made-up":                         "  note: ***",
		"cpu: 1 # the password is fish":                "cpu: 1 # ***",
		"cpu: 1 # hunter2":                             "cpu: 1 # ***",
		`{"env":[{"name":"A","value":"b,c"}],"cpu":1}`: `{"env":[{"name":"A","value":***}],"cpu":1}`,
		`a: {{ .Values.a | default "made-up" }}`:       `a: {{ *** }}`,
	} {
		expect.Equal(t, OnlySizes(line), want)
	}
}

func TestInFileFindsWhatIsMarkedAsASecret(t *testing.T) {
	const file = `
db: {password: "hide-1", user: show-1}
apiKey: hide-2, and this
existingSecret: show-2
automountServiceAccountToken: false
privateKey: |
  hide-3

  hide-4
image: show-3
auth:
  rootPassword: postgres
  resources: {requests: {cpu: 500m}}
env:
- name: DB_PASSWORD
  value: hide-5
- name: GREETING
  value: show-4
- {name: TOKEN, value: hide-6}
- name: PASSWORD
  valueFrom: {secretKeyRef: {name: show-5, key: show-6}}
args: [--db-password=hide-7, --level=show-7]
---
stringData:
  anything: hide-8
kind: Secret
---
kind: ConfigMap
data:
  anything: show-8
`
	s := New(InFile([]byte(file), "postgres/values.yaml")...)
	shown := s.Hide(file)
	if strings.Contains(shown, "hide-") || strings.Count(shown, "show-") != 8 {
		t.Error(shown)
	}
	expect.Contains(t, shown, "apiKey: ***\n", "false", "postgres", "cpu: 500m")
	expect.Equal(t, s.Hide("cannot unmarshal !!str `hide-2,...` into int"), "cannot unmarshal !!str `***` into int")
}

// What the reader does not take for a value is never masked, so it must cover each scalar that the library finds.
func FuzzReadLine(f *testing.F) {
	for _, line := range []string{`a: {b: "c", 'd': [e, "${f}"]} # g`, "#", "- a: b: c", `- "a b": 'c''d'`, "{a: b c, d: e}", "a: b, c", `"0":0`} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		done := 0
		_, values := readLine(line)
		for _, v := range values {
			if v.from < done || v.to < v.from || v.to > len(line) {
				t.Fatalf("%q has the value %+v", line, v)
			}
			done = v.to
		}
		var root yaml.Node
		isWide := func(r rune) bool { return r < ' ' || r > '~' } // the library counts characters, and the reader bytes
		if strings.ContainsFunc(line, isWide) || strings.Contains(line, "{{") {
			return
		}
		// Unmarshal would stop after a quoted scalar, and not see that the rest of the line makes it no YAML.
		if documents := yaml.NewDecoder(strings.NewReader(line)); documents.Decode(&root) != nil || !errors.Is(documents.Decode(new(yaml.Node)), io.EOF) {
			return
		}
		for _, scalar := range scalarValues(&root) {
			at := scalar.Column - 1
			if !slices.ContainsFunc(values, func(v value) bool { return v.from <= at && at < v.to }) {
				t.Fatalf("%q has the value %q, and the reader finds %+v", line, scalar.Value, values)
			}
		}
	})
}

// scalarValues returns the scalars that are not keys and have a letter or a digit.
func scalarValues(n *yaml.Node) (found []*yaml.Node) {
	if n.Kind == yaml.ScalarNode && strings.ContainsFunc(n.Value, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return []*yaml.Node{n}
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			found = append(found, scalarValues(child)...)
		}
	}
	return found
}

func BenchmarkInFile(b *testing.B) {
	file := []byte(strings.Repeat("spec:\n  containers:\n    - name: app\n      image: registry.example/app:1.2.3\n      resources:\n        requests: {cpu: 100m}\n", 1000))
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		InFile(file, "app.yaml")
	}
}

func TestHideInDiffLeavesThePath(t *testing.T) {
	const header = "--- a/apps/monitoring/exporter/api.yaml\n+++ b/apps/monitoring/exporter/api.yaml\n"
	const line = "password: vault/monitoring/exporter/made-up\n"
	got := HideInDiff(header+" "+line, "apps/monitoring/exporter/api.yaml", []byte(line), nil)
	expect.Equal(t, got, header+" password: ***\n")
}

func TestHideOutsideShowsNoPartOfALongerSecret(t *testing.T) {
	isShown := func(word string) bool { return word == "shop-prod" }
	for secret, want := range map[string]string{
		"shop":          "app shop-prod!x9 of ***",
		"shop-prod":     "app ***!x9 of shop",
		"prod!x9":       "app shop-*** of shop",
		"app shop":      "***-prod!x9 of shop",
		"shop-prod!x9 ": "app ***of shop",
	} {
		expect.Equal(t, New(secret).HideOutside("app shop-prod!x9 of shop", isShown), want)
	}
}
