package fetch

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// export gets compressed blocks as VictoriaMetrics stores them, from /api/v1/export/native.
// A cluster never answers it in part: it fails if a storage node is down.
type export struct{ server *Server }

func (export) MaxText() int { return MaxQueryText }

// Partial is always empty: an export that is not whole fails.
func (export) Partial() string { return "" }

// read sends one request for all selectors of the same time.
func (e export) read(ctx context.Context, selectors []Selector, visit Visitor) error {
	for left := slices.Clone(selectors); len(left) > 0; {
		first := left[0]
		var group []Selector
		left = slices.DeleteFunc(left, func(s Selector) bool {
			together := s.From == first.From && s.To == first.To && s.Exact == first.Exact
			if together {
				group = append(group, s)
			}
			return together
		})
		if err := e.readGroup(ctx, group, visit); err != nil {
			return err
		}
	}
	return nil
}

// smallestCompressed is the size, in bytes, below which VictoriaMetrics does not compress an answer.
const smallestCompressed = 1024

// readGroup needs proof that an answer is whole: one that is cut between two blocks looks so. gzip ends with a checksum,
// and costs little on blocks that are compressed already. An answer that is too small for gzip is read again as JSON.
func (e export) readGroup(ctx context.Context, group []Selector, visit Visitor) error {
	// It cuts off the fraction after multiplying, which could lose the last millisecond.
	form := url.Values{"start": {seconds(group[0].From - 1)}, "end": {seconds(group[0].To + 1)}}
	for _, s := range group {
		form.Add("match[]", s.String())
	}
	resp, err := e.post(ctx, "api/v1/export/native", form, "gzip")
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if !strings.EqualFold(resp.Header.Get("Content-Type"), "VictoriaMetrics/native") {
		return ErrNoRemoteRead
	}
	if resp.Header.Get("Content-Encoding") != "gzip" {
		if _, err := io.CopyN(io.Discard, resp.Body, smallestCompressed); err == nil {
			return ErrNoRemoteRead // Something unpacks the answers, and queries cost less than all samples as JSON.
		}
		return e.readJSON(ctx, form, group[0], visit)
	}
	blocks, err := splitExport(resp.Body)
	if err == nil {
		err = visitBlocks(blocks, group[0], visit)
	}
	return brokeOff(ctx, err)
}

// readJSON asks for the form of a query's answer, within the time of a selector.
func (e export) readJSON(ctx context.Context, form url.Values, s Selector, visit Visitor) error {
	form.Set("format", "promapi")
	resp, err := e.post(ctx, "api/v1/export", form, "identity")
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	a := answer{query: query{Selector: s}, into: matrix{}}
	if err := a.read(resp.Body); err != nil {
		return brokeOff(ctx, err)
	}
	_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody) // so that the connection is used again
	a.into.visit(s, visit)
	return nil
}

// post returns an answer with the status 200. The caller closes its body.
func (e export) post(ctx context.Context, path string, form url.Values, encoding string) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept-Encoding": {encoding}}
	resp, err := e.server.send(ctx, path, header, []byte(form.Encode()))
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	_ = resp.Body.Close()
	if busy(resp.StatusCode) {
		return nil, statusError(resp.StatusCode)
	}
	return nil, ErrNoRemoteRead
}

// splitExport returns the blocks of each series, by its encoded labels. They arrive in any order.
func splitExport(compressed io.Reader) (map[string][][]byte, error) {
	body, err := gzip.NewReader(bufio.NewReaderSize(compressed, readBuffer))
	if err != nil {
		return nil, err
	}
	const timeRangeSize = 16
	if _, err := io.CopyN(io.Discard, body, timeRangeSize); err != nil {
		return nil, err
	}
	blocks := map[string][][]byte{}
	for {
		labels, err := readField(body)
		if errors.Is(err, io.EOF) {
			return blocks, nil
		}
		if err != nil {
			return nil, err
		}
		block, err := readField(body)
		if err != nil {
			return nil, err
		}
		blocks[string(labels)] = append(blocks[string(labels)], block)
	}
}

// readField reads a length, and that many bytes. It returns io.EOF only before the length.
func readField(in io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(in, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > maxNativeBlock {
		return nil, fmt.Errorf("a block of %d bytes", length)
	}
	field := make([]byte, length)
	if _, err := io.ReadFull(in, field); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return field, nil
}

// visitBlocks decodes one series at a time, within the time of a selector.
func visitBlocks(blocks map[string][][]byte, s Selector, visit Visitor) error {
	decoder := decoderPool.Get().(*nativeDecoder)
	defer decoderPool.Put(decoder)
	for encoded, own := range blocks {
		l, err := nativeLabels(encoded)
		if err != nil {
			return err
		}
		s.Metric = l.Metric()
		samples, err := decoder.series(own, &s)
		if err != nil {
			return err
		}
		if kept := s.keepUsable(samples); len(kept) > 0 {
			visit(l, kept)
		}
	}
	return nil
}
