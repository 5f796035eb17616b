// Package kept loads what earlier readings kept of a window, and saves what this one adds.
//
// There is a record for each workload, each namespace and the nodes, so a reading leaves alone what it was not asked for.
package kept

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom/internal/fold"
	"github.com/snug-k8s/snug/recommend/prom/internal/outline"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

const (
	// longestStall is how far back samples are expected while none arrives: well past the two hours that a remote writer can catch up on.
	longestStall = 6 * timeline.Hour
	// doubtRefresh replaces the cache's Refresh while data seems to be missing, so that a passing fault holds values only briefly.
	doubtRefresh = timeline.Hour
	// mostDropped is more than a server drops at once from a retention shorter than the window: a block is a tenth of that.
	mostDropped = 2 * timeline.Day
)

// A record is stored. Raise the version in package usagecache if its meaning changes, or the way that samples become columns.
type record struct {
	Times    times
	Outlines outline.Set
	Columns  *fold.Columns // of a workload
}

type times struct {
	// From and To are the time for which the record stands, and End that of its window.
	From, To, End int64
	// Short says that the server had nothing before From, and so may have dropped more since.
	Short bool
	// WholeEnd and WholeAt are the window's end and the clock's time when it was last read whole.
	WholeEnd, WholeAt int64
	Doubted           bool
}

// A Request says what a reading is for.
type Request struct {
	Workloads []size.WorkloadID
	Window    timeline.Window
	// Piece counts the pieces of a long window, from 0 for the newest.
	Piece  int
	ForNow bool
}

// A Past is what one attempt at a reading takes from a cache. The zero Past has nothing, and keeps nothing.
type Past struct {
	Replays outline.Replays
	Columns map[size.WorkloadID]*fold.Columns

	cache   *usagecache.Cache
	request Request
	now     int64
	// The nodes have the zero ID, and a namespace one with only that field.
	parts map[size.WorkloadID]*part
}

type part struct {
	replay *outline.Replay
	was    times
	// later says that the stored record is of a later window, and must stay.
	later bool
}

// Load reads the records that a request needs, but for those to ignore. ctx says what the usage is for.
func Load(ctx context.Context, cache *usagecache.Cache, q Request, ignore func(size.WorkloadID) bool) *Past {
	p := &Past{
		Replays: outline.Replays{Workloads: map[size.WorkloadID]*outline.Replay{}, Namespaces: map[string]*outline.Replay{}},
		Columns: map[size.WorkloadID]*fold.Columns{},
		cache:   cache, request: q, now: cache.Now().UnixMilli(), parts: map[size.WorkloadID]*part{},
	}
	replayOf := func(id size.WorkloadID) *outline.Replay {
		if p.parts[id] == nil {
			p.parts[id] = p.load(ctx, id, ignore(id))
		}
		return p.parts[id].replay
	}
	for _, id := range q.Workloads {
		p.Replays.Workloads[id], p.Replays.Namespaces[id.Namespace] = replayOf(id), replayOf(size.WorkloadID{Namespace: id.Namespace})
	}
	if q.Piece == 0 {
		p.Replays.Nodes = replayOf(size.WorkloadID{})
	}
	return p
}

func (p *Past) name(id size.WorkloadID) string {
	return fmt.Sprintf("%q %q %q %d %t", id.Namespace, id.Kind, id.Name, p.request.Piece, p.request.ForNow && id.Kind != "")
}

func (p *Past) load(ctx context.Context, id size.WorkloadID, ignore bool) *part {
	var (
		r    record
		span outline.Span
		w    = p.request.Window
	)
	if unpack(p.cache.Load(p.name(id)), &r) != nil {
		r, ignore = record{}, true
	}
	was := r.Times
	if was.Short {
		was.From += timeline.StepStart(min(2*max(w.End-was.End, 0), mostDropped))
	}
	if !ignore && !p.outdated(was) && (id.Kind == "" || r.Columns.Suit(ctx, id)) {
		span = outline.SpanOf(w, was.From, was.To)
	}
	if span == (outline.Span{}) {
		was.WholeEnd, was.WholeAt = w.End, p.now
	} else if r.Columns != nil {
		p.Columns[id] = r.Columns
	}
	return &part{replay: outline.NewReplay(r.Outlines, span), was: was, later: w.End < was.End && was.End <= p.now}
}

func (p *Past) outdated(was times) bool {
	age := max(p.request.Window.End-was.WholeEnd, p.now-was.WholeAt)
	return age >= p.cache.Refresh.Milliseconds() || was.Doubted && age >= doubtRefresh
}

// Changed returns the records that the server has contradicted. With a namespace go its workloads, whose pods it names.
// With a workload goes its namespace, which may lack the owner of a pod that has turned up.
func (p *Past) Changed() map[size.WorkloadID]bool {
	changed := map[size.WorkloadID]bool{}
	for id, x := range p.parts {
		if x.replay.Changed() || id.Kind != "" && p.Replays.Namespaces[id.Namespace].Changed() {
			changed[id], changed[size.WorkloadID{Namespace: id.Namespace}] = true, true
		}
	}
	return changed
}

// Save keeps a reading. The caller must know that every answer to it was whole.
func (p *Past) Save(ctx context.Context, folded fold.Workloads, usage map[size.WorkloadID]*recommend.Usage) {
	records, oldest, newest := map[size.WorkloadID]record{}, int64(math.MaxInt64), int64(0)
	for id, x := range p.parts {
		set, first, last := x.replay.Set()
		records[id], oldest, newest = record{Outlines: set}, min(oldest, first), max(newest, last)
	}
	doubted := map[size.WorkloadID]bool{}
	for id, u := range usage {
		if u.Partial != "" || slices.ContainsFunc(u.Gaps, fold.IsSilentContainer) {
			doubted[id], doubted[size.WorkloadID{Namespace: id.Namespace}] = true, true
		}
	}
	w := p.request.Window
	good := times{From: w.Start, End: w.End}
	if oldest > w.Start+timeline.MaxGap {
		good.From, good.Short = timeline.StepStart(min(oldest, w.End)), true
	}
	// While no sample arrives at all, they may be queued on their way.
	end := min(w.End, p.now)
	good.To = min(end, max(newest, end-longestStall)) - timeline.Lateness
	// A record that a cancelled run leaves out is read again.
	_ = parallel.Each(ctx, parallel.Cores(), slices.Collect(maps.Keys(records)), func(ctx context.Context, id size.WorkloadID) error {
		r, x := records[id], p.parts[id]
		if x.later || id == (size.WorkloadID{}) && len(r.Outlines.Log) == 0 {
			return nil
		}
		r.Times = good
		r.Times.WholeEnd, r.Times.WholeAt, r.Times.Doubted = x.was.WholeEnd, x.was.WholeAt, doubted[id]
		if folded[id] != nil {
			r.Columns = folded[id].Columns(ctx, id)
		}
		if data, err := pack(r); err == nil {
			p.cache.Save(p.name(id), data)
		}
		return nil
	})
}
