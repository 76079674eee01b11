// Package kubernetes is what the API server and the controllers of kube-controller-manager do about deletions, with those of
// CSI and of a cloud provider. The garbage collector, the namespace and CRD controllers and the protection of claims
// and volumes are in graph. docs/controllers.md has a row for each.
package kubernetes

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Controllers lists them.
var Controllers = []controller.Controller{
	replicaSets, deployments, statefulSets, daemonSets, rollouts, jobs, cronJobs, autoscalers, podCollector,
	volumeBinder, claimProtection, attachments, attributesClasses, snapshots,
	services, serviceCIDRs, serviceAccounts, resourceClaims, podGroups, builtIns,
}

func kinds(all ...schema.GroupKind) []schema.GroupKind { return all }

// controllerOf returns the object's controller, if that is of one of the kinds.
func controllerOf(g *graph.Graph, o *inventory.Object, of ...schema.GroupKind) *inventory.Object {
	for _, link := range g.Links(o) {
		if link.Controls() && link.Resolves() && slices.Contains(of, link.Owner.GroupKind()) {
			return link.Owner
		}
	}
	return nil
}

// controlled lists the objects of a kind that the owner controls and that are not terminating.
func controlled(g *graph.Graph, owner *inventory.Object, kind schema.GroupKind) (objects []*inventory.Object) {
	for _, o := range g.Dependents(owner) {
		if o.GroupKind() == kind && !o.Terminating() && controllerOf(g, o, owner.GroupKind()) == owner {
			objects = append(objects, o)
		}
	}
	return objects
}

// activePods are those of the owner's that count towards its replicas.
func activePods(e *controller.Effects, owner *inventory.Object) []*inventory.Object {
	return slices.DeleteFunc(controlled(e.Graph, owner, graph.Pod), func(pod *inventory.Object) bool {
		facts, _ := controller.Read(e, graph.PodDetail, pod)
		return facts.Ended
	})
}
