package fetch

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	jsoniter "github.com/json-iterator/go"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A matrix holds series by their labels, so that the parts of a split query join.
type matrix map[string]*timeSeries

type timeSeries struct {
	labels  series.Labels
	samples []series.Sample
}

// add keeps the samples in order, also where two series differ only in case.
func (m matrix) add(l series.Labels, samples []series.Sample) {
	key := l.Key()
	x := m[key]
	if x == nil {
		const tail = 32 // samples that a later query adds
		x = &timeSeries{l, make([]series.Sample, 0, len(samples)+tail)}
		m[key] = x
	}
	overlaps := len(x.samples) > 0 && len(samples) > 0 && samples[0].T <= x.samples[len(x.samples)-1].T
	x.samples = append(x.samples, samples...)
	if overlaps {
		x.samples = ordered(x.samples)
	}
}

func (m matrix) visit(s Selector, visit Visitor) {
	for _, x := range m {
		if kept := s.keepUsable(x.samples); len(kept) > 0 {
			visit(x.labels, kept)
		}
	}
}

// An answer decodes a query's result as it arrives, with the library that client_golang uses.
// That client itself would hold the whole text and pass over it three times.
type answer struct {
	query    query
	spelling *spelling // nil for an export, whose labels are as stored
	into     matrix

	answerStatus
	isMatrix bool
	buffer   []series.Sample
}

// An answerStatus is what an answer says of itself. Its infos are left out: they concern the query's text, not the data.
type answerStatus struct {
	Status    string   `json:"status"`
	Warnings  []string `json:"warnings"`
	IsPartial bool     `json:"isPartial"` // VictoriaMetrics
}

// check fails for an answer that began with a 200, and then failed.
func (o answerStatus) check() error {
	switch o.Status {
	case "success":
		return nil
	case "error":
		return errors.New("a query failed after its answer began: " + tryAgain)
	}
	return errNotPrometheus
}

// allWarnings say why data may be missing.
func (o answerStatus) allWarnings() []string {
	if o.IsPartial {
		return append(slices.Clip(o.Warnings), "the answer is partial")
	}
	return o.Warnings
}

// tryAgain is the remedy for an answer that broke off.
const tryAgain = "try again, and see the logs of the server and of any proxy"

func (a *answer) read(body io.Reader) error {
	in := jsoniter.Parse(jsoniter.ConfigDefault, body, readBuffer)
	// An empty body has broken off.
	if in.WhatIsNext() != jsoniter.ObjectValue && in.Error == nil {
		return errNotPrometheus
	}
	in.ReadObjectCB(a.field)
	if in.Error != nil {
		// The decoder's own error quotes the body, which may echo the request.
		return fmt.Errorf("the answer to a query for %s broke off: %s", a.query.Metric, tryAgain)
	}
	if err := a.check(); err != nil {
		return err
	}
	if !a.isMatrix {
		return errNotPrometheus
	}
	return nil
}

func (a *answer) field(in *jsoniter.Iterator, name string) bool {
	switch name {
	case "status":
		a.Status = in.ReadString()
	case "data":
		in.ReadObjectCB(a.resultField)
	case "warnings":
		var warnings []string
		in.ReadVal(&warnings)
		a.Warnings = append(a.Warnings, warnings...)
	case "isPartial":
		in.ReadVal(&a.IsPartial)
	default:
		in.Skip()
	}
	return in.Error == nil
}

func (a *answer) resultField(in *jsoniter.Iterator, name string) bool {
	switch name {
	case "resultType":
		a.isMatrix = in.ReadString() == "matrix"
	case "result":
		in.ReadArrayCB(a.series)
	default:
		in.Skip()
	}
	return in.Error == nil
}

func (a *answer) series(in *jsoniter.Iterator) bool {
	l := series.Labels{}
	a.buffer = a.buffer[:0]
	in.ReadObjectCB(func(in *jsoniter.Iterator, name string) bool {
		switch name {
		case "metric":
			in.ReadVal(&l)
		case "values":
			in.ReadArrayCB(a.sample)
		default:
			in.Skip()
		}
		return in.Error == nil
	})
	if l == nil {
		in.ReportError("series", "its labels are null")
	}
	if in.Error != nil {
		return false
	}
	if a.spelling != nil {
		l = a.spelling.restore(l)
		l["__name__"] = a.query.Metric
	}
	a.into.add(l, a.buffer)
	return true
}

// sample reads [seconds,"value"].
func (a *answer) sample(in *jsoniter.Iterator) bool {
	hasTime := in.ReadArray()
	t := int64(math.Round(in.ReadFloat64() * float64(timeline.Second)))
	hasValue := in.ReadArray()
	v, err := parseValue(in.ReadStringAsSlice())
	if !hasTime || !hasValue || err != nil || in.ReadArray() {
		in.ReportError("sample", "not a time and a value")
	}
	if earliest, latest := a.query.bounds(); earliest <= t && t <= latest {
		a.buffer = append(a.buffer, series.Sample{T: t, V: v})
	}
	return in.Error == nil
}

// parseValue is strconv.ParseFloat, with a short cut for the usual value: a decimal whose digits a float64 holds exactly.
func parseValue(text []byte) (float64, error) {
	const exactDigits = 15
	var digits, scale int64
	usual := len(text) > 0 && len(text) <= exactDigits && text[0] != '.'
	for i := 0; usual && i < len(text); i++ {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			digits, scale = digits*10+int64(c-'0'), scale*10
		case c == '.' && scale == 0:
			scale = 1
		default:
			usual = false
		}
	}
	if !usual {
		return strconv.ParseFloat(string(text), 64)
	}
	return float64(digits) / float64(max(scale, 1)), nil
}
