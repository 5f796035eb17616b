package prom

import (
	"context"
	"encoding/json"
	"fmt"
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
	resp, err := r.server.post(ctx, promQL, at.UnixMilli())
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	var body struct {
		Status string
		Data   struct{ Result model.Vector }
	}
	if json.NewDecoder(resp.Body).Decode(&body) != nil || body.Status != "success" {
		return nil, errNotPrometheus
	}
	return body.Data.Result, nil
}
