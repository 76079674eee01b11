package move

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// Prepared is a plan, with the assessment of the source as the plan would leave it.
type Prepared struct {
	Assessed
	Plan *plan.Plan
	// Held, if set, says why the plan is empty although the namespace may not be ready.
	Held string

	preparation pivot.Preparation
}

// Prepare plans the least change with which the hosts move whole.
func Prepare(ctx context.Context, q Question) (Prepared, error) {
	in, err := q.read(ctx, pivot.PlanNeeds())
	if err != nil || in.NoMetal3() {
		assessed, err := withoutMetal3(in, err)
		return Prepared{Assessed: assessed}, err
	}
	preparation, err := pivot.Prepare(in.Source, in.Target, in.Request)
	return Prepared{
		Assessed: afterPreparing(in, preparation.Assessment), Plan: preparation.Plan, Held: preparation.Held, preparation: preparation,
	}, err
}

func afterPreparing(in Input, assessment pivot.Assessment) Assessed {
	assessed := Assessed{Input: in, Assessment: assessment}
	switch {
	case !assessed.clear():
	case assessed.OperatorToStop(in.Request.Namespace):
		assessed.Next = PrepareStep
	default:
		assessed.Next = CheckStep
	}
	return assessed
}

// Reassess reads what a plan of Prepare did leave. An operator that it scaled down is first given time to exit.
func Reassess(ctx context.Context, q Question) (Assessed, error) {
	if q.StopOperator {
		if err := q.awaitOperator(ctx); err != nil {
			return Assessed{}, err
		}
	}
	in, err := q.read(ctx, pivot.Needs())
	if err != nil {
		return Assessed{}, err
	}
	in.Request.Preparing = true
	return afterPreparing(in, pivot.Assess(in.Source, in.Target, in.Request)), nil
}

// operatorTimeout outlasts the default Lease of an operator that was killed.
const operatorTimeout = 90 * time.Second

// awaitOperator gives up without an error, since the assessment then says that the operator runs.
func (q Question) awaitOperator(ctx context.Context) error {
	defer q.From.Show("")
	quiet := q.From
	quiet.Progress = nil
	err := wait.PollUntilContextTimeout(ctx, time.Second, operatorTimeout, true, func(ctx context.Context) (bool, error) {
		q.From.Show("Waiting for baremetal-operator to stop…")
		inv, err := quiet.readScopes(ctx, pivot.OperatorScopes)
		return err == nil && !pivot.OperatorStopping(inv, q.Namespace), err
	})
	if wait.Interrupted(err) {
		return source.Interruption(ctx)
	}
	return err
}

// Reverted is the plan that takes off what preparing added, on either side of a move.
type Reverted struct {
	pivot.Reversal
	Source *inventory.Inventory
}

// Revert plans for the cluster that q.From names.
func Revert(ctx context.Context, q Question) (Reverted, error) {
	reading, namespace, err := q.readNamespace(ctx, pivot.PlanNeeds())
	if err != nil {
		return Reverted{}, err
	}
	hasMetal3 := pivot.HasMetal3(reading.Inventory)
	if hasMetal3 {
		if _, err := reading.More(ctx, inventory.Wants{Scopes: pivot.RevertScopes}); err != nil {
			return Reverted{}, err
		}
	}
	reversal := pivot.Revert(reading.Inventory, namespace)
	// The namespace need not exist: a source's may have been deleted while its CRDs are still labelled.
	if hasMetal3 && reversal.Held == "" && len(reversal.Findings)+len(reversal.Elsewhere)+len(reversal.Plan.Changes()) == 0 {
		err = reading.CheckNamespace(namespace)
	}
	return Reverted{reversal, reading.Inventory}, err
}
