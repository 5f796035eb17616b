package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// Recently selects the series of a metric that were scraped in the time before a query's own.
func (s *Server) Recently(metric string, within int64, matchers ...Matcher) string {
	selected := Selector{Metric: metric, matchers: slices.Concat(matchers, s.Matchers)}
	return fmt.Sprintf("last_over_time(%s[%ds])", selected, within/timeline.Second)
}

// Exists reports whether a query has any series at a time. A partial answer can show that it has, but not that it has none.
func (s *Server) Exists(ctx context.Context, promQL string, at time.Time) (bool, error) {
	found, err := s.Instant(ctx, "count("+promQL+")", at)
	if len(found) > 0 {
		return true, nil
	}
	return false, err
}

// Instant returns the labels of a query's series. Those of a partial answer come with an error.
func (s *Server) Instant(ctx context.Context, promQL string, at time.Time) ([]series.Labels, error) {
	resp, err := s.post(ctx, promQL, at.UnixMilli())
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	var body struct {
		answerStatus
		Data struct {
			Result []struct {
				Metric series.Labels
				Value  model.SamplePair
			}
		}
	}
	err = json.NewDecoder(resp.Body).Decode(&body)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the answer to a query broke off: " + tryAgain)
	case err != nil:
		return nil, cmp.Or(ctx.Err(), errNotPrometheus)
	}
	if err := body.check(); err != nil {
		return nil, err
	}
	var found []series.Labels
	for _, result := range body.Data.Result {
		found = append(found, s.spelling.restore(result.Metric))
	}
	if warnings := body.allWarnings(); len(warnings) > 0 {
		warning := secret.Sent(resp.Request).Hide(slices.Min(warnings))
		return found, fmt.Errorf("it warned that its answer may be partial: %.200q: see the server's log", warning)
	}
	return found, nil
}

// wholeRawData are parameters that Prometheus lacks, and ignores. Without the first two, Thanos would leave out a store
// that is down, and may use downsampled data. Without the others, VictoriaMetrics would do the first, and move the times.
const wholeRawData = "partial_response=false&max_source_resolution=0s&deny_partial_response=1&nocache=1"

// post sends an instant query. The caller closes the answer's body.
func (s *Server) post(ctx context.Context, promQL string, at int64) (*http.Response, error) {
	form := url.Values{"query": {promQL}, "time": {seconds(at)}}
	resp, err := s.postWithExtras(ctx, form.Encode())
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, queryFailure(resp)
}

func seconds(t int64) string {
	return strconv.FormatFloat(float64(t)/float64(timeline.Second), 'f', 3, 64)
}

// postWithExtras adds [wholeRawData], unless the server answers only without it, as Google's does.
func (s *Server) postWithExtras(ctx context.Context, form string) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if !s.refusesExtras.Load() {
		resp, err := s.send(ctx, "api/v1/query", header, []byte(form+"&"+wholeRawData))
		if err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK {
			s.takesExtras.Store(true)
		}
		if resp.StatusCode != http.StatusBadRequest || s.takesExtras.Load() {
			return resp, nil
		}
		_ = resp.Body.Close()
	}
	resp, err := s.send(ctx, "api/v1/query", header, []byte(form))
	if err == nil && resp.StatusCode == http.StatusOK && !s.takesExtras.Load() {
		s.refusesExtras.Store(true)
	}
	return resp, err
}

// A queryError is a refusal that a smaller query may escape. Every back end
// words its limits differently, so any refusal in the API's own form is one.
type queryError struct {
	Status  string       `json:"status"`
	Type    v1.ErrorType `json:"errorType"`
	Message string       `json:"error"`
}

func (e *queryError) Error() string { return fmt.Sprintf("%.200q", e.Message) }

// aboutText knows the words of VictoriaMetrics and Mimir.
func (e *queryError) aboutText() bool {
	return strings.Contains(e.Message, "too long") || strings.Contains(e.Message, "query-expression-size")
}

// maxErrorBody holds an error that quotes the whole query.
const maxErrorBody = 64 << 10

func queryFailure(resp *http.Response) error {
	var refused queryError
	inForm := json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&refused) == nil && refused.Status == "error"
	switch code := resp.StatusCode; {
	case code == http.StatusRequestEntityTooLarge, code == http.StatusRequestURITooLong:
		return &queryError{Message: fmt.Sprintf("%d: the request is too long", code)}
	case inForm && (code == http.StatusBadRequest || code == http.StatusUnprocessableEntity || refused.Type == v1.ErrTimeout):
		return &refused
	}
	return statusError(resp.StatusCode)
}

// timedOut reports a query that ran for too long. It would do so again, so it is split
// instead. One that only waited for its turn is worth repeating. The body can still be read.
func timedOut(resp *http.Response) bool {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status stands, whatever was read
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	var refused queryError
	return json.Unmarshal(body, &refused) == nil && refused.Type == v1.ErrTimeout && !strings.Contains(refused.Message, "queue")
}
