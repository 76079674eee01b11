package gate

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// madeByNobody holds for what the control plane puts in every namespace, and for a Lease, which its holder makes again.
func madeByNobody(o *inventory.Object) bool {
	switch o.GroupKind() {
	case schema.GroupKind{Kind: "ServiceAccount"}:
		return o.Name == "default"
	case schema.GroupKind{Kind: "ConfigMap"}:
		return o.Name == "kube-root-ca.crt"
	default:
		return o.GroupKind() == schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	}
}

// ancestry lists the object, its origins, theirs and so on, nearest first.
func (j *judge) ancestry(o *inventory.Object) []*inventory.Object {
	all, seen := []*inventory.Object{o}, map[*inventory.Object]bool{o: true}
	for i := 0; i < len(all); i++ { // the list grows as it is walked
		for _, origin := range j.origins(all[i]) {
			if !seen[origin] {
				seen[origin], all = true, append(all, origin)
			}
		}
	}
	return all
}

// unowned reports what is lost and is not the change's own. An object that goes with
// another such is a part of that one's loss, so that a Deployment is one finding with its Pods.
func (j *judge) unowned(going []*inventory.Object) (objections []objection) {
	reported := map[inventory.Key]bool{}
	for _, f := range j.Objections {
		reported[f.Object.Key()] = true
	}
	ancestries := map[*inventory.Object][]*inventory.Object{}
	for _, o := range going {
		if reached := j.outcomes[o]; reached.Recreated || reached.Worst() == finding.SomeDeleted || o.Terminating() {
			continue
		}
		if ancestry := j.ancestry(o); !slices.ContainsFunc(ancestry, func(a *inventory.Object) bool { return j.Made(a) || madeByNobody(a) }) {
			ancestries[o] = ancestry
		}
	}
	// Origins come before what they cause, since they have fewer ancestors.
	lost := slices.DeleteFunc(slices.Clone(going), func(o *inventory.Object) bool { return ancestries[o] == nil })
	slices.SortStableFunc(lost, func(a, b *inventory.Object) int { return len(ancestries[a]) - len(ancestries[b]) })
	place := map[*inventory.Object]int{}
	for _, o := range lost {
		top := slices.IndexFunc(ancestries[o], func(a *inventory.Object) bool { return reported[a.Key()] })
		if top < 0 {
			reported[o.Key()], place[o] = true, len(objections)
			objections = append(objections, j.object(DeletesUnowned, o, j.NotMade))
		} else if i, here := place[ancestries[o][top]]; here {
			objections[i].Affects = append(objections[i].Affects, finding.Affected{Object: o.Ref(), Outcome: j.outcomes[o].Outcome})
		}
	}
	return objections
}
