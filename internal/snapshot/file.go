package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	jsoniter "github.com/json-iterator/go"
	"github.com/klauspost/compress/gzip"

	"github.com/snug-k8s/snug/internal/wholefile"
	"github.com/snug-k8s/snug/size"
)

const (
	formatName = "snug-usage"
	version    = 1
	// A container takes about 100 KiB unpacked, so a line has room for 150 and a file for 150,000.
	maxLine, maxUnpacked = 16 << 20, 16 << 30
	// maxMemory bounds what is not in a temporary file. By the cautious count of an allowance, 100,000 containers fit.
	maxMemory    = 1 << 30
	maxWorkloads = 100_000
	// valueCost is about the most memory that a JSON value of a few bytes can come to take.
	valueCost = 256
)

var (
	errTooLarge = errors.New("more than 100,000 workloads, 16 MiB for one, 16 GiB unpacked, or 1 GiB of values beside the columns: " +
		"take several snapshots, with --cluster, --app or --namespace")
	errNotSnapshot = errors.New("not a snapshot: give a file that snug snapshot wrote")
	errOutOfRange  = errors.New("a number is out of range")
)

// An allowance is what a reader may still spend. The writer keeps to it too, and so writes nothing that cannot be read.
type allowance struct{ memory, unpacked int64 }

var fullAllowance = allowance{maxMemory, maxUnpacked}

// admit is asked before a line is decoded.
func (a *allowance) admit(line []byte) error {
	a.memory -= int64(valueCost * bytes.Count(line, []byte(",")))
	a.unpacked -= int64(len(line) + 1) // with its end, so that empty ones count
	if a.memory < 0 || a.unpacked < 0 || len(line) >= maxLine {
		return errTooLarge
	}
	return nil
}

// Save writes the snapshot to a file. A reader sees the old file or the whole new one.
func (s *Snapshot) Save(path string) error { return save(path, s.write) }

// CheckPath fails if [Snapshot.Save] could not write there, and changes nothing. Reading a fleet's usage first would take minutes.
func CheckPath(path string) error {
	stop := errors.New("it can be written")
	if err := save(path, func(io.Writer) error { return stop }); !errors.Is(err, stop) {
		return err
	}
	return nil
}

func save(path string, fill func(io.Writer) error) error {
	err := wholefile.Write(path, fill)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w: check that the directory exists, may be written and has room", pathErr.Err)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func (s *Snapshot) write(w io.Writer) error {
	if s.Workloads() > maxWorkloads {
		return errTooLarge
	}
	if s.err != nil {
		return s.err
	}
	zipped, left := gzip.NewWriter(w), fullAllowance
	writeLine := func(line []byte) error {
		if err := left.admit(line); err != nil {
			return err
		}
		_, err := zipped.Write(append(line, '\n'))
		return err
	}
	h := header{label: label{formatName, version}, At: s.At.UTC(), Clusters: slices.Sorted(maps.Keys(s.clusters)), Workloads: s.Workloads()}
	first, err := json.Marshal(h)
	if err := cmp.Or(err, writeLine(first)); err != nil {
		return err
	}
	for _, cluster := range h.Clusters {
		for _, id := range slices.SortedFunc(maps.Keys(s.clusters[cluster]), size.WorkloadID.Compare) {
			if err := s.clusters[cluster][id].Read(writeLine); err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
		}
	}
	return zipped.Close()
}

// Workloads counts the workloads of all clusters.
func (s *Snapshot) Workloads() (n int) {
	for _, usage := range s.clusters {
		n += len(usage)
	}
	return n
}

// Load reads a file that [Snapshot.Save] wrote. It returns all of it or an error.
func Load(path string) (*Snapshot, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: save one with snug snapshot", path, errors.Unwrap(err))
	}
	defer func() { _ = f.Close() }() // only read
	s, err := read(f, fullAllowance)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func read(r io.Reader, left allowance) (*Snapshot, error) {
	lines, err := unpacked(r)
	if err != nil {
		return nil, damaged(err)
	}
	lines.Scan()
	if errors.Is(lines.Err(), io.ErrUnexpectedEOF) {
		return nil, damaged(lines.Err())
	}
	h, err := readHeader(lines.Bytes())
	if err := cmp.Or(err, left.admit(lines.Bytes())); err != nil {
		return nil, err
	}
	s := New(h.At)
	for _, cluster := range h.Clusters {
		s.Add(cluster, nil)
	}
	for line := 2; lines.Scan(); line++ {
		if err := left.admit(lines.Bytes()); err != nil {
			return nil, err
		}
		if len(lines.Bytes()) == 0 {
			continue
		}
		if err := s.addLine(lines.Bytes()); err != nil {
			return nil, damaged(cmp.Or(lines.Err(), fmt.Errorf("line %d: %w", line, err))) // A scanner gives half a line before it fails.
		}
		if err := s.lines.Err(); err != nil && s.lines.Held() > maxMemory {
			return nil, err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errTooLarge
	case err != nil:
		return nil, damaged(err)
	case s.Workloads() != h.Workloads:
		return nil, damaged(fmt.Errorf("it has %d of its %d workloads", s.Workloads(), h.Workloads))
	}
	return s, nil
}

// unpacked also takes a file that is no longer compressed, as some downloads leave it.
func unpacked(r io.Reader) (*bufio.Scanner, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		r = unzipped
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	return lines, nil
}

func readHeader(line []byte) (h header, _ error) {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	// The label comes first, since the rest of a newer header may not fit this one.
	switch err := json.Unmarshal(line, &h.label); {
	case err != nil || h.Format != formatName:
		return h, errNotSnapshot
	case h.Version > version:
		return h, fmt.Errorf("version %d needs a newer snug, as this one reads version %d: upgrade snug", h.Version, version)
	}
	if err := json.Unmarshal(line, &h); err != nil || h.Version < 1 || h.At.IsZero() {
		return h, damaged(errors.New("line 1 is not a valid header"))
	}
	if h.Workloads > maxWorkloads {
		return h, errTooLarge
	}
	return h, nil
}

// decode takes a fraction of the standard library's time on the long strings that columns are.
func decode(line []byte) (w workload, err error) {
	err = jsoniter.Unmarshal(line, &w)
	return w, err
}

func (s *Snapshot) addLine(line []byte) error {
	w, err := decode(line)
	if err != nil {
		return errors.New("it is not the JSON of a workload") // The decoder's own words quote the line.
	}
	switch cluster := s.clusters[w.Cluster]; {
	case cluster == nil:
		return fmt.Errorf("cluster %.64q is not in the header", w.Cluster)
	case cluster[w.WorkloadID] != nil:
		return fmt.Errorf("%.200q is there twice", w.String())
	}
	s.clusters[w.Cluster][w.WorkloadID] = s.lines.Put(line)
	return w.check()
}

func damaged(cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("it is cut off")
	}
	return fmt.Errorf("the snapshot is damaged (%w): copy it again, or take a new one", cause)
}
