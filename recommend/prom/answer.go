package prom

import (
	"fmt"
	"io"
	"math"
	"strconv"

	jsoniter "github.com/json-iterator/go"
)

// A matrix holds series by their labels, so that the parts of a split query join.
type matrix map[string]*series

type series struct {
	labels  labels
	samples []sample
}

func (m matrix) visit(s selector, visit func(labels, []sample)) {
	for _, x := range m {
		if kept := s.keepUsable(x.samples, 0); len(kept) > 0 {
			visit(x.labels, kept)
		}
	}
}

// An answer decodes a query's result as it arrives. client_golang would hold
// the whole text and pass over it three times.
type answer struct {
	query query
	into  matrix

	isMatrix bool
	warnings []string
	buffer   []sample
}

func (a *answer) decode(body io.Reader) error {
	in := jsoniter.Parse(jsoniter.ConfigDefault, body, readBuffer)
	if in.WhatIsNext() != jsoniter.ObjectValue {
		return errNotPrometheus
	}
	if !in.ReadObjectCB(a.field) || in.Error != nil {
		// The decoder's own error quotes the body, which may echo the request.
		return fmt.Errorf("the answer to a query for %s broke off: try again, and see the logs of the server and of any proxy", a.query.metric)
	}
	if !a.isMatrix {
		return errNotPrometheus
	}
	return nil
}

func (a *answer) field(in *jsoniter.Iterator, name string) bool {
	switch name {
	case "data":
		in.ReadObjectCB(a.field)
	case "resultType":
		a.isMatrix = in.ReadString() == "matrix"
	case "result":
		in.ReadArrayCB(a.series)
	case "warnings":
		for in.ReadArray() {
			a.warnings = append(a.warnings, in.ReadString())
		}
	case "isPartial": // VictoriaMetrics
		if in.ReadBool() {
			a.warnings = append(a.warnings, "the answer is partial")
		}
	default:
		in.Skip()
	}
	return in.Error == nil
}

func (a *answer) series(in *jsoniter.Iterator) bool {
	l := labels{}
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
		return false
	}
	l["__name__"] = a.query.metric
	key := fmt.Sprintf("%q", l) // in order of name
	if a.into[key] == nil {
		a.into[key] = &series{labels: l}
	}
	a.into[key].samples = append(a.into[key].samples, a.buffer...)
	return in.Error == nil
}

// sample reads [seconds, "value"].
func (a *answer) sample(in *jsoniter.Iterator) bool {
	in.ReadArray()
	t := int64(math.Round(in.ReadFloat64() * float64(second)))
	in.ReadArray()
	v, err := parseValue(in.ReadStringAsSlice())
	if in.ReadArray() || err != nil {
		in.ReportError("sample", "not a time and a number")
	}
	if a.query.holds(t) {
		a.buffer = append(a.buffer, sample{t, v})
	}
	return in.Error == nil
}

// parseValue has a short cut for whole numbers, which bytes and states are.
func parseValue(text []byte) (float64, error) {
	const exactDigits = 15
	if len(text) == 0 || len(text) > exactDigits {
		return strconv.ParseFloat(string(text), 64)
	}
	var whole int64
	for _, c := range text {
		if c < '0' || c > '9' {
			return strconv.ParseFloat(string(text), 64)
		}
		whole = whole*10 + int64(c-'0')
	}
	return float64(whole), nil
}
