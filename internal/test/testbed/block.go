package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/tsdb/chunks"
	"github.com/prometheus/prometheus/tsdb/index"
)

// blockID is any valid ULID: a data directory gets one block.
const blockID = "01ARZ3NDEKTSV4RRFFQ69G5FAV"

type blockSeries struct {
	labels labels.Labels
	encode func() ([]prompb.Chunk, error)
	chunks []chunks.Meta
}

// writeBlock stores series as one TSDB block, holding one series' samples in
// memory at a time.
func writeBlock(dataDir string, series []*blockSeries) error {
	slices.SortFunc(series, func(a, b *blockSeries) int { return labels.Compare(a.labels, b.labels) })
	dir := filepath.Join(dataDir, blockID)
	if err := writeChunks(filepath.Join(dir, "chunks"), series); err != nil {
		return err
	}
	series = slices.DeleteFunc(series, func(s *blockSeries) bool { return len(s.chunks) == 0 })
	if len(series) == 0 {
		return os.RemoveAll(dir)
	}
	if err := writeIndex(filepath.Join(dir, "index"), series); err != nil {
		return err
	}
	from, to := int64(math.MaxInt64), int64(math.MinInt64)
	for _, s := range series {
		from, to = min(from, s.chunks[0].MinTime), max(to, s.chunks[len(s.chunks)-1].MaxTime+1)
	}
	meta := fmt.Sprintf(`{"version":1,"ulid":%q,"minTime":%d,"maxTime":%d,"compaction":{"level":1,"sources":[%[1]q]}}`, blockID, from, to)
	return os.WriteFile(filepath.Join(dir, "meta.json"), []byte(meta), 0o644)
}

func writeChunks(dir string, series []*blockSeries) (err error) {
	w, err := chunks.NewWriter(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for _, s := range series {
		encoded, err := s.encode()
		if err != nil {
			return err
		}
		for _, c := range encoded {
			chunk, err := chunkenc.FromData(chunkenc.EncXOR, c.Data)
			if err != nil {
				return err
			}
			s.chunks = append(s.chunks, chunks.Meta{MinTime: c.MinTimeMs, MaxTime: c.MaxTimeMs, Chunk: chunk})
		}
		if err := w.WriteChunks(s.chunks...); err != nil {
			return err
		}
		for i := range s.chunks {
			s.chunks[i].Chunk = nil
		}
	}
	return nil
}

func writeIndex(file string, series []*blockSeries) (err error) {
	w, err := index.NewWriter(context.Background(), file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	symbols := map[string]bool{}
	for _, s := range series {
		s.labels.Range(func(l labels.Label) { symbols[l.Name], symbols[l.Value] = true, true })
	}
	for _, symbol := range slices.Sorted(maps.Keys(symbols)) {
		if err := w.AddSymbol(symbol); err != nil {
			return err
		}
	}
	for i, s := range series {
		if err := w.AddSeries(storage.SeriesRef(i), s.labels, s.chunks...); err != nil {
			return fmt.Errorf("series %s (is it given twice?): %w", s.labels, err)
		}
	}
	return nil
}

func writeCopies(data string, all []Copies) error {
	var block []*blockSeries
	for _, c := range all {
		encode := func() ([]prompb.Chunk, error) { return c.Of.Chunks(math.MinInt64, math.MaxInt64) }
		if len(c.Labels) > 1 {
			encode = sync.OnceValues(encode)
		}
		for _, l := range c.Labels {
			block = append(block, &blockSeries{labels: labels.FromMap(l), encode: encode})
		}
	}
	return writeBlock(data, block)
}
