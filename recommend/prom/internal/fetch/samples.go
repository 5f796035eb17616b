package fetch

import (
	"bufio"
	"bytes"

	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A sampleSieve takes the samples out of an answer before the JSON decoder sees them, which would
// take several times as long for each. It takes only those in the usual spelling, and passes on the rest.
//
// It ends a read where a list of samples seems to begin. The decoder reads again only when it has used all
// that it got, and by then knows whether that is so.
type sampleSieve struct {
	in *bufio.Reader
	// take is set by the decoder for the length of a list.
	take    func(t int64, v float64)
	atStart bool
}

var listStart = []byte(`"values":[`)

func (s *sampleSieve) Read(into []byte) (int, error) {
	if s.atStart && s.take != nil {
		s.takeSamples()
	}
	text, err := s.peek(1)
	if len(text) == 0 {
		return 0, err
	}
	text = text[:min(len(text), len(into))]
	at := bytes.Index(text, listStart)
	if s.atStart = at >= 0; s.atStart {
		text = text[:at+len(listStart)]
	}
	return s.in.Discard(copy(into, text))
}

// peek returns all that has arrived, once that is at least some bytes.
func (s *sampleSieve) peek(least int) ([]byte, error) {
	_, err := s.in.Peek(least)
	text, _ := s.in.Peek(s.in.Buffered())
	return text, err
}

// takeSamples leaves at least the last sample, which has no comma after it.
func (s *sampleSieve) takeSamples() {
	const longest = 64 // of a usual sample
	for {
		text, err := s.peek(longest)
		rest := text
		for {
			t, v, n := usualSample(rest)
			if n == 0 {
				break
			}
			s.take(t, v)
			rest = rest[n:]
		}
		_, _ = s.in.Discard(len(text) - len(rest)) // They are in the buffer.
		if len(rest) >= longest || err != nil {
			return
		}
	}
}

// usualSample reads `[1750064400.123,"0.25"],` and returns its length, or 0 for any other spelling.
func usualSample(text []byte) (t int64, v float64, length int) {
	const mostDigits = 12 // of whole seconds
	if len(text) == 0 || text[0] != '[' {
		return 0, 0, 0
	}
	isDigit := func(i int) bool { return i < len(text) && text[i]-'0' <= 9 }
	i := 1
	for ; isDigit(i); i++ {
		t = t*10 + int64(text[i]-'0')
	}
	if i == 1 || i > mostDigits {
		return 0, 0, 0
	}
	t *= timeline.Second
	if isDigit(i+1) && text[i] == '.' {
		i++
		for unit := timeline.Second / 10; unit > 0 && isDigit(i); i, unit = i+1, unit/10 {
			t += unit * int64(text[i]-'0')
		}
	}
	value, opened := bytes.CutPrefix(text[i:], []byte(`,"`))
	end := bytes.IndexByte(value, '"')
	if !opened || end < 0 || !bytes.HasPrefix(value[end:], []byte(`"],[`)) {
		return 0, 0, 0
	}
	v, err := parseValue(value[:end])
	if err != nil {
		return 0, 0, 0
	}
	return t, v, i + len(`,"`) + end + len(`"],`)
}
