package outline

import (
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

func TestAReplayGivesBackTheLastAnswerToEachAsk(t *testing.T) {
	const day = timeline.Day
	q := &Query{what: "owners"}
	first := NewReplay(Set{}, Span{})
	about := func(pod string) *ask { return &ask{Subject: Subject{Pod: pod}, query: q} }
	l := series.Labels{"pod": "a", "uid": "1"}
	first.take(about("a"))
	first.put(about("a"), series.Labels{"pod": "a", "uid": "0"}, []timeline.Interval{{From: day, To: 2 * day}})
	first.take(about("a"))
	first.take(about("silent"))
	first.put(about("a"), l, []timeline.Interval{{From: day, To: 2 * day, Value: 0.5}})
	first.put(about("a"), l, []timeline.Interval{{From: 2*day + 1, To: 3 * day, Value: 0.5}, {From: 4 * day, To: 4 * day, Value: 2}})
	set, from, to := first.Set()
	expect.Equal(t, []int64{from, to}, []int64{day, 4 * day})

	second := NewReplay(set, Span{From: day, To: 4 * day})
	found, kept := second.take(about("a"))
	expect.Equal(t, kept && len(found) == 1, true)
	expect.Equal(t, found[l.Key()].outline, []timeline.Interval{{From: day, To: 3 * day, Value: 0.5}, {From: 4 * day, To: 4 * day, Value: 2}})
	found, kept = second.take(about("silent"))
	expect.Equal(t, kept && len(found) == 0, true)
	_, kept = second.take(about("new"))
	expect.Equal(t, kept, false)
}
