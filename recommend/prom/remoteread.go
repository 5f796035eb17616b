package prom

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// maxFrame is the limit of Prometheus' own client. Servers send about 1 MB.
const maxFrame = 50 << 20

var errNoRemoteRead = errors.New("no streamed remote read")

// remoteRead gets compressed chunks as the server stores them, which costs it
// far less than a query.
type remoteRead struct{ server *server }

func (remoteRead) partial() string { return "" }

func (r remoteRead) read(ctx context.Context, selectors []selector, visit func(labels, []sample)) error {
	body, err := readRequest(selectors).Marshal()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.base.JoinPath("api/v1/read").String(), bytes.NewReader(snappy.Encode(nil, body)))
	if err != nil {
		return unreachable(ctx, err)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "snappy")
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("X-Prometheus-Remote-Read-Version", "0.1.0")
	resp, err := r.server.send(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	// Queries would cost a busy server more.
	if busy(resp.StatusCode) {
		return refusal(resp.StatusCode)
	}
	// Even a 403 may concern this path alone. The query API has the last word.
	if resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-streamed-protobuf") {
		return errNoRemoteRead
	}
	s := stream{in: bufio.NewReader(resp.Body), selectors: selectors, visit: visit}
	if err := s.decode(); err != nil {
		return fmt.Errorf("the answer to a remote read broke off: %w: try again, and see the logs of the server and of any proxy", err)
	}
	return nil
}

func readRequest(selectors []selector) *prompb.ReadRequest {
	request := &prompb.ReadRequest{AcceptedResponseTypes: []prompb.ReadRequest_ResponseType{prompb.ReadRequest_STREAMED_XOR_CHUNKS}}
	for _, s := range selectors {
		query := &prompb.Query{StartTimestampMs: s.from, EndTimestampMs: s.to, Matchers: []*prompb.LabelMatcher{{Name: "__name__", Value: s.metric}}}
		for _, m := range s.matchers {
			kind := prompb.LabelMatcher_EQ
			if m.negated {
				kind = prompb.LabelMatcher_NRE
			} else if m.regex {
				kind = prompb.LabelMatcher_RE
			}
			query.Matchers = append(query.Matchers, &prompb.LabelMatcher{Type: kind, Name: m.name, Value: m.value})
		}
		request.Queries = append(request.Queries, query)
	}
	return request
}

// A stream decodes frames. It holds one series at a time, which may span several.
type stream struct {
	in        *bufio.Reader
	selectors []selector
	visit     func(labels, []sample)

	frame    []byte
	labels   labels
	samples  []sample
	iterator chunkenc.Iterator
}

func (s *stream) decode() error {
	for {
		length, err := binary.ReadUvarint(s.in)
		if errors.Is(err, io.EOF) {
			s.flush()
			return nil
		}
		if err != nil {
			return err
		}
		frame, err := s.readFrame(length)
		if err != nil {
			return err
		}
		for _, series := range frame.ChunkedSeries {
			if err := s.add(&s.selectors[frame.QueryIndex], series); err != nil {
				return err
			}
		}
	}
}

func (s *stream) readFrame(length uint64) (*prompb.ChunkedReadResponse, error) {
	if length > maxFrame {
		return nil, fmt.Errorf("a frame of %d bytes", length)
	}
	n := crc32.Size + int(length)
	s.frame = slices.Grow(s.frame[:0], n)[:n]
	if _, err := io.ReadFull(s.in, s.frame); err != nil {
		return nil, err
	}
	data := s.frame[crc32.Size:]
	if crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) != binary.BigEndian.Uint32(s.frame) {
		return nil, errors.New("a frame with a wrong checksum")
	}
	var frame prompb.ChunkedReadResponse
	if err := frame.Unmarshal(data); err != nil {
		return nil, err
	}
	if frame.QueryIndex < 0 || frame.QueryIndex >= int64(len(s.selectors)) {
		return nil, errors.New("a frame for a query that was not sent")
	}
	return &frame, nil
}

func (s *stream) add(sel *selector, series *prompb.ChunkedSeries) error {
	l := make(labels, len(series.Labels))
	for _, label := range series.Labels {
		l[label.Name] = label.Value
	}
	if !maps.Equal(l, s.labels) {
		s.flush()
		s.labels = l
	}
	isState := sel.detail() == steady || sel.detail() == steadyIfZero
	for _, c := range series.Chunks {
		if isState && s.addUnchanging(sel, c) {
			continue
		}
		chunk, err := chunkenc.FromData(chunkenc.Encoding(c.Type), c.Data)
		if err != nil {
			return err
		}
		if len(c.Data) < 2 {
			return errors.New("a chunk without a header")
		}
		s.iterator = chunk.Iterator(s.iterator)
		for s.iterator.Next() == chunkenc.ValFloat {
			t, v := s.iterator.At()
			s.samples = sel.add(s.samples, t, v)
		}
		if err := s.iterator.Err(); err != nil {
			return err
		}
	}
	return nil
}

// addUnchanging spares decoding a chunk that has one value at even intervals,
// as most of kube-state-metrics' do. After its count, first time, first value
// and first interval, such a chunk is all zero bits. It adds only enough
// samples to show that there is no gap.
func (s *stream) addUnchanging(sel *selector, c prompb.Chunk) bool {
	const countSize, valueSize = 2, 8
	if c.Type != prompb.Chunk_XOR || len(c.Data) < countSize {
		return false
	}
	count, rest := int64(binary.BigEndian.Uint16(c.Data)), c.Data[countSize:]
	first, n := binary.Varint(rest)
	if count < 2 || n <= 0 || len(rest) < n+valueSize {
		return false
	}
	value, rest := math.Float64frombits(binary.BigEndian.Uint64(rest[n:])), rest[n+valueSize:]
	delta, n := binary.Uvarint(rest)
	if n <= 0 || delta == 0 || delta > uint64(maxGap) || len(bytes.TrimLeft(rest[n:], "\x00")) > 0 {
		return false
	}
	interval := int64(delta)
	last := first + (count-1)*interval
	if first < sel.from || last > sel.to {
		return false
	}
	for t := first; t < last; t += maxGap / interval * interval {
		s.samples = sel.add(s.samples, t, value)
	}
	s.samples = sel.add(s.samples, last, value)
	return true
}

func (s *stream) flush() {
	if len(s.samples) > 0 {
		s.visit(s.labels, s.samples)
	}
	s.samples = s.samples[:0]
}
