package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// ChooseRun finds the run with that ID or, with none, the latest. It refuses one that was made on another cluster.
func ChooseRun(dir, id string, cluster journal.Cluster) (*journal.Run, error) {
	runs, damaged, err := journal.List(dir)
	if err != nil {
		return nil, err
	}
	var run *journal.Run
	if id == "" {
		run, err = latest(runs, damaged, cluster)
	} else {
		run, err = byID(runs, damaged, id)
	}
	if errors.Is(err, errNoRun) {
		err = fmt.Errorf("%w in %s; 'kubectl owner history' lists the runs, and --journal-dir names another folder", err, dir)
	}
	if err == nil && !run.Cluster.Same(cluster) {
		err = fmt.Errorf("run %s changed another cluster: %s, not %s. Choose that one with --context", run.ID, run.Cluster, cluster)
	}
	return run, err
}

var errNoRun = errors.New("there is no run")

func byID(runs []*journal.Run, damaged []journal.Damaged, id string) (*journal.Run, error) {
	if i := slices.IndexFunc(runs, func(run *journal.Run) bool { return run.ID == id }); i >= 0 {
		return runs[i], nil
	}
	if i := slices.IndexFunc(damaged, func(file journal.Damaged) bool { return file.ID == id }); i >= 0 {
		return nil, damaged[i].Err
	}
	return nil, fmt.Errorf("%w %q", errNoRun, id)
}

// latest is the last run that changed this cluster or, failing that, any.
func latest(runs []*journal.Run, damaged []journal.Damaged, cluster journal.Cluster) (*journal.Run, error) {
	runs = slices.DeleteFunc(runs, func(run *journal.Run) bool { return run.Undoes != "" || run.Written() == 0 })
	var chosen *journal.Run
	for _, run := range runs {
		if chosen == nil || run.Cluster.Same(cluster) || !chosen.Cluster.Same(cluster) {
			chosen = run
		}
	}
	for _, file := range damaged {
		if chosen == nil || file.ID > chosen.ID { // IDs begin with the time
			return nil, fmt.Errorf("%w\nThat may be the latest run, so name the one to undo; 'kubectl owner history' lists them", file.Err)
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("%w to undo", errNoRun)
	}
	return chosen, nil
}

// AssessUndo tries an undo's plan on the model, and adds fates and guards to it. If it gets anything deleted, danger says so.
func AssessUndo(ctx context.Context, from source.Source, p *plan.Plan) (danger string, gaps []inventory.Gap, err error) {
	if danger, err = undoReleases(ctx, from, p); err != nil {
		return "", nil, err
	}
	concerned := repair.Concerned(p)
	if len(concerned) == 0 {
		return danger, nil, nil
	}
	reading, err := readAround(ctx, from, concerned)
	if err != nil {
		return "", nil, err
	}
	simulate := func() { repair.SimulateCreates(p, reading.Inventory) }
	assessment, err := predictAfter(ctx, reading, simulate, func(model *predict.Model) (*repair.Assessment, error) {
		return repair.Assess(p, model), nil
	})
	if err != nil {
		return "", nil, err
	}
	assessment.Annotate()
	return strings.TrimSpace(danger + " " + assessment.Danger), assessment.Gaps, nil
}
