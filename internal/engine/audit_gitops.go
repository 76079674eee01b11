package engine

import (
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// followManagers reads, from outside the namespace, the GitOps applications that may have deployed its objects,
// and their owners. A fault in one of those gets it collected, and its controller then deletes what it deployed.
func (found *inspection) followManagers(ctx context.Context) error {
	kinds := controllers.ManagingKinds(found.Objects())
	var wants inventory.Wants
	for _, kind := range kinds {
		wants.Scopes = append(wants.Scopes, inventory.Scope{GroupKind: kind})
	}
	for {
		if more, err := found.More(ctx, wants); err != nil || !more {
			return err
		}
		g := graph.New(found.Inventory)
		seen := map[*inventory.Object]bool{}
		var climb func(*inventory.Object)
		climb = func(o *inventory.Object) {
			if seen[o] {
				return
			}
			seen[o] = true
			for _, link := range g.Links(o) {
				if scope := (inventory.Scope{GroupKind: link.Key.GroupKind, Namespace: link.Key.Namespace}); link.Owner != nil {
					climb(link.Owner)
				} else if !slices.Contains(wants.Scopes, scope) {
					wants.Scopes = append(wants.Scopes, scope)
				}
			}
		}
		for _, kind := range kinds {
			for application := range found.EachOfKind(kind) {
				climb(application)
			}
		}
	}
}
