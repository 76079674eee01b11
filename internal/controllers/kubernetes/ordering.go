package kubernetes

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is what a StatefulSet waits for. Under OrderedReady, the default, it makes a Pod only when
// those before it are ready, and deletes one only when all that it keeps are.

type progressFacts struct {
	Parallel bool `json:"parallel,omitempty"`
	Unready  bool `json:"unready,omitempty"`
}

var progressDetail = inventory.NewDetail(inventory.Need{Name: "statefulset-progress", Kinds: kinds(controller.StatefulSet)},
	func(body []byte) (progressFacts, error) {
		var set struct {
			Spec struct {
				PodManagementPolicy appsv1.PodManagementPolicyType
			}
			Status struct{ Replicas, ReadyReplicas int32 }
		}
		err := inventory.Decode(body, &set)
		return progressFacts{set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement, set.Status.ReadyReplicas < set.Status.Replicas}, err
	})

// mayStall reports whether a scale-down waits for a Pod that is not ready, or that has yet to be made.
func mayStall(e *controller.Effects, set *inventory.Object, spec controller.Spec) bool {
	progress, collected := controller.ReadIf(false, e, progressDetail, set)
	if !collected || progress.Parallel {
		return false
	}
	live, _ := controller.SpecDetail.Of(set)
	was, last := controller.Update{}.Applied(live), *spec.FirstOrdinal+*spec.Replicas-1
	grows := *spec.Replicas > 0 && (!inRange(was, *spec.FirstOrdinal) || !inRange(was, last))
	return progress.Unready || grows || slices.ContainsFunc(controlled(e.Graph, set, graph.Pod), func(pod *inventory.Object) bool {
		_, ordinal := splitOrdinal(pod.Name)
		_, deleted := e.Turn(pod)
		return deleted && inRange(spec, ordinal)
	})
}

// mayBeSyncing reports whether the set has a Pod to make or to delete, or soon may. Only then does a sync wait on the API server
// for long enough to outlast the set.
func mayBeSyncing(e *controller.Effects, set *inventory.Object) bool {
	spec, collected := e.SpecIf(false, set)
	progress, _ := controller.ReadIf(false, e, progressDetail, set)
	_, updated := e.Updates[set]
	pods := controlled(e.Graph, set, graph.Pod)
	return updated || progress.Unready || collected && len(pods) != int(*spec.Replicas) || slices.ContainsFunc(pods, func(pod *inventory.Object) bool {
		_, deleted := e.Turn(pod)
		return deleted || pod.Terminating()
	})
}

// awaitsPredecessor reports whether a Pod's replacement waits for an earlier Pod that may never run.
func awaitsPredecessor(e *controller.Effects, outcomes controller.Outcomes, set *inventory.Object, spec controller.Spec, ordinal int32) bool {
	progress, collected := controller.ReadIf(false, e, progressDetail, set)
	if !collected || progress.Parallel || ordinal == *spec.FirstOrdinal {
		return false
	}
	// The first Pod and the one before stand for all, so that the work is linear.
	return slices.ContainsFunc([]int32{*spec.FirstOrdinal, ordinal - 1}, func(earlier int32) bool {
		pod := e.Inventory.Get(inventory.Key{GroupKind: graph.Pod, Namespace: set.Namespace, Name: set.Name + "-" + strconv.Itoa(int(earlier))})
		if pod == nil {
			_, updated := e.Updates[set]
			return progress.Unready || updated
		}
		facts, _ := graph.PodDetail.Of(pod)
		losesClaim := slices.ContainsFunc(facts.Claims, func(name string) bool {
			return outcomes.Touched(e.Inventory.Get(inventory.Key{GroupKind: graph.Claim, Namespace: set.Namespace, Name: name}))
		})
		return progress.Unready && facts.Node == "" || outcomes.Touched(pod) && (losesClaim || outcomes.Touched(nodeOf(e, pod)))
	})
}
