package dump

import (
	"reflect"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// addCopy adds an object or, if the inventory has it already, keeps the later version of it.
func addCopy(inv *inventory.Inventory, o *inventory.Object) {
	known := inv.Get(o.Key())
	if known != nil && known.UID != o.UID && o.UID != "" {
		known = inv.ByUID(o.UID)
	}
	switch {
	case known == nil || known.UID != o.UID || known.Namespace != o.Namespace || known.Name != o.Name:
		inv.Add(o)
	case o.UID == "":
		if !reflect.DeepEqual(known, o) {
			inv.Add(o)
		}
	case known.GroupKind() == o.GroupKind() && resourceVersion(o.ResourceVersion) > resourceVersion(known.ResourceVersion):
		*known = *o
	}
}

// dropReplaced leaves each name to one UID, so that the order of the files decides nothing.
// A cluster never has two objects of one name, so the older was deleted before the newer was made.
func dropReplaced(inv *inventory.Inventory) (gaps []inventory.Gap) {
	dropped := map[*inventory.Object]bool{}
	var kept []*inventory.Object
	for key, copies := range sharedNames(inv) {
		if i := newest(copies); i >= 0 {
			kept = append(kept, copies[i])
			copies = slices.Delete(copies, i, i+1)
		} else {
			inv.Doubt(key)
			gaps = append(gaps, inventory.Gap{
				Resource: inv.Catalog.ResourceName(key.GroupKind), Namespace: key.Namespace, Reason: inventory.NotInDump,
				Message: copies[0].String() + " is left out: the dump has it under several UIDs, and does not show which is newer",
			})
		}
		for _, o := range copies {
			dropped[o] = true
		}
	}
	if len(dropped) > 0 {
		inv.Remove(func(o *inventory.Object) bool { return dropped[o] })
	}
	for _, o := range kept {
		if inv.ByUID(o.UID) == o {
			inv.Add(o) // the name may have led to another copy
		}
	}
	return inventory.SortGaps(gaps)
}

// sharedNames gives the objects that have a UID, of each name that several objects have.
func sharedNames(inv *inventory.Inventory) map[inventory.Key][]*inventory.Object {
	shared := map[inventory.Key][]*inventory.Object{}
	for _, o := range inv.Objects() {
		if named := inv.Get(o.Key()); named != o && o.UID != "" {
			if shared[o.Key()] == nil && named.UID != "" {
				shared[o.Key()] = []*inventory.Object{named}
			}
			shared[o.Key()] = append(shared[o.Key()], o)
		}
	}
	return shared
}

// newest is the index of the copy that is newer than each other, or -1.
func newest(copies []*inventory.Object) int {
	best := 0
	for i, o := range copies {
		if newer(o, copies[best]) {
			best = i
		}
	}
	if slices.ContainsFunc(copies, func(o *inventory.Object) bool { return o.UID != copies[best].UID && !newer(copies[best], o) }) {
		return -1
	}
	return best
}

// newer goes by the creation time first, since resource versions start anew in a rebuilt cluster.
func newer(a, b *inventory.Object) bool {
	if a.Created != 0 && b.Created != 0 && a.Created != b.Created {
		return a.Created > b.Created
	}
	version := resourceVersion(b.ResourceVersion)
	return version != 0 && resourceVersion(a.ResourceVersion) > version
}
