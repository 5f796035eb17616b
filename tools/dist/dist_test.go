package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The test's own binary stands for a build of snug.
func TestAReleaseIsWholeAndTheSameEachTime(t *testing.T) {
	self, dir, license := must(os.Executable()), t.TempDir(), filepath.Join(t.TempDir(), "LICENSE")
	if err := os.WriteFile(license, []byte("terms"), 0o600); err != nil {
		t.Fatal(err)
	}
	sums := must(release(dir, "v1.2.3", []string{license}, []string{self}))
	name := fmt.Sprintf("snug_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	data := must(os.ReadFile(filepath.Join(dir, name)))
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name); string(must(os.ReadFile(filepath.Join(dir, "checksums.txt")))) != want {
		t.Errorf("checksums %q, want %q", sums, want)
	}
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(data))))
	for _, want := range []member{{"snug", 0o755, must(os.ReadFile(self))}, {"LICENSE", 0o644, []byte("terms")}} {
		h := must(archive.Next())
		if h.Name != want.name || h.FileInfo().Mode() != want.mode || !h.ModTime.Equal(modified) || !bytes.Equal(must(io.ReadAll(archive)), want.data) {
			t.Errorf("%+v is not %s", h, want.name)
		}
	}
	if err := os.Chtimes(license, time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	if again := must(release(t.TempDir(), "v1.2.3", []string{license}, []string{self})); again != sums {
		t.Errorf("%q, then %q", sums, again)
	}
}

func TestWindowsGetsAZip(t *testing.T) {
	suffix, data, err := pack("windows", []byte("program"), []member{{"LICENSE", 0o644, []byte("terms")}})
	if err != nil || suffix != ".zip" {
		t.Fatal(suffix, err)
	}
	files := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
	if string(must(fs.ReadFile(files, "snug.exe"))) != "program" || string(must(fs.ReadFile(files, "LICENSE"))) != "terms" || !files.File[0].Modified.Equal(modified) {
		t.Errorf("%+v", files.File[0])
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	for want, args := range map[string][]string{
		"is not a version": {"../v1", "main.go"},
		"name a build":     {"v1"},
		"main.go: ":        {"v1", "main.go"},
		"a second build":   {"v1", must(os.Executable()), must(os.Executable())},
	} {
		dir := t.TempDir()
		if _, err := release(dir, args[0], nil, args[1:]); err == nil || !strings.Contains(err.Error(), want) || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("got %v, want %q and no file", err, want)
		}
	}
}
