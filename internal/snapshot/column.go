package snapshot

import (
	"fmt"
	"math"

	"github.com/snug-k8s/snug/recommend"
)

// A column holds the lowest byte of every value, then the next, and so on.
// Neighbours share their high bytes, which then compress well.
type column []byte

const floatWidth, countWidth = 4, 2

func pack[T any](values []T, width int, bits func(T) uint32) column {
	c := make(column, len(values)*width)
	for i, v := range values {
		for plane := range width {
			c[plane*len(values)+i] = byte(bits(v) >> (8 * plane))
		}
	}
	return c
}

func unpack[T any](c column, width int, value func(uint32) T) []T {
	if len(c) == 0 {
		return nil
	}
	values := make([]T, len(c)/width)
	for i := range values {
		var bits uint32
		for plane := range width {
			bits |= uint32(c[plane*len(values)+i]) << (8 * plane)
		}
		values[i] = value(bits)
	}
	return values
}

func fromSeries(s recommend.Series) column { return pack(s, floatWidth, math.Float32bits) }

func (c column) series() recommend.Series { return unpack(c, floatWidth, math.Float32frombits) }

func fromCounts(counts []uint16) column {
	return pack(counts, countWidth, func(n uint16) uint32 { return uint32(n) })
}

func (c column) counts() []uint16 {
	return unpack(c, countWidth, func(bits uint32) uint16 { return uint16(bits) })
}

// check accepts a column that is absent or has a value for each step.
func (c column) check(steps, width int) error {
	if len(c) != 0 && (len(c)%width != 0 || len(c)/width != steps) {
		return fmt.Errorf("a column of %d bytes cannot hold %d steps", len(c), steps)
	}
	return nil
}
