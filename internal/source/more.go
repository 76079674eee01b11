package source

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// mostNamespacesApart is how many further namespaces of one kind are listed one by one. For more, one list of the
// cluster is cheaper: a request costs about as much as a few hundred objects.
const mostNamespacesApart = 2

// tried is what More has asked for, with or without success.
type tried struct {
	scopes map[inventory.Scope]bool
	// namespaces counts, for each kind, those that were listed one by one.
	namespaces map[schema.GroupKind]int
	bodies     map[revision]bool
}

type revision struct {
	inventory.Key
	resourceVersion string
}

// More reads, in one round, what is wanted and has not been tried, and reports whether there was any. A failure is a gap.
// The caller then works its answer out again, and calls More with what that wants, until there is nothing new.
func (r *Reading) More(ctx context.Context, wants inventory.Wants) (bool, error) {
	if !r.Live() {
		return false, nil
	}
	if r.tried.scopes == nil {
		r.tried = tried{map[inventory.Scope]bool{}, map[schema.GroupKind]int{}, map[revision]bool{}}
	}
	defer r.source.Show("")
	listed := r.list(ctx, r.untried(wants))
	fetched := r.fetch(ctx, wants)
	return listed || fetched, Interruption(ctx)
}

// untried spells the wanted namespaces out as scopes, and drops those that were read or tried.
func (r *Reading) untried(wants inventory.Wants) (scopes []inventory.Scope) {
	add := func(scope inventory.Scope) {
		resource := r.Catalog.Resource(scope.GroupKind)
		if resource == nil || !resource.Supports("list") {
			return
		}
		if !resource.Namespaced {
			scope.Namespace = ""
		}
		if !r.Covers(scope) && !r.tried.scopes[scope] && !r.failedAtFirst(resource, scope) {
			r.tried.scopes[scope], scopes = true, append(scopes, scope)
		}
	}
	for _, resource := range r.Catalog.Resources() {
		for _, namespace := range wants.Namespaces {
			if resource.Namespaced && resource.Collected() {
				add(inventory.Scope{GroupKind: resource.GroupKind(), Namespace: namespace})
			}
		}
	}
	for _, scope := range wants.Scopes {
		add(scope)
	}
	return scopes
}

func (r *Reading) failedAtFirst(resource *inventory.Resource, scope inventory.Scope) bool {
	return slices.ContainsFunc(r.Gaps(), func(gap inventory.Gap) bool {
		return gap.Resource == resource.Name() && (gap.Namespace == scope.Namespace || gap.Reason == inventory.Excluded) && gap.Reason != inventory.NotCollected
	})
}

// list reads the scopes. Where a kind is wanted in many namespaces it lists the cluster
// instead, and comes back to the namespaces only if that is forbidden.
func (r *Reading) list(ctx context.Context, scopes []inventory.Scope) bool {
	if len(scopes) == 0 {
		return false
	}
	r.source.Show("Reading " + text.Count(len(scopes), "more list") + "…")
	wanted := map[schema.GroupKind][]inventory.Scope{}
	var kinds []schema.GroupKind
	for _, scope := range scopes {
		if wanted[scope.GroupKind] == nil {
			kinds = append(kinds, scope.GroupKind)
		}
		wanted[scope.GroupKind] = append(wanted[scope.GroupKind], scope)
	}
	var first, second []inventory.Scope
	for _, kind := range kinds {
		everywhere := inventory.Scope{GroupKind: kind}
		r.tried.namespaces[kind] += len(wanted[kind])
		if slices.Contains(wanted[kind], everywhere) || r.tried.namespaces[kind] > mostNamespacesApart {
			first = append(first, everywhere)
		} else {
			first = append(first, wanted[kind]...)
		}
	}
	for i, err := range r.merge(ctx, first) {
		switch asked := wanted[first[i].GroupKind]; {
		case err == nil:
		case first[i].Namespace != "":
			r.AddGapOnce(r.gapOf(first[i], err))
		default:
			for _, scope := range asked {
				if scope.Namespace != "" && apierrors.IsForbidden(err) {
					second = append(second, scope)
				} else {
					r.AddGaps(r.gapOf(scope, err))
				}
			}
		}
	}
	for i, err := range r.merge(ctx, second) {
		if err != nil {
			r.AddGaps(r.gapOf(second[i], err))
		}
	}
	if len(r.needs) > 0 {
		r.noteUnsettled(r.client.CollectDetails(ctx, r.Inventory, r.needs))
	}
	return true
}

func (r *Reading) merge(ctx context.Context, scopes []inventory.Scope) []error {
	// A list brings bodies only where every one of them is needed anyway.
	certain := slices.DeleteFunc(slices.Clone(r.needs), func(n inventory.Need) bool { return n.Wanted != nil || n.Selector != nil })
	listings := make([]Listing, len(scopes))
	for i, scope := range scopes {
		listings[i] = Listing{Scope: scope, Needs: certain}
	}
	failures := make([]error, len(scopes))
	for i, merged := range r.client.Merge(ctx, r.Inventory, listings) {
		failures[i] = merged.Err
		if r.unsettled != nil {
			for _, o := range merged.Changed {
				r.unsettled[o.Key()] = true
			}
		}
	}
	return failures
}

func (r *Reading) fetch(ctx context.Context, wants inventory.Wants) bool {
	wanted := map[*inventory.Object]bool{}
	for _, o := range wants.Bodies {
		if at := (revision{o.Key(), o.ResourceVersion}); !r.tried.bodies[at] {
			r.tried.bodies[at], wanted[o] = true, true
		}
	}
	if len(wanted) == 0 {
		return false
	}
	r.source.Show("Reading " + text.Count(len(wanted), "object") + " in full…")
	needs := slices.Clone(wants.Needs)
	for i := range needs {
		needs[i].WantedWith = nil
		needs[i].Wanted = func(*inventory.Inventory) func(*inventory.Object) bool {
			return func(o *inventory.Object) bool { return wanted[o] }
		}
	}
	r.noteUnsettled(r.client.CollectDetails(ctx, r.Inventory, needs))
	return true
}
