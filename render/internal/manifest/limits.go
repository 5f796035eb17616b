package manifest

import (
	"bytes"
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth is several times the depth of the deepest CRD schemas.
	maxDepth = 200
	// maxExpansion bounds what aliases may add to a file: twice the largest file.
	maxExpansion = 32 << 20
	// nodeCost is what a node counts besides its text, which allows a million of them.
	nodeCost = 32
)

var (
	errNesting = errors.New("nested more than 200 levels deep; flatten it")
	errAliases = errors.New("YAML aliases refer to themselves or expand to more than 32 MiB; use fewer of them")

	anchor = regexp.MustCompile(`&[\w-]`)
)

// CheckAliases refuses YAML whose aliases would expand without reasonable bound.
// It expands none of them, and has no objection to text that is not YAML.
func CheckAliases(data []byte) error {
	if bytes.IndexByte(data, '*') < 0 {
		return nil
	}
	if data = Text(data); !anchor.Match(data) {
		return nil
	}
	e := expansion{sizes: map[*yaml.Node]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); e.added <= maxExpansion; {
		var doc yaml.Node
		if broken := decoder.Decode(&doc) != nil; broken {
			return nil
		}
		e.measure(&doc)
	}
	return errAliases
}

type expansion struct {
	sizes map[*yaml.Node]int // of the anchored nodes that have ended
	added int
}

func (e *expansion) measure(node *yaml.Node) int {
	if e.added > maxExpansion {
		return 0
	}
	if node.Kind == yaml.AliasNode {
		size, ended := e.sizes[node.Alias]
		if !ended {
			size = maxExpansion + 1
		}
		e.added += size
		return size
	}
	size := nodeCost + len(node.Value)
	for _, child := range node.Content {
		size += e.measure(child)
	}
	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size
}

func deeperThan(value any, levels int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if levels == 0 || deeperThan(child, levels-1) {
				return true
			}
		}
	case []any:
		for _, child := range value {
			if levels == 0 || deeperThan(child, levels-1) {
				return true
			}
		}
	}
	return false
}
