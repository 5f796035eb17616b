package kustomize

import (
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// marshal is [yaml.RNode.MarshalJSON]. That prints the object and parses it again, which
// takes a quarter of a simple build, so it is left to the objects that it may change.
func marshal(object *yaml.RNode) ([]byte, error) {
	if survivesPrinting(object.YNode()) {
		if fields, err := object.Map(); err == nil {
			return json.Marshal(fields)
		}
	}
	return object.MarshalJSON()
}

var plainTags = []string{yaml.NodeTagEmpty, yaml.NodeTagInt, yaml.NodeTagFloat, yaml.NodeTagBool, yaml.NodeTagNull}

// survivesPrinting errs towards false. Printing can fold the lines of a text, and makes
// a string of whatever it quotes: an empty value or a time in flow style, or a number that replaced a quoted one.
func survivesPrinting(n *yaml.Node) bool {
	switch {
	case n == nil:
		return false
	case n.Kind == yaml.MappingNode && n.ShortTag() == yaml.NodeTagMap, n.Kind == yaml.SequenceNode && n.ShortTag() == yaml.NodeTagSeq:
		return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !survivesPrinting(child) })
	case n.Kind != yaml.ScalarNode || strings.ContainsFunc(n.Value, func(r rune) bool { return r < ' ' || r > '~' }):
		return false
	case n.Tag == yaml.NodeTagString:
		return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 && n.Value != "<<"
	}
	return n.Style == 0 && n.Value != "" && !strings.Contains(n.Value, ":") && slices.Contains(plainTags, n.Tag)
}
