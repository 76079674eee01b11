package live

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Listing is one list request.
type Listing struct {
	inventory.Scope
	// Selector, if set, narrows the list by label. Only a list without one proves a name absent.
	Selector labels.Selector
	// Fields, if set, narrows it by field. Such a list only adds to the inventory.
	Fields string
	// Needs, if any is of this kind, have the list bring whole bodies.
	Needs []inventory.Need
}

// Merged is what one listing did to an inventory.
type Merged struct {
	// Changed are the objects that were new, changed, replaced or gone.
	Changed []*inventory.Object
	Err     error
}

// Merge sends the listings together, and makes the inventory agree with each that succeeds. One of a kind that is not
// served, or was excluded, is not sent. It records no gap, since the caller may have another way to the same objects.
func (c *Client) Merge(ctx context.Context, inv *inventory.Inventory, listings []Listing) []Merged {
	return c.send(ctx, inv, listings)()
}

// send only reads the inventory. The function that it returns merges the answers.
func (c *Client) send(ctx context.Context, inv *inventory.Inventory, listings []Listing) (merge func() []Merged) {
	queries, lists := make([]query, len(listings)), make([][]*inventory.Object, len(listings))
	merged, details := make([]Merged, len(listings)), &collector{inv: inv}
	c.inParallel(len(listings), func(i int) {
		l, r := listings[i], inv.Catalog.Resource(listings[i].GroupKind)
		if r == nil || excluded(inv, r) || l.Namespace != "" && !addressable(l.Namespace) {
			return
		}
		queries[i] = query{resource: r, namespace: l.Namespace, fields: l.Fields}
		if l.Selector != nil {
			queries[i].labels = l.Selector.String()
		}
		if slices.ContainsFunc(l.Needs, func(n inventory.Need) bool { return slices.Contains(n.Kinds, l.GroupKind) }) {
			details.serve(&queries[i], l.Needs, nil)
		}
		lists[i], merged[i].Err = c.list(ctx, queries[i])
	})
	return func() []Merged {
		details.flush()
		mergeLists(inv, listings, queries, lists, merged)
		return merged
	}
}

func mergeLists(inv *inventory.Inventory, listings []Listing, queries []query, lists [][]*inventory.Object, merged []Merged) {
	gone := map[*inventory.Object]bool{}
	for i, l := range listings {
		if queries[i].resource == nil || merged[i].Err != nil {
			lists[i] = nil
			continue
		}
		l.Scope = queries[i].scope()
		lists[i], merged[i].Changed = reconcile(inv, l, lists[i], gone)
		if l.Selector == nil && l.Fields == "" {
			inv.Cover(l.Scope)
		}
	}
	if len(gone) > 0 {
		inv.Remove(func(o *inventory.Object) bool { return gone[o] })
	}
	inv.AddLists(lists)
}

// reconcile updates the known objects that a list holds, and marks those that it lacks as gone.
func reconcile(inv *inventory.Inventory, l Listing, listed []*inventory.Object, gone map[*inventory.Object]bool) (added, changed []*inventory.Object) {
	present := map[*inventory.Object]bool{}
	for _, o := range listed {
		known := inv.Get(o.Key())
		if known == nil || known.UID != o.UID {
			added = append(added, o)
			if known != nil {
				gone[known] = true
			}
			continue
		}
		present[known] = true
		if known.ResourceVersion != o.ResourceVersion {
			changed = append(changed, known)
		}
		refresh(known, o)
	}
	for o := range inv.EachOfKind(l.GroupKind) {
		if !present[o] && l.Fields == "" && (l.Namespace == "" || o.Namespace == l.Namespace) && (l.Selector == nil || l.Selector.Matches(o.Labels)) {
			gone[o], changed = true, append(changed, o)
		}
	}
	return added, append(changed, added...)
}

// refresh replaces what is known of an object with a later reading. Details last only while the object is unchanged.
func refresh(known, now *inventory.Object) {
	details := now.Details
	if now.ResourceVersion == known.ResourceVersion && now.ResourceVersion != "" {
		details = known.Details
		for _, stored := range now.Details.All() {
			details = details.With(stored.Name, stored.Value)
		}
	}
	now.Type, now.Details = known.Type, details
	*known = *now
}
