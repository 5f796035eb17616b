package kustomize

import (
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// A transformer can leave a scalar with any tag, style and value.
func TestMarshalIsKustomizes(t *testing.T) {
	values := []string{
		"", " ", "a", "1", "1 ", " 1", "-1", "-", "010", "0x1F", "1e3", "1.50", "1_000", "1,000", ".inf", "true", "yes", "null", "~", "<<", "---",
		"2001-01-01", "2001-01-01T00:00:00.0Z", "a: b", "a #b", "[1]", "*a", "'", "a\n b\nc\n\n", "\n a", "é", "\xff",
	}
	direct := 0
	for _, around := range []string{"a:\n  b: c", "a: {b: c}"} {
		for _, tag := range append([]string{"!!str", "!!timestamp"}, plainTags...) {
			for _, style := range []yaml.Style{0, yaml.TaggedStyle, yaml.DoubleQuotedStyle, yaml.FoldedStyle} {
				for _, value := range values {
					for at := range 2 { // as a key and as a value
						object := yaml.MustParse(around)
						object.YNode().Content[1].Content[at] = &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Style: style, Value: value}
						if survivesPrinting(object.YNode()) {
							direct++
						}
						got, err := marshal(object)
						want, wantErr := object.MarshalJSON()
						if string(got) != string(want) || (err == nil) != (wantErr == nil) {
							t.Errorf("%s %q in style %d, at %d of %q: got %s, %v; want %s, %v", tag, value, style, at, around, got, err, want, wantErr)
						}
					}
				}
			}
		}
	}
	if direct == 0 {
		t.Error("every object was printed")
	}
}
