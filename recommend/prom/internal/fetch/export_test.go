package fetch

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

func varints(numbers ...int64) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendVarint(data, n)
	}
	return data
}

func (b nativeBlock) encode() []byte {
	data := binary.AppendUvarint(varints(b.times.first, b.lastTime, b.values.first), uint64(b.count))
	data = append(binary.AppendVarint(data, int64(b.exponent)), b.times.encoding, b.values.encoding, 64)
	for _, c := range []nativeColumn{b.times, b.values} {
		data = append(binary.AppendUvarint(data, uint64(len(c.data))), c.data...)
	}
	return data
}

// exported returns an export of one series.
func exported(t *testing.T, blocks ...[]byte) []byte {
	text := make([]byte, 16)
	for _, block := range blocks {
		for _, field := range [][]byte{[]byte("m\x01pod\x01a\x001b\x01"), block} {
			text = append(binary.BigEndian.AppendUint32(text, uint32(len(field))), field...)
		}
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(text)
	expect.NoError(t, errors.Join(err, w.Close()))
	return compressed.Bytes()
}

func TestAnExportIsWholeOrAnError(t *testing.T) {
	var body []byte
	victoria := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "VictoriaMetrics/native")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(body) // the client may be gone
	}))
	defer victoria.Close()
	server, err := NewServer(victoria.URL, nil, nil)
	expect.NoError(t, err)
	read := func(answer []byte) (got []series.Sample, err error) {
		body = answer
		err = export{server}.read(t.Context(), []Selector{{Metric: "m", From: 20, To: 100}}, func(l series.Labels, s []series.Sample) {
			expect.Equal(t, l, series.Labels{"__name__": "m", "pod": "a\x01b"})
			got = append(got, s...)
		})
		return got, err
	}
	z, err := zstd.NewWriter(nil)
	expect.NoError(t, err)
	const stale = math.MaxInt64 - 1
	blocks := [][]byte{
		nativeBlock{nativeColumn{50, secondDifferences, varints(10, 5)}, nativeColumn{7, differences, varints(1, stale-8)}, 75, 3, 0}.encode(),
		nativeBlock{nativeColumn{10, constantDifference, varints(10)}, nativeColumn{15, constantValue, nil}, 30, 3, -1}.encode(),
		nativeBlock{nativeColumn{30, differences, varints(10)}, nativeColumn{2, compressedDifferences, z.EncodeAll(varints(1), nil)}, 40, 2, 2}.encode(),
	}
	whole := exported(t, blocks...)
	got, err := read(whole)
	expect.NoError(t, err)
	expect.Equal(t, got, []series.Sample{{T: 20, V: 1.5}, {T: 30, V: 200}, {T: 40, V: 300}, {T: 50, V: 7}, {T: 60, V: 8}})

	bad := [][]byte{exported(t, append(blocks[1], 0))}
	for cut := range len(whole) {
		bad = append(bad, whole[:cut])
	}
	for cut := range len(blocks[0]) {
		bad = append(bad, exported(t, blocks[0][:cut]))
	}
	for n, answer := range bad {
		if _, err := read(answer); !errors.Is(err, ErrBrokeOff) {
			t.Errorf("answer %d: %v", n, err)
		}
	}
}
