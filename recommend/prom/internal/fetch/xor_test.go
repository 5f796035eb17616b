package fetch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

func TestXORDecodesWhatPrometheusEncodes(t *testing.T) {
	var scratch []byte
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		chunk := chunkenc.NewXORChunk()
		appender, err := chunk.Appender()
		if err != nil {
			t.Fatal(err)
		}
		var want []series.Sample
		s, jitter, changes := series.Sample{T: random.Int64N(1 << 41), V: 1}, int64(1)<<random.IntN(24), random.IntN(4)
		for range random.IntN(130) {
			s.T += timeline.Minute + []int64{0, jitter, random.Int64N(jitter)}[random.IntN(1+int(seed%3))]
			if random.IntN(3) < changes {
				s.V = []float64{s.V + 1, random.Float64(), math.Float64frombits(random.Uint64())}[random.IntN(changes)]
			}
			appender.Append(0, s.T, s.V)
			want = append(want, s)
		}
		c, err := openXOR(chunk.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		got, err := c.appendAll(nil, &scratch)
		if err != nil || !slices.EqualFunc(got, want, sameSample) {
			t.Fatalf("seed %d: %v\ngot  %v\nwant %v", seed, err, got, want)
		}
		if c.unchanging() && !slices.Equal(timeline.Intervals(c.appendOutline(nil)), timeline.Intervals(want)) {
			t.Fatalf("seed %d: the outline differs from %v", seed, want)
		}
		if len(c.bits) > 2 {
			c.bits = c.bits[:random.IntN(len(c.bits)-2)]
			if _, err := c.appendAll(nil, &scratch); err == nil {
				t.Fatalf("seed %d: a cut chunk decodes", seed)
			}
		}
	}
}

func sameSample(a, b series.Sample) bool {
	return a.T == b.T && math.Float64bits(a.V) == math.Float64bits(b.V)
}

func encodeXOR(t testing.TB, samples []series.Sample) []byte {
	chunk := chunkenc.NewXORChunk()
	appender, err := chunk.Appender()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range samples {
		appender.Append(0, s.T, s.V)
	}
	return chunk.Bytes()
}

func decodeXOR(data []byte) ([]series.Sample, error) {
	c, err := openXOR(data)
	if err != nil {
		return nil, err
	}
	return c.appendAll(nil, new([]byte))
}

func decodeWithChunkenc(data []byte) ([]series.Sample, error) {
	s := chunkedSeries{buffers: new(buffers)}
	err := s.addOtherChunk(chunkenc.EncXOR, data)
	return s.samples, err
}

func FuzzXORDecodesAsChunkencDoes(f *testing.F) {
	f.Add(encodeXOR(f, []series.Sample{{T: 0, V: 1}, {T: timeline.Minute, V: 1}, {T: 2 * timeline.Minute, V: 1}}))
	f.Add(encodeXOR(f, []series.Sample{
		{T: -5, V: 0.1}, {T: 7, V: math.NaN()}, {T: 9000, V: 3},
		{T: 90_000, V: 2}, {T: 700_000, V: -1e300}, {T: 1 << 50, V: 0},
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodeXOR(data) // No input may make it panic.
		if len(data) < 2 {
			return
		}
		// Some bits have no meaning in the format, so the two are compared on what the encoder makes of the samples.
		samples, _ := decodeWithChunkenc(data)
		data = encodeXOR(t, samples)
		want, err := decodeWithChunkenc(data)
		if err != nil {
			t.Fatal(err)
		}
		got, err := decodeXOR(data)
		if err != nil || !slices.EqualFunc(got, want, sameSample) {
			t.Fatalf("%v\ngot  %v\nwant %v", err, got, want)
		}
	})
}
