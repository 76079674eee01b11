package engine

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Cause is one thing that holds a deletion up, and what to do about it, the safest first.
type Cause struct {
	graph.Cause
	Remedies []graph.Remedy
}

// mostPredictedRemedies bounds the work for a namespace with thousands of stuck objects.
const mostPredictedRemedies = 20

// withRemedies runs each remedy that deletes something through the model, and adds what else
// it takes to its advice. Past the bound, such remedies are left out rather than given unchecked.
func withRemedies(model *predict.Model, now *predict.Prediction, blockage graph.Blockage) []Cause {
	causes, predicted := make([]Cause, len(blockage.Causes)), 0
	for i, cause := range blockage.Causes {
		remedies := cause.Remedies()
		if down := now.OperatorDown(cause); down != nil {
			cause.Detail, remedies[0] = down.Clause, down.Remedy
		}
		causes[i].Cause = cause
		for _, remedy := range remedies {
			switch {
			case remedy.Deletes == nil:
			case predicted >= mostPredictedRemedies:
				continue
			default:
				predicted++
				remedy.Advice += consequences(model, now, remedy.Deletes)
			}
			causes[i].Remedies = append(causes[i].Remedies, remedy)
		}
	}
	return causes
}

func consequences(model *predict.Model, now *predict.Prediction, target *inventory.Object) (sentences string) {
	impact := model.Impact(predict.Scenario{Deletes: []graph.Delete{{Object: target, Policy: metav1.DeletePropagationBackground}}})
	var others []string
	for _, reached := range impact.Objects {
		if o := model.Inventory().Get(reached.Object.Key()); o != target && reached.Worst() != finding.Kept && !now.Touched(o) {
			others = append(others, o.String())
		}
	}
	if len(others) > 0 {
		sentences = " That takes " + text.List(others, namesInANote) + " along."
	}
	if len(impact.DataLosses()) > 0 {
		sentences += " Data is then destroyed."
	}
	return sentences
}

// DryRun has the API server judge a plan, and store nothing.
type DryRun func(context.Context, *plan.Plan) (change.Result, error)

// passes reports whether the API server would take every change of the plan.
func (d DryRun) passes(ctx context.Context, p *plan.Plan) bool {
	result, err := d(ctx, p)
	return err == nil && !slices.ContainsFunc(result.Outcomes, func(o change.Outcome) bool { return o.Status != plan.Planned })
}

// confirmRemedy finds out whether admission lets the first cause's finalizer be removed, and if not, puts that cause ahead.
// A webhook that fails open, or only mutates, can spoil the request too, and nothing that can be read shows that.
func (e *Explained) confirmRemedy(ctx context.Context, dryRun DryRun, admitters []*graph.Admitter) {
	first := e.Causes[0]
	result, err := dryRun(ctx, repair.Unstick([]*inventory.Object{first.Object}, first.Name))
	if err != nil || len(result.Outcomes) == 0 {
		return
	}
	switch outcome := result.Outcomes[0]; {
	case outcome.Status == plan.Planned:
		e.Webhooks = nil
	case outcome.Status != plan.Failed, apierrors.IsForbidden(outcome.Err) && strings.Contains(outcome.Message, "cannot patch resource"):
		// The user may only read, so the probe is left to someone else.
	default:
		answer, _, _ := strings.Cut(outcome.Message, "\n") // the rest can be a diff of the object
		causes := make([]Cause, len(admitters))
		for i, a := range admitters {
			causes[i].Cause = graph.Cause{Kind: graph.UpdateRefused, Object: first.Object, Name: a.Name, Via: a.Object, Detail: answer}
			causes[i].Remedies = causes[i].Cause.Remedies()
		}
		// An answer that names its source rules the others out.
		if named := slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool { return !strings.Contains(answer, c.Name) }); len(named) > 0 {
			causes = named
		}
		e.Causes, e.Webhooks = append(causes, e.Causes...), nil
	}
}
