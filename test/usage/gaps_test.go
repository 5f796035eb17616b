package usage

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend"
)

func gapScenarios() []scenario {
	return slices.Concat(unseenScenarios(), []scenario{
		of(func(t *testing.T, s scenario) { s.only(t).untouched().says(recommend.CodeLittleHistory) },
			oversized("job-shorter-than-a-scrape", "CronJob", "ping", func(w *workload, _ *container) { w.Every, w.For = 6*time.Hour, 20*time.Second })),
		of(func(t *testing.T, s scenario) {
			e := s.only(t).uses(500, 800).lowered()
			e.expect(e.History.Containers["app"].Runs == 8, "eight runs")
		}, oversized("nightly-job", "CronJob", "report", using(0.5, 800*mi))),
		api("twenty-hours", func(t *testing.T, s scenario) {
			e := s.only(t).covers(20).untouched().says(recommend.CodeLittleHistory)
			e.expect(slices.ContainsFunc(e.Reasons, func(r recommend.Reason) bool {
				return strings.Contains(r.Text, "20 hours") && strings.Contains(r.Text, "14 days")
			}), "both the real coverage and the one asked for")
		}, func(w *workload, _ *container) { w.Age = 20 * time.Hour }),
		api("empty-result", func(t *testing.T, s scenario) {
			if _, err := s.build(t.Context()); !errors.Is(err, gitops.ErrNoUsage) {
				t.Errorf("got %v, want %v", err, gitops.ErrNoUsage)
			}
		}).scraped(dropping(metric(""))),
		api("not-a-number", func(t *testing.T, s scenario) { s.only(t).uses(100, 200).covers(24).untouched() }, func(_ *workload, c *container) {
			c.CPU, c.Memory = c.CPU.During(ago(7*day), week, math.NaN()), c.Memory.During(ago(week), 7*day, math.NaN())
		}),
		api("faulty-server", faultyServer),
		api("many-past-pods", limitedServer, func(w *workload, c *container) {
			w.Age, w.Replicas, c.Memory = 30*day, 10, c.Memory.During(ago(9*day), 5*time.Minute, 700*mi).During(ago(20*day), day, 2*gi)
			for i := 499; i > 0; i-- {
				w.Rollouts = append(w.Rollouts, ago(w.Age/500*time.Duration(i)))
			}
		}).scraped(dropping(func(s synth.Series) bool { return metric("kube_pod_container")(s) || metric("rss")(s) })).alone(),
	})
}

// unseenScenarios have two pods, of which db-1 lacks something.
func unseenScenarios() []scenario {
	partial := func(t *testing.T, s scenario) {
		e := s.only(t).untouched().says(recommend.CodePartialData)
		e.expect(strings.Contains(e.History.Partial, "db-1"), "the pod's name")
	}
	complete := func(t *testing.T, s scenario) { s.only(t).uses(100, 200).lowered() }
	pair := func(name string, check func(*testing.T, scenario), lost selection) scenario {
		return of(check, oversized(name, "StatefulSet", "db", replicas(2))).scraped(dropping(inPod("db-1", lost)))
	}
	state := func(name string, value float64, pairs ...string) func([]synth.Series) []synth.Series {
		return func(all []synth.Series) []synth.Series {
			return append(all, valued(pick(all, inPod("db-1", metric("pod_owner")))[0].With("__name__", name).With(pairs...), value))
		}
	}
	const running, phase = "kube_pod_container_status_running", "kube_pod_status_phase"
	briefly := thinning(inPod("db-1", metric("")), ago(20*time.Minute).Before)
	lostFor := func(name string, check func(*testing.T, scenario), d time.Duration) scenario {
		return of(check, oversized(name, "StatefulSet", "db", replicas(2))).
			scraped(thinning(inPod("db-1", fromKubelet), ago(d).After)).scraped(state(running, 1, "container", "app"))
	}
	return []scenario{
		pair("unscraped-kubelet", partial, fromKubelet).scraped(state(running, 1, "container", "app")),
		pair("unscraped-kubelet-phase-only", partial, fromKubelet).scraped(state(phase, 1, "phase", "Running")),
		pair("unscraped-kubelet-no-state", partial, fromKubelet),
		pair("pod-without-memory", partial, metric("working_set")).scraped(state(running, 1, "container", "app")),
		pair("pod-without-owner", partial, metric("kube_")),
		lostFor("kubelet-lost-for-days", partial, 2*day),
		lostFor("kubelet-lost-for-hours", func(t *testing.T, s scenario) { s.only(t).untouched().explains(recommend.CodeStaleData, "db-1") }, 2*time.Hour),
		lostFor("kubelet-lost-for-minutes", complete, 20*time.Minute),
		pair("pending-pod", complete, fromKubelet).scraped(state(phase, 0, "phase", "Running")),
		pair("crash-loop", complete, fromKubelet).scraped(state(phase, 1, "phase", "Running")).scraped(state(running, 0, "container", "app")),
		pair("brief-pod-without-usage", complete, fromKubelet).scraped(briefly),
		pair("brief-pod-without-owner", complete, metric("kube_")).scraped(briefly),
		of(complete, oversized("finished-pods-stay", "CronJob", "report")).scraped(func(all []synth.Series) []synth.Series {
			always := synth.History(end, oversized("finished-pods-stay", "DaemonSet", "clock"))[0].Samples
			for i, s := range all {
				if metric("_owner")(s) {
					all[i].Samples = always
				}
			}
			return all
		}),
	}
}

// through puts a front without remote read before the server.
func (s scenario) through(t *testing.T, front func(w http.ResponseWriter, query string, answer func() []byte)) scenario {
	s.options.URL = server.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		form, _ := url.ParseQuery(string(body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case r.URL.Path != "/api/v1/query":
			http.NotFound(w, r)
		case len(r.URL.String()) > 2048:
			w.WriteHeader(http.StatusRequestURITooLong)
		default:
			w.Header().Set("Content-Type", "application/json")
			front(w, form.Get("query"), func() []byte {
				answer := httptest.NewRecorder()
				r.Header.Set("Accept-Encoding", "identity")
				server.ServeHTTP(answer, r)
				return answer.Body.Bytes()
			})
		}
	})
	return s
}

func faultyServer(t *testing.T, s scenario) {
	const memory = "container_memory_working_set_bytes"
	s.through(t, func(w http.ResponseWriter, query string, answer func() []byte) {
		body := answer()
		if strings.Contains(query, memory) {
			body = append([]byte(`{"warnings":["a store is down"],`), body[1:]...)
		}
		_, _ = w.Write(body)
	}).only(t).uses(100, 200).untouched().says(recommend.CodePartialData)

	plan, err := s.through(t, func(w http.ResponseWriter, query string, answer func() []byte) {
		if strings.Contains(query, "container_memory_rss") {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		_, _ = w.Write(answer())
	}).build(t.Context())
	if plan != nil || err == nil || !strings.Contains(err.Error(), "500") {
		t.Errorf("after one failed query: %v", err)
	}
}

func limitedServer(t *testing.T, s scenario) {
	var refused atomic.Int32
	ranges := regexp.MustCompile(`\[(\d+[a-z]+)[]:]`)
	limited := s.through(t, func(w http.ResponseWriter, query string, answer func() []byte) {
		var length model.Duration
		if found := ranges.FindStringSubmatch(query); found != nil {
			length, _ = model.ParseDuration(found[1])
		}
		switch {
		case len(query) > 16<<10:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case time.Duration(length) > 11000*time.Minute && strings.Contains(query, "container_cpu_usage"):
			refused.Add(1)
			http.Error(w, `{"status":"error","errorType":"execution","error":"query processing would load too many samples"}`, http.StatusUnprocessableEntity)
		default:
			_, _ = w.Write(answer())
		}
	})
	whole := s.only(t).uses(100, 700).covers(14 * 24).lowered()
	split := limited.only(t)
	split.expect(split.Proposed == whole.Proposed && split.usage() == whole.usage() && refused.Load() > 0,
		"%s and %+v, after some refusals (%d)", whole.Proposed, whole.usage(), refused.Load())
}
