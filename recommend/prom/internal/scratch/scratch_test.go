package scratch

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestRecordsComeBackFromWhereverTheyFit(t *testing.T) {
	const budget, names, longest = 10_000, 30, 4000
	dir := t.TempDir()
	for temp, writable := range map[string]bool{dir: true, filepath.Join(dir, "missing"): false} {
		t.Setenv("TMPDIR", temp)
		s, want, random := New(budget, time.Hour), map[string][]byte{}, rand.New(rand.NewPCG(1, 2))
		for n := range 1000 {
			name := fmt.Sprint(random.IntN(names))
			if !bytes.Equal(s.Load(name), want[name]) {
				t.Fatalf("record %s differs after %d saves", name, n)
			}
			want[name] = bytes.Repeat([]byte{byte(n)}, 1+random.IntN(longest))
			s.Save(name, bytes.Clone(want[name]))
		}
		left, err := os.ReadDir(dir)
		if s.held <= budget != writable || s.end > 2*names*longest || err != nil || len(left) > 0 {
			t.Errorf("writable %v: %d bytes in memory, %d in the file, and %v left: %v", writable, s.held, s.end, left, err)
		}
	}
}

func TestUnusedRecordsAreDropped(t *testing.T) {
	s := New(100, 0)
	s.Save("old", []byte("a"))
	for range 3 {
		time.Sleep(time.Millisecond)
		s.Save("new", []byte("b"))
	}
	expect.Equal(t, [][]byte{s.Load("old"), s.Load("new")}, [][]byte{nil, []byte("b")})
}
