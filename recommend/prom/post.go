package prom

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

// post sends an instant query. The caller closes the answer's body.
func (s *server) post(ctx context.Context, promQL string, at int64) (*http.Response, error) {
	form := url.Values{
		"query": {promQL}, "time": {strconv.FormatFloat(float64(at)/float64(second), 'f', 3, 64)},
		// Thanos would leave out a store that is down, and may use downsampled data.
		"partial_response": {"false"}, "max_source_resolution": {"0s"},
		// VictoriaMetrics would do the first, and move the times to suit its cache.
		"deny_partial_response": {"1"}, "nocache": {"1"},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.base.JoinPath("api/v1/query").String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, unreachable(ctx, err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// Compressing costs the server several times what the query does.
	request.Header.Set("Accept-Encoding", "identity")
	resp, err := s.send(ctx, request)
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, failure(resp)
}

// A queryError is a refusal that a smaller query may escape. Every back end
// words its limits differently, so any refusal in the API's own form is one.
type queryError struct {
	Status  string       `json:"status"`
	Type    v1.ErrorType `json:"errorType"`
	Message string       `json:"error"`
}

func (e *queryError) Error() string { return fmt.Sprintf("%.200q", e.Message) }

func (e *queryError) aboutText() bool { return strings.Contains(e.Message, "too long") }

// maxErrorBody holds an error that quotes the whole query.
const maxErrorBody = 64 << 10

func failure(resp *http.Response) error {
	var refused queryError
	inForm := json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&refused) == nil && refused.Status == "error"
	switch code := resp.StatusCode; {
	case code == http.StatusRequestEntityTooLarge, code == http.StatusRequestURITooLong:
		return &queryError{Message: fmt.Sprintf("%d: the request is too long", code)}
	case inForm && (code == http.StatusBadRequest || code == http.StatusUnprocessableEntity || refused.Type == v1.ErrTimeout):
		return &refused
	}
	return refusal(resp.StatusCode)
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
