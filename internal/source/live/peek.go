package live

import (
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Peek reads one detail of those objects and of all in those scopes, into records of its own. It changes nothing in
// the inventory, and records no gap. An object that has gone is returned with the detail of an empty body.
func (c *Client) Peek(ctx context.Context, inv *inventory.Inventory, need inventory.Need, objects []*inventory.Object, scopes []inventory.Scope) (
	read []*inventory.Object, failed []inventory.Scope,
) {
	serve := func(q *query) { (&collector{inv: inv}).serve(q, []inventory.Need{need}, nil) }
	keys := map[inventory.Key]bool{}
	for _, o := range objects {
		keys[o.Key()] = true
	}
	for key, seen := range c.look(ctx, inv, lookup{keys: keys, refine: serve, listProves: true}) {
		if seen.object != nil {
			read = append(read, seen.object)
		} else if gone := *inv.Get(key); seen.err == nil && need.Collect(&gone, []byte("{}")) == nil {
			read = append(read, &gone)
		}
	}
	lists, failures := make([][]*inventory.Object, len(scopes)), make([]error, len(scopes))
	c.inParallel(len(scopes), func(i int) {
		q := query{resource: inv.Catalog.Resource(scopes[i].GroupKind), namespace: scopes[i].Namespace}
		if serve(&q); !excluded(inv, q.resource) {
			lists[i], failures[i] = c.list(ctx, q)
		}
	})
	for i, err := range failures {
		if err != nil {
			failed = append(failed, scopes[i])
		}
	}
	return append(read, slices.Concat(lists...)...), failed
}
