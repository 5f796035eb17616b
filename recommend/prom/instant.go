package prom

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// recently selects the series of a metric that were scraped in the time before a query's own.
func (r *Reader) recently(metric string, within int64, matchers ...matcher) string {
	return fmt.Sprintf("last_over_time(%s[%ds])", selector{metric: metric, matchers: append(matchers, r.matchers...)}, within/second)
}

func labelled(names ...string) []matcher {
	var matchers []matcher
	for _, name := range names {
		matchers = append(matchers, matcher{name: name, value: ".+", regex: true})
	}
	return matchers
}

// exists reports whether a query has any series at a time.
func (r *Reader) exists(ctx context.Context, promQL string, at time.Time) (bool, error) {
	found, err := r.instant(ctx, "count("+promQL+")", at)
	return len(found) > 0, err
}

func (r *Reader) instant(ctx context.Context, promQL string, at time.Time) (model.Vector, error) {
	form := url.Values{"query": {promQL}, "time": {strconv.FormatInt(at.Unix(), 10)}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.base.JoinPath("api/v1/query").String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, unreachable(ctx, err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := r.server.send(ctx, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, failure(resp)
	}
	var body struct {
		Status string
		Data   struct{ Result model.Vector }
	}
	if json.NewDecoder(resp.Body).Decode(&body) != nil || body.Status != "success" {
		return nil, errNotPrometheus
	}
	return body.Data.Result, nil
}
