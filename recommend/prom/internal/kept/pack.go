package kept

import (
	"bytes"
	"encoding/gob"
	"sync"

	"github.com/golang/snappy"
)

// A packer gives each record as a gob stream of its own, in Snappy. Its encoder serves many of
// them, since a new one would grow a new buffer, and those were most of the actuator's garbage.
type packer struct {
	encoder *gob.Encoder
	stream  bytes.Buffer
	// types is the length of the types at the start of stream, which an encoder sends only once.
	types  int
	packed []byte
}

func newPacker() *packer {
	p := &packer{}
	p.encoder = gob.NewEncoder(&p.stream)
	_ = p.encoder.Encode(record{}) // pack would fail too
	withTypes := p.stream.Len()
	_ = p.encoder.Encode(record{})
	p.types = withTypes - (p.stream.Len() - withTypes)
	return p
}

var packers = sync.Pool{New: func() any { return newPacker() }}

func pack(r record) ([]byte, error) {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	p.stream.Truncate(p.types)
	if err := p.encoder.Encode(r); err != nil {
		return nil, err
	}
	p.packed = snappy.Encode(p.packed[:cap(p.packed)], p.stream.Bytes())
	return bytes.Clone(p.packed), nil
}

func unpack(packed []byte, r *record) error {
	data, err := snappy.Decode(nil, packed)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(r)
}
