package fetch

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"google.golang.org/protobuf/encoding/protowire"
)

// maxFrame is the limit of Prometheus' own client. Servers send about 1 MB.
const maxFrame = 50 << 20

// A stream decodes the frames of a remote read, once.
type stream struct {
	*chunkedSeries
	in      *bufio.Reader
	queries []bundle
	// query is the index of the query that the last frame answered. The one after the queries is the end marker.
	query int
}

func newStream(body io.Reader, queries []bundle, visit Visitor) *stream {
	return &stream{chunkedSeries: newChunkedSeries(prometheusChunk, visit), in: bufio.NewReaderSize(body, readBuffer), queries: queries}
}

// decodeWhole fails unless the stream reaches its end marker. What it has visited by then must not be used.
func (s *stream) decodeWhole() error {
	defer s.release()
	for {
		err := s.next()
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case s.query < len(s.queries):
			return errors.New("it ends before its last query")
		default:
			s.flush()
			return nil
		}
	}
}

// decodeFirst visits the beginning of the first series, if there is one.
func (s *stream) decodeFirst() error {
	defer s.release()
	for len(s.samples) == 0 {
		err := s.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if s.selector != nil {
			s.samples = s.selector.keepUsable(s.samples)
		}
	}
	s.flush()
	return nil
}

// next decodes one frame. It returns io.EOF only between two frames.
func (s *stream) next() error {
	length, err := binary.ReadUvarint(s.in)
	if err != nil {
		return err
	}
	data, err := s.readFrame(length)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	return s.addFrame(data)
}

func (s *stream) readFrame(length uint64) ([]byte, error) {
	if length > maxFrame {
		return nil, fmt.Errorf("a frame of %d bytes", length)
	}
	n := crc32.Size + int(length)
	s.message = slices.Grow(s.message[:0], n)[:n]
	if _, err := io.ReadFull(s.in, s.message); err != nil {
		return nil, err
	}
	data := s.message[crc32.Size:]
	if crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) != binary.BigEndian.Uint32(s.message) {
		return nil, errors.New("a frame with a wrong checksum")
	}
	return data, nil
}

// The numbers of fields in prompb's ChunkedReadResponse and Chunk.
const (
	frameSeries, frameQuery  = 1, 2
	chunkEncoding, chunkData = 3, 4
)

func (s *stream) addFrame(frame []byte) error {
	query, _, err := pick(frame, frameQuery, 0)
	switch {
	case err != nil:
		return err
	case query > uint64(len(s.queries)):
		return errors.New("a frame for a query that was not sent")
	case int(query) < s.query:
		return errors.New("the queries are not answered in order")
	}
	s.query = int(query)
	return eachField(frame, func(field protowire.Number, data []byte) error {
		if field != frameSeries || s.query == len(s.queries) {
			return nil
		}
		return s.addSeries(s.queries[s.query], data)
	})
}

func prometheusChunk(message []byte) (chunkenc.Encoding, []byte, error) {
	encoding, data, err := pick(message, chunkEncoding, chunkData)
	return chunkenc.Encoding(encoding), data, err
}
