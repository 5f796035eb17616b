package recommend

import (
	"math"
)

// A float's exponent and first six fraction bits make buckets at most 1.6% wide,
// without a logarithm or a sort. They span 2^-10 to 2^10 cores.
const (
	bucketShift = 23 - 6
	firstBucket = (127 - 10) << 6
	buckets     = 20 << 6
)

type histogram struct {
	weight [buckets]float64
	top    [buckets]float32
	total  float64
}

func (h *histogram) add(v float32, weight float64) {
	const signBit = 1 << 31 // set in -0
	i := min(max(int(math.Float32bits(v)&^signBit>>bucketShift)-firstBucket, 0), buckets-1)
	h.weight[i] += weight
	h.total += weight
	if v > h.top[i] {
		h.top[i] = v
	}
}

// quantile returns the highest sample in the bucket that holds the quantile.
func (h *histogram) quantile(q float64) float64 {
	left := q * h.total
	for i := range h.weight {
		if left -= h.weight[i]; left <= 0 {
			return float64(h.top[i])
		}
	}
	return 0
}
