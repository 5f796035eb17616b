// Package spill keeps what a large fleet has too much of in a temporary file, and gives it back one piece at a time.
package spill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/golang/snappy"
)

// inMemory is how many packed bytes a store holds before it needs a file: the columns of 100 containers or more.
const inMemory = 4 << 20

// A Store is safe for concurrent use, and its zero value is ready. Its file has no name, so it
// goes when the store and its pieces are collected, or when the process ends in any way.
type Store struct {
	mu      sync.Mutex
	file    *os.File
	written int64
	held    int
	err     error
}

// A Piece is some bytes in a store: in packed, or else in the file.
type Piece struct {
	packed []byte
	file   *os.File
	offset int64
	length int
}

// Put takes in a copy of data. What the file does not take stays in memory: see [Store.Err].
func (s *Store) Put(data []byte) *Piece {
	packed := snappy.Encode(nil, data) // It takes out the runs, as of pod counts and gaps, at almost no cost.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+len(packed) > inMemory && s.err == nil {
		if s.err = s.write(packed); s.err == nil {
			return &Piece{file: s.file, offset: s.written - int64(len(packed)), length: len(packed)}
		}
	}
	s.held += len(packed)
	return &Piece{packed: bytes.Clone(packed)} // Encode leaves room for the worst case.
}

func (s *Store) write(packed []byte) (err error) {
	if s.file == nil {
		if s.file, err = CreateNameless(); err != nil {
			return err
		}
	}
	n, err := s.file.WriteAt(packed, s.written)
	s.written += int64(n)
	return err
}

// Held returns how many bytes are in memory.
func (s *Store) Held() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held
}

// Err says why pieces stay in memory that should have gone to the file. Nothing is lost by that.
func (s *Store) Err() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		return nil
	}
	return fmt.Errorf("no temporary file takes the usage (%w): set TMPDIR to a directory with 100 KiB of room for each container", cause(s.err))
}

// cause leaves out the path, which is of no use and may reach a pull request.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

// Read returns the bytes that were put.
func (p *Piece) Read() (data []byte, err error) {
	packed := p.packed
	if p.file != nil {
		packed = make([]byte, p.length)
		_, err = p.file.ReadAt(packed, p.offset)
	}
	if err == nil {
		data, err = snappy.Decode(nil, packed)
	}
	if err != nil {
		return nil, fmt.Errorf("the temporary file of usage cannot be read: %w", cause(err))
	}
	return data, nil
}
