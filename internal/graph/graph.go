// Package graph is the one model of Kubernetes' garbage collector: how it resolves
// an owner reference, and what it and the namespace and CRD controllers then delete,
// keep or leave stuck. It does no I/O, and imports only the values.
//
// Nothing in it recurses, and a prediction takes time linear in what it reaches.
package graph

import (
	"sync"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Graph is the ownership among an inventory's objects. The inventory must not
// change while the graph is in use. Several goroutines may share a graph.
type Graph struct {
	inv   *inventory.Inventory
	kinds *kinds

	// Each index is one pass over the inventory, which a healthy cluster mostly spares.
	survey       func() survey
	dependents   func() map[*inventory.Object][]*inventory.Object
	byNamespace  func() map[string][]*inventory.Object
	partlyDumped func() map[string]bool
	claimUsers   func() claimUsers
	admitters    func() []*Admitter
	guards       func() *guard.Index
	deadServices func() []Cause
}

// New returns the inventory's graph. It does its work when first asked.
func New(inv *inventory.Inventory) *Graph {
	g := &Graph{inv: inv, kinds: newKinds(inv)}
	g.survey = sync.OnceValue(g.surveyAll)
	g.dependents = sync.OnceValue(g.indexDependents)
	g.byNamespace = sync.OnceValue(g.indexNamespaces)
	g.partlyDumped = sync.OnceValue(g.indexPartlyDumped)
	g.claimUsers = sync.OnceValue(g.indexClaimUsers)
	g.admitters = sync.OnceValue(g.findAdmitters)
	g.guards = sync.OnceValue(func() *guard.Index { return guard.Find(inv) })
	g.deadServices = sync.OnceValue(g.deadAPIServices)
	return g
}

// Inventory is what the graph was made from.
func (g *Graph) Inventory() *inventory.Inventory { return g.inv }

// Suspects lists the objects that have a reference which is not Solid. Do not change the slice.
func (g *Graph) Suspects() []*inventory.Object { return g.survey().suspects }

// Dependents lists the objects that name o's UID, rightly or not. Do not change the slice.
func (g *Graph) Dependents(o *inventory.Object) []*inventory.Object { return g.dependents()[o] }

// Collects reports whether the collector acts on the object at all. It leaves alone
// Events, and resources that cannot be deleted, listed or watched; nor do those block.
func (g *Graph) Collects(o *inventory.Object) bool {
	return !inventory.IsEvent(o.GroupKind()) && g.supports(o, "delete", "list", "watch")
}

// Contents lists what a Namespace or a CRD takes with it, whoever owns that.
func (g *Graph) Contents(o *inventory.Object) []*inventory.Object {
	if o.GroupKind() == Namespace {
		return g.byNamespace()[o.Name]
	}
	if r := g.Defines(o); r != nil {
		return g.inv.OfKind(r.GroupKind())
	}
	return nil
}

// Defines returns the resource that a CRD defines, or nil.
func (g *Graph) Defines(crd *inventory.Object) *inventory.Resource {
	if crd.GroupKind() != CRD {
		return nil
	}
	return g.kinds.byName[crd.Name]
}

// NamespaceGone reports whether the object exists in a cluster that has no Namespace for it.
func (g *Graph) NamespaceGone(o *inventory.Object) bool {
	return o.Namespace != "" && o.Created != 0 && g.inv.Catalog.Discovered && g.inv.ProvesAbsent(inventory.Key{GroupKind: Namespace, Name: o.Namespace})
}

// supports presumes the verbs of a resource that discovery did not describe.
func (g *Graph) supports(o *inventory.Object, verbs ...string) bool {
	r := g.inv.Catalog.Resource(o.GroupKind())
	return r == nil || len(r.Verbs) == 0 || r.Supports(verbs...)
}

func (g *Graph) indexDependents() map[*inventory.Object][]*inventory.Object {
	index := map[*inventory.Object][]*inventory.Object{}
	var last *inventory.Object
	var owners []*inventory.Object
	for _, o := range g.inv.Objects() {
		if !siblings(last, o) {
			last, owners = o, owners[:0]
			for _, ref := range o.Owners {
				owners = append(owners, g.Resolve(o, ref).Bearer)
			}
		}
		for _, owner := range owners {
			if known := index[owner]; owner != nil && (len(known) == 0 || known[len(known)-1] != o) {
				index[owner] = push(known, o)
			}
		}
	}
	return index
}

func (g *Graph) indexNamespaces() map[string][]*inventory.Object {
	index := map[string][]*inventory.Object{}
	for _, o := range g.inv.Objects() {
		if o.Namespace != "" && g.supports(o, "delete") {
			index[o.Namespace] = append(index[o.Namespace], o)
		}
	}
	return index
}
