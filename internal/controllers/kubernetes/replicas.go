package kubernetes

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file has the controllers that keep a number of alike Pods.

var revisionKind = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}

var replicaSets = controller.Controller{
	Name: "replicaset", RequestDetails: []inventory.Need{controller.SpecDetail.Need, selectorDetail.Need},
	Kinds: kinds(controller.ReplicaSet, controller.ReplicationController, graph.Pod),
	Expand: func(e *controller.Effects, set *inventory.Object) {
		spec, collected := e.Spec(set)
		pods := activePods(e, set)
		switch deployment := controllerOf(e.Graph, set, controller.Deployment); {
		case !collected || len(pods) <= int(*spec.Replicas):
		case deployment != nil:
			e.Delete(graph.Cleanup{Possible: true, Reason: set.String() + " is scaled down, until " + deployment.String() + " scales it back"}, pods...)
		default:
			e.Choose(set, len(pods)-int(*spec.Replicas), pods, scaledTo(set, spec))
		}
	},
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
		if set := controllerOf(e.Graph, o, controller.ReplicaSet, controller.ReplicationController); set != nil && o.GroupKind() == graph.Pod {
			pod, _ := graph.PodDetail.Of(o)
			scaled := e.Scales(set) || e.Scales(controllerOf(e.Graph, set, controller.Deployment))
			e.Recreated = !pod.Ended && !scaled && outcomes.Stays(set)
		}
	},
	Adopts: adoptsBySelector,
}

var deployments = controller.Controller{
	Name: "deployment", RequestDetails: []inventory.Need{controller.SpecDetail.Need},
	Kinds: kinds(controller.Deployment, controller.ReplicaSet),
	Expand: func(e *controller.Effects, deployment *inventory.Object) {
		if deployment.GroupKind() != controller.Deployment {
			return
		}
		spec, collected := e.Spec(deployment)
		var pods, idle []*inventory.Object
		for _, set := range controlled(e.Graph, deployment, controller.ReplicaSet) {
			own := activePods(e, set)
			if pods = append(pods, own...); len(own) == 0 {
				idle = append(idle, set)
			}
		}
		if collected && e.Scales(deployment) {
			e.Choose(deployment, len(pods)-int(*spec.Replicas), pods, scaledTo(deployment, spec))
		}
		trimHistory(e, deployment, spec, idle)
	},
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, set *inventory.Object) {
		// An old ReplicaSet, which has no Pods, is not made again.
		if deployment := controllerOf(e.Graph, set, controller.Deployment); deployment != nil && outcomes.Stays(deployment) {
			e.Recreated = len(controlled(e.Graph, set, graph.Pod)) > 0 && !e.Scales(deployment)
		}
	},
	Adopts: adoptsBySelector,
}

var daemonSets = controller.Controller{
	Name: "daemonset", RequestDetails: []inventory.Need{controller.SpecDetail.Need},
	Kinds: kinds(controller.DaemonSet, graph.Pod, revisionKind),
	Expand: func(e *controller.Effects, set *inventory.Object) {
		spec, _ := e.Spec(set)
		trimHistory(e, set, spec, controlled(e.Graph, set, revisionKind))
	},
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
		if set := controllerOf(e.Graph, o, controller.DaemonSet); set != nil && o.GroupKind() == graph.Pod {
			node := nodeOf(e, o)
			e.Recreated = outcomes.Stays(set) && node != nil && outcomes.Stays(node)
		}
	},
	Adopts: adoptsBySelector,
}

func scaledTo(o *inventory.Object, spec controller.Spec) string {
	return o.String() + " is scaled to " + text.Count(int(*spec.Replicas), "replica")
}

// trimHistory is what a lower revisionHistoryLimit does. Which revisions are old is in no metadata, so any of them may go.
func trimHistory(e *controller.Effects, o *inventory.Object, spec controller.Spec, revisions []*inventory.Object) {
	live, _ := controller.SpecDetail.Of(o)
	if live.Revisions != nil && *spec.Revisions < *live.Revisions && len(revisions) > int(*spec.Revisions) {
		e.Delete(graph.Cleanup{Possible: true, Reason: o.String() + " keeps only " + text.Count(int(*spec.Revisions), "old revision")}, revisions...)
	}
}

var autoscalers = controller.Controller{
	Name: "horizontal-pod-autoscaler", Kinds: kinds(controller.Autoscaler),
	Expand: func(e *controller.Effects, autoscaler *inventory.Object) {
		spec, _ := e.Spec(autoscaler)
		key := spec.ScaleTarget.Key()
		key.Namespace = autoscaler.Namespace
		switch target := e.Find(key); {
		case target == nil:
		case !controller.SpecDetail.Applies(target):
			e.Gaps = append(e.Gaps, e.Unmodelled(target, "scaling "+target.String()+" down may delete more"))
		default:
			if scaled, collected := e.Spec(target); collected && *scaled.Replicas > *spec.MaxReplicas {
				update := e.Updates[target]
				update.Object, update.To.Replicas = target, spec.MaxReplicas
				e.Causes = append(e.Causes, update)
			}
		}
	},
}
