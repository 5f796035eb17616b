package prom

import "google.golang.org/protobuf/encoding/protowire"

// The fields of prompb's ChunkedReadResponse, ChunkedSeries, Label and Chunk that snug reads.
const (
	frameSeries, frameQuery  = 1, 2
	seriesLabel, seriesChunk = 1, 2
	labelName, labelValue    = 1, 2
	chunkEncoding, chunkData = 3, 4
)

// A message walks over protobuf fields in place, where prompb would copy each chunk.
type message struct {
	rest []byte
	err  error

	field  protowire.Number
	number uint64
	bytes  []byte
}

func (m *message) next() bool {
	if len(m.rest) == 0 {
		return false
	}
	field, kind, n := protowire.ConsumeTag(m.rest)
	if n >= 0 {
		m.field, m.number, m.bytes, m.rest = field, 0, nil, m.rest[n:]
		switch kind {
		case protowire.VarintType:
			m.number, n = protowire.ConsumeVarint(m.rest)
		case protowire.BytesType:
			m.bytes, n = protowire.ConsumeBytes(m.rest)
		default:
			n = protowire.ConsumeFieldValue(field, kind, m.rest)
		}
	}
	if n < 0 {
		m.err = protowire.ParseError(n)
		return false
	}
	m.rest = m.rest[n:]
	return true
}
