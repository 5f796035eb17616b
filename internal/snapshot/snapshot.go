// Package snapshot keeps usage in a file, for runners that cannot reach Prometheus.
//
// The file is gzip around lines of JSON: a header, then one line for each
// workload. docs/formats.md describes it.
package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/snug-k8s/snug/internal/spill"
	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// maxSkew is how far the clocks of two machines may differ.
const maxSkew = 5 * time.Minute

// A Snapshot is the usage in the window before At.
type Snapshot struct {
	At time.Time
	// clusters has an entry for each cluster that was read, with each workload's line. "" is that of apps with no cluster.
	clusters map[string]map[size.WorkloadID]*spill.Piece
	lines    spill.Store
	err      error // of the first usage that Add could not take
}

// New returns a snapshot of no cluster.
func New(at time.Time) *Snapshot {
	return &Snapshot{At: at, clusters: map[string]map[size.WorkloadID]*spill.Piece{}}
}

// Add takes in what was read of a cluster, which may be nothing, and returns the snapshot. [Snapshot.Save] reports a failure.
func (s *Snapshot) Add(cluster string, found map[size.WorkloadID]*recommend.Usage) *Snapshot {
	if s.clusters[cluster] == nil {
		s.clusters[cluster] = map[size.WorkloadID]*spill.Piece{}
	}
	for id, u := range found {
		record := fromUsage(cluster, id, u)
		line, err := json.Marshal(record)
		if err := cmp.Or(record.check(), err); err != nil && s.err == nil {
			s.err = fmt.Errorf("%s: %w", id, err)
		}
		s.clusters[cluster][id] = s.lines.Put(line)
	}
	return s
}

// SpillErr says why the usage stays in memory, if it should have gone to a temporary file.
func (s *Snapshot) SpillErr() error { return s.lines.Err() }

// Doubt says why the snapshot cannot stand for the window before end, or is "" if it can.
func (s *Snapshot) Doubt(end time.Time) string {
	at := s.At.UTC().Format(time.RFC3339)
	switch age := end.Sub(s.At); {
	case age > threshold.StaleAfter:
		return "the snapshot of " + at + " is more than a day old"
	case age < -maxSkew:
		return "the snapshot of " + at + " lacks the start of this earlier window"
	}
	return ""
}

// Usage answers as a server would. Workloads without data are absent. If there
// is any [Snapshot.Doubt], the usage is marked as partial, which lowers nothing.
func (s *Snapshot) Usage(cluster string, workloads []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
	saved, ok := s.clusters[cluster]
	if !ok {
		what := "apps without a cluster"
		if cluster != "" {
			what = fmt.Sprintf("cluster %q", cluster)
		}
		return nil, fmt.Errorf("the snapshot has nothing for %s: "+
			"take it again with the same configuration, DIR and filters as this run", what)
	}
	found := map[size.WorkloadID]*recommend.Usage{}
	for _, id := range workloads {
		if saved[id] == nil {
			continue
		}
		var w workload
		err := saved[id].Read(func(line []byte) (err error) {
			w, err = decode(line)
			return err
		})
		if err != nil {
			return nil, err
		}
		found[id] = w.usage()
		found[id].Partial = cmp.Or(s.Doubt(end), w.Partial)
	}
	return found, nil
}
