package controller

import (
	"cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Steady reports whether metadata alone shows that applying a Spec to a Deployment deletes nothing, whatever its live one is.
// A commit applies thousands that it does not change, and this spares reading their bodies.
func (v *View) Steady(o *inventory.Object, to Spec) bool {
	if o.GroupKind() != Deployment || !v.Graph.Read(o.Namespace) || v.HasDeletedClaims(o.Namespace) {
		return false
	}
	var sets, active, pods int32
	for _, set := range v.Graph.Dependents(o) {
		if set.GroupKind() != ReplicaSet {
			continue
		}
		earlier := pods
		for _, pod := range v.Graph.Dependents(set) {
			if pod.GroupKind() == graph.Pod {
				pods++
			}
		}
		if sets++; pods > earlier {
			active++
		}
	}
	// A field that is left out either stays as it is or goes back to its default.
	return active == 1 && pods == *cmp.Or(to.Replicas, defaults.Replicas) && sets-1 <= *cmp.Or(to.Revisions, defaults.Revisions)
}

// HasDeletedClaims reports whether the namespace has a claim that only its Pods still hold, which a rollout lets go.
func (v *View) HasDeletedClaims(namespace string) bool { return deletedClaims.Of(v)[namespace] }

var deletedClaims = &Index[map[string]bool]{Build: func(g *graph.Graph) map[string]bool {
	namespaces := map[string]bool{}
	for claim := range g.Inventory().EachOfKind(graph.Claim) {
		if claim.Terminating() {
			namespaces[claim.Namespace] = true
		}
	}
	return namespaces
}}
