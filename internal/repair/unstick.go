package repair

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// Unsticking is the scenario in which the objects that have the finalizer lose it.
func Unsticking(terminating []*inventory.Object, finalizer string) predict.Scenario {
	removed := map[*inventory.Object][]string{}
	for _, o := range terminating {
		if o.HasFinalizer(finalizer) {
			removed[o] = []string{finalizer}
		}
	}
	return predict.Scenario{RemovedFinalizers: removed}
}

// Unstick plans that scenario.
func Unstick(terminating []*inventory.Object, finalizer string) *plan.Plan {
	p := &plan.Plan{}
	for _, o := range terminating {
		switch {
		case o.HasFinalizer(finalizer):
			p.Patch(o, "remove finalizer "+finalizer).RemoveFinalizer(finalizer)
			p.Warn(skipped(finalizer))
		case o.GroupKind() == graph.Namespace && finalizer == "kubernetes":
			p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{
				Object: o.Ref(), Remedy: finding.Remedy("why", o),
				Reason: "that finalizer stands for its contents, which would stay in storage with no namespace; mend what holds them",
			})
		case len(o.Finalizers) == 0:
			p.Leave(o.Ref(), "it has no finalizer in its metadata")
		default:
			p.Leave(o.Ref(), "it does not have that finalizer, only "+strings.Join(o.Finalizers, ", "))
		}
	}
	return p
}

// skipped says what is never done once the finalizer is removed.
func skipped(finalizer string) string {
	switch finalizer {
	case metav1.FinalizerOrphanDependents:
		return "Without the finalizer orphan, dependents are deleted instead of orphaned."
	case metav1.FinalizerDeleteDependents:
		return "Without the finalizer foregroundDeletion, an owner goes before its dependents."
	default:
		return "What the controller behind " + finalizer + " would have cleaned up, in the cluster or outside it, stays behind."
	}
}
