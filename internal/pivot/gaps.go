package pivot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func (s *source) scopeOf(resource *inventory.Resource) inventory.Scope {
	if resource.Namespaced {
		return inventory.Scope{GroupKind: resource.GroupKind(), Namespace: s.namespace}
	}
	return inventory.Scope{GroupKind: resource.GroupKind()}
}

func (s *source) noteGap(scope inventory.Scope) {
	s.gaps[unread(s.inv, scope.GroupKind, scope.Namespace)] = true
}

// noteUnlisted leaves a gap for each kind that decides what moves, and was not listed.
func (s *source) noteUnlisted() {
	for _, failed := range s.inv.Catalog.Failed {
		if failed.Group == metal3Group || strings.HasSuffix(failed.Group, capiGroup) {
			s.noteGap(inventory.Scope{GroupKind: schema.GroupKind{Group: failed.Group}, Namespace: s.namespace})
		}
	}
	for _, resource := range s.inv.Catalog.Resources() {
		if kind := resource.GroupKind(); kind == graph.CRD || kind.Group == metal3Group || s.sees(kind) {
			s.noteUnlessRead(s.scopeOf(resource))
		}
	}
	for _, kind := range append([]schema.GroupKind{subscriptionKind}, namesakeKinds...) {
		if !s.inv.Catalog.Discovered && s.crdUnread(kind) && len(s.local(HostKind)) > 0 {
			s.noteUnlessRead(inventory.Scope{GroupKind: kind, Namespace: s.namespace})
		}
	}
}

// noteUnlessRead takes a plain dump that has some objects of a kind to have been asked for
// that kind. One that has none does not show whether the cluster had none.
func (s *source) noteUnlessRead(scope inventory.Scope) {
	if !s.inv.Covers(scope) && (s.inv.Catalog.Discovered || len(s.local(scope.GroupKind)) == 0) {
		s.noteGap(scope)
	}
}

// noteUnlistedElsewhere does the same outside the namespace.
func (s *source) noteUnlistedElsewhere() {
	for _, scope := range s.elsewhere() {
		if s.inv.Catalog.Discovered && s.unlisted(scope) {
			s.noteGap(scope)
		}
	}
	if len(s.local(HostKind)) > 0 {
		for _, o := range s.inv.OfKind(deploymentKind) {
			detail(s, deploymentDetail, o)
		}
	}
}

// noteUnseenLosses leaves a gap for all that the source's garbage collector could take unseen. An
// object of any kind can be owned by one that moves, and can itself own a Secret or a claim.
func (a *assessor) noteUnseenLosses() {
	if !slices.ContainsFunc(a.order, func(n *node) bool { return a.removes(n.Object) }) {
		return
	}
	for _, failed := range a.inv.Catalog.Failed {
		// Metrics are often down, and are not stored, so have no owners.
		if !strings.HasSuffix(failed.Group, "metrics.k8s.io") {
			a.noteGap(inventory.Scope{GroupKind: schema.GroupKind{Group: failed.Group}, Namespace: a.namespace})
		}
	}
	for _, resource := range a.inv.Catalog.Resources() {
		collectable := resource.Namespaced && resource.Supports("list", "delete") && resource.Kind != "Event"
		if scope := a.scopeOf(resource); a.inv.Catalog.Discovered && collectable && !a.inv.Covers(scope) {
			a.noteGap(scope)
		}
	}
	for _, o := range a.inv.Objects() {
		for _, ref := range o.Owners {
			if !a.inv.Catalog.Discovered && o.Namespace == a.namespace && a.stays(o) && a.inv.ByUID(ref.UID) == nil {
				a.absent(a.ownerKey(o, ref))
			}
		}
	}
}

// noteUnseenOperator is for the last check before a move, which must prove that no operator runs.
func (s *source) noteUnseenOperator() {
	for _, scope := range OperatorScopes {
		if !s.inv.Covers(scope) && !unserved(s.inv, scope.GroupKind) {
			s.noteGap(scope)
		}
	}
	for _, configuration := range s.inv.OfKind(webhookKind) {
		detail(s, webhookDetail, configuration)
	}
}
