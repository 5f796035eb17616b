// Package prom reads the usage of workloads from Prometheus, or from a server
// with the same API.
//
// It ties cAdvisor's series to workloads through the owner series of
// kube-state-metrics, so deleted pods count. Raw samples are folded into steps
// as they arrive, always by taking the highest: a series that is scraped twice,
// or arrives in another order, changes nothing.
package prom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/fold"
	"github.com/snug-k8s/snug/recommend/prom/internal/kept"
	"github.com/snug-k8s/snug/recommend/prom/internal/objects"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// defaultConcurrency leaves most of a server's ten remote-read slots to others.
const defaultConcurrency = 4

// Options say where and how to read.
type Options struct {
	// URL is the server's address, up to but without /api/v1.
	URL string
	// Matchers are labels that every series must have, such as cluster=prod.
	Matchers map[string]string
	// Transport adds credentials and TLS settings. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	// NoRemoteRead reads through the query API alone.
	NoRemoteRead bool
	// StoreAPI is the gRPC host and port of the Thanos querier at URL, to read from in place of remote read. It is used without Transport.
	StoreAPI string
	// Concurrency is the most requests under way in one Read. 0 means 4.
	Concurrency int
	// ForNow says that the usage will serve only for decisions at its end: not
	// for a replay, nor to be saved or added to. Read then leaves out what cannot
	// change them: the older RSS of workloads that are [recommend.History.MostlyResident].
	//
	// Deprecated: It serves snug's own commands. Leave it unset: Read then reads more, and the decisions are the same.
	ForNow bool
	// Window, if longer than [recommend.Window], adds the peaks and kills of that time: see [recommend.History.Days].
	// Package gitops and the actuator ask for each workload's own window by themselves.
	Window time.Duration
	// Health fills in [recommend.History.Health], at the cost of several more series for each pod. A [Follower] never does.
	Health bool
	// Progress, if set, is told how many parts of a Read are done, one call at a
	// time. The first call has done 0, and the last of a Read that succeeds has
	// done equal to total. A Read that falls back to queries starts again at 0.
	Progress func(done, total int)
	// Asked, if set, is told each selector before it is read, in PromQL and without
	// its range. Calls may come at the same time, and may repeat.
	//
	// Deprecated: It serves snug's own commands. To see what is sent, wrap Transport.
	Asked func(selector string)
}

// A Reader reads from one server. It is safe for concurrent use.
type Reader struct {
	server  *fetch.Server
	store   fetch.Source // nil without a StoreAPI
	options Options
}

// New checks the options and returns a Reader. It sends no request.
func New(o Options) (*Reader, error) {
	server, err := fetch.NewServer(o.URL, o.Transport, o.Matchers)
	if err != nil {
		return nil, err
	}
	if o.Concurrency <= 0 {
		o.Concurrency = defaultConcurrency
	}
	if o.Progress == nil {
		o.Progress = func(int, int) {}
	}
	r := &Reader{server: server, options: o}
	if o.StoreAPI != "" {
		if r.store, err = fetch.NewStoreAPI(o.StoreAPI); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// RunsOf returns the ID under which a [Reader] gives the usage of all the Jobs
// that were named from one generateName, each counted as a run.
//
// Deprecated: It serves snug's own commands. Ask for each Job by its name, or for their CronJob.
func RunsOf(namespace, generateName string) size.WorkloadID {
	return owners.RunsOf(namespace, generateName)
}

// Read returns the usage of workloads in the [recommend.Window] before end.
// Workloads without data are absent. If a remote read is refused or not known to be
// whole, Read starts again through the query API. If any query fails, so does Read.
func (r *Reader) Read(ctx context.Context, workloads []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
	if len(workloads) == 0 {
		return map[size.WorkloadID]*recommend.Usage{}, nil
	}
	found, err := r.readWhole(ctx, request{workloads: workloads, window: timeline.WindowBefore(end)})
	return found.usage, err
}

// A request is what one read is for.
type request struct {
	workloads []size.WorkloadID
	window    timeline.Window
	// piece counts the earlier pieces of a long window, of which only the containers' usage is wanted. The newest is 0.
	piece int
}

// A result has the usage, and what it was made from.
type result struct {
	usage  map[size.WorkloadID]*recommend.Usage
	folded fold.Workloads
}

func (r *Reader) read(ctx context.Context, q request) (result, error) {
	found, err := r.readRemotely(ctx, q)
	// Remote read sees only a server's own storage, and treats matchers on
	// external labels differently, so the query API may have a metric that it lacks.
	if errors.Is(err, fetch.ErrNoRemoteRead) || errors.Is(err, fetch.ErrBrokeOff) || errors.Is(err, ErrMissingMetric) {
		first := err
		found, err = r.readFrom(ctx, r.server.WatchStores(ctx, fetch.NewQueryAPI(r.server, q.workloads), q.window), q)
		if err != nil && errors.Is(first, fetch.ErrBrokeOff) {
			err = fmt.Errorf("%w, and queries failed too: %w", first, err)
		}
	}
	if err != nil {
		return result{}, fmt.Errorf("reading usage from %s: %w", r.server, err)
	}
	return found, nil
}

func (r *Reader) readRemotely(ctx context.Context, q request) (result, error) {
	if r.options.NoRemoteRead {
		return result{}, fetch.ErrNoRemoteRead
	}
	if r.store != nil {
		return r.readFrom(ctx, r.server.WatchStores(ctx, r.store, q.window), q)
	}
	from, err := r.server.OpenRemoteRead(ctx, owners.NamespacesOf(q.workloads), q.window)
	if err != nil {
		return result{}, err
	}
	return r.readFrom(ctx, from, q)
}

// readFrom asks only for what the context's cache lacks. Where the server contradicts the cache, it reads those workloads whole.
func (r *Reader) readFrom(ctx context.Context, from fetch.Source, q request) (result, error) {
	cache := usagecache.Of(ctx)
	if cache == nil || r.options.Health {
		return r.readWith(ctx, from, q, &kept.Past{})
	}
	wanted := kept.Request{Workloads: q.workloads, Window: q.window, Piece: q.piece, ForNow: r.options.ForNow}
	var changed map[size.WorkloadID]bool
	for attempt := 1; ; attempt++ {
		// The third attempt takes nothing from the cache, and so is the last.
		past := kept.Load(ctx, cache, wanted, func(id size.WorkloadID) bool { return changed[id] || attempt > 2 })
		found, err := r.readWith(ctx, from, q, past)
		if changed = past.Changed(); len(changed) > 0 {
			continue
		}
		if err == nil && from.Partial() == "" {
			past.Save(ctx, found.folded, found.usage)
		}
		for id, u := range found.usage {
			if !containerusage.NeedsPodSum(ctx, id) {
				delete(u.Containers, size.PodLevel)
			}
		}
		return found, err
	}
}

// readWith finds the workloads' pods, folds their containers' series, and adds the objects around them.
func (r *Reader) readWith(ctx context.Context, from fetch.Source, q request, past *kept.Past) (result, error) {
	sc := &fetch.Scope{
		Source: from, Window: q.window, Matchers: r.server.Matchers, Concurrency: r.options.Concurrency, OnSelector: r.options.Asked,
	}
	index, err := owners.Read(ctx, sc, q.workloads, past.Replays.Namespaces)
	if err != nil {
		return result{}, err
	}
	var parts int
	progress := func(done, shards int) {
		parts = shards + 1 // The last part is all that follows the shards.
		r.options.Progress(done, parts)
	}
	options := fold.Options{
		ForNow: r.options.ForNow, Health: r.options.Health, Progress: progress, Boosts: containerusage.BoostsOf(ctx),
		Replays: past.Replays.Workloads, Columns: past.Columns,
	}
	rd, err := fold.Read(ctx, sc, index, options)
	if err != nil {
		return result{}, err
	}
	usage := map[size.WorkloadID]*recommend.Usage{}
	for id, w := range rd.Workloads {
		if u := w.Usage(); len(u.Containers) > 0 {
			usage[id] = u
		}
	}
	if err := checkMetrics(ctx, sc, index, usage); err != nil {
		return result{}, err
	}
	if q.piece == 0 {
		if err := objects.Add(ctx, sc, index, rd.Workloads, usage, past.Replays.Nodes); err != nil {
			return result{}, err
		}
	}
	if err := rd.MarkPartial(ctx, usage); err != nil {
		return result{}, err
	}
	for _, u := range usage {
		u.Partial, u.Gaps = cmp.Or(from.Partial(), u.Partial), fold.SortGaps(u.Gaps)
	}
	r.options.Progress(parts, parts)
	return result{usage, rd.Workloads}, nil
}

// ErrMissingMetric means that the server has no series of a metric that every read needs, as for a window before its retention begins.
var ErrMissingMetric = errors.New("a metric is missing")

// checkMetrics tells workloads that did not run from a server that cannot know.
func checkMetrics(ctx context.Context, sc *fetch.Scope, index *owners.Index, usage map[size.WorkloadID]*recommend.Usage) error {
	havePods := len(index.Pods) > 0
	if !havePods && !index.HasPodOwners() {
		return require(ctx, sc, series.PodOwnerMetric, "scrape kube-state-metrics")
	}
	var cpu, memory bool
	for _, u := range usage {
		for _, h := range u.Containers {
			cpu, memory = cpu || h.CPU != nil, memory || h.Memory != nil
		}
	}
	const remedy = "scrape the kubelets' /metrics/cadvisor"
	if havePods && !cpu {
		if err := require(ctx, sc, series.CPUMetric, remedy); err != nil {
			return err
		}
	}
	if havePods && !memory {
		return require(ctx, sc, series.MemoryMetric, remedy)
	}
	return nil
}

// require looks for a metric in any namespace, and so only at the window's end.
func require(ctx context.Context, sc *fetch.Scope, metric, remedy string) error {
	s := sc.Selector(metric).Last(timeline.MaxGap)
	var usable, renamed bool
	err := sc.Read(ctx, []fetch.Selector{s}, func(l series.Labels, _ []series.Sample) {
		if l["exported_namespace"] != "" {
			renamed = true
		} else if l["namespace"] != "" && l["pod"] != "" {
			usable = true
		}
	})
	switch {
	case err != nil || usable:
		return err
	case sc.Source.Partial() != "":
		return fmt.Errorf("no %s was found, but %s: try again once it answers in full", metric, sc.Source.Partial())
	case renamed:
		return fmt.Errorf("%w: %s has exported_namespace in place of namespace: set honor_labels: true in its scrape configuration",
			ErrMissingMetric, metric)
	case len(sc.Matchers) > 0:
		remedy = "check prometheus.matchers, or " + remedy
	}
	return fmt.Errorf("%w: no %s with namespace and pod labels at %s: %s",
		ErrMissingMetric, s, timeline.UTC(s.To).Format(time.RFC3339), remedy)
}
