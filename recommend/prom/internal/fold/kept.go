package fold

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom/internal/outline"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// Columns are the amounts that a workload's pods used, which outlines lack. They are stored.
type Columns struct {
	Start      int64
	Containers map[string]ContainerColumns
	// PodSum and WholeRSS say that those were not left out.
	PodSum, WholeRSS bool
}

// ContainerColumns have the bytes of each step's value, the lowest first.
type ContainerColumns struct {
	CPU, Memory, RSS, Throttled, Pods []byte
	// Boost is the cpu.boost that CPU leaves out.
	Boost int64
}

// Columns returns what a later reading needs of the workload, beside the outlines.
func (w *Workload) Columns(ctx context.Context, id size.WorkloadID) *Columns {
	c := &Columns{
		Start: w.Window.Start, Containers: map[string]ContainerColumns{}, PodSum: containerusage.NeedsPodSum(ctx, id), WholeRSS: w.wholeRSS,
	}
	for name, wc := range w.containers {
		if name == size.PodLevel && !c.PodSum {
			continue
		}
		h := &wc.history
		own := ContainerColumns{
			CPU: pack(h.CPU), Memory: pack(h.Memory), Throttled: pack(h.Throttled), Pods: pack(h.Pods),
			Boost: containerusage.BoostsOf(ctx)(id, name),
		}
		if c.WholeRSS {
			own.RSS = pack(h.RSS)
		}
		c.Containers[name] = own
	}
	return c
}

func pack[E float32 | uint16](values []E) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // It fails only for types of no fixed size.
	return data
}

// Suit reports whether the columns, which may be nil, were made for what a context asks of a workload.
func (c *Columns) Suit(ctx context.Context, id size.WorkloadID) bool {
	if c == nil || !c.PodSum && containerusage.NeedsPodSum(ctx, id) {
		return false
	}
	for name, own := range c.Containers {
		if own.Boost != containerusage.BoostsOf(ctx)(id, name) {
			return false
		}
	}
	return true
}

// step returns the bytes of the value at a time, or nil.
func (c *Columns) step(column []byte, width int, t int64) []byte {
	if at := int((t-c.Start)/timeline.Step) * width; at >= 0 && at+width <= len(column) {
		return column[at : at+width]
	}
	return nil
}

// restore puts the kept values in place of those that outlines gave, from one time until before another.
func (c *Columns) restore(into recommend.Series, w timeline.Window, column []byte, from, to int64) {
	for t, i := from, w.Index(from); into != nil && t < to; t, i = t+timeline.Step, i+1 {
		into[i] = float32(math.NaN())
		if value := c.step(column, 4, t); value != nil {
			into[i] = math.Float32frombits(binary.LittleEndian.Uint32(value))
		}
	}
}

// samePods reports whether as many pods ran a container in each step of a span as when the columns were made.
// If not, a pod has turned up late or has changed hands.
func (c *Columns) samePods(w *Workload, container string, span outline.Span) bool {
	kept, wc := c.Containers[container].Pods, w.containers[container]
	for t := span.RatesFrom; t < span.To && container != size.PodLevel; t += timeline.Step {
		var was, is uint16
		if value := c.step(kept, 2, t); value != nil {
			was = binary.LittleEndian.Uint16(value)
		}
		if wc != nil {
			is = wc.history.Pods[w.Window.Index(t)]
		}
		if was != is {
			return false
		}
	}
	return true
}

// restoreColumns gives each workload its kept amounts, but for the RSS.
func (rd *Reading) restoreColumns() {
	for id, c := range rd.options.Columns {
		w, replay := rd.Workloads[id], rd.options.Replays[id]
		span, same := replay.Span, true
		for name, wc := range w.containers {
			h, own := &wc.history, c.Containers[name]
			c.restore(h.CPU, w.Window, own.CPU, span.RatesFrom-outline.Margin, span.To+outline.Margin)
			c.restore(h.Throttled, w.Window, own.Throttled, span.RatesFrom-outline.Margin, span.To+outline.Margin)
			c.restore(h.Memory, w.Window, own.Memory, span.From, span.To)
			same = same && c.samePods(w, name, span)
		}
		for name := range c.Containers {
			same = same && (w.containers[name] != nil || c.samePods(w, name, span))
		}
		if !same {
			replay.MarkChanged()
		}
	}
}

// restoreRSS leaves alone the workloads whose older RSS is not wanted, or was not kept and so has been read.
func (rd *Reading) restoreRSS() {
	for id, c := range rd.options.Columns {
		w, span := rd.Workloads[id], rd.options.Replays[id].Span
		for name, wc := range w.containers {
			if w.wholeRSS && c.WholeRSS {
				c.restore(wc.history.RSS, w.Window, c.Containers[name].RSS, span.From, span.To)
			}
		}
	}
}
