package usage

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom"
	"github.com/snug-k8s/snug/size"
)

// seeds keeps each property to a second or two.
const seeds = 30

type dice struct{ *rand.Rand }

func (d dice) within(age time.Duration) time.Time {
	return ago(time.Duration(d.Int64N(int64(age))).Truncate(time.Second))
}

func (d dice) kind() string {
	kinds := []string{"Deployment", "StatefulSet", "DaemonSet", "Rollout", "DeploymentConfig"}
	return kinds[d.IntN(len(kinds))]
}

// inProcess serves the series by remote read without a server, since each seed has its own.
func (s scenario) inProcess(series []synth.Series) scenario {
	s.options = prom.Options{URL: "http://generated", Transport: synth.Transport(series)}
	return s
}

// oddSeries returns a random workload, and its series among copies and strangers.
func oddSeries(seed uint64) (clean scenario, odd []synth.Series) {
	const age = 3 * time.Hour
	d, name := dice{rand.New(rand.NewPCG(seed, 2))}, fmt.Sprint("odd-series-", seed)
	wild := func(w *workload, c *container) {
		w.Age, w.Replicas, w.Rollouts, w.Scrape = age, 1+d.IntN(3), []time.Time{d.within(age)}, time.Duration(10+d.IntN(110))*time.Second
		c.CPU, c.Memory, c.Throttled = synth.Flat(d.Float64()).Noisy(0.9), c.Memory.Noisy(d.Float64()), synth.Flat(0.3).Noisy(1)
		c.OOMKills, c.Resources = []time.Time{d.within(age)}, resources("requests.cpu=1 requests.memory=256Mi limits.memory=512Mi")
		c.Resizes = []synth.Resize{{At: d.within(age), Resources: resources("requests.cpu=2 requests.memory=256Mi limits.memory=1Gi")}}
	}
	kind := d.kind()
	clean = of(nil, oversized(name, kind, "api", wild))
	odd = clean.beside(oversized(name, d.kind(), "api-worker", wild), oversized(name, "Job", "api", wild), oversized(name+"-other", kind, "api", wild)).series
	for i := range 3 * len(clean.series) {
		odd = append(odd, d.copyOf(clean.series[d.IntN(len(clean.series))], age).With("service", fmt.Sprint(i)))
	}
	d.Shuffle(len(odd), func(i, j int) { odd[i], odd[j] = odd[j], odd[i] })
	return clean, odd
}

func sameNumbers(t *testing.T, want, got scenario) {
	t.Helper()
	same := cmp.Options{cmp.Comparer(sameSeries)}
	if server.Store == testbed.VictoriaMetrics { // It stores twelve digits
		same = cmp.Options{cmpopts.EquateApprox(1e-5, 0), cmpopts.EquateNaNs()}
	}
	if diff := cmp.Diff(numbers(t, want.only(t).Container), numbers(t, got.only(t).Container), same); diff != "" {
		t.Errorf("%s:\n%s", want.name, diff)
	}
}

func TestDuplicatedReorderedOrUnrelatedSeriesChangeNoNumber(t *testing.T) {
	for seed := range uint64(seeds) {
		clean, odd := oddSeries(seed)
		sameNumbers(t, clean.inProcess(clean.series), clean.inProcess(odd))
	}
}

// oddScenarios put a few seeds in the real server, and read them both ways.
func oddScenarios() []scenario {
	var all []scenario
	for seed := range uint64(8) {
		clean, odd := oddSeries(seed)
		all = append(all, scenario{name: clean.name, manifest: clean.manifest, series: odd, check: func(t *testing.T, s scenario) {
			sameNumbers(t, clean.inProcess(clean.series), s)
			sameNumbers(t, s, s.through(t, func(w http.ResponseWriter, _ string, answer func() []byte) { _, _ = w.Write(answer()) }))
		}})
	}
	return all
}

// copyOf returns a series as another scrape may store it.
func (d dice) copyOf(s synth.Series, age time.Duration) synth.Series {
	if from, length := d.within(age), time.Duration(d.Int64N(int64(age))); d.IntN(2) == 0 {
		s = thinned(s, func(t time.Time) bool { return t.After(from) && t.Sub(from) < length })
	}
	if share := d.Float64(); d.IntN(2) == 0 {
		s = thinned(s, func(t time.Time) bool { return synth.Flat(0.5).Noisy(1)(t) < share })
	}
	switch d.IntN(8) {
	case 0:
		return s.With("id", "", "name", "", "image", "")
	case 1:
		return valued(s, []float64{math.NaN(), math.Inf(1), -1}[d.IntN(3)])
	case 2:
		return valued(s.With("__name__", s.Name()+"_other"), 1e12)
	case 3:
		if fromKubelet(s) {
			return valued(s.With("container", []string{"", "POD"}[d.IntN(2)]), 1e12)
		}
	}
	return s
}

type figures struct {
	Entry string
	Usage *recommend.Usage
}

func numbers(t *testing.T, c gitops.Container) figures {
	text, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	return figures{string(text), c.History}
}

func sameSeries(a, b recommend.Series) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) })
}

// The losses are those that leave a trace. Nothing can show that a single
// sample, or every series of a pod, was ever there.
func TestMissingDataLowersNothing(t *testing.T) {
	var lowered, held int
	for seed := range uint64(seeds) {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		s := d.unevenPods()
		whole, damaged := s.inProcess(s.series).only(t).lowered(), d.damage(s.series)
		plan, err := s.inProcess(damaged).build(t.Context())
		if err != nil {
			continue // It lowers nothing.
		}
		e := entry{plan.Containers[0], t}
		for _, f := range size.Fields() {
			e.expect(e.Proposed.Get(f) >= whole.Proposed.Get(f), "%s no lower than with all data, %s (seed %d)", f, whole.Proposed, seed)
		}
		if e.Changes() {
			lowered++
		} else {
			held++
		}
	}
	if lowered == 0 || held < seeds/3 {
		t.Errorf("%d lowered and %d held: the losses should be both harmless and harmful", lowered, held)
	}
}

// unevenPods is a workload whose pods each have their own load.
func (d dice) unevenPods() scenario {
	kind, pods := d.kind(), 2+d.IntN(2)
	shape := func(w *workload, _ *container) { w.Replicas, w.Rollouts = pods, []time.Time{ago(3 * day)} }
	if kind == "StatefulSet" {
		shape = replicas(pods)
	}
	s := of(nil, oversized("shop", kind, "api", shape))
	for _, owner := range pick(s.series, metric("pod_owner")) {
		own := inPod(owner.Labels["pod"], fromKubelet)
		load := synth.History(end, oversized("shop", kind, "api", shape, using(0.05+0.6*d.Float64(), float64((100+d.IntN(1200))*mi))))
		s.series = append(dropping(own)(s.series), pick(load, own)...)
	}
	return s
}

func (d dice) damage(all []synth.Series) []synth.Series {
	all = slices.Clone(all)
	switch share := d.Float64() / 2; d.IntN(4) {
	case 0: // Any metric is not collected.
		return dropping(metric(all[d.IntN(len(all))].Name()))(all)
	case 1: // The kubelets' samples are lost for two days or more.
		from, length := d.within(week-2*day).Add(-2*day), 2*day+time.Duration(d.Int64N(int64(week)))
		return thinning(fromKubelet, func(t time.Time) bool { return t.Before(from) || t.Sub(from) > length })(all)
	default: // Each pod loses any series, but only of one exporter.
		kubelet := map[string]bool{}
		for _, s := range all {
			kubelet[s.Labels["pod"]] = d.IntN(2) == 0
		}
		return slices.DeleteFunc(all, func(s synth.Series) bool { return kubelet[s.Labels["pod"]] == fromKubelet(s) && d.Float64() < share })
	}
}
