package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// claimProtection adds to graph's rule the Pods that do not exist yet. One that an earlier request makes a
// controller start holds the claim, if it is scheduled before the claim's delete arrives.
var claimProtection = controller.Controller{
	Name: "persistentvolumeclaim-protection", Kinds: kinds(graph.Claim),
	Effects: func(e *controller.Effects, claim *inventory.Object) {
		turn, requested := e.Turn(claim)
		if !requested || claim.Terminating() {
			return
		}
		deletedBefore := func(o *inventory.Object) bool {
			at, requested := e.Turn(o)
			return requested && at < turn
		}
		var users []*inventory.Object
		if pods := podsByClaim.Of(e.View)[claim.Namespace]; pods != nil {
			users = pods.objects[claim.Name] // graph's own rule asks for the Pods' details, where they matter
		}
		e.MayGainUsers = slices.ContainsFunc(users, func(pod *inventory.Object) bool {
			workload, top := workloadOf(e, pod)
			_, topDeleted := e.Turn(top)
			replaced := deletedBefore(pod) || workload != top && deletedBefore(workload)
			return top != nil && (!topDeleted || e.Orphans(top) && !deletedBefore(top)) && (replaced || addsPods(e, top))
		})
		if len(users) > 0 || e.Graph.EphemeralOwner(claim) != nil {
			return
		}
		// Which claims a Pod template names is not read, so any workload that had no Pods may name this one.
		stem, ordinal := splitOrdinal(claim.Name)
		for o := range e.Updates {
			if o.Namespace == claim.Namespace && addsPods(e, o) {
				live, _ := controller.SpecDetail.Of(o)
				spec, _ := e.Spec(o)
				named := o.GroupKind() == controller.StatefulSet && strings.HasSuffix(stem, "-"+o.Name+"-") && inRange(spec, ordinal)
				e.MayGainUsers = e.MayGainUsers || named || *controller.Update{}.Applied(live).Replicas == 0
			}
		}
	},
}

// rollouts follows only the Pods whose replacement loses something: those that keep a deleted claim from going.
var rollouts = controller.Controller{
	Name: "rollout", Kinds: controller.RolloutKinds,
	Expand: func(e *controller.Effects, workload *inventory.Object) {
		if !e.Updates[workload].MayRollOut {
			return
		}
		for claim := range e.Inventory.EachOfKind(graph.Claim) {
			if claim.Namespace != workload.Namespace || !claim.Terminating() {
				continue
			}
			for _, pod := range PodsUsing(e, claim) {
				if _, top := workloadOf(e, pod); top == workload {
					e.Delete(graph.Cleanup{Possible: true, Reason: "a rollout of " + workload.String() + " replaces it"}, pod)
				}
			}
		}
	},
}

// workloadOf returns a Pod's controller, and the Deployment above that or else the same. Both may be nil.
func workloadOf(e *controller.Effects, pod *inventory.Object) (workload, top *inventory.Object) {
	workload = controllerOf(e.Graph, pod,
		controller.ReplicaSet, controller.ReplicationController, controller.StatefulSet, controller.DaemonSet, controller.Job)
	if workload == nil {
		return nil, nil
	}
	return workload, cmp.Or(controllerOf(e.Graph, workload, controller.Deployment), workload)
}

// addsPods reports whether an update raises the workload's replicas, or moves its ordinals.
func addsPods(e *controller.Effects, workload *inventory.Object) bool {
	update, updated := e.Updates[workload]
	live, _ := controller.SpecDetail.Of(workload)
	was, is := controller.Update{}.Applied(live), update.Applied(live)
	return updated && (*is.Replicas > *was.Replicas || *is.FirstOrdinal != *was.FirstOrdinal)
}
