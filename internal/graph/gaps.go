package graph

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Gap is what would have to be read to classify an Unknown link of the object.
func (g *Graph) Gap(o *inventory.Object, l Link) inventory.Gap {
	gap := inventory.Gap{Resource: g.inv.Catalog.ResourceName(l.Key.GroupKind), Reason: inventory.NotInDump}
	switch {
	case l.Why == DiscoveryFailed:
		return g.recorded(inventory.Gap{Resource: "*." + l.Key.Group, Reason: inventory.Unavailable})
	case l.Why == NoUID:
		gap.Message = "the owners have no UIDs, as in manifests that were never applied"
	case l.Why != NotSeen:
		gap.Message = "the dump does not show whether " + l.Ref.APIVersion + " serves " + l.Ref.Kind
	case o.Namespace == "" && o.UID == "" && l.Key.Namespace == "" && g.inv.Covers(inventory.Scope{GroupKind: l.Key.GroupKind}):
		gap.Message = "a manifest names no namespace in which to look for its owner"
	case g.inv.Catalog.Discovered:
		gap.Namespace, gap.Reason, gap.Message = l.Key.Namespace, inventory.NotCollected, "owners of this kind were not read"
	default:
		if gap.Message = "owners of this kind are not in the dump"; !g.inv.Complete {
			gap.Message += "; if it holds all of every kind in it, pass --complete"
		}
	}
	if l.Why == NotSeen {
		return g.recorded(gap)
	}
	return gap
}

// recorded prefers the reader's own account of a gap, so that a report names it once.
func (g *Graph) recorded(gap inventory.Gap) inventory.Gap {
	for _, known := range g.inv.Gaps() {
		if known.Resource == gap.Resource && (known.Namespace == "" || known.Namespace == gap.Namespace) {
			return known
		}
	}
	return gap
}

// Read reports whether a namespace, or with "" the whole cluster, was read, but for the inventory's own gaps.
func (g *Graph) Read(namespace string) bool {
	if g.inv.Catalog.Discovered {
		return g.inv.Namespace == "" || g.inv.Namespace == namespace || g.listed(namespace)
	}
	// Only --complete says that a dump has all. A tool's own lists prove their kinds whole, but each tool leaves other kinds out.
	partial := g.partlyDumped()
	return g.inv.Complete && !partial[namespace] && (namespace != "" || len(partial) == 0)
}

// listed reports whether a namespace beyond the inventory's own was listed whole, and not just for a kind or two.
func (g *Graph) listed(namespace string) bool {
	some := false
	for _, r := range g.inv.Catalog.Resources() {
		if !r.Namespaced || !r.Collected() {
			continue
		}
		if g.inv.Covers(inventory.Scope{GroupKind: r.GroupKind(), Namespace: namespace}) {
			some = true
		} else if !slices.ContainsFunc(g.inv.Gaps(), func(gap inventory.Gap) bool { return gap.Resource == r.Name() && gap.Namespace == namespace }) {
			return false
		}
	}
	return some
}

func (g *Graph) indexPartlyDumped() map[string]bool {
	partial := map[string]bool{}
	for _, o := range g.inv.Objects() {
		if !g.inv.Covers(inventory.Scope{GroupKind: o.GroupKind(), Namespace: o.Namespace}) {
			partial[o.Namespace] = true
		}
	}
	return partial
}

// Unread is the gap left by a resource, or "*" for all, in which a deletion may take more than was seen.
func (g *Graph) Unread(resource, namespace string) inventory.Gap {
	gap := inventory.Gap{Resource: resource, Namespace: namespace, Reason: inventory.NotCollected, Message: "not read, and the deletion may reach there"}
	if !g.inv.Catalog.Discovered {
		gap.Reason, gap.Message = inventory.NotInDump, "the dump may lack objects that the deletion reaches; if it holds all, pass --complete"
		if g.inv.Complete && resource != "*" {
			gap.Message = "the dump has none of these; add them to it, or use a snapshot, which shows that there are none"
		}
	}
	return g.recorded(gap)
}
