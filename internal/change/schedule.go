package change

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

const interrupted = "interrupted before it began"

// step is a change with its place in the plan. Its links are indexes of steps.
type step struct {
	*plan.Change
	index           int
	needs, neededBy []int
}

// schedule starts each change once those that it needs have settled.
type schedule struct {
	// steps are the plan's changes, and then the empty ones that those need.
	steps   []*step
	changes int
}

func newSchedule(changes []*plan.Change) (*schedule, error) {
	s := &schedule{changes: len(changes)}
	steps := map[*plan.Change]*step{}
	add := func(c *plan.Change) {
		steps[c] = &step{Change: c, index: len(s.steps)}
		s.steps = append(s.steps, steps[c])
	}
	for _, c := range changes {
		if err := validate(c); err != nil {
			return nil, fmt.Errorf("faulty plan for %s: %w", c.Object, err)
		}
		add(c)
	}
	for i := 0; i < len(s.steps); i++ { //nolint:intrange // the steps grow as it goes
		for _, need := range s.steps[i].Needs {
			switch {
			case steps[need] != nil:
			case !need.Empty():
				return nil, fmt.Errorf("faulty plan: it needs a change to %s that is not in it", need.Object)
			case len(need.Needs) == 0:
				continue
			default:
				add(need)
			}
			s.steps[i].needs = append(s.steps[i].needs, steps[need].index)
			steps[need].neededBy = append(steps[need].neededBy, i)
		}
	}
	waiting, ready := s.start()
	for i := 0; i < len(ready); i++ {
		ready = append(ready, s.release(ready[i], waiting)...)
	}
	if len(ready) < len(s.steps) {
		return nil, errors.New("faulty plan: its changes need each other")
	}
	return s, nil
}

func validate(c *plan.Change) error {
	switch {
	case (c.Action == plan.Patch || c.Action == plan.Delete) && c.Object.UID == "":
		return errors.New("it has no UID to guard the write")
	case plan.IsSecret(c.Object) && (c.Action == plan.Create || !onlyMetadata(c.Edits)):
		return errors.New("it would put a Secret's values in the journal")
	default:
		return nil
	}
}

// start counts each step's needs, and lists the steps with none.
func (s *schedule) start() (waiting []int, ready []*step) {
	for _, st := range s.steps {
		waiting = append(waiting, len(st.needs))
		if len(st.needs) == 0 {
			ready = append(ready, st)
		}
	}
	return waiting, ready
}

// release lists the steps that waited only for this one.
func (s *schedule) release(settled *step, waiting []int) (ready []*step) {
	for _, i := range settled.neededBy {
		if waiting[i]--; waiting[i] == 0 {
			ready = append(ready, s.steps[i])
		}
	}
	return ready
}

func (s *schedule) run(ctx context.Context, options Options, apply func(context.Context, *step) Outcome) Result {
	result := Result{Outcomes: make([]Outcome, len(s.steps))}
	waiting, ready := s.start()
	// Nearly as many changes get ready as are in flight; with one in flight, none, which keeps the plan's order.
	turns := min(options.Concurrency, len(s.steps))
	workers := 2*turns - 1
	started, finished := make(chan *step), make(chan *step)
	defer close(started)
	for range workers {
		go func() {
			for st := range started {
				result.Outcomes[st.index] = apply(ctx, st)
				finished <- st
			}
		}()
	}
	running, settled := 0, 0
	settle := func(st *step) {
		ready = append(ready, s.release(st, waiting)...)
		if settled++; options.Progress != nil {
			options.Progress(min(settled, s.changes), s.changes)
		}
	}
	for settled < len(s.steps) {
		if len(ready) == 0 || running == workers {
			// Changes that start together share a sync of the journal.
			for wait := true; wait; wait = running > turns*5/4 {
				settle(<-finished)
				running--
			}
			continue
		}
		st := ready[0]
		ready = ready[1:]
		if reason := s.obstacle(ctx, st, result.Outcomes); reason != "" {
			result.Outcomes[st.index] = Outcome{Change: st.Change, Status: plan.Skipped, Message: reason}
			settle(st)
			continue
		}
		running++
		started <- st
	}
	result.Outcomes = result.Outcomes[:s.changes]
	result.Interrupted = ctx.Err() != nil && result.Count(plan.Done) < s.changes
	return result
}

func (s *schedule) obstacle(ctx context.Context, st *step, outcomes []Outcome) string {
	if ctx.Err() != nil {
		return interrupted
	}
	for _, i := range st.needs {
		switch need := outcomes[i]; {
		case need.Status == plan.Done:
		case need.Empty():
			return need.Message
		default:
			return fmt.Sprintf("it needs the %s of %s, which is not done", need.Action, need.Object)
		}
	}
	return ""
}
