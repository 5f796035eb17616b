package fetch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

// Among returns the selector for only some of the names that it lists for a label.
func (s Selector) Among(label string, names []string) Selector {
	return s.narrowed(OneOf(label, names...))
}

// Admits reports whether a series passes a matcher that [Equal] or [OneOf] made.
func (m Matcher) Admits(l series.Labels) bool {
	if m.isList {
		return slices.Contains(strings.Split(m.value, "|"), regexp.QuoteMeta(l[m.name]))
	}
	return l[m.name] == m.value
}

// Key tells apart the matchers that [Equal] and [OneOf] make.
func (m Matcher) Key() string { return m.name + "=" + m.value }
