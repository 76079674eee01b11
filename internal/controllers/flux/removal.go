package flux

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// removal is one batch of deletes by a controller. None holds its application for good: each wait gives up after a timeout.
type removal struct {
	*controller.Effects
	application *inventory.Object
	// cause follows "Flux deletes it": "with Kustomization flux/apps".
	cause string
	// leaves says why it deletes nothing at all, and doubt why it only may delete. Both are clauses.
	leaves, doubt string
	policy        metav1.DeletionPropagation
}

// remove deletes one object, unless there is a reason to spare it.
func (r removal) remove(o *inventory.Object, spared string, mayBeSpared bool) {
	if r.leaves != "" || spared != "" && !mayBeSpared {
		r.Remark(o, "Flux leaves it: "+cmp.Or(r.leaves, spared))
		return
	}
	doubt := cmp.Or(r.doubt, spared)
	if to := destination(r.View, o, r.application); to != nil {
		outcome := "which deletes it, even if that has taken it over by then"
		// Only another Kustomization rewrites the labels, and only another release the annotations that an uninstall checks.
		if to.GroupKind() == r.application.GroupKind() && r.checksOwner() {
			doubt, outcome = cmp.Or(doubt, to.String()+" may take it over first"), "which deletes it unless that takes it over first"
		}
		r.Callouts = append(r.Callouts, controller.Callout{
			Object: o.Ref(), Hazard: controller.Moved,
			Message: o.String() + " moves to " + to.String() + " from " + r.application.String() + ", " + outcome + ".",
		})
	}
	cleanup := graph.Cleanup{
		Reason:  "Flux deletes it " + r.cause,
		Deletes: []graph.Delete{{Object: o, Policy: cmp.Or(r.policy, metav1.DeletePropagationBackground)}},
	}
	if doubt != "" {
		cleanup.Possible, cleanup.Reason = true, "Flux may delete it "+r.cause+": "+doubt
	}
	r.Cleanups = append(r.Cleanups, cleanup)
}

// checksOwner is false of a Helm upgrade, which deletes whatever has the name. Only an uninstall has a policy.
func (r removal) checksOwner() bool {
	return r.application.GroupKind() == kustomizationKind || r.policy != ""
}

// impersonating heeds the service account as which the controller finalizes the application. Once that has gone, it deletes nothing.
func (r *removal) impersonating(name string) {
	if name == "" || r.leaves != "" {
		return
	}
	key := inventory.Key{GroupKind: schema.GroupKind{Kind: "ServiceAccount"}, Namespace: r.application.Namespace, Name: name}
	switch account, unseen := r.Lookup(key); {
	case account == nil && unseen == nil:
		r.leaves = "the service account of " + r.application.String() + " does not exist"
	case account != nil && goesAlong(r.View, account, r.application):
		r.doubt = cmp.Or(r.doubt, "it deletes nothing if "+account.String()+" goes first")
	}
}

// goesAlong reports whether what deletes the application plainly deletes the other object too, in no fixed order.
func goesAlong(v *controller.View, other, application *inventory.Object) bool {
	requested := func(o *inventory.Object) bool { _, requested := v.Turn(o); return requested }
	if requested(other) || requested(v.Inventory.Get(inventory.Key{GroupKind: graph.Namespace, Name: other.Namespace})) {
		return true
	}
	parent := labelled(kustomizationKind, application)
	if requested(application) || application.Terminating() || parent.Name == "" || parent != labelled(kustomizationKind, other) {
		return false
	}
	return !slices.ContainsFunc(commitOf(v).renderings[other.Key()], func(r rendering) bool { return r.by.Key() == parent })
}
