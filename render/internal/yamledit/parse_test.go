package yamledit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestWalk(t *testing.T) {
	const text = bom + "a: &r {é: 1m}\r\nb:\r\n  <<: *r\r\n---\r\n---\r\nv: |\r\n  p: |\r\n    k: 2m\r\nj: \"{\\\"k\\\": 3m}\"\r\ns: 'k: 4m'\r\n"
	f := mustParse(t, text)
	var got []string
	f.Walk(func(n *Node) bool {
		if f.Get(n.Path()) != n {
			t.Errorf("Get(%s) gives another node", n.Path())
		}
		if len(n.Value) == 2 {
			got = append(got, fmt.Sprintf("%s %d %s %t", n.Path(), n.Line, text[n.Offset:n.Offset+2], n.Aliased))
		}
		return true
	})
	want := []string{"#0.a.é 1 1m false", "#0.b.é 1 1m true", "#2.v#0.p#0.k 8 2m false", "#2.j#0.k 9 3m false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := f.Get(at("#2.s.#0")).Text("k"); got != "4m" {
		t.Errorf("one-line text gives %q", got)
	}
	if n := f.Get(at("a.x.0.#0.y")); n != nil {
		t.Errorf("an absent path gives %v", n)
	}
}

func TestTheLastOfTwoKeysWinsOverAMerge(t *testing.T) {
	b := mustParse(t, "a: &r {k: 1, l: x}\nb: {<<: *r, k: 2, k: 3}\n").Get(at("b"))
	if got := b.Text("k") + b.Text("l"); got != "3x" {
		t.Errorf("got %s", got)
	}
}

func TestParseRefuses(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, c := range []struct{ in, want string }{
		{"a: 1\n b: 2\n", "line 2: mapping values are not allowed"},
		{"a: b: c", "line 1: mapping values are not allowed"},
		{"a: 1\nb: *x\n", "line 2: unknown anchor"},
		{"a: &a [*a]", "line 1: alias *a is inside its own anchor"},
		{"a: 1\n<<: 1", "line 2: a merge key needs a map"},
		{"a: {{ x }}", "line 1: a key is a map or list"},
		{"a: 1\nb: \xff", "line 2: not UTF-8"},
		{laughs, "line 18: aliases expand beyond"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "line 1: nested deeper"},
		{strings.Repeat("#", maxBytes+1), "larger than the limit of 16 MiB"},
	} {
		if _, err := Parse([]byte(c.in)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %s", c.in, err, c.want)
		}
	}
}

func TestWalkLeavesExpandingTextAlone(t *testing.T) {
	text := "v: |\n  a0: &a0 [x, x]\n"
	for i := range 15 {
		text += fmt.Sprintf("  a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	if docs := mustParse(t, text).Get(at("v")).Embedded(); docs != nil {
		t.Error("the string was entered")
	}
}

// FuzzApply edits any node of any text: there is a typed refusal, or the value reads back.
func FuzzApply(f *testing.F) {
	for i, c := range applyCases {
		f.Add(c.in, uint(i), "250m", i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, text string, pick uint, value string, below bool) {
		file, err := Parse([]byte(text))
		if err != nil {
			return
		}
		paths := []Path{{Doc(0)}}
		file.Walk(func(n *Node) bool {
			paths = append(paths, n.Path())
			return len(paths) < 1000
		})
		path := paths[pick%uint(len(paths))].Child(Key("k"))
		if !below && len(path) > 2 && path[len(path)-2].Kind != DocStep {
			path = path[:len(path)-1]
		}
		out, err := file.Apply([]Edit{{Path: path, Value: String(value)}})
		if err != nil {
			return
		}
		if n := mustParse(t, string(out)).Get(path); n == nil || n.Value != value {
			t.Fatalf("%s is not %q in %q", path, value, out)
		}
	})
}
