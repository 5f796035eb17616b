package backtest

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/snug-k8s/snug/recommend"
)

const (
	header = "series,t,cpu_cores,memory_bytes\n"
	plain  = header + "a,0,0.5,100\na,300,0.25,200\na,900,1,300\n"
)

func gzipped(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	return b.String()
}

func TestOrdinaryWaysToSaveTraces(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	gap := recommend.NewSeries(1)[0]
	want := []Series{{Name: "a", Step: 5 * time.Minute, CPU: recommend.Series{0.5, 0.25, gap, 1}, Memory: recommend.Series{100, 200, gap, 300}}}
	for name, text := range map[string]string{
		"plain":            plain,
		"gzip":             gzipped(t, plain),
		"BOM and CRLF":     gzipped(t, "\ufeff"+strings.ReplaceAll(plain, "\n", "\r\n")),
		"UTF-16":           wide,
		"no final newline": strings.TrimSpace(plain),
		"blank rows":       plain + "\n,,,\n \n",
		"tabs":             strings.ReplaceAll(plain, ",", "\t"),
		"spaces":           strings.ReplaceAll(plain, ",", ", "),
		"decimal commas":   strings.NewReplacer(",", ";", ".", ",").Replace(plain),
		"empty values":     plain + "a,600,,NaN\n",
		"repeats":          plain + "a,300,0.1,150\na,0,0.5,100\n",
		"any order":        `"",memory_bytes,T,cpu_cores,"series"` + "\n1,3e2,900.0,1,a\n2,100,0,.5,\"a\"\n3,200,300,0.25,a\n",
	} {
		got, err := ReadTraces("f", strings.NewReader(text))
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadTraces(t *testing.T) {
	packed := gzipped(t, plain)
	for text, want := range map[string]string{
		"":                                  "f is empty",
		header:                              "f: there are no rows",
		"a,0,0.5,100\n":                     "f:1: the header has no column series",
		"t," + header:                       "f:1: the header has the column t twice",
		plain + "a,1200,1\n":                "f:5: wrong number of fields",
		plain + "\"a,1200,1,1\n":            "f:5: extraneous or missing",
		plain + ",1200,1,1\n":               "f:5: series is empty",
		plain + "a,1200,250m,1\n":           `f:5: cpu_cores is "250m": give cores`,
		plain + "a,1200,Inf,1\n":            `f:5: cpu_cores is "Inf"`,
		plain + "a,1200,1,-1\n":             `f:5: memory_bytes is "-1"`,
		plain + "a,,1,1\n":                  `f:5: t is ""`,
		plain + "a,1767225600,1,1\n":        "give seconds from the series' start",
		packed[:len(packed)-9]:              "f is cut short or damaged",
		strings.Repeat("x", 4*maxLine):      "f: a line is longer than 64 KiB",
		plain + "b,0,1,1\nb,1,1,1\nb,8e7,,": "f: more than 50 million samples",
	} {
		if _, err := ReadTraces("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}
