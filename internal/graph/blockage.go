package graph

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Blockage is why a deletion does not finish.
type Blockage struct {
	// Causes are in the order in which to mend them. There are none if the object is about to go.
	Causes []Cause
	// Forever says that the object provably stays until someone acts.
	Forever bool
}

// Summary is a clause that names the first cause, and counts the others.
func (b Blockage) Summary() string {
	switch len(b.Causes) {
	case 0:
		return "nothing that was read holds it, so the controller manager may be down or behind"
	case 1:
		return b.Causes[0].String()
	default:
		return b.Causes[0].String() + ", with " + text.Count(len(b.Causes)-1, "more cause")
	}
}

// Blockage follows a deletion down to what holds it up.
func (p *Prediction) Blockage(o *inventory.Object) Blockage {
	start := p.nodeOf(o)
	if start == nil {
		return Blockage{}
	}
	b := p.index()
	from := b.firstOfNote(start)
	causes, known := b.below[from]
	if !known {
		walk([]*node{from}, func(n *node, visit func(*node)) {
			causes = append(causes, p.causesAt(n)...)
			for _, next := range n.awaits() {
				visit(b.firstOfNote(next))
			}
		})
		slices.SortStableFunc(causes, compareCauses)
		markAlike(causes)
		b.below[from] = causes
	}
	forever := len(causes) > 0 && causes[0].Forever && start.fate(eventually) == finding.Stuck
	return Blockage{Causes: causes, Forever: forever}
}

// markAlike finds, among sorted causes, the finalizers that hold several objects of one namespace.
func markAlike(causes []Cause) {
	for i := 1; i < len(causes); i++ {
		a, b := &causes[i-1], &causes[i]
		if a.Kind == Finalizer && b.Kind == Finalizer && a.Name == b.Name && a.Object.Namespace == b.Object.Namespace && a.Object.Namespace != "" {
			a.Alike, b.Alike = true, true
		}
	}
}

func compareCauses(a, b Cause) int {
	rank := func(c Cause) int {
		if c.Forever {
			return slices.Index(causeOrder, c.Kind)
		}
		return len(causeOrder) + slices.Index(causeOrder, c.Kind)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name), inventory.CompareObjects(a.Object, b.Object))
}

// WaitsFor lists the objects that must go, or let go, before o can. It is sorted.
func (p *Prediction) WaitsFor(o *inventory.Object) []*inventory.Object {
	if p.nodeOf(o) == nil {
		return nil
	}
	return objectsOf(p.nodeOf(o).awaits())
}

// awaited reports whether the upper end, once deleted, waits for the lower one.
func (e *edge) awaited() bool {
	switch e.relation {
	case owns:
		return e.link.Blocks() && e.upper.ever(may).has(foreground)
	case cleansUp:
		return e.cleanup.Waits && e.lower != e.upper
	default:
		return true
	}
}

// holdsUp reports whether the upper end may be left waiting for the lower one.
func (e *edge) holdsUp() bool {
	if e.upper == nil || !e.upper.touched() || e.upper.fate(now) == finding.Deleted || !e.awaited() {
		return false
	}
	switch e.relation {
	case owns:
		return e.known[now][must]&cleared == 0
	case contains:
		// What only awaits its turn, behind a Namespace's Pods, is not what holds it up.
		turn := e.lower.known[now][may].has(deleting) || e.lower.immortal || e.lower.refused
		return turn && e.known[now][must]&memberGone == 0
	default:
		return e.lower.fate(now) != finding.Deleted
	}
}

func (n *node) awaits() []*node {
	var awaited []*node
	for _, e := range n.down {
		if e.holdsUp() {
			awaited = append(awaited, e.lower)
		}
	}
	return slices.Compact(awaited)
}

// awaitsRemoval leaves out a Pod that only has to stop, which is no part of a deadlock.
func (n *node) awaitsRemoval() []*node {
	awaited := n.awaits()
	for _, e := range n.down {
		if e.untilStopped() {
			awaited = slices.DeleteFunc(awaited, func(user *node) bool { return user == e.lower })
		}
	}
	return awaited
}

// causesAt lists the causes that lie in the node itself.
func (p *Prediction) causesAt(n *node) []Cause {
	var causes []Cause
	// Nothing holds an object that has yet to be deleted but what refuses the delete.
	if n.touched() && (n.Terminating() || !n.contested) {
		for _, hold := range n.holds {
			// Its users are the cause of a protection finalizer that stays.
			if n.users == 0 || hold.Kind != Finalizer || hold.Name != n.protection {
				causes = append(causes, hold)
			}
		}
	}
	if n.fate(now) != finding.Deleted {
		causes = append(causes, n.refusals...)
	}
	for _, e := range n.up {
		if n.known[eventually][may].has(deleting) || !e.holdsUp() {
			continue
		}
		if e.relation == usedBy {
			causes = append(causes, Cause{Kind: InUse, Object: n.Object, Via: e.upper.Object})
		} else if i := slices.IndexFunc(n.links, func(l Link) bool { return l.Class == Unresolvable }); i >= 0 && e.relation == owns {
			causes = append(causes, Cause{
				Kind: BrokenDependent, Object: n.Object, Via: e.upper.Object,
				Name: n.links[i].Named().String(), Detail: n.links[i].Problem(), Forever: true,
			})
		}
	}
	if !n.Terminating() && !n.contested && n.known[now][must].has(deleting) {
		if admitters := p.g.Admitters(n.Object, admissionv1.Delete); len(admitters) > 0 {
			causes = nil
			for _, a := range admitters {
				causes = append(causes, Cause{Kind: Webhook, Object: n.Object, Name: a.Name, Via: a.Object})
			}
		}
	}
	if deadlock, found := p.index().deadlocks[n]; found {
		causes = append(causes, deadlock)
	}
	return causes
}

// blockages spares each object of a long chain of waiting owners its own walk to the bottom.
type blockages struct {
	p *Prediction
	// deadlocks holds each cycle's cause at one of its members.
	deadlocks map[*node]Cause
	shortcut  map[*node]*node
	below     map[*node][]Cause
}

func (p *Prediction) index() *blockages {
	if p.blockages != nil {
		return p.blockages
	}
	b := &blockages{p, map[*node]Cause{}, map[*node]*node{}, map[*node][]Cause{}}
	search := newCycleSearch((*node).awaitsRemoval)
	for _, n := range p.order {
		if n.touched() && n.fate(now) != finding.Deleted {
			search.from(n)
		}
	}
	for _, cycle := range search.cycles {
		at, cause := deadlockOf(cycle)
		b.deadlocks[at] = cause
	}
	p.blockages = b
	return b
}

// deadlockOf describes a cycle of waiting objects from the member at which it is best broken.
func deadlockOf(cycle []*node) (*node, Cause) {
	slices.SortFunc(cycle, func(a, b *node) int { return inventory.CompareObjects(a.Object, b.Object) })
	at := max(0, slices.IndexFunc(cycle, func(n *node) bool { return n.ever(may).has(foreground) }))
	n := cycle[at]
	cause := Cause{Kind: Deadlock, Object: n.Object, Via: cycle[(at+1)%len(cycle)].Object, Forever: n.fate(eventually) == finding.Stuck}
	if len(cycle) > 2 {
		cause.Detail = "of " + text.Count(len(cycle), "object")
	}
	// Deleting these again changes nothing.
	if n.GroupKind() == Namespace || awaitsKubelet(n.Object) {
		cause.Name = metav1.FinalizerDeleteDependents
	}
	return n, cause
}

// firstOfNote skips the nodes that have no cause of their own and wait for just one other.
func (b *blockages) firstOfNote(n *node) *node {
	var skipped []*node
	for b.shortcut[n] == nil {
		b.shortcut[n] = n
		if next := n.awaits(); len(next) == 1 && len(b.p.causesAt(n)) == 0 {
			skipped, n = append(skipped, n), next[0]
		}
	}
	for _, s := range skipped {
		b.shortcut[s] = b.shortcut[n]
	}
	return b.shortcut[n]
}
