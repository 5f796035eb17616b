package spill

import (
	"encoding/binary"
	"encoding/json"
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

func seriesOf(h *recommend.History) []*recommend.Series {
	all := []*recommend.Series{&h.CPU, &h.Memory, &h.RSS, &h.Throttled}
	if h.Health != nil {
		all = append(all, &h.Health.Pressure)
	}
	return all
}

// pack appends the JSON of some histories, but for their columns, which follow it.
func pack(data []byte, histories map[string]*recommend.History) ([]byte, error) {
	room := borrow(0)
	defer room.giveBack()
	columns := room.bytes
	histories = maps.Clone(histories)
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		if histories[name] == nil {
			continue
		}
		h := new(*histories[name])
		if h.Health != nil {
			h.Health = new(*h.Health)
		}
		for _, s := range seriesOf(h) {
			columns, *s = put(columns, *s), nil
		}
		columns, h.Pods = put(columns, h.Pods), nil
		columns, h.Days = put(columns, convert.Slice(h.Days, fromDay)), nil
		histories[name] = h
	}
	rest, err := json.Marshal(histories)
	room.bytes = columns
	return append(put(data, rest), columns...), err
}

func unpack(data []byte) (histories map[string]*recommend.History, _ error) {
	if err := json.Unmarshal(take[byte](&data), &histories); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		if h == nil {
			continue
		}
		for _, s := range seriesOf(h) {
			*s = take[float32](&data)
		}
		h.Pods = take[uint16](&data)
		h.Days = convert.Slice(take[day](&data), day.day)
	}
	return histories, nil
}

type pointerFree interface{ byte | uint16 | float32 | day }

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
