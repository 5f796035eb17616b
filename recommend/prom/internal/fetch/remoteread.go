package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// readBuffer saves system calls on answers of many megabytes.
const readBuffer = 64 << 10

// The failures of a remote read, an export or a Store API that the query API may not share.
var (
	ErrNoRemoteRead = errors.New("no streamed remote read")
	ErrBrokeOff     = errors.New("an answer with raw samples broke off")
)

// remoteRead gets compressed chunks as the server stores them, which costs it
// far less than a query.
type remoteRead struct {
	server *Server
	// endMarker is the last query of every request. See [Server.OpenRemoteRead].
	endMarker Selector
}

// OpenRemoteRead returns a source that uses remote read or, if that is refused, VictoriaMetrics' export.
// Either may fail with [ErrNoRemoteRead]. It first finds a series to serve as an end marker.
//
// A remote read has no end of its own, so one that is cut between two frames looks whole. But
// Prometheus and Mimir answer a request's queries in order, and stop at the first that fails.
// If the last query selects a series that is known to exist, its frame proves all before it.
func (s *Server) OpenRemoteRead(ctx context.Context, namespaces []string, w timeline.Window) (Source, error) {
	own := []Matcher{OneOf("namespace", namespaces[:min(len(namespaces), NamespacesPerRequest)]...)}
	// The first nearly always has a series, and is the cheapest.
	for _, among := range []Selector{
		{Metric: series.PodOwnerMetric, matchers: own, From: w.End - timeline.MaxGap},
		{Metric: series.MemoryMetric, matchers: own, From: w.Start},
		{Metric: series.PodOwnerMetric, From: w.End - timeline.MaxGap},
		{Metric: series.MemoryMetric, matchers: Labelled("pod"), From: w.End - timeline.MaxGap},
	} {
		among.matchers, among.To, among.Exact = slices.Concat(among.matchers, s.Matchers), w.End, true
		marker, err := s.firstSeries(ctx, among)
		if errors.Is(err, ErrNoRemoteRead) {
			return export{s}, nil
		}
		if err != nil {
			return nil, err
		}
		if marker != nil {
			return remoteRead{s, *marker}, nil
		}
	}
	// Without a marker an empty answer proves nothing, unlike that of a query.
	return nil, ErrNoRemoteRead
}

// firstSeries narrows a selector to a few samples of the first pod that it selects, or returns nil. It reads only one frame.
func (s *Server) firstSeries(ctx context.Context, among Selector) (*Selector, error) {
	queries := []bundle{{among}}
	body, err := s.postRead(ctx, queries)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var found *Selector
	frames := newStream(body, queries, func(l series.Labels, samples []series.Sample) {
		// The other server of a pair has the series too, with samples at other times.
		last := samples[len(samples)-1].T
		narrow := among.Between(last-timeline.MaxGap, min(last+timeline.MaxGap, among.To))
		// Not by all labels: remote read adds external ones, which no stored series has.
		for _, name := range []string{"pod", series.ExportedPrefix + "pod"} {
			if l[name] != "" {
				narrow = narrow.narrowed(Equal(name, l[name]))
			}
		}
		found = &narrow
	})
	err = frames.decodeFirst()
	return found, brokeOff(ctx, err)
}

// MaxText is within the megabyte that proxies allow a request by default.
func (remoteRead) MaxText() int { return 512 << 10 }

// Partial is always empty: a remote read that is not whole fails.
func (remoteRead) Partial() string { return "" }

func (r remoteRead) read(ctx context.Context, selectors []Selector, visit Visitor) error {
	queries := bundles(selectors)
	body, err := r.server.postRead(ctx, append(queries, bundle{r.endMarker}))
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return brokeOff(ctx, newStream(body, queries, visit).decodeWhole())
}

func brokeOff(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrBrokeOff, err)
}

// postRead sends a remote read. The caller closes the stream.
func (s *Server) postRead(ctx context.Context, queries []bundle) (io.ReadCloser, error) {
	request := prompb.ReadRequest{AcceptedResponseTypes: []prompb.ReadRequest_ResponseType{prompb.ReadRequest_STREAMED_XOR_CHUNKS}}
	for _, b := range queries {
		query := &prompb.Query{StartTimestampMs: b[0].From, EndTimestampMs: b[0].To, Matchers: b.labelMatchers()}
		request.Queries = append(request.Queries, query)
	}
	body, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	resp, err := s.send(ctx, "api/v1/read", http.Header{
		"Content-Type":                     {"application/x-protobuf"},
		"Content-Encoding":                 {"snappy"},
		"X-Prometheus-Remote-Read-Version": {"0.1.0"},
	}, snappy.Encode(nil, body))
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-streamed-protobuf") {
		return resp.Body, nil
	}
	_ = resp.Body.Close()
	// Queries would cost a busy server more.
	if busy(resp.StatusCode) {
		return nil, statusError(resp.StatusCode)
	}
	// Even a 403 may concern this path alone, so the query API is tried.
	return nil, ErrNoRemoteRead
}
