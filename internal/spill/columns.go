package spill

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"
	"unsafe"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
)

// A day is a [recommend.Day] without a pointer.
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

// split returns usage without its columns, and those as bytes.
func split(u *recommend.Usage) (brief *recommend.Usage, columns []byte) {
	brief, histories := copyOf(u)
	for _, h := range histories {
		for _, s := range seriesOf(h) {
			columns, *s = put(columns, *s), nil
		}
		columns, h.Pods = put(columns, h.Pods), nil
		columns, h.Days = put(columns, convert.Slice(h.Days, fromDay)), nil
	}
	return brief, columns
}

// join undoes split.
func join(brief *recommend.Usage, columns []byte) *recommend.Usage {
	u, histories := copyOf(brief)
	for _, h := range histories {
		for _, s := range seriesOf(h) {
			*s = take[float32](&columns)
		}
		h.Pods = take[uint16](&columns)
		h.Days = convert.Slice(take[day](&columns), day.day)
	}
	return u
}

type pointerFree interface{ float32 | uint16 | day }

// memoryOf lets values be copied as they are, since only this process reads them again. Package binary takes a tenth of a plan's time.
func memoryOf[T pointerFree](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func put[T pointerFree](data []byte, values []T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(values))), memoryOf(values)...)
}

func take[T pointerFree](data *[]byte) (values []T) {
	count, n := binary.Uvarint(*data)
	if count > 0 {
		values = make([]T, count)
	}
	*data = (*data)[n+copy(memoryOf(values), (*data)[n:]):]
	return values
}
