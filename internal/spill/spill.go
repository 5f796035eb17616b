// Package spill keeps the columns of a large fleet's usage in a temporary file, and gives them back one workload at a time.
//
// A digest would be smaller. But a workload is decided again under other values and settings, and its autoscaler is replayed step by step.
package spill

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/snug-k8s/snug/recommend"
)

// inMemory is how many packed bytes a store holds before it needs a file: those of 400 containers or more.
const inMemory = 16 << 20

// A Store is safe for concurrent use, and its zero value is ready. Its file has no name, so it
// goes when the store and its usage are collected, or when the process ends in any way.
type Store struct {
	mu      sync.Mutex
	file    *os.File
	written int64
	held    int
	err     error
}

// A Usage is one workload's, in a store. Nil stands for no usage.
type Usage struct {
	brief *recommend.Usage
	// The columns are in packed, or else in the file. With neither, brief has them.
	packed []byte
	file   *os.File
	offset int64
	length int
}

// Keep takes in usage, which may be nil, and does not change it. A nil store leaves it in memory as it is.
func (s *Store) Keep(u *recommend.Usage) *Usage {
	if u == nil {
		return nil
	}
	if s == nil {
		return &Usage{brief: u}
	}
	brief, packed := split(u)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+len(packed) > inMemory && s.err == nil {
		if s.err = s.write(packed); s.err == nil {
			return &Usage{brief: brief, file: s.file, offset: s.written - int64(len(packed)), length: len(packed)}
		}
	}
	s.held += len(packed)
	return &Usage{brief: brief, packed: packed}
}

func (s *Store) write(packed []byte) (err error) {
	if s.file == nil {
		if s.file, err = createNameless(); err != nil {
			return err
		}
	}
	n, err := s.file.WriteAt(packed, s.written)
	s.written += int64(n)
	return err
}

// Held returns how many bytes of columns are in memory.
func (s *Store) Held() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held
}

// Err says why columns stay in memory that should have gone to the file. Nothing is lost by that.
func (s *Store) Err() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		return nil
	}
	return fmt.Errorf("no temporary file takes the usage (%w): set TMPDIR to a directory with 50 KiB of room for each container", cause(s.err))
}

// cause leaves out the path, which is of no use and may reach a pull request.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

// Brief returns the usage, perhaps without its columns and days. It costs nothing.
func (u *Usage) Brief() *recommend.Usage {
	if u == nil {
		return nil
	}
	return u.brief
}

// Read returns the usage as it was kept. The result must not be changed.
func (u *Usage) Read() (*recommend.Usage, error) {
	if u == nil || u.packed == nil && u.file == nil {
		return u.Brief(), nil
	}
	packed := u.packed
	if u.file != nil {
		packed = make([]byte, u.length)
		if _, err := u.file.ReadAt(packed, u.offset); err != nil {
			return nil, fmt.Errorf("the temporary file of usage cannot be read: %w", cause(err))
		}
	}
	return join(u.brief, packed)
}

// Whole is Read for a decision. Should the disk fail, the usage lacks its columns and is partial, which lowers nothing.
func (u *Usage) Whole() *recommend.Usage {
	whole, err := u.Read()
	if err != nil {
		whole = new(*u.brief)
		whole.Partial = err.Error()
	}
	return whole
}
