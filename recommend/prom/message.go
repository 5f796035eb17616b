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
	var (
		rest, bytes []byte
		number      uint64
	)
	if n >= 0 {
		switch rest = m.rest[n:]; kind {
		case protowire.VarintType:
			number, n = protowire.ConsumeVarint(rest)
		case protowire.BytesType:
			bytes, n = protowire.ConsumeBytes(rest)
		default:
			n = protowire.ConsumeFieldValue(field, kind, rest)
		}
	}
	if n < 0 {
		m.err = protowire.ParseError(n)
		return false
	}
	m.field, m.number, m.bytes, m.rest = field, number, bytes, rest[n:]
	return true
}
