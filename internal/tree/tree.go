// Package tree lays out the part of the ownership graph around one object, and
// finds who manages it. It does no I/O, and imports only other rules and the values.
package tree

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Direction is which way a tree leads from its root.
type Direction string

// The directions.
const (
	Down Direction = "dependents"
	Up   Direction = "owners"
)

// Tree is flat, so that a document of it does not nest, however deep ownership goes.
type Tree struct {
	Root      inventory.Ref        `json:"root"`
	Direction Direction            `json:"direction"`
	ManagedBy []controller.Manager `json:"managedBy"`
	// Nodes start with the root. An ID is an index into them.
	Nodes []*Node `json:"nodes"`
	Edges []*Edge `json:"edges"`

	// Gaps are the owners that were neither seen nor proved absent.
	Gaps []inventory.Gap `json:"-"`

	nodes map[inventory.Ref]*Node
}

// Node is an object, or an owner that a reference names in vain.
type Node struct {
	ID          int           `json:"id"`
	Object      inventory.Ref `json:"object"`
	Exists      bool          `json:"exists"`
	Terminating bool          `json:"terminating"`
	Finalizers  []string      `json:"finalizers"`
	// Shared says that it has more than one owner.
	Shared bool `json:"shared"`
	Cycle  bool `json:"cycle"`
	// Checks name the findings on it.
	Checks []string `json:"checks"`

	Severity finding.Severity `json:"-"`
	// Branches lead away from the root.
	Branches []Branch `json:"-"`
	object   *inventory.Object
}

// Branch is a step away from the root. Its edge is nil in a tree of what a deletion waits for.
type Branch struct {
	Edge *Edge
	To   *Node
}

// Edge is one owner reference.
type Edge struct {
	Owner              int         `json:"owner"`
	Dependent          int         `json:"dependent"`
	Controller         bool        `json:"controller"`
	BlockOwnerDeletion bool        `json:"blockOwnerDeletion"`
	Class              graph.Class `json:"class"`
	// Problem says why the reference does not resolve.
	Problem string `json:"problem,omitempty"`
}

// Build lays out the root's dependents or owners, to any depth.
func Build(g *graph.Graph, root *inventory.Object, direction Direction) *Tree {
	t := start(root, direction)
	t.ManagedBy = managers(g, root)
	// A dependent's links are resolved once, however many of its owners are in the tree.
	linksTo := map[*inventory.Object]map[*inventory.Object][]graph.Link{}
	for i := 0; i < len(t.Nodes); i++ { //nolint:intrange // the list grows as it is walked
		n := t.Nodes[i]
		if !n.Exists {
			continue
		}
		links := g.Links(n.object)
		n.Shared = slices.ContainsFunc(links, func(l graph.Link) bool { return l.Ref.UID != links[0].Ref.UID })
		if direction == Up {
			t.addOwners(g, n, links)
			continue
		}
		for _, o := range slices.SortedFunc(slices.Values(g.Dependents(n.object)), inventory.CompareObjects) {
			if linksTo[o] == nil {
				linksTo[o] = byBearer(g.Links(o))
			}
			for _, l := range linksTo[o][n.object] {
				dependent := t.node(o.Ref(), o)
				n.Branches = append(n.Branches, Branch{t.edge(n, dependent, l), dependent})
			}
		}
	}
	for _, cycle := range g.Cycles() {
		for _, o := range cycle {
			if n := t.nodes[o.Ref()]; n != nil {
				n.Cycle = true
			}
		}
	}
	return t
}

// Waits lays out what a terminating object waits for.
func Waits(p *graph.Prediction, root *inventory.Object) *Tree {
	t := start(root, Down)
	for i := 0; i < len(t.Nodes); i++ { //nolint:intrange // the list grows as it is walked
		n := t.Nodes[i]
		for _, o := range p.WaitsFor(n.object) {
			n.Branches = append(n.Branches, Branch{To: t.node(o.Ref(), o)})
		}
	}
	return t
}

func start(root *inventory.Object, direction Direction) *Tree {
	t := &Tree{Root: root.Ref(), Direction: direction, Edges: []*Edge{}, nodes: map[inventory.Ref]*Node{}}
	t.node(root.Ref(), root)
	return t
}

func byBearer(links []graph.Link) map[*inventory.Object][]graph.Link {
	grouped := make(map[*inventory.Object][]graph.Link, len(links))
	for _, l := range links {
		grouped[l.Bearer] = append(grouped[l.Bearer], l)
	}
	return grouped
}

func (t *Tree) addOwners(g *graph.Graph, n *Node, links []graph.Link) {
	for _, l := range links {
		var owner *Node
		if l.Bearer != nil {
			owner = t.node(l.Bearer.Ref(), l.Bearer)
		} else {
			owner = t.node(l.Named(), nil)
		}
		if l.Class == graph.Unknown {
			t.Gaps = append(t.Gaps, g.Gap(n.object, l))
		}
		n.Branches = append(n.Branches, Branch{t.edge(owner, n, l), owner})
	}
}

func (t *Tree) node(ref inventory.Ref, o *inventory.Object) *Node {
	if n := t.nodes[ref]; n != nil {
		return n
	}
	n := &Node{ID: len(t.Nodes), Object: ref, Exists: o != nil, Finalizers: []string{}, Checks: []string{}, object: o}
	if o != nil {
		n.Terminating, n.Finalizers = o.Terminating(), append(n.Finalizers, o.Finalizers...)
	}
	t.nodes[ref], t.Nodes = n, append(t.Nodes, n)
	return n
}

func (t *Tree) edge(owner, dependent *Node, l graph.Link) *Edge {
	e := &Edge{Owner: owner.ID, Dependent: dependent.ID, Controller: l.Controls(), BlockOwnerDeletion: l.Blocks(), Class: l.Class, Problem: l.Problem()}
	t.Edges = append(t.Edges, e)
	return e
}

// Keys are the names of the objects in the tree.
func (t *Tree) Keys() map[inventory.Key]bool {
	keys := make(map[inventory.Key]bool, len(t.Nodes))
	for _, n := range t.Nodes {
		if n.Exists {
			keys[n.Object.Key()] = true
		}
	}
	return keys
}

// Mark puts findings on their objects.
func (t *Tree) Mark(findings []finding.Finding) {
	for _, f := range findings {
		if n := t.nodes[f.Object]; n != nil && !slices.Contains(n.Checks, f.Check) {
			n.Checks = append(n.Checks, f.Check)
			if f.Severity.Rank() > n.Severity.Rank() {
				n.Severity = f.Severity
			}
		}
	}
}
