package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/internal/terminal"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

const (
	// smallestRange is where halving the time ends, and halving the pods begins.
	smallestRange = timeline.Hour
	// piece bounds an answer about objects whose number is not known beforehand.
	piece = 2 * timeline.Day
)

// queryAPI reads through /api/v1/query, which every back end has.
type queryAPI struct {
	server   *Server
	spelling *spelling
	// slowTimes says that the server cannot give the times of samples at a fair cost. See [queryAPI.readTimes].
	slowTimes atomic.Bool

	mu       sync.Mutex
	warnings []string
}

// NewQueryAPI returns a source that sends queries. The workloads say how their kinds are spelled.
func NewQueryAPI(s *Server, workloads []size.WorkloadID) Source {
	return &queryAPI{server: s, spelling: newSpelling(workloads)}
}

func (*queryAPI) MaxText() int { return MaxQueryText }

func (q *queryAPI) Partial() string {
	if len(q.warnings) == 0 {
		return ""
	}
	return fmt.Sprintf("Prometheus warned: %.200s", slices.Min(q.warnings))
}

func (q *queryAPI) read(ctx context.Context, selectors []Selector, visit Visitor) error {
	times := scrapeTimes{}
	for _, s := range selectors {
		length := s.To - s.From + 1
		if s.InPieces {
			length = piece
		}
		for from := s.From; from <= s.To; from += length {
			part := s.Between(from, min(from+length-1, s.To))
			if err := q.readPiece(ctx, part, timeline.StepStart(s.To-timeline.Lag), times, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *queryAPI) readRaw(ctx context.Context, s Selector, visit Visitor) error {
	found := matrix{}
	if err := q.query(ctx, query{Selector: s}, found); err != nil {
		return err
	}
	found.visit(s, visit)
	return nil
}

// A query asks for a selector's samples in some form.
type query struct {
	Selector
	form form
}

// A form is the samples themselves, or one value for each step, dated at the step's end.
type form int

const (
	rawSamples form = iota
	// reduced is what the metric's detail needs.
	reduced
	// lastValues and lastTimes are of the last sample up to the step's end, that included.
	lastValues
	lastTimes
)

// text is an instant query. A subquery, unlike query_range, always runs on the
// clock's own steps, has no cap of 11,000 points, and no front end realigns it.
func (q query) text() (promQL string, at int64) {
	const stepSeconds = timeline.Step / timeline.Second
	length, at := q.To-q.From+1, q.To+1
	switch d := q.detail(); {
	case q.form == rawSamples:
		return fmt.Sprintf("%s[%dms]", q.Selector, length), q.To
	case q.form == lastValues:
		return fmt.Sprintf("last_over_time(%s[%ds])[%ds:%[2]ds]", q.Selector, stepSeconds, length/timeline.Second), at
	case q.form == lastTimes:
		return fmt.Sprintf("timestamp(%s)[%ds:%ds]", q.Selector, length/timeline.Second, stepSeconds), at
	case d == stateChanges && q.Lasting:
		// A look at each step's end costs less than half as much, but could miss a short life.
		return fmt.Sprintf("(%s offset 1ms)[%ds:%ds]", q.Selector, length/timeline.Second, stepSeconds), at
	}
	return fmt.Sprintf("max_over_time(%s[%ds] offset 1ms)[%ds:%[2]ds]", q.Selector, stepSeconds, length/timeline.Second), at
}

// bounds leave out the point on a range's left edge, which only some servers send.
func (q *query) bounds() (earliest, latest int64) {
	if q.form != rawSamples {
		return q.From + timeline.Step, q.To + timeline.Step
	}
	return q.From, q.To
}

// query halves what it asks for as long as the server finds it too large.
func (q *queryAPI) query(ctx context.Context, whole query, into matrix) error {
	err := q.send(ctx, whole, into)
	refused, ok := errors.AsType[*queryError](err)
	if !ok {
		return err
	}
	halves := whole.halveNames()
	if whole.To-whole.From >= smallestRange && (!refused.aboutText() || halves == nil) {
		middle := timeline.StepStart((whole.From + whole.To) / 2)
		halves = []Selector{whole.Between(whole.From, middle-1), whole.Between(middle, whole.To)}
	}
	if halves == nil {
		return fmt.Errorf("the query for %s was refused: %w: see the server's query limits", whole.Metric, refused)
	}
	for _, half := range halves {
		if err := q.query(ctx, query{half, whole.form}, into); err != nil {
			return err
		}
	}
	return nil
}

func (q *queryAPI) send(ctx context.Context, what query, into matrix) error {
	text, at := what.text()
	resp, err := q.server.post(ctx, text, at)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	a := answer{query: what, spelling: q.spelling, into: into}
	if err := a.read(resp.Body); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody) // so that the connection is used again
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, warning := range a.allWarnings() {
		q.warnings = append(q.warnings, terminal.Line(secret.Sent(resp.Request).Hide(warning)))
	}
	return nil
}
