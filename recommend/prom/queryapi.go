package prom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// A server that refuses an hour of one shard will not be helped by less.
const smallestRange = hour

// queryAPI asks for range vectors. They hold raw samples, so no peak is lost
// and the numbers are those of remote read.
type queryAPI struct {
	api v1.API

	mu       sync.Mutex
	warnings []string
}

func newQueryAPI(s *server) *queryAPI { return &queryAPI{api: v1.NewAPI(apiClient{s})} }

func (q *queryAPI) partial() string {
	if len(q.warnings) == 0 {
		return ""
	}
	return fmt.Sprintf("Prometheus warned: %.200s", slices.Min(q.warnings))
}

func (q *queryAPI) read(ctx context.Context, selectors []selector, visit func(labels, []sample)) error {
	for _, s := range selectors {
		piece := s.to - s.from + 1
		if s.inPieces {
			piece = day
		}
		for from := s.from; from <= s.to; from += piece {
			matrix, err := q.query(ctx, s, from, min(from+piece-1, s.to))
			if err != nil {
				return err
			}
			visitMatrix(matrix, s, visit)
		}
	}
	return nil
}

// query halves the range for as long as the server finds it too large.
func (q *queryAPI) query(ctx context.Context, s selector, from, to int64) (model.Matrix, error) {
	value, warnings, _, err := q.api.Query(ctx, fmt.Sprintf("%s[%dms]", s, to-from+1), time.UnixMilli(to))
	if refused, ok := errors.AsType[*queryError](err); ok {
		if to-from < smallestRange {
			return nil, fmt.Errorf("the query for %s was refused: %w: see the server's query limits", s.metric, refused)
		}
		middle := (from + to) / 2
		early, err := q.query(ctx, s, from, middle)
		if err != nil {
			return nil, err
		}
		late, err := q.query(ctx, s, middle+1, to)
		return append(early, late...), err
	}
	if _, undecodable := errors.AsType[*v1.Error](err); err != nil && !undecodable {
		return nil, err
	}
	matrix, ok := value.(model.Matrix)
	if !ok {
		return nil, errNotPrometheus
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.warnings = append(q.warnings, warnings...)
	return matrix, nil
}

// visitMatrix joins the parts of each series, which are in order of time.
func visitMatrix(matrix model.Matrix, s selector, visit func(labels, []sample)) {
	parts := map[string]model.Matrix{}
	for _, part := range matrix {
		key := part.Metric.String()
		parts[key] = append(parts[key], part)
	}
	var samples []sample
	for _, series := range parts {
		samples = samples[:0]
		for _, part := range series {
			for _, p := range part.Values {
				samples = s.add(samples, int64(p.Timestamp), float64(p.Value))
			}
		}
		l := labels{"__name__": s.metric}
		for name, value := range series[0].Metric {
			l[string(name)] = string(value)
		}
		if len(samples) > 0 {
			visit(l, samples)
		}
	}
}

// A queryError is the server's own refusal of a query. Every back end words
// its limits differently, so any such refusal is worth a smaller range.
type queryError struct {
	Status  string `json:"status"`
	Message string `json:"error"`
}

func (e *queryError) Error() string { return fmt.Sprintf("%.200q", e.Message) }

// apiClient gives client_golang the server's retries and error messages.
type apiClient struct{ server *server }

func (c apiClient) URL(endpoint string, _ map[string]string) *url.URL {
	return c.server.base.JoinPath(endpoint)
}

func (c apiClient) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	// Compressing costs the server several times what the query does.
	request.Header.Set("Accept-Encoding", "identity")
	resp, err := c.server.send(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, nil, fmt.Errorf("the answer to a query broke off: %w: try again, and see the logs of the server and of any proxy", err)
	}
	switch resp.StatusCode {
	case http.StatusOK:
		return resp, body, nil
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		var refused queryError
		if json.Unmarshal(body, &refused) == nil && refused.Status == "error" {
			return nil, nil, &refused
		}
	}
	return nil, nil, refusal(resp.StatusCode)
}
