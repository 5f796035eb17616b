package yamledit

import (
	"fmt"
	"slices"
	"strings"
)

// StepKind says what a Step selects.
type StepKind int

// The kinds of Step.
const (
	KeyStep StepKind = iota
	IndexStep
	DocStep
)

// Step is one element of a Path.
type Step struct {
	Key   string
	Index int
	Kind  StepKind
}

// Key selects an entry of a map.
func Key(k string) Step { return Step{Key: k, Kind: KeyStep} }

// Index selects an item of a list.
func Index(i int) Step { return Step{Index: i, Kind: IndexStep} }

// Doc selects a document of the file, or of the text that a string holds.
// Empty documents count; comments before the first "---" are not a document.
func Doc(i int) Step { return Step{Index: i, Kind: DocStep} }

// Path addresses a node of the resolved tree. It starts with a Doc step.
type Path []Step

// Child returns a longer copy of p.
func (p Path) Child(steps ...Step) Path { return slices.Concat(p, Path(steps)) }

// String gives a form such as #0.spec.patches[1].patch#0.spec. Different paths give different strings.
func (p Path) String() string {
	var b strings.Builder
	for _, s := range p {
		switch {
		case s.Kind == DocStep:
			fmt.Fprintf(&b, "#%d", s.Index)
		case s.Kind == IndexStep:
			fmt.Fprintf(&b, "[%d]", s.Index)
		case s.Key == "" || strings.ContainsAny(s.Key, ".[]#\" \n"):
			fmt.Fprintf(&b, "[%q]", s.Key)
		default:
			b.WriteString("." + s.Key)
		}
	}
	return b.String()
}
