package inventory

import (
	"cmp"
	"slices"
)

// GapReason says why something could not be seen. Scripts match on these.
type GapReason string

// The reasons for a gap.
const (
	Forbidden    GapReason = "forbidden"
	Timeout      GapReason = "timeout"
	Unavailable  GapReason = "unavailable"   // the server, or an aggregated API, failed
	NotInDump    GapReason = "not-in-dump"   // the dump does not prove the answer
	NotCollected GapReason = "not-collected" // outside what was read, or a missing detail
	Excluded     GapReason = "excluded"      // left out at the user's request
	Unmodelled   GapReason = "unmodelled"    // a controller whose rules we do not know
)

// GapReasons lists them all.
var GapReasons = []GapReason{Forbidden, Timeout, Unavailable, NotInDump, NotCollected, Excluded, Unmodelled}

// Gap is something that could not be seen, so that an answer may be incomplete.
type Gap struct {
	// Resource is as kubectl names it ("secrets", "deployments.apps"), "*.GROUP"
	// for a group whose discovery failed, or "*" for a whole cluster.
	Resource  string    `json:"resource"`
	Namespace string    `json:"namespace,omitempty"`
	Reason    GapReason `json:"reason"`
	Message   string    `json:"message,omitempty"`
	// Accepted is the reason for which a baseline accepts the gap.
	Accepted string `json:"accepted,omitempty"`
}

// WholeCluster reports whether the gap is of a cluster, rather than of a resource or group.
func (g Gap) WholeCluster() bool { return g.Resource == "*" }

// SortGaps returns the gaps in report order, each once, and never nil.
func SortGaps(gaps []Gap) []Gap {
	sorted := append([]Gap{}, gaps...)
	slices.SortFunc(sorted, compareGaps)
	return slices.Compact(sorted)
}

func compareGaps(a, b Gap) int {
	return cmp.Or(
		cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message),
	)
}

// Gaps lists what could not be read, sorted. Do not change the slice, or keep it past AddGaps.
func (inv *Inventory) Gaps() []Gap { return slices.Clip(inv.gaps) }

// AddGaps records what could not be read. Nothing takes a gap back.
func (inv *Inventory) AddGaps(gaps ...Gap) {
	for _, gap := range gaps {
		if at, known := slices.BinarySearchFunc(inv.gaps, gap, compareGaps); !known {
			inv.gaps = slices.Insert(inv.gaps, at, gap)
		}
	}
}

// AddGapOnce records a gap, unless one with the same reason already spans it.
func (inv *Inventory) AddGapOnce(gap Gap) {
	if !slices.ContainsFunc(inv.gaps, func(known Gap) bool {
		return known.Resource == gap.Resource && known.Reason == gap.Reason && (known.Namespace == "" || known.Namespace == gap.Namespace)
	}) {
		inv.AddGaps(gap)
	}
}

// GapsOver lists the gaps that may hide the object of that name or, with no name, any object of its kind and namespace.
func (inv *Inventory) GapsOver(key Key) []Gap {
	if inv.ProvesAbsent(key) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(inv.gaps), func(gap Gap) bool {
		return gap.Resource != inv.Catalog.ResourceName(key.GroupKind) && gap.Resource != "*."+key.Group && !gap.WholeCluster() ||
			gap.Namespace != "" && gap.Namespace != key.Namespace
	})
}
