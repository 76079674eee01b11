package graph

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Prediction is where a scenario leaves each object. It is not for several goroutines at once.
type Prediction struct {
	g        *Graph
	scenario Scenario
	nodes    map[*inventory.Object]*node
	order    []*node
	// disowned has each owner and dependent of Effects.Disowns.
	disowned map[[2]*inventory.Object]bool
	// obstructed says that a dead webhook is in some node's way.
	obstructed bool
	// trigger sets off the scenario's own cleanups. It is not in order.
	trigger *node

	asked     *inventory.Object
	askedNode *node

	blockages *blockages // made when first asked for
}

// nodeOf is nil for an object that is out of reach. Callers ask several things of one object in a row.
func (p *Prediction) nodeOf(o *inventory.Object) *node {
	if o != p.asked {
		p.asked, p.askedNode = o, p.nodes[o]
	}
	return p.askedNode
}

// Outcome gives the two answers for any object of the inventory.
func (p *Prediction) Outcome(o *inventory.Object) finding.Outcome { return p.nodeOf(o).outcome() }

func (n *node) outcome() finding.Outcome {
	if n == nil {
		return finding.Settled(finding.Kept)
	}
	if fate := n.fate(now); fate != finding.Deleted {
		return finding.Outcome{Fate: fate, Eventually: n.fate(eventually)}
	}
	return finding.Settled(finding.Deleted)
}

func (n *node) fate(h horizon) finding.Fate {
	possible, certain := n.known[h][may], n.known[h][must]
	switch {
	case !possible.has(deleting) && h == eventually && n.known[unobstructed][may].has(deleting):
		return finding.Unknown // what is only held up is not kept
	case !possible.has(deleting):
		return finding.Kept
	case certain.has(gone):
		return finding.Deleted
	case certain.has(deleting) && !possible.has(gone):
		return finding.Stuck
	default:
		return finding.Unknown
	}
}

// touched reports whether the node may be sent a delete, now or eventually.
func (n *node) touched() bool { return n.ever(may).has(deleting) }

func (n *node) ever(m mood) facts {
	if n == nil {
		return 0
	}
	return n.known[now][m] | n.known[eventually][m] | n.known[unobstructed][m]
}

// Deleting reports whether the object is sure to be sent a delete, even if it then sticks.
func (p *Prediction) Deleting(o *inventory.Object) bool { return p.nodeOf(o).ever(must).has(deleting) }

// Touched reports whether the object may be sent a delete, or is terminating.
func (p *Prediction) Touched(o *inventory.Object) bool { return p.nodeOf(o).touched() }

// Stripped lists the references that the collector takes off an object that it keeps.
func (p *Prediction) Stripped(o *inventory.Object) []Link {
	n := p.nodeOf(o)
	if n == nil || n.touched() {
		return nil
	}
	var stripped []Link
	for _, e := range n.up {
		if e.relation != owns {
			continue
		}
		lapsed := e.known[eventually][may]&loose != 0 && e.link.Class != Unknown
		if e.upper.ever(may).has(orphaning) || lapsed && n.unresolvable == 0 && !n.frozen {
			stripped = append(stripped, *e.link)
		}
	}
	return stripped
}

// Reached lists the objects that are not plainly kept, or that lose a reference. It is sorted.
func (p *Prediction) Reached() []*inventory.Object {
	var reached []*node
	for _, n := range p.order {
		if n.touched() || len(p.Stripped(n.Object)) > 0 {
			reached = append(reached, n)
		}
	}
	return objectsOf(reached)
}

// Cascade lists the roots and all that their deletion, or a cleanup of the scenario's, comes to, also what it then
// keeps, and the terminating objects that were waiting for those. It is sorted.
func (p *Prediction) Cascade(roots ...*inventory.Object) []*inventory.Object {
	starts := make([]*node, len(roots))
	for i, root := range roots {
		starts[i] = p.nodes[root]
	}
	for _, e := range p.trigger.down {
		starts = append(starts, e.lower)
	}
	return objectsOf(walk(starts, func(n *node, visit func(*node)) {
		if !n.touched() {
			return
		}
		for _, e := range n.down {
			// What becomes of an object whose reference is absent already has nothing to do with this deletion.
			if e.relation != usedBy && (e.relation != owns || e.link.Class != Absent || e.awaited()) {
				visit(e.lower)
			}
		}
		for _, e := range n.up {
			if e.upper != nil && e.upper.Terminating() && e.awaited() && n.ever(may).has(gone) {
				visit(e.upper)
			}
		}
	}))
}

// Affects lists the other objects that go because o does, and the owners, namespaces
// and CRDs that stick because o itself holds them up. It is sorted.
func (p *Prediction) Affects(o *inventory.Object) []*inventory.Object {
	start := p.nodeOf(o)
	if start == nil {
		return nil
	}
	affected := walk([]*node{start}, func(n *node, visit func(*node)) {
		for _, e := range n.down {
			carries := e.relation != usedBy && (e.relation != owns || e.link.Resolves())
			if carries && n.touched() && e.lower.touched() && !e.lower.Terminating() {
				visit(e.lower)
			}
		}
	})[1:]
	if len(p.causesAt(start)) > 0 {
		affected = append(affected, walk([]*node{start}, func(n *node, visit func(*node)) {
			for _, e := range n.up {
				if e.holdsUp() {
					visit(e.upper)
				}
			}
		})[1:]...)
	}
	return slices.DeleteFunc(objectsOf(affected), func(other *inventory.Object) bool { return other == o })
}

// walk lists the nodes that next leads to from the roots, each once, in the order found. next must not start another walk.
func walk(roots []*node, next func(n *node, visit func(*node))) []*node {
	var found []*node
	visit := func(n *node) {
		if n != nil && n.visitor != &found {
			n.visitor, found = &found, push(found, n)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	for i := 0; i < len(found); i++ { //nolint:intrange // the list grows as it is walked
		next(found[i], visit)
	}
	return found
}

func objectsOf(nodes []*node) []*inventory.Object {
	objects := make([]*inventory.Object, len(nodes))
	for i, n := range nodes {
		objects[i] = n.Object
	}
	slices.SortFunc(objects, inventory.CompareObjects)
	return slices.Compact(objects)
}

// Gaps lists what would have to be read to be sure of every outcome.
func (p *Prediction) Gaps() []inventory.Gap { return p.GapsOf(objectsOf(p.order)...) }

// GapsOf lists what would have to be read to be sure of those objects' own part in the prediction.
func (p *Prediction) GapsOf(objects ...*inventory.Object) []inventory.Gap {
	var gaps []inventory.Gap
	for _, o := range objects {
		n := p.nodeOf(o)
		if n == nil || !n.touched() {
			continue
		}
		if n.ever(must).has(deleting) {
			gaps = append(gaps, n.gaps...)
		}
		for _, l := range n.links {
			if l.Class == Unknown && n.examined && !n.ever(must).has(deleting) {
				gaps = append(gaps, p.g.Gap(o, l))
			}
		}
	}
	return inventory.SortGaps(gaps)
}
