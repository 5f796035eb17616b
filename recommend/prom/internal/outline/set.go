package outline

import (
	"encoding/binary"
	"math"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A Set has the outlines of the series about one workload's pods, a namespace or the nodes. It is stored.
type Set struct {
	// Symbols are the names and values of labels, and what was asked.
	Symbols []string
	// Log has an entry for each ask, and later one for each of its series. A pod has about twenty asks,
	// most without any series, and as [Set.Series] those would take most of a reading's memory.
	Log []byte
	// Series are by pod and what was asked, as the log gives them. An entry without any says that the server had none.
	Series map[string][]Series
}

// A Series is the outline of one series, or of a piece of it.
type Series struct {
	Labels  []uint32 // in Symbols, each name before its value
	Outline []timeline.Interval
}

func seriesKey(pod, what string) string { return pod + " " + what }

// A writer fills a set's log. An entry has the pod, what was asked, the labels and the outline, each list after its length.
type writer struct {
	Set
	symbols map[string]int64
}

// write adds a series or, without an outline, an ask. That replaces the earlier series of the same ask.
func (w *writer) write(pod, what string, l series.Labels, outline []timeline.Interval) {
	w.symbol(pod)
	w.symbol(what)
	w.number(int64(2 * len(l)))
	for name, value := range l {
		w.symbol(name)
		w.symbol(value)
	}
	w.number(int64(len(outline)))
	var last int64
	for _, s := range outline {
		w.number(s.From - last)
		w.number(s.To - s.From)
		w.Log, last = binary.LittleEndian.AppendUint64(w.Log, math.Float64bits(s.Value)), s.To
	}
}

func (w *writer) number(n int64) { w.Log = binary.AppendVarint(w.Log, n) }

func (w *writer) symbol(text string) {
	n, known := w.symbols[text]
	if !known {
		n = int64(len(w.Symbols))
		w.symbols[text], w.Symbols = n, append(w.Symbols, text)
	}
	w.number(n)
}

// unpack turns the log into Series. A store gives a record back exactly as it was saved, so it checks nothing.
func (s *Set) unpack() {
	if s.Log == nil {
		return
	}
	log := s.Log
	s.Log, s.Series = nil, map[string][]Series{}
	number := func() int64 {
		n, length := binary.Varint(log)
		log = log[length:]
		return n
	}
	for len(log) > 0 {
		key := seriesKey(s.Symbols[number()], s.Symbols[number()])
		x := Series{Labels: make([]uint32, number())}
		for i := range x.Labels {
			x.Labels[i] = uint32(number())
		}
		x.Outline = make([]timeline.Interval, number())
		var last int64
		for i := range x.Outline {
			from := last + number()
			last = from + number()
			x.Outline[i] = timeline.Interval{From: from, To: last, Value: math.Float64frombits(binary.LittleEndian.Uint64(log))}
			log = log[8:]
		}
		if len(x.Outline) == 0 {
			s.Series[key] = nil
		} else {
			s.Series[key] = append(s.Series[key], x)
		}
	}
}
