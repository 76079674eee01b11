package protect

import (
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file has the routes that start with an update.

var scalable = []schema.GroupKind{controller.StatefulSet, controller.Deployment, controller.ReplicaSet, controller.ReplicationController}

// setsNaming lists the StatefulSets that take the claim for one of theirs, whether or not they own it.
func (f *Finder) setsNaming(claim *inventory.Object) []*inventory.Object {
	if claim.GroupKind() != graph.Claim {
		return nil
	}
	if f.sets == nil {
		f.sets = map[string][]*inventory.Object{}
		for _, set := range f.model.Inventory().OfKind(controller.StatefulSet) {
			f.sets[set.Namespace] = append(f.sets[set.Namespace], set)
		}
	}
	return slices.DeleteFunc(slices.Clone(f.sets[claim.Namespace]), func(set *inventory.Object) bool {
		return !strings.Contains(claim.Name, "-"+set.Name+"-") || !slices.Contains(f.model.ClaimsOf(set), claim)
	})
}

// replicasToKeep finds how far a workload can be scaled, from either end, before something is lost.
func (s *search) replicasToKeep(o *inventory.Object) guard.Replicas {
	harmless := func(to controller.Spec) bool {
		update := controller.Update{Object: o, To: to}
		alone, withOthers := s.base, s.scenario(s.allowed...)
		alone.Updates, withOthers.Updates = []controller.Update{update}, append(withOthers.Updates, update)
		return len(s.lost(alone)) == 0 && len(s.lost(withOthers)) == 0
	}
	spec, gaps := s.model.Spec(o)
	s.note(gaps)
	replicas, start := *spec.Replicas, *spec.FirstOrdinal
	least := max(1, int32(sort.Search(int(replicas), func(n int) bool { return harmless(controller.Spec{Replicas: new(int32(n))}) })))
	if o.GroupKind() != controller.StatefulSet {
		return guard.Replicas{Least: least}
	}
	spare := int32(sort.Search(int(least-1), func(n int) bool {
		dropped := int32(n + 1)
		return !harmless(controller.Spec{FirstOrdinal: new(start + dropped), Replicas: new(max(0, replicas-dropped))})
	}))
	return guard.Replicas{
		Least: least, FirstOrdinal: start + spare, LastOrdinal: start + least - 1,
		UnlessRetained: harmless(controller.Spec{Replicas: new(int32(0)), WhenScaled: new(controller.Retain)}),
	}
}

// findRollouts is for a Pod that is protected, or owns what is. The model leaves out the Pods that a rollout replaces.
func (s *search) findRollouts() {
	for _, workload := range s.candidates {
		if !slices.Contains(controller.RolloutKinds, workload.GroupKind()) || workload.Terminating() {
			continue
		}
		pods := slices.DeleteFunc(slices.Clone(s.kept), func(o *inventory.Object) bool {
			above := s.controllerOf(o)
			if above != nil && above.GroupKind() == controller.ReplicaSet {
				above = s.controllerOf(above)
			}
			return o.GroupKind() != graph.Pod || above != workload
		})
		if len(pods) > 0 {
			with, loses := s.explain(pods)
			s.addRoute(s.guardOn(guard.RollOut, workload, loses), with, loses)
		}
	}
}

func (s *search) controllerOf(o *inventory.Object) *inventory.Object {
	for _, link := range s.model.Graph.Links(o) {
		if link.Controls() && link.Resolves() {
			return link.Owner
		}
	}
	return nil
}

// findRetentionChanges guards a StatefulSet that retains its claims. It may be deleted and scaled freely, so the
// request to refuse is the one that would make those delete a claim.
func (s *search) findRetentionChanges() {
	var sets []*inventory.Object
	claims := map[*inventory.Object][]*inventory.Object{}
	for _, claim := range s.Covers {
		for _, set := range s.setsNaming(claim) {
			// Another owner that cannot be deleted keeps the claim, whatever the set does.
			if !slices.ContainsFunc(s.model.Graph.Links(claim), func(l graph.Link) bool {
				return l.Resolves() && l.Owner != set && slices.Contains(s.kept, l.Owner)
			}) {
				if claims[set] = append(claims[set], claim); len(claims[set]) == 1 {
					sets = append(sets, set)
				}
			}
		}
	}
	for _, set := range sets {
		spec, gaps := s.model.Spec(set)
		if s.note(gaps); len(gaps) > 0 || set.Terminating() {
			continue
		}
		if *spec.WhenDeleted != controller.Delete && !slices.Contains(s.kept, set) {
			s.addRoute(s.guardOn(guard.SetWhenDeleted, set, claims[set]), []request{{guard.Delete, set}}, claims[set])
		}
		if *spec.WhenScaled != controller.Delete {
			s.addRoute(s.guardOn(guard.SetWhenScaled, set, claims[set]), []request{{guard.ScaleDown, set}}, claims[set])
		}
	}
}

// findVolumeChanges has the two updates after which the binder takes a volume for released, or reclaims it.
func (s *search) findVolumeChanges() {
	for _, volume := range s.Covers {
		facts, collected := graph.VolumeDetail.Of(volume)
		if !collected {
			continue
		}
		loses := []*inventory.Object{volume}
		s.addRoute(s.guardOn(guard.SetReclaim, volume, loses), nil, loses)
		if facts.Spec.Claim != nil {
			s.addRoute(s.guardOn(guard.ChangeClaimRef, volume, loses), nil, loses)
		}
	}
}
