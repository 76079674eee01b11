package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

const longestPause = 5 * time.Second

// Teardown removes a VM and its side resources, and returns nil only once the provider
// says that nothing is left. It waits out throttling and slow deletes until the context
// ends, with pauses that start at the one given. It keeps no state, so a second call
// finishes what a first began. It refuses a VM that would take a data disk with it.
func Teardown(ctx context.Context, p Provider, id string, pause time.Duration) error {
	waitingFor := errors.New("the provider did not answer")
	for {
		left, err := p.Get(ctx, id)
		if errors.Is(err, ErrNotFound) || err == nil && !left.Exists() {
			return nil
		}
		if err == nil {
			waitingFor = fmt.Errorf("it is %s; side resources left: %d", left.State, len(left.Resources))
			if left.State != vm.Deleting {
				err = IgnoreNotFound(deleteSparingData(ctx, p, left))
			}
		}
		switch {
		case errors.Is(err, ErrThrottled), errors.Is(err, ErrBusy):
			waitingFor = err
		case err != nil && ctx.Err() == nil:
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s is not yet gone (%w): %w", id, waitingFor, ctx.Err())
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
	}
}

// deleteSparingData reads the disks afresh, since one may have been attached after the plan was made.
func deleteSparingData(ctx context.Context, p Provider, instance vm.Instance) error {
	if instance.State != vm.Gone {
		disks, err := p.Disks(ctx, instance)
		if err != nil {
			return fmt.Errorf("reading its disks: %w", err)
		}
		if err := vm.SpareDataDisks(disks); err != nil {
			return err
		}
	}
	return p.Delete(ctx, instance)
}
