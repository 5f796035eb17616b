package prom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/internal/stats"
	"github.com/snug-k8s/snug/recommend/prom/internal/fold"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// overlap is how far each piece of a long window reaches into the next, so that every hour is whole in one of them.
const overlap = timeline.Hour

// earlier is what is kept of a workload's usage before the newest [recommend.Window].
type earlier struct {
	days  map[string]stats.Days // by container
	kills map[string][]recommend.OOMKill
	gaps  []recommend.Gap
}

func (r *Reader) windowOf(ctx context.Context, id size.WorkloadID) time.Duration {
	return max(r.options.Window, containerusage.WindowOf(ctx, id), recommend.Window)
}

// readWhole is read, with the earlier days of the workloads that have a long window.
// Those come first and one piece at a time, so that no more steps are in memory at once than for the default window.
func (r *Reader) readWhole(ctx context.Context, q request) (result, error) {
	byWindow, all := map[time.Duration][]size.WorkloadID{}, map[size.WorkloadID]*earlier{}
	for _, id := range q.workloads {
		if window := r.windowOf(ctx, id); window > recommend.Window && all[id] == nil {
			byWindow[window] = append(byWindow[window], id)
			all[id] = &earlier{days: map[string]stats.Days{}, kills: map[string][]recommend.OOMKill{}}
		}
	}
	for window, workloads := range byWindow {
		r.readEarlier(ctx, workloads, q.window, window, all)
	}
	found, err := r.read(ctx, q)
	for id, u := range found.usage {
		if e := all[id]; e != nil {
			e.addTo(u)
		}
	}
	return found, err
}

// readEarlier asks for no longer a range than a default read does, which every back end is known to answer.
// A failure only leaves a gap: the newest days may still call for an urgent raise.
func (r *Reader) readEarlier(
	ctx context.Context, workloads []size.WorkloadID, newest timeline.Window, window time.Duration, all map[size.WorkloadID]*earlier,
) {
	quiet := *r
	quiet.options.Progress, quiet.options.Asked, quiet.options.Health = func(int, int) {}, nil, false
	oldest := timeline.StepStart(newest.End - window.Milliseconds())
	for n, piece := 1, newest; piece.Start > oldest; n++ {
		end := timeline.UTC(piece.Start + overlap)
		piece = timeline.WindowBefore(end).Since(oldest)
		found, err := quiet.read(ctx, request{workloads: workloads, window: piece, piece: n})
		if errors.Is(err, ErrMissingMetric) {
			return // The server keeps no more.
		}
		for _, id := range workloads {
			if err != nil {
				// The error may name the server, which a pull request must not.
				text := "the server failed. snug plan --at " + end.Format(time.RFC3339) + " shows how."
				all[id].note(recommend.SignalEarlierUsage, "", end, text)
			} else if u := found.usage[id]; u != nil {
				all[id].add(u, end)
			}
		}
		if err != nil {
			return
		}
	}
}

func (e *earlier) note(signal recommend.Signal, container string, end time.Time, text string) {
	text = fmt.Sprintf("For the days up to %s, %s", end.Format(time.DateOnly), text)
	e.gaps = append(e.gaps, recommend.Gap{Signal: signal, Container: container, Text: text})
}

// add keeps the peaks, the kills and the doubts of a piece.
func (e *earlier) add(u *recommend.Usage, end time.Time) {
	if u.Partial != "" {
		e.note(recommend.SignalEarlierUsage, "", end, "data may be missing ("+u.Partial+"). Run again once Prometheus answers in full.")
	}
	for _, gap := range u.Gaps {
		if gap.Signal == recommend.SignalKills {
			e.note(recommend.SignalEarlierKills, gap.Container, end, "an OOM kill could have gone unseen. "+gap.Text)
		}
	}
	e.addPeaks(u)
}

func (e *earlier) addPeaks(u *recommend.Usage) {
	for name, h := range u.Containers {
		span := func(s recommend.Series) stats.Span {
			return stats.Span{Values: s, Step: u.Step, End: u.Start.Add(time.Duration(len(s)) * u.Step)}
		}
		days := stats.DaysOf(span(h.CPU), span(h.Memory), span(h.RSS), h.Runs > 0)
		days.AddTotals(span(h.CPU), span(h.Memory), h.Pods)
		days.Join(e.days[name])
		e.days[name], e.kills[name] = days, withKills(h.OOMKills, e.kills[name])
	}
}

// addTo gives the newest usage the days of its whole window. Its own are among them.
func (e *earlier) addTo(u *recommend.Usage) {
	e.addPeaks(u)
	for name, h := range u.Containers {
		h.Days = convert.Slice(e.days[name].InOrder(), func(d stats.Day) recommend.Day { return recommend.Day(d) })
		h.OOMKills = e.kills[name]
	}
	u.Gaps = fold.SortGaps(append(u.Gaps, e.gaps...))
}

// withKills returns kills in order, with those of others that it lacks. Two pieces may date one kill a scrape apart.
func withKills(kills, others []recommend.OOMKill) []recommend.OOMKill {
	all := slices.Clone(kills)
	for _, other := range others {
		same := func(k recommend.OOMKill) bool {
			return k.Time.Sub(other.Time).Abs() <= timeline.Milliseconds(timeline.Lag) && k.Limit >= other.Limit
		}
		if !slices.ContainsFunc(kills, same) {
			all = append(all, other)
		}
	}
	slices.SortStableFunc(all, func(a, b recommend.OOMKill) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Limit, b.Limit)) })
	return all
}
