package inventory

import (
	"runtime"
	"slices"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/render/internal/repofs"
)

func TestSmallFilesAreParsedFourAtOnceAndLargeOnesAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	synctest.Test(t, func(t *testing.T) {
		files := &Files{FS: repofs.New(fstest.MapFS{"small": {Data: []byte("a: b")}, "large": {Data: make([]byte, 1<<20)}})}
		for file, rounds := range map[string]time.Duration{"small": 2, "missing": 2, "large": 8} {
			start := time.Now()
			_, err := MapFiles(t.Context(), files, slices.Repeat([]string{file}, 8), func(string) bool {
				time.Sleep(time.Second)
				return true
			})
			expect.NoError(t, err)
			expect.Equal(t, time.Since(start), rounds*time.Second)
		}
	})
}
