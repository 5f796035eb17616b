package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A Thanos querier checks its stores every few seconds, and stops asking one that is down. Its answers then lack
// that store's series with no warning, even if partial answers are refused. Only its list of stores shows it.

// A watched source is partial if a querier lacked a store before or after any read.
type watched struct {
	Source
	server *Server
	window timeline.Window

	mu      sync.Mutex
	lacking string
}

// WatchStores returns the source as it is, unless the server is a Thanos querier that lists its stores.
func (s *Server) WatchStores(ctx context.Context, from Source, w timeline.Window) Source {
	stores, err := s.stores(ctx)
	if err != nil {
		return from
	}
	return &watched{Source: from, server: s, window: w, lacking: lackedStore(stores, w, s.Matchers)}
}

func (w *watched) Partial() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.lacking, w.Source.Partial())
}

func (w *watched) read(ctx context.Context, selectors []Selector, visit Visitor) error {
	if err := w.Source.read(ctx, selectors, visit); err != nil {
		return err
	}
	lacking := "Thanos' querier stopped listing its stores"
	if stores, err := w.server.stores(ctx); err == nil {
		lacking = lackedStore(stores, w.window, w.server.Matchers)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lacking = cmp.Or(w.lacking, lacking)
	return ctx.Err()
}

// A store is an endpoint of a querier. One that is down has the labels and times that it last gave.
type store struct {
	LastError        *string
	LabelSets        []map[string]string
	MinTime, MaxTime int64
}

var errNoStoreList = errors.New("no list of stores")

func (s *Server) stores(ctx context.Context) (all []store, err error) {
	resp, err := s.send(ctx, "api/v1/stores", http.Header{}, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	var answer struct {
		answerStatus
		Data map[string][]store // by kind
	}
	if resp.StatusCode != http.StatusOK || json.NewDecoder(resp.Body).Decode(&answer) != nil || answer.Data == nil {
		return nil, errNoStoreList
	}
	for _, some := range answer.Data {
		all = append(all, some...)
	}
	return all, answer.check()
}

// lackedStore says why some stores cannot give a whole window, or "". It names no address, since a pull request may quote it.
func lackedStore(stores []store, w timeline.Window, required []Matcher) string {
	if len(stores) == 0 {
		return "Thanos' querier has no store"
	}
	stores = slices.DeleteFunc(stores, func(s store) bool { return s.MaxTime < w.Start || s.MinTime > w.End || !s.mayHold(required) })
	slices.SortFunc(stores, func(a, b store) int { return cmp.Compare(a.MinTime, b.MinTime) })
	var reach int64
	for i, s := range stores {
		if s.LastError != nil {
			return "a store of Thanos' querier is down"
		}
		// The querier soon forgets a store that is down. A bucket and its sidecars overlap by hours, so a hole is such a store.
		if i > 0 && s.MinTime > reach+timeline.Hour {
			return noStoreAfter(reach)
		}
		reach = max(reach, min(s.MaxTime, w.End))
	}
	if len(stores) > 0 && reach+timeline.Hour < w.End {
		return noStoreAfter(reach)
	}
	return ""
}

func noStoreAfter(t int64) string {
	return "Thanos' querier has no store for the time after " + timeline.UTC(t).Format("2006-01-02 15:04 UTC")
}

// mayHold is false if the store's external labels rule out the user's matchers.
func (s store) mayHold(required []Matcher) bool {
	return len(s.LabelSets) == 0 || slices.ContainsFunc(s.LabelSets, func(external map[string]string) bool {
		return !slices.ContainsFunc(required, func(m Matcher) bool { return external[m.name] != "" && external[m.name] != m.value })
	})
}
