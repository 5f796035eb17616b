package prom

import (
	"context"
	"time"

	"github.com/snug-k8s/snug/internal/usagecache"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom/internal/scratch"
	"github.com/snug-k8s/snug/size"
)

const (
	// followerRefresh is how often a Follower reads a whole window. Beside its reads every few minutes, that costs little.
	followerRefresh = 24 * time.Hour
	// followerMemory holds some tens of containers, so that a small cluster needs no file.
	followerMemory = 4 << 20
)

// A Follower reads the same workloads again and again. It reads a workload's
// whole window once a day, and in between only its newest samples. What it keeps
// beyond 4 MiB goes into a temporary file, if one can be written. It is safe for
// concurrent use.
type Follower struct {
	reader *Reader
	cache  *usagecache.Cache
}

// Follow returns a Follower that has read nothing yet. Options.ForNow does not apply to it.
func (r *Reader) Follow() *Follower {
	own := *r
	own.options.ForNow, own.options.Health = false, false
	return &Follower{&own, &usagecache.Cache{Store: scratch.New(followerMemory, followerRefresh), Refresh: followerRefresh, Now: time.Now}}
}

// Read is [Reader.Read], except that a sample which arrives more than half an hour
// after newer ones may count only from the next whole read. It leaves alone what it
// keeps of other workloads. A Read that fails loses nothing: the next one covers its time.
func (f *Follower) Read(ctx context.Context, workloads []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
	return f.reader.Read(usagecache.With(ctx, f.cache), workloads, end)
}
