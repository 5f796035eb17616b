package actuate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// usageBatch workloads have about 5 MiB of usage, and cost Prometheus a dozen requests.
const usageBatch = 25

// A cycle is one reading of usage, and what has come of it so far.
type cycle struct {
	once, dryRun bool
	end          time.Time
	usage        map[size.WorkloadID]*recommend.Usage
	byNamespace  map[string][]size.WorkloadID

	mu      sync.Mutex
	open    map[size.WorkloadID]bool // not settled yet
	settled chan struct{}            // closed when none is open
	reports map[size.WorkloadID]Workload
	asked   map[types.UID]converge.Resize
}

// beginCycle reads usage for the opted-in workloads, and queues them together
// with those that have state left.
func (r *reconciler) beginCycle(ctx context.Context, once bool) (*cycle, error) {
	end := cmp.Or(r.At, time.Now())
	if err := r.watchServed(ctx); err != nil {
		return nil, err
	}
	stored, err := r.store.reload(ctx)
	if err != nil {
		return nil, err
	}
	stored = slices.DeleteFunc(stored, func(id size.WorkloadID) bool { return !r.covers(id.Namespace) })
	ids, err := r.optedIn(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(ids, stored)
	if once {
		usage, err := r.readUsage(ctx, ids, end)
		if err != nil {
			return nil, err
		}
		return r.open(&cycle{once: true, end: end, usage: usage}, all), nil
	}
	r.publishStored(ctx, stored)
	usage := r.awaitUsage(ctx, ids, end, func() { r.open(&cycle{end: end}, all) })
	r.Log.Debug("cycle", "workloads", len(ids))
	return r.open(&cycle{end: end, usage: usage}, all), nil
}

// readUsage fails as a whole. The current cycle takes each batch at once, so that
// the older copy is freed: usage is most of the actuator's memory.
func (r *reconciler) readUsage(ctx context.Context, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
	all := map[size.WorkloadID]*recommend.Usage{}
	for batch := range slices.Chunk(ids, usageBatch) {
		usage, err := r.Usage(ctx, batch, end)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, usage)
		if current := r.cycle.Load(); current != nil {
			current.renew(usage)
		}
	}
	return all, nil
}

// renew leaves a cycle that began without usage as it is.
func (c *cycle) renew(usage map[size.WorkloadID]*recommend.Usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.usage != nil {
		maps.Copy(c.usage, usage)
	}
}

func (c *cycle) usageOf(id size.WorkloadID) *recommend.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage[id]
}

// open makes c the current cycle. Its workloads queue behind whatever the watch brings, such as an OOM kill.
func (r *reconciler) open(c *cycle, ids []size.WorkloadID) *cycle {
	slices.SortFunc(ids, size.WorkloadID.Compare)
	ids = slices.Compact(slices.Clone(ids))
	r.cycle.Store(r.prepare(c, ids))
	r.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, ids...)
	return c
}

func (r *reconciler) prepare(c *cycle, ids []size.WorkloadID) *cycle {
	c.dryRun, c.settled, c.byNamespace = r.DryRun, make(chan struct{}), map[string][]size.WorkloadID{}
	c.open, c.reports, c.asked = map[size.WorkloadID]bool{}, map[size.WorkloadID]Workload{}, map[types.UID]converge.Resize{}
	for _, id := range ids {
		c.open[id] = true
		c.byNamespace[id.Namespace] = append(c.byNamespace[id.Namespace], id)
	}
	if len(ids) == 0 {
		close(c.settled)
	}
	return c
}

// admits reports whether a workload may be acted on. A single cycle leaves a
// settled workload alone, so that it starts nothing that it will not wait for.
func (c *cycle) admits(id size.WorkloadID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open[id] || !c.once && !c.dryRun
}

func (c *cycle) recordStep(step converge.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := c.asked[step.Pod.UID].From
	if from == nil {
		from = converge.Desired(&step.Pod.Spec)
	}
	c.asked[step.Pod.UID] = converge.Resize{From: from, To: step.To}
}

// record keeps a workload's latest pods and its first decisions: later ones start from the new target.
func (c *cycle) record(id size.WorkloadID, containers []Container, out converge.Output) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w, seen := c.reports[id]
	if !seen {
		w = Workload{WorkloadID: id, Containers: containers}
	}
	w.Pods, w.Notes = []Pod{}, nil
	for _, s := range out.Pods {
		w.Pods = append(w.Pods, describePod(s, containers, c.asked[s.Pod.UID], c.dryRun))
	}
	for _, note := range out.Notes {
		w.Notes = append(w.Notes, recommend.Reason(note))
	}
	c.reports[id] = w
}

func (c *cycle) settle(id size.WorkloadID, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		w, seen := c.reports[id]
		if !seen {
			w = Workload{WorkloadID: id, Containers: []Container{}, Pods: []Pod{}}
		}
		w.Error = err.Error()
		c.reports[id] = w
	}
	if c.open[id] {
		delete(c.open, id)
		if len(c.open) == 0 {
			close(c.settled)
		}
	}
}

func (c *cycle) wait(ctx context.Context) (*Result, error) {
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("stopped while waiting for resizes; the next run takes them up: %w", ctx.Err())
	case <-c.settled:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	result := &Result{SchemaVersion: schemaVersion, DryRun: c.dryRun, Workloads: []Workload{}}
	for _, id := range slices.SortedFunc(maps.Keys(c.reports), size.WorkloadID.Compare) {
		result.Workloads = append(result.Workloads, c.reports[id])
	}
	return result, nil
}
