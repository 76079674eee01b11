package predict

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/uses"
)

// This file finds who still uses what goes. That changes no outcome, so what cannot be read for it is no gap.

// InUse is an object that goes, and one that stays and names it.
type InUse struct {
	Object inventory.Ref `json:"object"`
	User   inventory.Ref `json:"user"`
	How    uses.How      `json:"how"`
	// Optional says that the user's Pods start without it.
	Optional bool   `json:"optional,omitempty"`
	Message  string `json:"message"`
}

// UserSearch is the search for the users of what an Impact takes.
type UserSearch struct {
	// Bodies are the possible users that lack the detail, and Scopes are where there may be more.
	Bodies []*inventory.Object
	Scopes []inventory.Scope

	impact     *Impact
	going      map[inventory.Key]inventory.Ref
	candidates []*inventory.Object
	// applied has the body of each manifest that the scenario applies. Its namespace may be left out.
	applied map[inventory.Key][]byte
}

// SearchUsers starts the search. It has nothing to read unless something goes that can be used.
func (r *Impact) SearchUsers() *UserSearch {
	p, inv := r.Prediction, r.Prediction.model.Inventory()
	s := &UserSearch{impact: r, going: map[inventory.Key]inventory.Ref{}, applied: map[inventory.Key][]byte{}}
	manifests := slices.Clone(p.applied)
	for _, sync := range p.view.Syncs {
		manifests = append(manifests, sync.Manifests...)
	}
	for _, manifest := range manifests {
		s.applied[manifest.Object.Key()] = manifest.Body
	}
	// Of the Pods that a workload speaks for, only a StatefulSet's name more than its template does: their claims.
	scopes, claimsIn := map[inventory.Scope]bool{}, map[string]bool{}
	places := map[inventory.Scope]bool{}
	for _, reached := range r.Objects {
		key := reached.Object.Key()
		if uses.UserKinds(key.GroupKind) == nil || reached.Worst() == finding.Kept || reached.Recreated {
			continue
		}
		if _, madeAgain := s.manifestOf(key); !madeAgain {
			s.going[key], places[inventory.Scope{GroupKind: key.GroupKind, Namespace: key.Namespace}] = reached.Object, true
		}
	}
	for place := range places {
		claimsIn[place.Namespace] = claimsIn[place.Namespace] || place.GroupKind == graph.Claim
		for _, kind := range uses.UserKinds(place.GroupKind) {
			scope := inventory.Scope{GroupKind: kind, Namespace: place.Namespace}
			if uses.MayCross(inv, kind, place) {
				scope.Namespace = ""
			}
			scopes[scope] = true
		}
	}
	kinds := map[schema.GroupKind]bool{}
	for scope := range scopes {
		kinds[scope.GroupKind] = true
		// That a namespace of the deletion's own could not be listed is a gap already.
		if scope.Namespace == "" && inv.Catalog.Resource(scope.GroupKind) != nil && inv.Catalog.Discovered && !inv.Covers(scope) {
			s.Scopes = append(s.Scopes, scope)
		}
	}
	for kind := range kinds {
		for o := range inv.EachOfKind(kind) {
			within := scopes[inventory.Scope{GroupKind: kind}] || scopes[inventory.Scope{GroupKind: kind, Namespace: o.Namespace}]
			if within && !p.Touched(o) && (kind == graph.Pod && claimsIn[o.Namespace] || s.workloadOf(o) == nil) {
				s.candidates = append(s.candidates, o)
				if _, rewritten := s.manifestOf(o.Key()); !rewritten && o.Details.Get(uses.Detail.Name) == nil {
					s.Bodies = append(s.Bodies, o)
				}
			}
		}
	}
	return s
}

func (s *UserSearch) manifestOf(key inventory.Key) (body []byte, applied bool) {
	if body, applied = s.applied[key]; applied {
		return body, true
	}
	key.Namespace = ""
	body, applied = s.applied[key]
	return body, applied
}

// workloadOf returns the object's controller, if that has a Pod template and stays.
func (s *UserSearch) workloadOf(o *inventory.Object) *inventory.Object {
	p := s.impact.Prediction
	for _, link := range p.model.Graph.Links(o) {
		if link.Controls() && link.Resolves() && slices.Contains(uses.WorkloadKinds, link.Owner.GroupKind()) && !p.Touched(link.Owner) {
			return link.Owner
		}
	}
	return nil
}

// Finish fills in the Impact's InUse and UsersNotRead, given those of Bodies and Scopes that could be read, and the scopes that could not.
func (s *UserSearch) Finish(read []*inventory.Object, failed []inventory.Scope) {
	r, inv := s.impact, s.impact.Prediction.model.Inventory()
	fresh := map[inventory.Key]*inventory.Object{}
	for _, o := range read {
		if inv.Get(o.Key()) == nil && fresh[o.Key()] == nil && !o.Terminating() {
			s.candidates = append(s.candidates, o)
		}
		fresh[o.Key()] = o
	}
	unread := map[string]bool{}
	for _, scope := range failed {
		unread[inv.Catalog.ResourceName(scope.GroupKind)] = true
	}
	type pair struct {
		user *inventory.Object
		used inventory.Key
	}
	found := map[pair]uses.Use{}
	for _, o := range s.candidates {
		facts, known := uses.Detail.Of(cmp.Or(fresh[o.Key()], o))
		if body, rewritten := s.manifestOf(o.Key()); rewritten {
			facts, known = uses.Facts{Uses: uses.Read(body).Uses, Finished: facts.Finished}, body != nil
		}
		if !known {
			unread[inv.Catalog.ResourceName(o.GroupKind())] = true
		}
		for _, use := range facts.Uses {
			at := pair{o, use.Key(o.Namespace)}
			if _, goes := s.going[at.used]; goes && !facts.Finished {
				if other, twice := found[at]; !twice || use.Outweighs(other) {
					found[at] = use
				}
			}
		}
	}
	for at, use := range found {
		if workload := s.workloadOf(at.user); workload != nil {
			top := cmp.Or(s.workloadOf(workload), workload)
			_, spokenFor := found[pair{top, at.used}]
			if _, rewritten := s.manifestOf(top.Key()); spokenFor || rewritten || at.used.GroupKind != graph.Claim {
				continue
			}
		}
		r.InUse = append(r.InUse, InUse{s.going[at.used], at.user.Ref(), use.How, use.Optional, use.Consequence(at.user)})
	}
	slices.SortFunc(r.InUse, func(a, b InUse) int {
		return cmp.Or(inventory.CompareRefs(a.Object, b.Object), inventory.CompareRefs(a.User, b.User))
	})
	r.UsersNotRead = append(r.UsersNotRead, slices.Sorted(maps.Keys(unread))...)
}
