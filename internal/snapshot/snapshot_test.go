package snapshot

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

var (
	taken = time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)
	api   = size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}
	// sameBits makes a gap equal to a gap.
	sameBits = cmp.Comparer(func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) })
)

// contents is what a snapshot gives its readers.
type contents struct {
	At    time.Time
	Usage map[string]map[size.WorkloadID]*recommend.Usage
}

var byContents = cmp.Transformer("contents", contentsOf)

func contentsOf(s *Snapshot) contents {
	c := contents{s.At, map[string]map[size.WorkloadID]*recommend.Usage{}}
	for name, cluster := range s.clusters {
		c.Usage[name], _ = s.Usage(name, slices.Collect(maps.Keys(cluster)), s.At) // it has the cluster
	}
	return c
}

func of(u *recommend.Usage) *Snapshot {
	return New(taken).Add("", nil).Add("eu", map[size.WorkloadID]*recommend.Usage{api: u})
}

// sample is what testdata/v1.json.gz holds.
func sample() *Snapshot {
	gap := float32(math.NaN())
	requests := size.Resources{}.With(size.RequestCPU, 250).With(size.RequestMemory, size.Gi)
	return of(&recommend.Usage{
		Start: taken.Add(-15 * time.Minute), Step: 5 * time.Minute, ByName: true, Partial: "a store is down", LargestNode: requests.With(size.RequestCPU, 8000),
		Autoscalers: []recommend.Autoscaler{{Kind: "HorizontalPodAutoscaler", Name: "api", Targets: []recommend.UtilizationTarget{{Resource: size.CPU, Container: "app", Percent: 70}}}},
		Containers: map[string]*recommend.History{"init": {}, "app": {
			CPU: recommend.Series{0.25, gap, 0}, Memory: recommend.Series{3e8, gap, 4e8}, RSS: recommend.Series{2e8, gap, gap}, Throttled: recommend.Series{0.5, gap, 1},
			Pods: []uint16{300, 0, 2}, OOMKills: []recommend.OOMKill{{Time: taken.Add(-time.Minute), Limit: size.Gi}}, OOMKnown: true,
			StartupCPU: 1.5, Requests: []recommend.RequestChange{{Time: taken.Add(-time.Hour), Requests: requests}}, Runs: 4,
		}},
	})
}

func packed(t *testing.T, s *Snapshot) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := s.write(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func text(t *testing.T, s *Snapshot) string {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(packed(t, s)))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// fill gives everything below v a value that is not zero, and unlike the others.
func fill(t *testing.T, v reflect.Value, n *int) {
	*n++
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = taken.Add(time.Duration(*n) * time.Millisecond)
		return
	case *time.Duration:
		*p = time.Duration(*n) * time.Second
		return
	case *size.Resource:
		*p = size.Memory
		return
	case *size.Resources:
		for _, f := range size.Fields() {
			*n++
			*p = p.With(f, int64(*n))
		}
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i), n)
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), n)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 3, 3))
		for i := range v.Len() {
			fill(t, v.Index(i), n)
		}
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key, n)
		fill(t, value, n)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text ", *n))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(*n))
	case v.CanUint():
		v.SetUint(uint64(*n))
	case v.CanFloat():
		v.SetFloat(float64(*n) / 7)
	default:
		t.Fatalf("fill cannot make a %s", v.Type())
	}
}

func TestEveryFieldOfUsageIsCarried(t *testing.T) {
	var u recommend.Usage
	fill(t, reflect.ValueOf(&u).Elem(), new(int))
	got, err := read(bytes.NewReader(packed(t, of(&u))), fullAllowance)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[size.WorkloadID]*recommend.Usage{api: &u}, contentsOf(got).Usage["eu"]); diff != "" {
		t.Errorf("add these fields to record.go and docs/formats.md:\n%s", diff)
	}
}

// The file is never written again: it stands for those that people have kept.
func TestAFileOfVersion1IsStillRead(t *testing.T) {
	got, err := Load("testdata/v1.json.gz")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sample(), got, byContents, sameBits); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnpackedFileIsRead(t *testing.T) {
	saved := "\ufeff" + strings.TrimSpace(strings.ReplaceAll(text(t, sample()), "\n", "\r\n\r\n"))
	got, err := read(strings.NewReader(saved), fullAllowance)
	if diff := cmp.Diff(sample(), got, byContents, sameBits); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestNoDamageYieldsOtherUsage(t *testing.T) {
	whole := packed(t, sample())
	for i := range whole {
		if _, err := read(bytes.NewReader(whole[:i]), fullAllowance); err == nil {
			t.Fatalf("read a file that was cut at byte %d", i)
		}
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		if got, err := read(bytes.NewReader(flipped), fullAllowance); err == nil && !cmp.Equal(sample(), got, byContents, sameBits) {
			t.Fatalf("a flipped bit in byte %d changed the usage", i)
		}
	}
}

func TestAnUnpackedFileThatIsCutIsRefused(t *testing.T) {
	whole := strings.TrimSpace(text(t, sample()))
	for i := range len(whole) {
		if _, err := read(strings.NewReader(whole[:i]), fullAllowance); err == nil {
			t.Fatalf("read a file that ends in %q", whole[max(0, i-20):i])
		}
	}
}

func TestBadContentIsRefused(t *testing.T) {
	good := text(t, sample())
	first, second, _ := strings.Cut(good, "\n")
	for want, content := range map[string]string{
		"not a snapshot":       `{"schemaVersion": 1}`,
		"upgrade snug":         `{"format": "snug-usage", "at": 5, "version": 2}`,
		"0 of its 1 workloads": first,
		"twice":                good + second,
		"cannot hold 4 steps":  strings.Replace(good, `"steps":3`, `"steps":4`, 1),
		"a step of 0 seconds":  strings.Replace(good, `"stepSeconds":300`, `"stepSeconds":0`, 1),
		"out of range":         strings.Replace(good, `"startupCPU":1.5`, `"startupCPU":1e300`, 1),
		"neither cpu nor":      strings.Replace(good, `"resource":"cpu"`, `"resource":"gpu"`, 1),
		"not in the header":    strings.Replace(good, `"cluster":"eu"`, `"cluster":"us"`, 1),
		"100,000 workloads":    strings.Replace(first, `"workloads":1`, `"workloads":100001`, 1),
		"16 MiB":               first + "\n" + strings.Repeat(" ", maxLine),
		"1 GiB":                first + "\n" + `{"autoscalers":[` + strings.Repeat("{},", maxMemory/valueCost) + "{}]}",
	} {
		if _, err := read(strings.NewReader(content), fullAllowance); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, left := range []allowance{{int64(len(good)), maxUnpacked}, {maxMemory, int64(len(first))}} {
		if _, err := read(strings.NewReader(good), left); !errors.Is(err, errTooLarge) {
			t.Errorf("got %v past %+v", err, left)
		}
	}
}

func TestAFailedSaveKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "usage.json.gz")
	if err := sample().Save(path); err != nil {
		t.Fatal(err)
	}
	if of(&recommend.Usage{}).Save(path) == nil || sample().Save(dir) == nil {
		t.Error("saved usage without a step, or over a directory")
	}
	if CheckPath(path) != nil || CheckPath(dir) == nil || CheckPath(filepath.Join(dir, "absent", "usage")) == nil {
		t.Error("CheckPath does not agree with Save")
	}
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || !bytes.Equal(got, packed(t, sample())) {
		t.Errorf("the old file changed, or is not alone among %v", entries)
	}
}

func TestUsageIsPartialAwayFromItsTime(t *testing.T) {
	s := of(&recommend.Usage{})
	const maxAge = threshold.StaleAfter
	for age, partial := range map[time.Duration]bool{0: false, maxAge: false, -maxSkew: false, maxAge + 1: true, -time.Hour: true} {
		got, err := s.Usage("eu", []size.WorkloadID{api, {Name: "new"}}, taken.Add(age))
		if err != nil || len(got) != 1 || (got[api].Partial != "") != partial {
			t.Errorf("after %s: got %+v, %v", age, got[api], err)
		}
	}
	if _, err := s.Usage("us", []size.WorkloadID{api}, taken); err == nil {
		t.Error("answered for a cluster that was not read")
	}
}

func TestAFileThatIsCutOffSaysSo(t *testing.T) {
	whole := packed(t, sample())
	for length := 2; length < len(whole); length++ {
		if _, err := read(bytes.NewReader(whole[:length]), fullAllowance); err == nil || !strings.Contains(err.Error(), "it is cut off") {
			t.Fatalf("after %d of %d bytes: got %v", length, len(whole), err)
		}
	}
}
