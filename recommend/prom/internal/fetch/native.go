package fetch

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// VictoriaMetrics does not promise to keep its native format, so whatever does not
// decode to the last byte is an error, after which the query API is used.
var errBadBlock = errors.New("a block that does not decode")

const (
	// maxNativeRows is eight times what VictoriaMetrics puts in a block.
	maxNativeRows  = 1 << 16
	maxNativeBlock = 2 * maxNativeRows * binary.MaxVarintLen64
)

// The encodings of a column, by their numbers in VictoriaMetrics' lib/encoding.
const (
	compressedSecondDifferences = iota + 1
	constantDifference
	constantValue
	compressedDifferences
	secondDifferences
	differences
)

// A nativeBlock has some samples of one series.
type nativeBlock struct {
	times, values nativeColumn
	lastTime      int64
	count         int
	exponent      int // of ten, for each value
}

type nativeColumn struct {
	first    int64
	encoding byte
	data     []byte
}

func openBlock(data []byte) (b nativeBlock, err error) {
	in := cursor{data: data}
	b.times.first, b.lastTime, b.values.first = in.varint(), in.varint(), in.varint()
	count, exponent := in.uvarint(), in.varint()
	b.times.encoding, b.values.encoding = in.byte(), in.byte()
	precision := in.byte()
	b.times.data, b.values.data = in.bytes(), in.bytes()
	// With -precisionBits, the times are rounded too.
	if in.failed || len(in.data) > 0 || count == 0 || count > maxNativeRows || precision != 64 {
		return b, errBadBlock
	}
	b.count, b.exponent = int(count), int(exponent)
	return b, nil
}

// A nativeDecoder keeps its buffers from one block to the next.
type nativeDecoder struct {
	times, values []int64
	text          []byte
	samples       []series.Sample
}

var decoderPool = sync.Pool{New: func() any { return new(nativeDecoder) }}

// series returns samples in order, until the next call. Blocks overlap where samples came late or twice,
// since an export is not de-duplicated.
func (d *nativeDecoder) series(encoded [][]byte, s *Selector) (_ []series.Sample, err error) {
	blocks := make([]nativeBlock, len(encoded))
	for i, data := range encoded {
		if blocks[i], err = openBlock(data); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(blocks, func(a, b nativeBlock) int { return cmp.Compare(a.times.first, b.times.first) })
	overlap := false
	for i := 1; i < len(blocks); i++ {
		overlap = overlap || blocks[i].times.first <= blocks[i-1].lastTime
	}
	outline := !overlap && s.detail() == stateChanges
	d.samples = d.samples[:0]
	for _, b := range blocks {
		if d.times, err = d.decode(d.times, b.times, b.count); err != nil {
			return nil, err
		}
		if d.values, err = d.decode(d.values, b.values, b.count); err != nil {
			return nil, err
		}
		if d.times[b.count-1] != b.lastTime {
			return nil, errBadBlock
		}
		from, _ := slices.BinarySearch(d.times, s.From)
		to, _ := slices.BinarySearch(d.times, s.To+1)
		if to <= from {
			continue
		}
		times, values := d.times[from:to], d.values[from:to]
		if outline && b.values.encoding == constantValue {
			times = outlineOf(times)
		}
		d.samples = appendDecimals(d.samples, times, values, b.exponent)
	}
	if overlap {
		return ordered(d.samples), nil
	}
	return d.samples, nil
}

// outlineOf keeps, in place, only enough times to show where there is a gap.
func outlineOf(times []int64) []int64 {
	kept := 1
	for i := 1; i < len(times); i++ {
		if i+1 == len(times) || times[i+1]-times[kept-1] > timeline.MaxGap {
			times[kept] = times[i]
			kept++
		}
	}
	return times[:kept]
}

func appendDecimals(samples []series.Sample, times, values []int64, exponent int) []series.Sample {
	// The two highest numbers stand for a stale marker and infinity.
	const special = math.MaxInt64 - 1
	up, down := math.Pow10(max(exponent, 0)), math.Pow10(max(-exponent, 0))
	samples = slices.Grow(samples, len(times))
	for i, t := range times {
		if values[i] < special {
			samples = append(samples, series.Sample{T: t, V: float64(values[i]) * up / down})
		}
	}
	return samples
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxNativeBlock))
})

// decode returns the numbers of a column, in place of those in a buffer.
func (d *nativeDecoder) decode(buffer []int64, c nativeColumn, count int) ([]int64, error) {
	if c.encoding == compressedDifferences || c.encoding == compressedSecondDifferences {
		z, err := zstdDecoder()
		if err == nil {
			d.text, err = z.DecodeAll(c.data, d.text[:0])
		}
		if err != nil {
			return nil, err
		}
		c.data = d.text
	}
	numbers := slices.Grow(buffer[:0], count)[:count]
	numbers[0] = c.first
	var (
		constant [1]int64
		whole    bool
	)
	switch c.encoding {
	case constantValue, constantDifference:
		whole = c.encoding == constantValue && len(c.data) == 0 || c.encoding == constantDifference && readVarints(constant[:], c.data)
		for i := range numbers {
			numbers[i] = c.first + int64(i)*constant[0]
		}
	case differences, compressedDifferences:
		whole = readVarints(numbers[1:], c.data)
		accumulate(numbers)
	case secondDifferences, compressedSecondDifferences:
		whole = readVarints(numbers[1:], c.data)
		accumulate(numbers[1:])
		accumulate(numbers)
	}
	if !whole {
		return nil, errBadBlock
	}
	return numbers, nil
}

// readVarints reports whether data has as many numbers as it was to fill in.
func readVarints(numbers []int64, data []byte) bool {
	for i := range numbers {
		v, n := protowire.ConsumeVarint(data)
		if n < 0 {
			return false
		}
		numbers[i], data = protowire.DecodeZigZag(v), data[n:]
	}
	return len(data) == 0
}

// accumulate replaces each number with the sum up to it.
func accumulate(numbers []int64) {
	var sum int64
	for i, n := range numbers {
		sum += n
		numbers[i] = sum
	}
}

// unescape gives back the three bytes that the encoding of labels reserves.
var unescape = strings.NewReplacer("\x000", "\x00", "\x001", "\x01", "\x002", "\x02")

// nativeLabels reads the metric's name, and then each label's name and value. All end in the byte 1.
func nativeLabels(encoded string) (series.Labels, error) {
	parts := strings.Split(encoded, "\x01")
	if len(parts)%2 != 0 || parts[len(parts)-1] != "" {
		return nil, errBadBlock
	}
	l := series.Labels{"__name__": parts[0]}
	for pair := range slices.Chunk(parts[1:len(parts)-1], 2) {
		l[unescape.Replace(pair[0])] = unescape.Replace(pair[1])
	}
	return l, nil
}

// A cursor reads from the front of some bytes. Past their end it gives zeros, and has failed.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.failed = true
		return 0
	}
	c.data = c.data[n:]
	return v
}

func (c *cursor) varint() int64 { return protowire.DecodeZigZag(c.uvarint()) }

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.failed = true
		return []byte{0}
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) byte() byte { return c.take(1)[0] }

// bytes reads a length, and that many.
func (c *cursor) bytes() []byte { return c.take(c.uvarint()) }
