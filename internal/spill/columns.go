package spill

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/golang/snappy"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
)

// A day is a [recommend.Day] of a fixed size.
type day struct {
	Start                                                int64
	Covered                                              time.Duration
	CPU, BusiestHour, Memory, RSS, TotalCPU, TotalMemory float32
}

func fromDay(d recommend.Day) day {
	return day{d.Start.UnixMilli(), d.Covered, d.CPU, d.BusiestHour, d.Memory, d.RSS, d.TotalCPU, d.TotalMemory}
}

func (d day) day() recommend.Day {
	return recommend.Day{
		Start: time.UnixMilli(d.Start).UTC(), Covered: d.Covered, CPU: d.CPU, BusiestHour: d.BusiestHour,
		Memory: d.Memory, RSS: d.RSS, TotalCPU: d.TotalCPU, TotalMemory: d.TotalMemory,
	}
}

// copyOf returns a copy of usage whose histories are its own, and those in a fixed order.
func copyOf(u *recommend.Usage) (*recommend.Usage, []*recommend.History) {
	u = new(*u)
	u.Containers = maps.Clone(u.Containers)
	var histories []*recommend.History
	for _, name := range slices.Sorted(maps.Keys(u.Containers)) {
		if u.Containers[name] == nil {
			continue
		}
		h := new(*u.Containers[name])
		if h.Health != nil {
			h.Health = new(*h.Health)
		}
		u.Containers[name], histories = h, append(histories, h)
	}
	return u, histories
}

func seriesOf(h *recommend.History) []*recommend.Series {
	all := []*recommend.Series{&h.CPU, &h.Memory, &h.RSS, &h.Throttled}
	if h.Health != nil {
		all = append(all, &h.Health.Pressure)
	}
	return all
}

// split returns usage without its columns, and those packed. Snappy takes out the runs, as of pod counts and gaps, at almost no cost.
func split(u *recommend.Usage) (brief *recommend.Usage, packed []byte) {
	brief, histories := copyOf(u)
	var data []byte
	for _, h := range histories {
		for _, s := range seriesOf(h) {
			data, *s = put(data, []float32(*s)), nil
		}
		data, h.Pods = put(data, h.Pods), nil
		data, h.Days = put(data, convert.Slice(h.Days, fromDay)), nil
	}
	return brief, bytes.Clone(snappy.Encode(nil, data)) // Encode leaves room for the worst case.
}

// join undoes split.
func join(brief *recommend.Usage, packed []byte) (*recommend.Usage, error) {
	data, err := snappy.Decode(nil, packed)
	u, histories := copyOf(brief)
	c := &cursor{data, err}
	for _, h := range histories {
		for _, s := range seriesOf(h) {
			*s = take[float32](c)
		}
		h.Pods, h.Days = take[uint16](c), convert.Slice(take[day](c), day.day)
	}
	if c.err != nil {
		return nil, fmt.Errorf("the temporary file of usage is damaged: %w", c.err)
	}
	return u, nil
}

type fixedSize interface{ float32 | uint16 | day }

func put[T fixedSize](data []byte, values []T) []byte {
	data = binary.NativeEndian.AppendUint32(data, uint32(len(values)))
	data, _ = binary.Append(data, binary.NativeEndian, values) // It fails only for a type of no fixed size.
	return data
}

// A cursor is the data that is still to be read, and the first failure.
type cursor struct {
	data []byte
	err  error
}

func (c *cursor) decode(into any) {
	if c.err == nil {
		var n int
		n, c.err = binary.Decode(c.data, binary.NativeEndian, into)
		c.data = c.data[n:]
	}
}

func take[T fixedSize](c *cursor) []T {
	var count uint32
	if c.decode(&count); count == 0 {
		return nil
	}
	values := make([]T, min(int(count), len(c.data)))
	c.decode(values)
	return values
}
