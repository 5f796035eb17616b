// Package scratch keeps records for as long as a process runs: the first in memory, and the others in a temporary file.
// Unlike a [spill.Store], it uses the room of a replaced record again.
package scratch

import (
	"maps"
	"math/bits"
	"os"
	"sync"
	"time"

	"github.com/snug-k8s/snug/internal/spill"
)

// A Store holds records by name. It is safe for concurrent use.
type Store struct {
	budget   int
	lifetime time.Duration

	mu      sync.Mutex
	records map[string]record
	held    int // bytes in memory
	pruned  time.Time
	file    *os.File
	end     int64
	free    map[int64][]int64 // the offsets of unused slots, by their size
}

// A record is in memory if it has data, and otherwise in a slot of the file.
type record struct {
	data   []byte
	offset int64
	length int
	saved  time.Time
}

// New returns a store that holds up to budget bytes in memory, and more only if it cannot write.
// It drops the records that have not been saved again within a lifetime.
func New(budget int, lifetime time.Duration) *Store {
	return &Store{budget: budget, lifetime: lifetime, records: map[string]record{}, free: map[int64][]int64{}, pruned: time.Now()}
}

// slotSize is a power of two, so that slots can be used again. What is never written takes no disk.
func slotSize(length int) int64 { return 1 << bits.Len(uint(length)) }

// Load returns a record, or nil. It must not be changed.
func (s *Store) Load(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.records[name]
	if r.data != nil || r.length == 0 {
		return r.data
	}
	data := make([]byte, r.length)
	if _, err := s.file.ReadAt(data, r.offset); err != nil {
		return nil
	}
	return data
}

// Save takes over a record.
func (s *Store) Save(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune()
	s.release(s.records[name])
	r := record{length: len(data), saved: time.Now()}
	if s.held+cap(data) <= s.budget || !s.write(&r, data) {
		r.data, s.held = data, s.held+cap(data)
	}
	s.records[name] = r
}

func (s *Store) prune() {
	if time.Since(s.pruned) < s.lifetime {
		return
	}
	maps.DeleteFunc(s.records, func(_ string, r record) bool {
		unused := r.saved.Before(s.pruned)
		if unused {
			s.release(r)
		}
		return unused
	})
	s.pruned = time.Now()
}

func (s *Store) release(r record) {
	s.held -= cap(r.data)
	if r.data == nil && r.length > 0 {
		s.free[slotSize(r.length)] = append(s.free[slotSize(r.length)], r.offset)
	}
}

func (s *Store) write(r *record, data []byte) bool {
	if s.file == nil {
		file, err := spill.CreateNameless()
		if err != nil {
			return false
		}
		s.file = file
	}
	size := slotSize(len(data))
	if s.free[size] == nil {
		s.free[size], s.end = []int64{s.end}, s.end+size
	}
	last := len(s.free[size]) - 1
	r.offset = s.free[size][last]
	if _, err := s.file.WriteAt(data, r.offset); err != nil {
		return false
	}
	if s.free[size] = s.free[size][:last]; last == 0 {
		delete(s.free, size)
	}
	return true
}
