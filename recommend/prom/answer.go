package prom

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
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

	scanner
	isMatrix bool
	warnings []string
	buffer   []sample
}

func (a *answer) read(body io.Reader) error {
	in := readers.get()
	defer readers.put(in)
	if in.Size() == 0 {
		*in = *bufio.NewReaderSize(body, readBuffer)
	}
	in.Reset(body)
	if a.in = in; a.peek() != '{' {
		return errNotPrometheus
	}
	buffer := sampleBuffers.get()
	a.buffer = *buffer
	a.object(a.field)
	*buffer = a.buffer
	sampleBuffers.put(buffer)
	if a.err != nil {
		// The decoder's own error quotes the body, which may echo the request.
		return fmt.Errorf("the answer to a query for %s broke off: try again, and see the logs of the server and of any proxy", a.query.metric)
	}
	if !a.isMatrix {
		return errNotPrometheus
	}
	return nil
}

func (a *answer) field(name string) {
	switch name {
	case "data":
		a.object(a.resultField)
	case "warnings":
		var warnings []string
		a.decode(&warnings)
		a.warnings = append(a.warnings, warnings...)
	case "isPartial": // VictoriaMetrics
		var partial bool
		if a.decode(&partial); partial {
			a.warnings = append(a.warnings, "the answer is partial")
		}
	default:
		a.skip()
	}
}

func (a *answer) resultField(name string) {
	switch name {
	case "resultType":
		var kind string
		a.decode(&kind)
		a.isMatrix = kind == "matrix"
	case "result":
		a.array(a.series)
	default:
		a.skip()
	}
}

func (a *answer) series() {
	l := labels{}
	a.buffer = a.buffer[:0]
	a.object(func(name string) {
		switch name {
		case "metric":
			a.decode(&l)
		case "values":
			a.array(a.samples)
		default:
			a.skip()
		}
	})
	if l == nil {
		a.err = errBadJSON
	}
	if a.err != nil {
		return
	}
	l["__name__"] = a.query.metric
	key := l.key()
	if a.into[key] == nil {
		const tail = 32 // samples that a later query adds
		a.into[key] = &series{l, make([]sample, 0, len(a.buffer)+tail)}
	}
	a.into[key].samples = append(a.into[key].samples, a.buffer...)
}

// samples reads as many plain samples as the buffer holds, or else one in any form.
func (a *answer) samples() {
	text, _ := a.in.Peek(a.in.Buffered())
	earliest, latest := a.query.bounds()
	var done int
	for from := 0; from == 0 || done < len(text) && text[done] == ','; from = done + 1 {
		s, end := plainSample(text, from)
		if end == 0 {
			break
		}
		if done = end; earliest <= s.t && s.t <= latest {
			a.buffer = append(a.buffer, s)
		}
	}
	if done > 0 {
		_, a.err = a.in.Discard(done)
	} else if s := a.anySample(); earliest <= s.t && s.t <= latest {
		a.buffer = append(a.buffer, s)
	}
}

// plainSample reads [seconds,"value"] with two decimals, and returns the position after it, or 0.
func plainSample(text []byte, from int) (s sample, end int) {
	const millis = 3
	if from >= len(text) || text[from] != '[' {
		return s, 0
	}
	t, end := readDecimal(text, from+1)
	if end == 0 || t.places > millis || t.digits > math.MaxInt64/uint64(second) || end+2 > len(text) || string(text[end:end+2]) != `,"` {
		return s, 0
	}
	v, end := readDecimal(text, end+2)
	if end == 0 || end+2 > len(text) || string(text[end:end+2]) != `"]` {
		return s, 0
	}
	return sample{int64(t.digits * powersOfTen[millis-t.places]), v.float()}, end + 2
}

func (a *answer) anySample() (s sample) {
	var (
		seconds json.Number
		value   string
	)
	a.expect('[')
	a.decode(&seconds)
	a.expect(',')
	a.decode(&value)
	a.expect(']')
	t, err := seconds.Float64()
	if err == nil {
		s.t = int64(math.Round(t * float64(second)))
		s.v, err = strconv.ParseFloat(value, 64)
	}
	if a.err == nil {
		a.err = err
	}
	return s
}
