// Package tree lays out what is around one object: its owners or dependents, its managers or members, its
// contents, and what it uses. It does no I/O, and imports only other rules and the values.
package tree

import (
	"slices"
	"time"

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
	Links []*Link `json:"links"`

	// Gaps are where the tree may lack something.
	Gaps []inventory.Gap `json:"-"`
	// Wants is what would have to be read to close them, and to tell readiness.
	Wants inventory.Wants `json:"-"`
	// Now is when ages are counted up to, and zero in a tree that shows none.
	Now time.Time `json:"-"`

	nodes     map[*inventory.Object]*Node
	absentees map[inventory.Ref]*Node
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
	Checks    []string  `json:"checks"`
	Created   time.Time `json:"creationTimestamp,omitzero"`
	Readiness Readiness `json:"readiness,omitzero"`
	// Sources are where a GitOps application's manifests come from.
	Sources []controller.Source `json:"sources,omitempty"`
	// Cluster names the one that an application deploys to, if that is another.
	Cluster string `json:"cluster,omitempty"`

	Severity finding.Severity `json:"-"`
	// Branches lead away from the root.
	Branches []Branch `json:"-"`
	object   *inventory.Object
}

// Branch is a step away from the root, along an edge or a link. In a tree of what a deletion waits for it has neither.
type Branch struct {
	Edge *Edge
	Link *Link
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

// Relation is a way other than ownership in which one object is above another. Scripts match on these.
type Relation string

// The relations.
const (
	Manages  Relation = "manages"  // a GitOps application tracks the object
	Lists    Relation = "lists"    // it has the object in its manifests, and does not track it
	Contains Relation = "contains" // of a Namespace or a CRD
	Uses     Relation = "uses"
)

// Link is a relation between two nodes.
type Link struct {
	From     int      `json:"from"`
	To       int      `json:"to"`
	Relation Relation `json:"relation"`
	// Absent says that what is used certainly does not exist.
	Absent bool `json:"absent,omitempty"`
}

// Waits lays out what a terminating object waits for.
func Waits(p *graph.Prediction, root *inventory.Object) *Tree {
	t := start(root, Down)
	for i := 0; i < len(t.Nodes); i++ { //nolint:intrange // the list grows as it is walked
		n := t.Nodes[i]
		for _, o := range p.WaitsFor(n.object) {
			n.Branches = append(n.Branches, Branch{To: t.node(o)})
		}
	}
	return t
}

func start(root *inventory.Object, direction Direction) *Tree {
	t := &Tree{Root: root.Ref(), Direction: direction, Edges: []*Edge{}, Links: []*Link{}, nodes: map[*inventory.Object]*Node{}, absentees: map[inventory.Ref]*Node{}}
	t.node(root)
	return t
}

func (t *Tree) node(o *inventory.Object) *Node {
	if t.nodes[o] == nil {
		n := t.add(o.Ref())
		n.Exists, n.Terminating, n.Finalizers, n.object = true, o.Terminating(), append(n.Finalizers, o.Finalizers...), o
		if o.Created != 0 {
			n.Created = time.Unix(o.Created, 0).UTC()
		}
		t.nodes[o] = n
	}
	return t.nodes[o]
}

// absent is the node of a name under which no object was seen.
func (t *Tree) absent(ref inventory.Ref) *Node {
	if t.absentees[ref] == nil {
		t.absentees[ref] = t.add(ref)
	}
	return t.absentees[ref]
}

func (t *Tree) add(ref inventory.Ref) *Node {
	n := &Node{ID: len(t.Nodes), Object: ref, Finalizers: []string{}, Checks: []string{}}
	t.Nodes = append(t.Nodes, n)
	return n
}

func (t *Tree) edge(owner, dependent *Node, l graph.Link) *Edge {
	e := &Edge{Owner: owner.ID, Dependent: dependent.ID, Controller: l.Controls(), BlockOwnerDeletion: l.Blocks(), Class: l.Class, Problem: l.Problem()}
	t.Edges = append(t.Edges, e)
	return e
}

func (t *Tree) link(from, to *Node, relation Relation) *Link {
	l := &Link{From: from.ID, To: to.ID, Relation: relation}
	t.Links = append(t.Links, l)
	return l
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
	byObject := map[inventory.Ref][]finding.Finding{}
	for _, f := range findings {
		byObject[f.Object] = append(byObject[f.Object], f)
	}
	for _, n := range t.Nodes {
		for _, f := range byObject[n.Object] {
			if !slices.Contains(n.Checks, f.Check) {
				n.Checks = append(n.Checks, f.Check)
			}
			if f.Severity.Rank() > n.Severity.Rank() {
				n.Severity = f.Severity
			}
		}
	}
}
