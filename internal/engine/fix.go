package engine

import (
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/protect"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// Fix audits, and plans a repair of each finding that has a safe one.
func Fix(ctx context.Context, from source.Source, request AuditRequest, orphans repair.Orphans) (*Audited, *plan.Plan, error) {
	request.Checks.Skip = append(slices.Clone(request.Checks.Skip), audit.CollectedRepeatedly) // there is no object to repair
	found, err := inspect(ctx, from, request, guardPlanNeeds)
	if err != nil {
		return nil, nil, err
	}
	// An object that goes because of a fault outside the scope is saved by repairing that.
	findings := slices.Concat(found.result.Findings, found.result.Outside)
	byHelm := func(f finding.Finding) bool { return helm.Repairs(f.Check) }
	p, err := Predict(ctx, found.Reading, func(model *predict.Model) (*plan.Plan, error) {
		var p plan.Plan
		repair.Fix(&p, model, slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return byHelm(f) || protect.Repairs(f.Check) }), orphans)
		return &p, protect.Mend(&p, model, findings)
	})
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(findings, byHelm) {
		var objects []*inventory.Object
		for _, f := range findings {
			if o := found.Get(f.Object.Key()); o != nil && byHelm(f) {
				objects = append(objects, o)
			}
		}
		releasesToEdit(ctx, found.Reading, objects).Repair(p, findings)
	}
	for _, f := range found.unsettled {
		p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: "it is still changing; run this again"})
	}
	return found.answer(found.result.Outside), p, nil
}

// Unrepaired are those of the findings that the plan leaves alone.
func Unrepaired(p *plan.Plan, findings []finding.Finding) []finding.Finding {
	type fault struct {
		object inventory.Ref
		check  string
	}
	left := map[fault]bool{}
	for _, l := range p.LeftAlone {
		left[fault{l.Object, l.Check}] = true
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !left[fault{f.Object, f.Check}] })
}
