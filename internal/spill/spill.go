// Package spill keeps what a large fleet has too much of in a temporary file, and gives it back one piece at a time.
package spill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/golang/snappy"
)

// inMemory is how many packed bytes a store holds before it needs a file: the columns of 50 containers or more.
const inMemory = 2 << 20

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
	room := borrow(snappy.MaxEncodedLen(len(data)))
	defer room.giveBack()
	packed := snappy.Encode(room.bytes, data) // It takes out the runs, as of pod counts and gaps, at almost no cost.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+len(packed) > inMemory && s.err == nil {
		if s.err = s.write(packed); s.err == nil {
			return &Piece{file: s.file, offset: s.written - int64(len(packed)), length: len(packed)}
		}
	}
	s.held += len(packed)
	return &Piece{packed: bytes.Clone(packed)}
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

// Read calls use with the bytes that were put, which are valid only during the call.
func (p *Piece) Read(use func(data []byte) error) (err error) {
	packed, unpacked := p.packed, borrow(0)
	defer unpacked.giveBack()
	if p.file != nil {
		room := borrow(p.length)
		defer room.giveBack()
		packed = room.bytes
		_, err = p.file.ReadAt(packed, p.offset)
	}
	if err == nil {
		unpacked.bytes, err = snappy.Decode(unpacked.bytes[:cap(unpacked.bytes)], packed)
	}
	if err != nil {
		return fmt.Errorf("the temporary file of usage cannot be read: %w", cause(err))
	}
	return use(unpacked.bytes)
}

// A buffer is used again and again. New ones for each piece would be most of a fleet's garbage.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func borrow(length int) *buffer {
	b := buffers.Get().(*buffer)
	b.bytes = slices.Grow(b.bytes[:0], length)[:length]
	return b
}

func (b *buffer) giveBack() { buffers.Put(b) }
