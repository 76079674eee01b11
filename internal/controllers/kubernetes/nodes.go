package kubernetes

import (
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var podsByNode = indexBy(graph.Pod, graph.PodDetail, func(_ *inventory.Object, pod graph.PodFacts) []string { return []string{pod.Node} })

var podCollector = controller.Controller{
	Name: "pod-garbage-collector", Kinds: kinds(graph.Node),
	Effects: func(e *controller.Effects, node *inventory.Object) {
		e.Delete(graph.Cleanup{AfterGone: true, Reason: "it runs on " + node.String() + ", and goes about a minute after that"},
			podsByNode.Of(e.View).get(e, node.Name)...)
	},
}

// nodeOf returns the Node to which a Pod is bound, or nil.
func nodeOf(e *controller.Effects, pod *inventory.Object) *inventory.Object {
	facts, _ := graph.PodDetail.Of(pod)
	return e.Inventory.Get(inventory.Key{GroupKind: graph.Node, Name: facts.Node})
}
