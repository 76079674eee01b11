package live

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Recheck reads suspects and their owners again, after the caller has let the cluster
// settle, and updates the inventory as Confirm does. It returns the objects about which
// nothing should be said yet: those that are new, gone, replaced or newly terminating,
// whose references or finalizers changed, whose owner has only now gone or begun to, and
// suspects that could not be read. The only error is that ctx ended; the rest holds even then.
func (c *Client) Recheck(ctx context.Context, inv *inventory.Inventory, suspects []*inventory.Object, needs []inventory.Need) (map[inventory.Key]bool, error) {
	unverified := c.rediscover(ctx, inv, suspects)
	owners, themselves := map[inventory.Key]bool{}, map[inventory.Key]bool{}
	for _, o := range suspects {
		themselves[o.Key()] = true
		for _, ref := range o.Owners {
			if key, found := ownerKey(inv, o, ref); found {
				owners[key] = true
			}
			// The UID may live under another name, of which a finding would speak.
			if holder := inv.ByUID(ref.UID); holder != nil {
				owners[holder.Key()] = true
			}
		}
	}
	// Owners come first. A UID never returns, so a reference that is still there after
	// its owner was seen to be absent does dangle; in the other order it need not.
	changed := update(inv, c.look(ctx, inv, lookup{keys: owners}))
	c.searchElsewhere(ctx, inv, suspects, changed)
	again := c.look(ctx, inv, lookup{keys: themselves, listProves: true})
	changed.add(update(inv, again))
	changed.add(c.collectDetails(ctx, inv, changed.read, needs))

	for key, sighting := range again {
		if sighting.err != nil {
			changed.unsettled[key] = true
		}
	}
	for _, o := range unverified {
		changed.unsettled[o.Key()] = true
	}
	if len(changed.affectedOwners) > 0 {
		for _, o := range inv.Objects() {
			if slices.ContainsFunc(o.Owners, func(ref metav1.OwnerReference) bool { return changed.affectedOwners[ref.UID] }) {
				changed.unsettled[o.Key()] = true
			}
		}
	}
	return changed.unsettled, context.Cause(ctx)
}

// ownerKey is the name under which a reference's owner would be, at whichever version is served.
func ownerKey(inv *inventory.Inventory, o *inventory.Object, ref metav1.OwnerReference) (inventory.Key, bool) {
	r := inv.Catalog.LookupKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
	switch {
	case r == nil, r.Namespaced && o.Namespace == "":
		return inventory.Key{}, false
	case r.Namespaced:
		return inventory.Key{GroupKind: r.GroupKind(), Namespace: o.Namespace, Name: ref.Name}, true
	}
	return inventory.Key{GroupKind: r.GroupKind(), Name: ref.Name}, true
}

// rediscover learns of kinds and versions that were installed during the scan, if a
// suspect names one that is not served. If it cannot, it returns those suspects.
func (c *Client) rediscover(ctx context.Context, inv *inventory.Inventory, suspects []*inventory.Object) (unverified []*inventory.Object) {
	for _, o := range suspects {
		if slices.ContainsFunc(o.Owners, func(ref metav1.OwnerReference) bool {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
			r := inv.Catalog.LookupKind(kind.GroupKind())
			return r == nil || !slices.Contains(r.Versions, kind.Version)
		}) {
			unverified = append(unverified, o)
		}
	}
	if len(unverified) == 0 {
		return nil
	}
	catalog, gaps, err := c.Discover(ctx)
	if err != nil {
		inv.AddGapOnce(GapOf("*", "", err))
		return unverified
	}
	for _, r := range catalog.Resources() {
		if known := inv.Catalog.Resource(r.GroupKind()); known == nil || len(r.Versions) > len(known.Versions) {
			inv.Catalog.Add(*r)
		}
	}
	for _, gv := range catalog.Failed {
		if !slices.Contains(inv.Catalog.Failed, gv) {
			inv.Catalog.Failed = append(inv.Catalog.Failed, gv)
		}
	}
	inv.AddGaps(gaps...)
	return nil
}

// searchElsewhere looks in the namespaces that were not read for the owners that suspects lack.
// It can only sharpen a finding, so its failure is no gap.
func (c *Client) searchElsewhere(ctx context.Context, inv *inventory.Inventory, suspects []*inventory.Object, changed changes) {
	if inv.Namespace == "" {
		return
	}
	lost := map[types.UID]bool{}
	names := map[*inventory.Resource]map[string]bool{}
	for _, o := range suspects {
		for _, ref := range o.Owners {
			r := inv.Catalog.LookupKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
			if r == nil || !r.Namespaced || inv.ByUID(ref.UID) != nil || changed.affectedOwners[ref.UID] {
				continue
			}
			if _, unread := gapOver(inv, r.Name()); unread {
				continue
			}
			if names[r] == nil {
				names[r] = map[string]bool{}
			}
			lost[ref.UID], names[r][ref.Name] = true, true
		}
	}
	// The server goes through the whole resource to select a name, so for several one list is less work.
	resources := slices.Collect(maps.Keys(names))
	found := make([][]*inventory.Object, len(resources))
	c.inParallel(len(resources), func(i int) {
		q, sought := query{resource: resources[i]}, slices.Collect(maps.Keys(names[resources[i]]))
		if len(sought) == 1 {
			found[i], _ = c.listNamed(ctx, q, sought[0])
		} else {
			found[i], _ = c.list(ctx, q)
		}
		found[i] = slices.DeleteFunc(found[i], func(o *inventory.Object) bool { return !lost[o.UID] || o.Namespace == inv.Namespace })
	})
	for _, o := range slices.SortedFunc(slices.Values(slices.Concat(found...)), inventory.CompareObjects) {
		if inv.Add(o) {
			changed.unsettled[o.Key()] = true // its own namespace was not read
		}
	}
}
