package predict

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file finds the operator behind a finalizer: by a rule that names it, and otherwise by its service account's rights.
// What that lacks is read next, and is no gap, since an answer without it only lacks a warning.

const namesShown = 3

// operatorOf returns nil if nothing shows what clears the finalizer.
func (p *Prediction) operatorOf(o *inventory.Object, finalizer string) *controller.Operator {
	type question struct {
		inventory.Scope
		finalizer string
	}
	answers := controller.Once(&p.view, "operators", nil, func() map[question]*controller.Operator { return map[question]*controller.Operator{} })
	q := question{inventory.Scope{GroupKind: o.GroupKind(), Namespace: o.Namespace}, finalizer}
	if operator, known := answers[q]; known || graph.Modelled(finalizer) {
		return operator
	}
	e := &controller.Effects{View: &p.view}
	defer p.model.want(e)
	for _, c := range p.model.concerned(o) {
		if c.Operator == nil {
			continue
		}
		if named := c.Operator(e, o); named != nil && slices.Contains(named.Finalizers, finalizer) {
			answers[q] = named
		}
	}
	if answers[q] == nil || answers[q].Missing != "" {
		// An operator may run under other labels than its rule knows.
		if guessed := operators.Of(e, o); answers[q] == nil || guessed != nil && len(guessed.Workloads) > 0 {
			answers[q] = guessed
		}
	}
	return answers[q]
}

// nameOf follows "its operator" or "their operator".
func nameOf(workloads []*inventory.Object, guessed bool) string {
	name := text.List(namesOf(workloads), namesShown)
	if guessed {
		name += " (to judge by its RBAC rules)"
	}
	return name
}

func namesOf(objects []*inventory.Object) []string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = o.String()
	}
	return names
}

// Outage is why an operator clears no finalizer at present.
type Outage struct {
	Clause string
	Remedy graph.Remedy
}

// OperatorDown returns nil unless the cause is a finalizer whose operator is missing, scaled down or not ready.
func (p *Prediction) OperatorDown(cause graph.Cause) *Outage {
	if cause.Kind != graph.Finalizer {
		return nil
	}
	return p.outageOf(p.operatorOf(cause.Object, cause.Name))
}

func (p *Prediction) outageOf(operator *controller.Operator) *Outage {
	e := &controller.Effects{View: &p.view}
	defer p.model.want(e)
	switch {
	case operator == nil:
		return nil
	case operator.Missing != "":
		return &Outage{"its operator seems not to be installed: " + operator.Missing, graph.Remedy{
			Advice:  "Install the operator again, and remove it once its objects have gone. If it runs under another name, see what it logs.",
			Command: text.Command("kubectl", "get", "deployments,statefulsets,daemonsets", "-A"),
		}}
	case !operators.Down(e, operator.Workloads):
		return nil
	}
	first, its := operator.Workloads[0], "its operator, "+nameOf(operator.Workloads, operator.Guessed)
	if w, _ := operators.WorkloadDetail.Of(first); w.ScaledDown {
		return &Outage{its + ", is scaled to 0", graph.Remedy{
			Advice:  "Start the operator, unless it was stopped on purpose. It then does its clean-up for all that is terminating.",
			Command: controller.ScaleUp(first),
		}}
	}
	return &Outage{its + ", has no Pod that is ready", graph.Remedy{
		Advice: "Get the operator running; its events may say what it lacks.", Command: text.Command(append([]string{"kubectl", "describe"}, first.Ref().Args()...)...),
	}}
}

// operated lists the objects of which a workload is the operator, and whose operator has no other workload that stays.
func (p *Prediction) operated(workload *inventory.Object) (objects []*inventory.Object, guessed bool) {
	e := &controller.Effects{View: &p.view}
	defer p.model.want(e)
	var scopes []inventory.Scope
	named := map[schema.GroupKind]bool{}
	for _, c := range p.model.declared {
		kinds, workloads := c.Operates(e, workload)
		for _, kind := range kinds {
			if named[kind] = true; !slices.ContainsFunc(workloads, p.Stays) {
				scopes = append(scopes, inventory.Scope{GroupKind: kind})
			}
		}
	}
	if guessed = len(named) == 0; guessed {
		scopes = operators.Operated(e, workload)
	}
	for _, scope := range scopes {
		e.Hint(scope)
		for o := range e.Inventory.EachOfKind(scope.GroupKind) {
			if scope.Namespace != "" && o.Namespace != scope.Namespace {
				continue
			}
			if guessed {
				place := o.GroupKind().String() + "/" + o.Namespace
				all := controller.Once(&p.view, "operator of "+place, nil, func() *controller.Operator { return operators.Of(e, o) })
				if all == nil || slices.ContainsFunc(all.Workloads, p.Stays) {
					continue
				}
			}
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, inventory.CompareObjects)
	return slices.Compact(objects), guessed
}
