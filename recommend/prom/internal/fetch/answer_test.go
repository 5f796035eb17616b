package fetch

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

func TestAnAnswerReadsTheSameHoweverItArrives(t *testing.T) {
	const text = `{"status":"success","stats":{"a":["}\"\\",1]},` +
		`"data":{"result":[{"values":[[1,"2"],[1.5,"0.25"],[2.0004,"1e-7"],[3,"+Inf"],` +
		`[4,"123456789012345678901"],[5.001,"7"],[99,"1"]],"metric":{"pod":"a\"]"}}],` +
		`"resultType":"matrix"},"infos":null,"warnings":["late"]}`
	want := []series.Sample{
		{T: 1000, V: 2}, {T: 1500, V: 0.25}, {T: 2000, V: 1e-7},
		{T: 3000, V: math.Inf(1)}, {T: 4000, V: 123456789012345678901}, {T: 5001, V: 7},
	}
	read := func(body io.Reader) (*answer, error) {
		a := &answer{query: query{Selector: Selector{To: 10 * timeline.Second}}, spelling: newSpelling(nil), into: matrix{}}
		return a, a.read(body)
	}
	spaced := strings.NewReplacer(",", " ,\r\n\t", ":", " : ", "[[", "[ [ ").Replace(text)
	bodies := []io.Reader{iotest.OneByteReader(strings.NewReader(text)), strings.NewReader(spaced)}
	for cut := range len(text) {
		if _, err := read(strings.NewReader(text[:cut])); err == nil {
			t.Errorf("the first %d bytes pass for an answer", cut)
		}
		bodies = append(bodies, io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:])))
	}
	for n, body := range bodies {
		a, err := read(body)
		if err != nil || len(a.into) != 1 || !slices.Equal(a.Warnings, []string{"late"}) {
			t.Fatalf("body %d: %v, %d series, warnings %q", n, err, len(a.into), a.Warnings)
		}
		for _, got := range a.into {
			if got.labels["pod"] != `a"]` || !slices.Equal(got.samples, want) {
				t.Fatalf("body %d: %v", n, got)
			}
		}
	}
}

func TestAnAnswerWithABadSampleIsAnError(t *testing.T) {
	for _, sample := range []string{`[1,2]`, `[1]`, `[]`, `[1,"2",3]`, `["1","2"]`, `[1,"two"]`, `null`, `1`} {
		a := &answer{query: query{Selector: Selector{To: timeline.Minute}}, spelling: newSpelling(nil), into: matrix{}}
		text := `{"status":"success","data":{"resultType":"matrix","result":[{"values":[` + sample + `,[2,"1"]]}]}}`
		if err := a.read(strings.NewReader(text)); err == nil {
			t.Errorf("%s passes for a sample", sample)
		}
	}
}

func FuzzParseValue(f *testing.F) {
	for _, text := range []string{"0", "007", "1.", ".", "", "0.1", "1.2.3", "-1", "1750064400.123", "999999999999999", "0.30000000000000004"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseValue([]byte(text))
		want, wantErr := strconv.ParseFloat(text, 64)
		if math.Float64bits(got) != math.Float64bits(want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%q: got %v, %v, want %v, %v", text, got, err, want, wantErr)
		}
	})
}
