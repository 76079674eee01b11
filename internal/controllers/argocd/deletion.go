package argocd

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var policies = map[string]metav1.DeletionPropagation{
	resourcesFinalizer:                 metav1.DeletePropagationForeground,
	resourcesFinalizer + "/foreground": metav1.DeletePropagationForeground,
	resourcesFinalizer + "/background": metav1.DeletePropagationBackground,
}

// cascading picks the finalizers that make Argo CD delete an Application's objects. The first gives the policy.
func cascading(finalizers []string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return policies[f] == "" })
}

func applicationDeleted(e *controller.Effects, o *inventory.Object) {
	finalizers := cascading(e.FinalizersOf(o))
	e.Explains(finalizers...)
	var condition string
	if written := writtenBy(e, o.Key(), nil); len(finalizers) == 0 && written != nil {
		finalizers, condition = cascading(written.Object.Finalizers), "if the sync gives it its finalizer first"
	}
	a, collected := load(e, o, len(finalizers) > 0)
	switch {
	case !collected:
	case len(finalizers) == 0 && a.deploysTo(e.Inventory):
		members, _ := a.members(&controller.Effects{View: e.View}) // nothing depends on what this lacks
		for _, m := range members {
			if m.ignored == "" || m.entry != nil {
				e.Remark(m.Object, "Argo CD leaves it: "+o.String()+" has no resources finalizer")
			}
		}
	case len(finalizers) > 0:
		a.atDestination(e, func(e *controller.Effects) { a.cascade(e, policies[finalizers[0]], condition) })
	}
}

// cascade deletes what the Application tracks in e's cluster.
func (a *application) cascade(e *controller.Effects, policy metav1.DeletionPropagation, condition string) {
	members := a.search(e)
	verdicts := a.onDeletion(e, members, policy)
	if idle := a.idle(); idle != "" {
		condition = "but not while " + idle
	} else if waiting := a.unconfirmed(e, members, verdicts); len(waiting) > 0 {
		condition = "once someone confirms the deletion of " + waiting[0].String()
	}
	d := deletes{e: e, app: a, action: "Argo CD deletes it with " + a.String(), policy: policy, waits: true}
	for _, m := range members {
		v := verdicts[m.Object]
		if v.deleted == no && m.entry == nil && m.ignored != "" && m.tracked != yes {
			continue
		}
		d.add(m, v.unless(condition))
	}
}

func (a *application) onDeletion(e *controller.Effects, members []member, policy metav1.DeletionPropagation) map[*inventory.Object]verdict {
	verdicts := make(map[*inventory.Object]verdict, len(members))
	for _, m := range members {
		var v verdict
		switch {
		case m.GroupKind() == graph.CRD:
			v = left("it never deletes a CRD with an Application")
		case m.ignored != "":
			v = left(m.ignored)
		case optionsOf(m.Object).has("Delete=false"):
			v = sparedIf(a.argo.atLeast(sparesMarked), "the sync option Delete=false", "2.7")
		case slices.Contains(splitList(m.Annotations.Get("helm.sh/resource-policy")), "keep"):
			v = sparedIf(a.argo.atLeast(sparesMarked), "helm.sh/resource-policy: keep", "2.7")
		default:
			v = sparedIf(a.option(m, "Delete", "false"), "Delete=false on the Application", "3.4")
		}
		if v.deleted == yes {
			v = byTracking(m)
		}
		verdicts[m.Object] = v.unless(a.moves(e, m, v))
	}
	afterSets(e, members, verdicts, policy, "")
	return verdicts
}

// unconfirmed lists the members for whose sake Argo CD deletes nothing at all until someone approves.
func (a *application) unconfirmed(e *controller.Effects, members []member, verdicts map[*inventory.Object]verdict) (waiting []*inventory.Object) {
	if since := cmp.Or(a.Deleted, &e.Inventory.ReadAt); !a.Approved.IsZero() && !a.Approved.Before(*since) {
		return nil
	}
	for _, m := range members {
		if verdicts[m.Object].deleted != no && (a.option(m, "Delete", "confirm") != no || m.entry != nil && m.entry.NeedsConfirmation) {
			waiting = append(waiting, m.Object)
		}
	}
	return waiting
}
