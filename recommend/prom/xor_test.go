package prom

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/tsdb/chunkenc"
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
		var want []sample
		s, jitter, changes := sample{random.Int64N(1 << 41), 1}, int64(1)<<random.IntN(24), random.IntN(4)
		for range random.IntN(130) {
			s.t += minute + []int64{0, jitter, random.Int64N(jitter)}[random.IntN(1+int(seed%3))]
			if random.IntN(3) < changes {
				s.v = []float64{s.v + 1, random.Float64(), math.Float64frombits(random.Uint64())}[random.IntN(changes)]
			}
			appender.Append(0, s.t, s.v)
			want = append(want, s)
		}
		c, err := openXOR(chunk.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		got, err := c.appendAll(nil, &scratch)
		if err != nil || !slices.EqualFunc(got, want, func(a, b sample) bool { return a.t == b.t && math.Float64bits(a.v) == math.Float64bits(b.v) }) {
			t.Fatalf("seed %d: %v\ngot  %v\nwant %v", seed, err, got, want)
		}
		if c.unchanging() && !slices.Equal(stretches(c.appendOutline(nil)), stretches(want)) {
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
