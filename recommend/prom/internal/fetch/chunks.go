package fetch

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

// chunkedSeries decodes messages that have labels and chunks. It holds one series at a time, which may span several.
type chunkedSeries struct {
	*buffers
	openChunk func(message []byte) (chunkenc.Encoding, []byte, error)
	visit     Visitor
	// knownLabels are by their encoding. Most repeat from one series to the next.
	knownLabels map[string][2]string

	// The series under way.
	selector *Selector
	labels   series.Labels
	outline  bool
}

// buffers grow to the size of a series, and so are kept from one request to the next.
type buffers struct {
	message, scratch []byte
	samples          []series.Sample
}

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// newChunkedSeries must be followed by release.
func newChunkedSeries(openChunk func([]byte) (chunkenc.Encoding, []byte, error), visit Visitor) *chunkedSeries {
	return &chunkedSeries{buffers: bufferPool.Get().(*buffers), openChunk: openChunk, visit: visit, knownLabels: map[string][2]string{}}
}

func (s *chunkedSeries) release() {
	s.samples = s.samples[:0]
	bufferPool.Put(s.buffers)
}

// addSeries reads a message whose fields have the same numbers in Prometheus and in Thanos.
func (s *chunkedSeries) addSeries(sent bundle, message []byte) error {
	const labelsField, chunksField = 1, 2
	l := make(series.Labels, len(s.labels))
	err := eachField(message, func(field protowire.Number, data []byte) error {
		if field != labelsField {
			return nil
		}
		return s.addLabel(l, data)
	})
	if err != nil {
		return err
	}
	asked := sent.selectorOf(l)
	if asked == nil {
		return errors.New("a series of a metric that was not asked for")
	}
	if asked != s.selector || !maps.Equal(l, s.labels) {
		s.flush()
		s.selector, s.labels, s.outline = asked, l, asked.detail() == stateChanges
	}
	return eachField(message, func(field protowire.Number, data []byte) error {
		if field != chunksField {
			return nil
		}
		encoding, data, err := s.openChunk(data)
		if err != nil {
			return err
		}
		return s.addChunk(encoding, data)
	})
}

func (s *chunkedSeries) addLabel(l series.Labels, message []byte) error {
	pair, known := s.knownLabels[string(message)]
	if !known {
		var label prompb.Label
		if err := label.Unmarshal(message); err != nil {
			return err
		}
		pair = [2]string{label.Name, label.Value}
		s.knownLabels[string(message)] = pair
	}
	l[pair[0]] = pair[1]
	return nil
}

// flush puts the samples in order, since chunks can overlap, as those of a sidecar and of its bucket do.
func (s *chunkedSeries) flush() {
	if len(s.samples) == 0 {
		return
	}
	if kept := s.selector.keepUsable(ordered(s.samples)); len(kept) > 0 {
		s.visit(s.labels, kept)
	}
	s.samples = s.samples[:0]
}

func (s *chunkedSeries) addChunk(encoding chunkenc.Encoding, data []byte) error {
	if len(data) < 2 { // Every encoding begins with the number of samples.
		return errBadChunk
	}
	if encoding != chunkenc.EncXOR {
		return s.addOtherChunk(encoding, data)
	}
	c, err := openXOR(data)
	inRange := s.selector.From <= c.first.T && c.first.T+int64(c.count-1)*c.interval <= s.selector.To
	switch {
	case err != nil:
	case s.outline && inRange && c.unchanging():
		s.samples = c.appendOutline(s.samples)
	default:
		s.samples, err = c.appendAll(s.samples, &s.scratch)
	}
	return err
}

func (s *chunkedSeries) addOtherChunk(encoding chunkenc.Encoding, data []byte) error {
	chunk, err := chunkenc.FromData(encoding, data)
	if err != nil {
		return err
	}
	it := chunk.Iterator(nil)
	for it.Next() == chunkenc.ValFloat {
		t, v := it.At()
		s.samples = append(s.samples, series.Sample{T: t, V: v})
	}
	return it.Err()
}

// ordered sorts samples by time, and keeps the highest of those at one time.
func ordered(samples []series.Sample) []series.Sample {
	for i := 1; i < len(samples); i++ {
		if samples[i].T <= samples[i-1].T {
			slices.SortFunc(samples, func(a, b series.Sample) int { return cmp.Or(cmp.Compare(a.T, b.T), cmp.Compare(b.V, a.V)) })
			return slices.CompactFunc(samples, func(a, b series.Sample) bool { return a.T == b.T })
		}
	}
	return samples
}
