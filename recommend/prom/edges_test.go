package prom_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/value"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

const (
	roughSeeds = 6
	// roughAge leaves each pod old enough to be read in outline.
	roughAge = 4 * synth.Day
)

func roughID(seed int) size.WorkloadID { return id(fmt.Sprintf("rough%d/Deployment/api", seed)) }

// rough is a long life with everything that an outline could miss.
func rough(seed int) []synth.Series {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	sometime := func() time.Time {
		return ago(time.Hour + time.Duration(random.Int64N((roughAge-2*time.Hour).Milliseconds()))*time.Millisecond)
	}
	crash, resize := sometime(), sometime()
	c := container{
		Name: "app", CPU: synth.Flat(0.2).Noisy(0.9).During(crash, 4*time.Minute, 3), Throttled: synth.Flat(0.1).Noisy(1), Memory: synth.Flat(synth.Gi),
		Resources: resources("requests.cpu=100m requests.memory=1Gi"),
		OOMKills:  []time.Time{crash, crash.Add(150 * time.Second), crash.Add(time.Hour)},
		Resizes: []synth.Resize{
			{At: resize, Resources: resources("requests.cpu=300m requests.memory=900Mi")},
			{At: resize.Add(12 * time.Minute), Resources: resources("requests.cpu=100m requests.memory=1Gi")},
		},
	}
	all := synth.History(end, workload{ID: roughID(seed), Age: roughAge, Scrape: []time.Duration{time.Minute, 47 * time.Second}[seed%2], Containers: []container{c}})
	short, long, reset := sometime(), sometime(), sometime()
	for i, s := range all {
		if strings.HasSuffix(s.Name(), "_total") && strings.HasPrefix(s.Name(), "container_") {
			all[i] = disturbed(s, uint64(seed), short, long, reset)
		}
		if seed == 0 {
			all[i] = all[i].With("id", "")
		}
	}
	return all
}

// disturbed gives a counter uneven times, a short and a long gap, a reset, and a stale marker at its end.
func disturbed(s synth.Series, seed uint64, short, long, reset time.Time) synth.Series {
	samples := s.Samples
	within := func(t int64, from time.Time, length time.Duration) bool {
		return t >= from.UnixMilli() && t < from.Add(length).UnixMilli()
	}
	s.Samples = func(yield func(int64, float64) bool) {
		var (
			random = rand.New(rand.NewPCG(seed, 0))
			last   int64
			lost   float64
		)
		for t, v := range samples {
			if t < reset.UnixMilli() || last == 0 {
				lost = 0
			} else if last < reset.UnixMilli() {
				lost = v
			}
			if last = t; within(t, short, 7*time.Minute) || within(t, long, 13*time.Minute) {
				continue
			}
			if !yield(t-random.Int64N(15_000), v-lost) {
				return
			}
		}
		if last > 0 {
			yield(last+1, math.Float64frombits(value.StaleNaN))
		}
	}
	return s
}

func TestAnOutlineLosesNothing(t *testing.T) {
	for seed := range roughSeeds {
		var sent atomic.Int64
		counted := only(t, "query", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			query, answer := form(r).Get("query"), httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			if strings.HasPrefix(query, "container_cpu_usage") {
				sent.Add(int64(strings.Count(answer.Body.String(), `"]`)))
			}
			w.WriteHeader(answer.Code)
			_, _ = io.Copy(w, answer.Body)
		})
		want := read(t, prom.Options{URL: "http://generated", Transport: synth.Transport(append(rough(seed), outsideSeries()...))}, roughID(seed))
		if diff := difference(want, read(t, counted, roughID(seed))); diff != "" || len(want) != 1 {
			t.Errorf("seed %d, %d workloads:\n%.3000s", seed, len(want), diff)
		}
		// Seed 0 names no cgroup, and so is read whole.
		if whole := sent.Load() > int64(roughAge/time.Minute)*3/4; whole != (seed == 0) {
			t.Errorf("seed %d: %d raw samples of CPU were sent", seed, sent.Load())
		}
	}
}
