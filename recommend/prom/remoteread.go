package prom

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"
)

// readBuffer saves system calls on answers of many megabytes.
const readBuffer = 64 << 10

var errNoRemoteRead = errors.New("no streamed remote read")

// remoteRead gets compressed chunks as the server stores them, which costs it
// far less than a query.
type remoteRead struct{ server *server }

// maxText is within the megabyte that proxies allow a request by default.
func (remoteRead) maxText() int { return 512 << 10 }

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
	s := streams.get()
	defer streams.put(s)
	s.reset(resp.Body, selectors, visit)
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
