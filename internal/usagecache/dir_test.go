package usagecache

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func open(t *testing.T, path string, o Owner) *Dir {
	d, err := Open(path, o, func(err error) { t.Error(err) })
	expect.NoError(t, err)
	return d
}

func TestOnlyAnIntactRecordOfTheSameOwnerLoads(t *testing.T) {
	path, me := filepath.Join(t.TempDir(), "usage"), Owner{"server", "login", "key"}
	d := open(t, path, me)
	d.Save("api", []byte("private usage"))
	d.Save("web", []byte("other usage"))
	for _, other := range []Owner{{"other", "login", "key"}, {"server", "other", "key"}, {"server", "login", ""}} {
		expect.Equal(t, open(t, path, other).Load("api"), nil)
	}
	expect.Equal(t, string(open(t, path, me).Load("api")), "private usage")
	if info, err := os.Stat(d.file("api")); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the file is %v: %v", info, err)
	}
	good, err := os.ReadFile(d.file("api"))
	expect.NoError(t, err)
	if bytes.Contains(good, []byte("private")) {
		t.Error("the file is not encrypted")
	}
	web, err := os.ReadFile(d.file("web"))
	expect.NoError(t, err)
	flipped := bytes.Clone(good)
	flipped[len(header)+15] ^= 1
	for what, data := range map[string][]byte{
		"empty": nil, "only the header": good[:len(header)], "cut": good[:len(good)-1], "flipped": flipped, "another record": web,
		"newer": bytes.Replace(good, []byte(" 1\n"), []byte(" 2\n"), 1),
	} {
		expect.NoError(t, os.WriteFile(d.file("api"), data, 0o600))
		if got := d.Load("api"); got != nil {
			t.Errorf("%s: loaded %q", what, got)
		}
	}
}

func TestRunsShareADirectory(t *testing.T) {
	path := t.TempDir()
	var runs sync.WaitGroup
	for n := range byte(4) {
		runs.Go(func() {
			d := open(t, path, Owner{})
			for range 20 {
				d.Save("api", bytes.Repeat([]byte{n}, 1<<16))
				if got := d.Load("api"); len(got) != 1<<16 {
					t.Errorf("loaded %d bytes", len(got))
				}
			}
		})
	}
	runs.Wait()
}

func TestPruneRemovesOnlyOldRecords(t *testing.T) {
	d, old := open(t, t.TempDir(), Owner{}), time.Now().Add(-Lifetime-time.Hour)
	d.Save("new", []byte("a"))
	notes := filepath.Join(d.path, "notes.txt")
	for _, file := range []string{d.file("old"), filepath.Join(d.path, ".part-123"), notes} {
		expect.NoError(t, os.WriteFile(file, nil, 0o600))
		expect.NoError(t, os.Chtimes(file, old, old))
	}
	Prune(d.path)
	left, err := filepath.Glob(filepath.Join(d.path, "*"))
	expect.NoError(t, err)
	expect.Equal(t, left, []string{d.file("new"), notes})
}
