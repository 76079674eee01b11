package engine

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// UnstickRequest says which finalizer to remove, and from what.
type UnstickRequest struct {
	Scope
	Finalizer string
	// All takes every terminating object in scope that has the finalizer, rather than those named.
	All bool
	// AllowDataLoss answers the question that the plan asks if it destroys data.
	AllowDataLoss bool
}

// Unstick plans the removal of a finalizer, and says what then goes.
func Unstick(ctx context.Context, from source.Source, request UnstickRequest, dryRun DryRun) (*Impacted, *plan.Plan, error) {
	near, err := readNear(ctx, from, request.Scope, predict.Needs)
	if err != nil {
		return nil, nil, err
	}
	var chosen []*inventory.Object
	impacted, err := impactOf(ctx, near.Reading, func() (_ predict.Scenario, err error) {
		chosen, err = request.choose(near)
		return repair.Unsticking(chosen, request.Finalizer), err
	})
	if err != nil {
		return nil, nil, err
	}
	p, g := repair.Unstick(chosen, request.Finalizer), graph.New(near.Inventory)
	for _, o := range chosen {
		if g.NamespaceGone(o) && !dryRun.passes(ctx, repair.Unstick([]*inventory.Object{o}, request.Finalizer)) {
			return nil, nil, fmt.Errorf("the Namespace of %s is gone, so the API server refuses every change to it; nothing was changed. First run:\n  %s",
				o, text.Command("kubectl", "create", "namespace", o.Namespace))
		}
		for _, a := range g.Admitters(o, admissionv1.Update) {
			p.Warn("The request passes through " + a.String() + ". If it is refused, look there first.")
		}
	}
	var lost []string
	for _, loss := range impacted.Impact.DataLosses() {
		lost = append(lost, loss.Object.String())
	}
	if len(lost) > 0 && len(p.Changes()) > 0 {
		p.Consents = append(p.Consents, plan.Consent{
			Danger: "After this, the data of " + text.List(lost, namesInANote) + " can be destroyed.", Flag: "--allow-data-loss", Given: request.AllowDataLoss,
		})
	}
	return impacted, p, nil
}

func (r UnstickRequest) choose(near nearby) ([]*inventory.Object, error) {
	if !r.All {
		named, err := near.roots()
		for _, o := range named {
			if !o.Terminating() {
				return nil, fmt.Errorf("%s is not terminating, so its finalizers hold nothing up; nothing was changed", o)
			}
		}
		return named, err
	}
	if err := near.CheckNamespace(r.Namespace); err != nil {
		return nil, err
	}
	selected, err := r.selectIn(near.Inventory)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(selected.Objects(near.Inventory), func(o *inventory.Object) bool {
		return o.Namespace != r.Namespace || !o.Terminating() || !o.HasFinalizer(r.Finalizer)
	}), nil
}
