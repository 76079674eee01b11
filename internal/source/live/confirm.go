package live

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Confirm reads those names again, and says that one is absent only on a direct GET.
// It adds what is new and removes what is gone. An object that changed is updated in
// place, and keeps only the details of these needs. A name that cannot be read is
// doubted, and is a gap; so the only error is that ctx ended.
func (c *Client) Confirm(ctx context.Context, inv *inventory.Inventory, keys []inventory.Key, needs []inventory.Need) error {
	sought := map[inventory.Key]bool{}
	for _, key := range keys {
		r := inv.Catalog.Resource(key.GroupKind)
		if r != nil && r.Namespaced == (key.Namespace != "") && (!r.Namespaced || addressable(key.Namespace)) {
			sought[key] = true
		}
	}
	changed := update(inv, c.look(ctx, inv, lookup{keys: sought}))
	c.collectDetails(ctx, inv, changed.read, needs)
	return context.Cause(ctx)
}

// changes is what reading some objects again did to an inventory.
type changes struct {
	read map[*inventory.Object]bool
	// unsettled are new, gone, replaced, or changed in a way that the collector acts on.
	unsettled map[inventory.Key]bool
	// affectedOwners are the UIDs whose dependents may be about to change.
	affectedOwners map[types.UID]bool
}

func (c changes) add(more changes) {
	maps.Copy(c.read, more.read)
	maps.Copy(c.unsettled, more.unsettled)
	maps.Copy(c.affectedOwners, more.affectedOwners)
}

// update brings the inventory into line with what was seen.
func update(inv *inventory.Inventory, seen map[inventory.Key]sighting) changes {
	changed := changes{map[*inventory.Object]bool{}, map[inventory.Key]bool{}, map[types.UID]bool{}}
	gone := map[*inventory.Object]bool{}
	var added []*inventory.Object
	for key, sighting := range seen {
		known, now := inv.Get(key), sighting.object
		switch {
		case sighting.err != nil:
			inv.Doubt(key)
			inv.AddGapOnce(GapOf(inv.Catalog.ResourceName(key.GroupKind), key.Namespace, sighting.err))
		case known != nil && now != nil && known.UID == now.UID:
			changed.read[known] = true
			if known.Terminating() != now.Terminating() {
				changed.affectedOwners[known.UID] = true
			}
			if !sameOwnership(known, now) {
				changed.unsettled[known.Key()] = true
			}
			refresh(known, now)
		default:
			if known != nil {
				gone[known], changed.unsettled[known.Key()], changed.affectedOwners[known.UID] = true, true, true
			}
			if now != nil {
				added = append(added, now)
			}
		}
	}
	if len(gone) > 0 {
		inv.Remove(func(o *inventory.Object) bool { return gone[o] })
	}
	slices.SortFunc(added, inventory.CompareObjects)
	for _, o := range added {
		if inv.Add(o) {
			changed.read[o], changed.unsettled[o.Key()] = true, true
		}
	}
	return changed
}

// sameOwnership ignores all but what the collector reads, or a busy object could hide a fault for ever.
func sameOwnership(a, b *inventory.Object) bool {
	return a.Terminating() == b.Terminating() && slices.Equal(a.Finalizers, b.Finalizers) &&
		(len(a.Owners)+len(b.Owners) == 0 || reflect.DeepEqual(a.Owners, b.Owners))
}
