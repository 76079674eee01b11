package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestBusyClustersKeepToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var active, most atomic.Int64
		takeTurns(10, 3, stalledAfter, func(_ int, alive func()) {
			if now := active.Add(1); now >= 3 {
				most.Store(now)
			}
			if active.Load() > 3 {
				t.Error("more than 3 at once")
			}
			for range 60 {
				time.Sleep(time.Second)
				alive()
			}
			active.Add(-1)
		})
		if most.Load() != 3 {
			t.Errorf("%d ran at once, want 3", most.Load())
		}
	})
}

func TestStalledClustersHoldNoOtherUp(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		lastHasRun := make(chan struct{})
		takeTurns(5, 2, stalledAfter, func(i int, _ func()) {
			if i == 4 {
				close(lastHasRun)
			}
			<-lastHasRun // a deadlock fails the test
		})
	})
}

func TestWhatIgnoresTheDeadlineIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		_, err := WithinDeadline(ctx, func() (*Audited, error) {
			<-t.Context().Done()
			return nil, nil
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
