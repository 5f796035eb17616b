package testbed

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/synth"
)

// A Store is a kind of server with Prometheus' API, named as its tool is.
type Store string

// The stores that tests can start.
const (
	PlainPrometheus Store = "prometheus"
	Thanos          Store = "thanos" // a querier that de-duplicates two replicas
	VictoriaMetrics Store = "victoria-metrics"
)

// ChosenStore is the one that [RunPrometheus] starts: Prometheus, unless SNUG_TEST_STORE names another.
func ChosenStore() Store { return cmp.Or(Store(os.Getenv("SNUG_TEST_STORE")), PlainPrometheus) }

// Start starts a store that holds series, until the test ends.
func (s Store) Start(t testing.TB, series ...synth.Series) *Prometheus {
	t.Helper()
	return untilCleanup(t)(s.Run(series...))
}

// Run is Start for TestMain, which must call Stop.
func (s Store) Run(series ...synth.Series) (*Prometheus, error) {
	return s.run(func(p *Prometheus) error {
		data := filepath.Join(p.dir, "data")
		if err := p.load(data, once(series)); err != nil {
			return err
		}
		return p.startOn(data)
	})
}

// Copies are series with the same samples, which are computed only once.
type Copies struct {
	Of     synth.Series
	Labels []map[string]string
}

func once(series []synth.Series) (all []Copies) {
	for _, s := range series {
		all = append(all, Copies{s, []map[string]string{s.Labels}})
	}
	return all
}

// StartKept starts a store on data that stays in the user's cache
// directory. It calls generate only if there is none under that name yet.
func (s Store) StartKept(t testing.TB, name string, generate func() []Copies) *Prometheus {
	t.Helper()
	return untilCleanup(t)(s.run(func(p *Prometheus) error {
		cache, err := os.UserCacheDir()
		if err != nil {
			return err
		}
		data := filepath.Join(cache, "snug", "benchmarks", name)
		if _, err := os.Stat(data); err == nil {
			return p.startOn(data)
		}
		if err := os.RemoveAll(data + ".new"); err != nil {
			return err
		}
		if err := p.load(data+".new", generate()); err != nil {
			return err
		}
		if err := os.Rename(data+".new", data); err != nil {
			return err
		}
		return p.startOn(data)
	}))
}

func untilCleanup(t testing.TB) func(*Prometheus, error) *Prometheus {
	return func(p *Prometheus, err error) *Prometheus {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(p.Stop)
		return p
	}
}

func (s Store) run(start func(*Prometheus) error) (*Prometheus, error) {
	if known := []Store{PlainPrometheus, Thanos, VictoriaMetrics}; !slices.Contains(known, s) {
		return nil, fmt.Errorf("unknown store %q: set SNUG_TEST_STORE to one of %v", s, known)
	}
	dir, err := os.MkdirTemp("", "snug-prometheus-")
	if err != nil {
		return nil, err
	}
	p := &Prometheus{Store: s, RemoteRead: s == PlainPrometheus, dir: dir}
	if err := start(p); err != nil {
		p.Stop()
		return nil, fmt.Errorf("starting %s: %w", s, err)
	}
	return p, nil
}

// load fills a data directory, and leaves no server running.
func (p *Prometheus) load(data string, all []Copies) error {
	switch p.Store {
	case Thanos:
		return loadReplicas(data, all, convert.Slice(all, startingLater))
	case VictoriaMetrics:
		return p.loadVictoriaMetrics(data, all)
	}
	return writeCopies(data, all)
}

func (p *Prometheus) startOn(data string) error {
	switch p.Store {
	case Thanos:
		return p.startThanos(data)
	case VictoriaMetrics:
		return p.startVictoriaMetrics(data)
	}
	return p.startPrometheus(data, "")
}
