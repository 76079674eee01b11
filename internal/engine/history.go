package engine

import (
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// RunState is how a run ended. Scripts match on these.
type RunState string

const (
	runComplete     RunState = "complete"
	runPartial      RunState = "partial"    // some changes were skipped or failed
	runUnfinished   RunState = "unfinished" // killed, or still going
	runUndone       RunState = "undone"
	runPartlyUndone RunState = "partly-undone"
)

// PastRun is one journalled run.
type PastRun struct {
	ID      string          `json:"id"`
	Started time.Time       `json:"started"`
	Command string          `json:"command"`
	Cluster journal.Cluster `json:"cluster"`
	State   RunState        `json:"state"`
	Planned int             `json:"planned"`
	// Written counts the changes that were made, or may have been.
	Written int    `json:"written"`
	Undoes  string `json:"undoes,omitempty"`
}

// History lists the runs that are journalled in a folder, the latest last. A damaged journal is a gap.
func History(dir string) (Answer, []PastRun, error) {
	runs, damaged, err := journal.List(dir)
	var gaps []inventory.Gap
	for _, file := range damaged {
		gaps = append(gaps, inventory.Gap{Resource: "journal/" + file.ID, Reason: inventory.Unavailable, Message: file.Err.Error()})
	}
	return answerOn(inventory.New(time.Now()), nil, gaps...), pastRuns(runs), err
}

func pastRuns(runs []*journal.Run) []PastRun {
	past := []PastRun{}
	for _, run := range runs {
		state := runPartial
		standing := slices.ContainsFunc(run.Entries, func(e *journal.Entry) bool { return e.Landed() && !e.Reverted })
		switch undone := slices.ContainsFunc(run.Entries, func(e *journal.Entry) bool { return e.Reverted }); {
		case undone && !standing:
			state = runUndone
		case undone:
			state = runPartlyUndone
		case run.End == nil:
			state = runUnfinished
		case run.End.Complete:
			state = runComplete
		}
		past = append(past, PastRun{run.ID, run.Started, run.Command, run.Cluster, state, run.Planned, run.Written(), run.Undoes})
	}
	return past
}
