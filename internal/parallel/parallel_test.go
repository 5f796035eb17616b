package parallel

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestEachKeepsToItsLimitAndStopsAtAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		start, failure := time.Now(), errors.New("the sixth")
		err := Each(t.Context(), 3, []int{10, 10, 10, 20, 20, 5, 1, 1}, func(_ context.Context, seconds int) error {
			calls.Add(1)
			time.Sleep(time.Duration(seconds) * time.Second)
			if seconds == 5 {
				return failure
			}
			return nil
		})
		if !errors.Is(err, failure) || calls.Load() != 6 || time.Since(start) != 30*time.Second {
			t.Errorf("got %v after %d calls and %s", err, calls.Load(), time.Since(start))
		}
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() { expect.Equal(t, recover(), any(2)) }()
	_, _ = Map(t.Context(), []int{1, 2, 3}, func(n int) int {
		if n == 2 {
			panic(n)
		}
		return n
	})
}

func TestMapKeepsTheOrderUntilItIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got, err := Map(ctx, []int{3, 1, 2}, strconv.Itoa)
	expect.NoError(t, err)
	expect.Equal(t, got, []string{"3", "1", "2"})
	cancel()
	if _, err := Map(ctx, []int{1}, strconv.Itoa); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
