package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// DefaultConcurrency is how many writes are in flight at once.
const DefaultConcurrency = 16

// Options say how to apply a plan.
type Options struct {
	// JournalDir and Header start the run's journal.
	JournalDir string
	Header     journal.Header

	Concurrency int
	// DryRun has the server judge each write and store none. Nothing is journalled.
	DryRun bool
	// Rehearse dry-runs every write first, and makes none unless all would succeed.
	Rehearse bool
	// Progress, if set, is called on Apply's goroutine as each change settles.
	Progress func(settled, total int)
}

// Outcome is what became of one change.
type Outcome struct {
	*plan.Change
	Status plan.Status
	// Message says why it was skipped or failed, or that it was already so.
	Message string
	// Written says that this run changed something, or may have.
	Written bool
	// Err is why it failed, for a caller that must tell one failure from another. Show Message instead.
	Err error
}

// Result is what became of a plan.
type Result struct {
	// ID names the run's journal; empty if there is none.
	ID string
	// Outcomes are in the plan's order.
	Outcomes []Outcome
	// Interrupted says that the context ended with changes still to make.
	Interrupted bool
}

// Pending is the result of not applying a plan.
func Pending(p *plan.Plan) Result {
	var result Result
	for _, c := range p.Changes() {
		result.Outcomes = append(result.Outcomes, Outcome{Change: c, Status: plan.Planned})
	}
	return result
}

// Count counts the changes of one status.
func (r Result) Count(status plan.Status) int {
	n := 0
	for _, outcome := range r.Outcomes {
		if outcome.Status == status {
			n++
		}
	}
	return n
}

// Undoable reports whether undo has anything to revert.
func (r Result) Undoable() bool {
	return r.ID != "" && slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Written && o.Irreversible == "" })
}

// Apply makes the plan's changes. One that fails stops only those that need it,
// and is in the result; the error is for a faulty plan or journal. When ctx
// ends, writes in flight finish and no more begin. In a dry run, a change that
// would succeed stays planned.
func (c *Client) Apply(ctx context.Context, p *plan.Plan, options Options) (Result, error) {
	order, err := newSchedule(p.Changes())
	if err != nil {
		return Pending(p), err
	}
	options.Concurrency = cmp.Or(max(options.Concurrency, 0), DefaultConcurrency)

	if options.DryRun || options.Rehearse {
		result := order.run(ctx, options, c.newWriter(nil, options.Concurrency).apply)
		passed := result.Count(plan.Done) == len(result.Outcomes)
		for i := range result.Outcomes {
			if outcome := &result.Outcomes[i]; outcome.Status == plan.Done && options.DryRun {
				outcome.Status = plan.Planned
			} else if outcome.Status == plan.Done {
				outcome.Status, outcome.Message = plan.Skipped, "another change did not pass its dry run, so nothing was written"
			}
		}
		if options.DryRun || !passed {
			return result, nil
		}
	}

	options.Header.Planned = order.changes
	log, err := journal.Create(options.JournalDir, options.Header)
	if err != nil {
		return Pending(p), fmt.Errorf("nothing was changed, since no journal can be written (choose a folder with --journal-dir): %w", err)
	}
	result := order.run(ctx, options, c.newWriter(log, options.Concurrency).apply)
	kept, err := log.Close(result.Count(plan.Done) == len(result.Outcomes))
	if kept {
		result.ID = log.ID
	}
	if err != nil {
		return result, fmt.Errorf("writing the journal: %w", err)
	}
	return result, nil
}

// skipped is why a change is no longer safe to make. Any other error is a failure.
type skipped struct{ reason string }

func (s skipped) Error() string { return s.reason }

func skip(format string, args ...any) error { return skipped{fmt.Sprintf(format, args...)} }

func isSkip(err error) bool { return errors.As(err, new(skipped)) }

// errAlreadySo marks a change that needs no write. Those that need it go ahead,
// and undo leaves it, since someone else made it.
var errAlreadySo = errors.New("already so")
