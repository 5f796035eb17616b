package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/snug-k8s/snug/gitops/actuate/internal/apply"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// A cycle is the usage that was read at one time, and what has come of it so far.
type cycle struct {
	end         time.Time
	usage       usageByWorkload
	byNamespace map[string][]size.WorkloadID

	mu       sync.Mutex
	open     map[size.WorkloadID]bool // not settled yet
	settled  chan struct{}            // closed when none is open
	progress map[size.WorkloadID]*apply.Progress
}

func newCycle(end time.Time, usage usageByWorkload, ids []size.WorkloadID) *cycle {
	c := &cycle{
		end: end, usage: usage, byNamespace: map[string][]size.WorkloadID{},
		open: map[size.WorkloadID]bool{}, settled: make(chan struct{}), progress: map[size.WorkloadID]*apply.Progress{},
	}
	for _, id := range ids {
		c.open[id] = true
		c.byNamespace[id.Namespace] = append(c.byNamespace[id.Namespace], id)
	}
	if len(ids) == 0 {
		close(c.settled)
	}
	return c
}

// renewUsage lets go of the older usage batch by batch while the next cycle's is read.
// A cycle that began without usage stays so.
func (c *cycle) renewUsage(usage usageByWorkload) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.usage != nil {
		maps.Copy(c.usage, usage)
	}
}

func (c *cycle) usageOf(id size.WorkloadID) *recommend.Usage {
	c.mu.Lock()
	kept := c.usage[id]
	c.mu.Unlock()
	return kept.Whole()
}

func (c *cycle) isOpen(id size.WorkloadID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open[id]
}

func (c *cycle) update(id size.WorkloadID, change func(*apply.Progress)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress[id] == nil {
		c.progress[id] = &apply.Progress{ID: id}
	}
	change(c.progress[id])
}

func (c *cycle) settle(id size.WorkloadID, err error) {
	if err != nil {
		c.update(id, func(p *apply.Progress) { p.Err = err })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[id] {
		delete(c.open, id)
		if len(c.open) == 0 {
			close(c.settled)
		}
	}
}

func (c *cycle) wait(ctx context.Context) ([]*apply.Progress, error) {
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("stopped while waiting for resizes; the next run takes them up: %w", ctx.Err())
	case <-c.settled:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.progress)), nil
}
