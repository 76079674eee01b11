package engine

import (
	"context"
	"errors"
	"time"
)

// overtime is how long past its deadline an audit may take to work out its answer.
const overtime = 10 * time.Second

// WithinDeadline abandons what does not heed ctx: a credential plugin, or a pipe that stays open.
func WithinDeadline(ctx context.Context, inspect func() (*Audited, error)) (*Audited, error) {
	var found *Audited
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = inspect()
		done <- err
	}()
	interrupted := ctx.Done()
	var late <-chan time.Time
	for {
		select {
		case err := <-done:
			return found, err
		case <-late:
			return nil, ctx.Err()
		case <-interrupted:
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, ctx.Err()
			}
			interrupted, late = nil, time.After(overtime)
		}
	}
}
