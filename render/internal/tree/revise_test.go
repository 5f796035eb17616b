package tree

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

func manifestOf(kind, name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s}, value: %s}\n", kind, name, value)
}

func folder(name, namespace string) spec.App {
	return spec.App{Name: name, Path: name, Namespace: namespace, Sources: []spec.Source{{Path: name, Options: &spec.Directory{}}}}
}

func TestATrialTranslatesAgainOnlyIfADeclarationMayChange(t *testing.T) {
	repository := fstest.MapFS{}
	for file, text := range map[string]string{
		"root/child.yaml": manifestOf("Declaration", "child", "a"), "child/pod.yaml": manifestOf("Pod", "pod", "a"),
		"supplier/values.yaml": manifestOf("ConfigMap", "values", "a"), "other/pod.yaml": manifestOf("Pod", "other", "a"), "suffix": "a",
	} {
		repository[file] = &fstest.MapFile{Data: []byte(text)}
	}
	translations := 0
	// A declared app's namespace shows all that it was made from.
	translate := func(files *repofs.FS, env spec.Env, o *unstructured.Unstructured) []spec.App {
		if o.GetKind() != "Declaration" {
			return nil
		}
		translations++
		suffix, _ := files.ReadFile("suffix")
		namespace := object.Text(o.Object["value"]) + string(suffix)
		for _, name := range []string{"values", "optional"} {
			if found := env.Lookup(object.Key{Kind: "ConfigMap", Namespace: "default", Name: name}); found != nil {
				namespace += object.Text(found.Object["value"])
			}
		}
		return []spec.App{folder(o.GetName(), namespace)}
	}
	r := New(repofs.New(repository), Config{Translators: []Translator{translate}})
	roots := []spec.App{folder("root", ""), folder("supplier", ""), folder("other", "")}
	untouched, err := r.Render(t.Context(), Request{Roots: roots})
	expect.NoError(t, err)
	describe := func(req Request) string {
		tree, err := r.Render(t.Context(), req)
		expect.NoError(t, err)
		var text strings.Builder
		for _, n := range tree.Nodes {
			fmt.Fprintln(&text, n.Name, n.Namespace, n.Err)
			for _, o := range tree.Node(n.Name).Objects() {
				fmt.Fprintln(&text, o.Object)
			}
		}
		return text.String()
	}
	for _, c := range []struct {
		name, file, text string
		translates       bool
	}{
		{"a declared app's object", "child/pod.yaml", manifestOf("Pod", "pod", "b"), false},
		{"an app that breaks", "child/pod.yaml", "{apiVersion: v1, kind: Pod, metadata: [", false},
		{"a declaration", "root/child.yaml", manifestOf("Declaration", "child", "b"), true},
		{"a declaration that goes", "root/child.yaml", manifestOf("Pod", "child", "a"), true},
		{"a new declaration", "other/pod.yaml", manifestOf("Declaration", "supplier", "a"), true},
		{"an object that is looked up", "supplier/values.yaml", manifestOf("ConfigMap", "values", "b"), true},
		{"one that goes", "supplier/values.yaml", manifestOf("Pod", "values", "a"), true},
		{"one that was missing", "other/pod.yaml", manifestOf("ConfigMap", "optional", "b"), true},
		{"a file that a translator reads", "suffix", "b", true},
		{"a new file", "child/new.yaml", manifestOf("Pod", "new", "a"), true},
	} {
		overlay := map[string][]byte{c.file: []byte(c.text)}
		want := describe(Request{Roots: roots, Overlay: overlay})
		if want == describe(Request{Roots: roots}) {
			t.Errorf("%s: the overlay changes nothing", c.name)
		}
		translations = 0
		if got := describe(Request{Roots: roots, Overlay: overlay, Untouched: untouched}); got != want {
			t.Errorf("%s: got\n%swant\n%s", c.name, got, want)
		}
		if !c.translates && translations > 0 {
			t.Errorf("%s: took %d translations, want none", c.name, translations)
		}
	}
}
