package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// namesShown is how many objects a sentence names before it counts the rest.
const namesShown = 3

// Reason says why the object has its outcome, in clauses that can follow a colon:
// "its owner, Deployment shop/web, is deleted; waits on finalizer example.com/drain".
func (p *Prediction) Reason(o *inventory.Object) string {
	n := p.nodeOf(o)
	switch {
	case n == nil:
		return "nothing deletes it"
	case !n.touched():
		return p.whyKept(n)
	case !n.ever(must).has(deleting):
		return whyInDoubt(n)
	}
	reason := whyDeleted(n)
	if fate := n.fate(now); fate == finding.Kept || fate == finding.Deleted {
		return reason
	}
	if waits := whyWaiting(n); waits != "" {
		return reason + "; " + waits
	}
	return reason + "; the collector's timing decides how far that gets while finalizers remain"
}

// owners names the owners of the references that pick chooses.
func (n *node) owners(pick func(*edge) bool) []string {
	var names []string
	for _, e := range n.up {
		if e.relation == owns && pick(e) {
			names = append(names, e.link.Named().String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// itsOwners reads "its owner, A, is" or "its owners, A and B, are".
func itsOwners(names []string) string {
	if len(names) == 1 {
		return "its owner, " + names[0] + ", is"
	}
	return "its owners, " + text.List(names, namesShown) + ", are"
}

func (p *Prediction) whyKept(n *node) string {
	stays := func(e *edge) bool { return e.known[eventually][may]&loose == 0 }
	broken := n.owners(func(e *edge) bool { return stays(e) && e.link.Class == Unresolvable })
	keepers := n.owners(stays)
	orphaners := n.owners(func(e *edge) bool { return e.upper.ever(may).has(orphaning) })
	awaited := slices.IndexFunc(n.up, func(e *edge) bool {
		return e.relation == cleansUp && e.cleanup.AfterGone && e.upper.fate(eventually) == finding.Stuck
	})
	switch {
	case p.HeldBy(n.Object) != nil:
		return RefusedByProtection + ", each time that a controller tries to delete it"
	case immortal(n.Object):
		return "the API server refuses to delete this " + strings.ToLower(n.Type.Kind)
	case awaited >= 0:
		return "it stays only until " + n.up[awaited].upper.String() + " has gone"
	case !p.g.Collects(n.Object):
		return "the collector ignores objects of this kind"
	case len(broken) > 0:
		return "the collector cannot resolve its reference to " + text.List(broken, namesShown) + ", and leaves it alone"
	case len(keepers) > 0:
		return "still owned by " + text.List(keepers, namesShown)
	case len(orphaners) > 0:
		return "orphaned: its reference to " + text.List(orphaners, namesShown) + " is removed"
	case len(n.links) > 0:
		return "its references share a UID with one that is absent, so the collector strips them all"
	default:
		return "it has no owner"
	}
}

func whyInDoubt(n *node) string {
	unread := n.owners(func(e *edge) bool { return e.link.Class == Unknown })
	orphaners := n.owners(func(e *edge) bool { return e.upper.ever(may).has(orphaning) || e.twinned })
	doubted := n.owners(func(e *edge) bool { return e.link.Resolves() && e.known[eventually][must]&released == 0 })
	possible := slices.IndexFunc(n.up, func(e *edge) bool {
		return e.relation == cleansUp && e.cleanup.Possible && e.known[eventually][may]&sent != 0
	})
	switch {
	case n.refused:
		return "held up only by " + n.refusals[slices.IndexFunc(n.refusals, func(c Cause) bool { return c.Forever })].brief() + ", which cannot be called"
	case n.contested:
		return "it goes unless " + n.refusals[0].brief() + " refuses"
	case !n.known[eventually][may].has(deleting):
		return "it goes once the dead webhook that holds the deletion up is removed"
	case possible >= 0:
		return n.up[possible].cleanup.Reason
	case len(unread) > 0:
		return "what was read does not show whether the collector finds " + text.List(unread, namesShown)
	case len(orphaners) > 0:
		return "it stays only if its reference to " + text.List(orphaners, namesShown) + " is the last that the collector removes"
	case len(doubted) > 0 && n.ever(may).has(collected):
		return "it goes if " + itsOwners(doubted) + " deleted, which is not certain"
	default:
		return "it goes with an object whose own fate is not certain"
	}
}

func whyDeleted(n *node) string {
	switch {
	case n.Terminating():
		return "already terminating"
	case n.requested:
		return cmp.Or(n.reason, "requested")
	}
	for _, e := range n.up {
		switch {
		case e.known[eventually][must]&sent == 0 || n.known[now][must].has(collected):
		case e.relation == cleansUp:
			return e.cleanup.Reason
		case n.fate(now) == finding.Kept && e.upper.pods > 0:
			return "goes with " + e.upper.String() + ", after its Pods"
		default:
			return "goes with " + e.upper.String()
		}
	}
	going := n.owners(func(e *edge) bool { return e.link.Resolves() })
	switch {
	case len(going) == 0:
		return itsOwners(n.owners(func(*edge) bool { return true })) + " absent"
	case n.fate(now) == finding.Kept:
		return "goes once " + itsOwners(going) + " gone"
	default:
		return itsOwners(going) + " deleted"
	}
}

func whyWaiting(n *node) string {
	var waits, others []string
	for _, hold := range n.holds {
		waits = append(waits, hold.brief())
	}
	for _, e := range n.down {
		if e.holdsUp() {
			others = append(others, e.lower.String())
		}
	}
	if len(others) > 0 {
		slices.Sort(others)
		waits = append(waits, text.List(slices.Compact(others), namesShown))
	}
	switch {
	case len(waits) == 0 && n.unsure[now]:
		return "something that was not read may hold it"
	case len(waits) == 0 && n.frozen:
		return "waits on " + n.refusals[0].brief()
	case len(waits) == 0:
		return ""
	case n.fate(now) == finding.Unknown:
		return "depending on timing, waits on " + strings.Join(waits, " and ")
	default:
		return "waits on " + strings.Join(waits, " and ")
	}
}
