package controller

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snug-k8s/snug/gitops/actuate/internal/apply"
	"github.com/snug-k8s/snug/gitops/actuate/internal/cluster"
	"github.com/snug-k8s/snug/gitops/actuate/internal/record"
	"github.com/snug-k8s/snug/gitops/actuate/internal/store"
	"github.com/snug-k8s/snug/internal/batch"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// Options are those of package actuate, which documents them and fills in the defaults.
type Options struct {
	Cluster *rest.Config
	Usage   func(context.Context, []size.WorkloadID, time.Time) (map[size.WorkloadID]*recommend.Usage, error)
	Policy  func(size.WorkloadID, map[string]string, string) (recommend.Policy, error)

	ClusterName               string
	Namespace, StateNamespace string
	At                        time.Time
	DryRun                    bool

	Interval, StartupGrace, Soak, ResizeTimeout time.Duration
	MaxResizes                                  int
	Paused                                      func() bool

	Reload                         func() (changed bool, err error)
	PolicyHash                     func() string
	MetricsAddress, HealthAddress  string
	WebhookAddress, WebhookCertDir string
	LeaderElect                    bool

	Log *slog.Logger
}

// Parts are what the controller and the commands both work with.
type Parts struct {
	Cluster *cluster.Reader
	Store   *store.Store
	Applier *apply.Applier
	Clock   clock.WithTicker
}

// NewParts takes a reader that goes past any cache.
func NewParts(o Options, api client.Reader, writer client.Client, metrics *record.Metrics) Parts {
	now := clock.RealClock{}
	reader := &cluster.Reader{API: api, Namespaces: cluster.Namespaces(o.Namespace), Policy: o.Policy, Name: o.ClusterName, Clock: now}
	recorder := &record.Recorder{Log: o.Log, Metrics: metrics, Client: writer, Clock: now, DryRun: o.DryRun}
	states := &store.Store{Namespace: o.StateNamespace, API: api, Client: writer, Clock: now, DryRun: o.DryRun}
	states.OnDamage = func(ctx context.Context, id size.WorkloadID, text string) {
		w, _, _ := reader.Workload(ctx, id) // without its workload, the damage is only logged
		recorder.Damage(ctx, w, text)
	}
	return Parts{reader, states, &apply.Applier{Client: writer, Recorder: recorder, Clock: now, DryRun: o.DryRun}, now}
}

// usageBatch workloads have about 5 MiB of usage, and cost Prometheus a dozen requests.
const usageBatch = 25

type usageByWorkload = map[size.WorkloadID]*spill.Usage

// ReadUsage reads in batches, and fails as a whole. It calls onBatch, if that is set, with each batch.
func (o *Options) ReadUsage(
	ctx context.Context, ids []size.WorkloadID, end time.Time, onBatch func(usageByWorkload),
) (map[size.WorkloadID]*spill.Usage, error) {
	all, columns := usageByWorkload{}, &spill.Store{}
	share := func(id size.WorkloadID) batch.Item {
		return batch.Item{Workload: id, Containers: batch.Containers / usageBatch}
	}
	for ctx, some := range batch.Split(ctx, ids, share) {
		found, err := o.Usage(ctx, some, end)
		if err != nil {
			return nil, err
		}
		usage := convert.Values(found, columns.Keep)
		maps.Copy(all, usage)
		if onBatch != nil {
			onBatch(usage)
		}
	}
	return all, nil
}
