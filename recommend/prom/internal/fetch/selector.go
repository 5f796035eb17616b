package fetch

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/prompb"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

// Limits on one request.
const (
	// MaxQueryText keeps a query below the 16 KiB that some servers allow.
	MaxQueryText = 8 << 10
	// NamespacesPerRequest keeps names of 63 characters, the longest, far below [MaxQueryText].
	NamespacesPerRequest = 32
	// IndexedNames is the longest list that Prometheus looks up in its index. For a longer one it tries every pod that it knows.
	IndexedNames = 255
)

// A Selector asks for a metric from one time to another, both included.
type Selector struct {
	Metric   string
	matchers []Matcher
	From, To int64
	// InPieces lets a source deliver a series an interval of time at a time.
	InPieces bool
	// Exact asks for every sample, whatever the metric's detail.
	Exact bool
	// Lasting says that each object existed for many steps.
	Lasting bool
	// LongLived says that the objects existed for days, on average.
	LongLived bool
	// renamed are the labels that the server has under an exported_ name.
	renamed map[string]bool
}

func (s *Selector) label(name string) string {
	if s.renamed[name] {
		return series.ExportedPrefix + name
	}
	return name
}

func (s Selector) withRenamed(renamed map[string]bool) Selector {
	s.renamed, s.matchers = renamed, slices.Clone(s.matchers)
	for i, m := range s.matchers {
		s.matchers[i].name = s.label(m.name)
	}
	return s
}

// Between returns the selector for another time.
func (s Selector) Between(from, to int64) Selector {
	s.From, s.To = from, to
	return s
}

// Last returns the selector for a length of time before its end.
func (s Selector) Last(length int64) Selector { return s.Between(s.To-length, s.To) }

// narrowed puts a matcher in place of the list of names for the same label, if there is one.
func (s Selector) narrowed(m Matcher) Selector {
	replaced := func(old Matcher) bool { return old.isList && old.name == m.name }
	s.matchers = append(slices.DeleteFunc(slices.Clone(s.matchers), replaced), m)
	return s
}

// halveNames splits the longest list of pods, namespaces or other objects. It
// returns nil if there is none.
func (s Selector) halveNames() []Selector {
	var longest Matcher
	for _, m := range s.matchers {
		namesObjects := m.isList && (m.name == s.label("namespace") || m.name == s.subject())
		if namesObjects && strings.Contains(m.value, "|") && len(m.value) > len(longest.value) {
			longest = m
		}
	}
	if longest.value == "" {
		return nil
	}
	names := strings.Split(longest.value, "|") // no Kubernetes name has one
	half := func(names []string) Selector {
		m := longest
		m.value = strings.Join(names, "|")
		return s.narrowed(m)
	}
	return []Selector{half(names[:len(names)/2]), half(names[len(names)/2:])}
}

// A Matcher is a condition on one label.
type Matcher struct {
	name, value string
	kind        prompb.LabelMatcher_Type
	isList      bool // it matches any of some names, which have | between them
}

// Equal matches one value.
func Equal(name, value string) Matcher { return Matcher{name: name, value: value} }

// OneOf matches any of some values.
func OneOf(name string, values ...string) Matcher {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	slices.Sort(quoted)
	return Matcher{name: name, value: strings.Join(slices.Compact(quoted), "|"), kind: prompb.LabelMatcher_RE, isList: true}
}

// NoneOf matches all but some values.
func NoneOf(name string, values ...string) Matcher {
	return Matcher{name: name, value: OneOf(name, values...).value, kind: prompb.LabelMatcher_NRE}
}

// StartsWith matches values that have one of some prefixes.
func StartsWith(name string, prefixes ...string) Matcher {
	return Matcher{name: name, value: "(" + OneOf(name, prefixes...).value + ").*", kind: prompb.LabelMatcher_RE}
}

// Labelled matches series that have all of some labels.
func Labelled(names ...string) []Matcher {
	var matchers []Matcher
	for _, name := range names {
		matchers = append(matchers, Matcher{name: name, value: ".+", kind: prompb.LabelMatcher_RE})
	}
	return matchers
}

// NamedContainers are all but the sandbox and the pod's total, which have no name or "POD".
var NamedContainers = Matcher{name: "container", value: "POD|", kind: prompb.LabelMatcher_NRE}

// CPUAndMemory leaves out the series about other resources.
var CPUAndMemory = []Matcher{OneOf("resource", "cpu", "memory")}

// String returns the selector in PromQL, without its range.
func (s Selector) String() string {
	operators := [...]string{prompb.LabelMatcher_EQ: "=", prompb.LabelMatcher_RE: "=~", prompb.LabelMatcher_NRE: "!~"}
	parts := make([]string, len(s.matchers))
	for i, m := range s.matchers {
		parts[i] = m.name + operators[m.kind] + strconv.Quote(m.value)
	}
	return s.Metric + "{" + strings.Join(parts, ",") + "}"
}

// keepUsable keeps the samples that are in range, in order and a possible amount.
// That drops stale markers, and repeats where ranges overlap.
func (s *Selector) keepUsable(samples []series.Sample) []series.Sample {
	kept, earliest, latest := 0, s.From, s.To
	for len(samples) > 0 && samples[0].T < earliest {
		samples = samples[1:]
	}
	// Mostly all are usable, and nothing has to move.
	for _, p := range samples {
		if p.T < earliest || p.T > latest || math.Float64bits(p.V) > math.Float64bits(series.MaxValue) {
			break
		}
		kept, earliest = kept+1, p.T+1
	}
	for _, p := range samples[kept:] {
		if p.T >= earliest && p.T <= latest && p.V >= 0 && p.V <= series.MaxValue {
			samples[kept] = p
			kept, earliest = kept+1, p.T+1
		}
	}
	return samples[:kept]
}
