package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// The real collector nearly always takes the same few orders. This test replays its
// steps in random ones, to show that a definite answer holds in the rare orders too.
func TestConformanceInAnyOrder(t *testing.T) {
	const orders = 8
	var counted tally
	for seed := range testcluster.Size(1000, 10_000) {
		g := newRandomGraph(seed)
		for order := range orders {
			r := newReplay(t, g, rand.New(rand.NewPCG(uint64(seed), uint64(order))))
			// Here the early deletes are sent while the collector is down.
			for _, d := range g.early {
				r.delete(g.objects[d.object].uid, d.policy)
			}
			c := g.predict(r.snapshot(), nil)
			r.settle(nil)
			problem := c.disagreement(fate, r.Inventory)
			if len(g.late) > 0 {
				c = g.predict(r.snapshot(), g.late)
				r.settle(c.deletes)
				problem += c.disagreement(fate, r.Inventory)
			}
			r.clearFinalizers = true
			r.settle(nil)
			if problem += c.disagreement(eventually, r.Inventory); problem != "" {
				t.Fatalf("graph %d, order %d:\n%s", seed, order, problem)
			}
			counted.add(c)
		}
	}
	t.Log(counted)
	counted.check(t)
}

// replay takes the collector's steps one at a time, on an inventory.
type replay struct {
	*Builder
	resolver        *graph.Graph
	random          *rand.Rand
	clearFinalizers bool
	// waited are the objects that were ever deleting in the foreground, which the collector does not forget.
	waited map[types.UID]bool
}

func newReplay(t *testing.T, g *randomGraph, random *rand.Rand) *replay {
	c := Cluster(t)
	c.Serve("apps/v1", "StatefulSet", true)
	for _, kind := range testKinds {
		c.Serve(kind.apiVersion, kind.kind, kind.namespaced)
	}
	for i, o := range g.objects {
		added := c.Add(o.apiVersion+" "+o.kind+" "+o.namespace+"/"+o.name, UID(o.uid), Finalizers(o.finalizers...))
		added.Owners = g.references(i, len(g.objects))
	}
	return &replay{Builder: c, resolver: graph.New(c.Inventory), random: random, waited: map[types.UID]bool{}}
}

func (r *replay) snapshot() *inventory.Inventory {
	copies := make([]*inventory.Object, len(r.Objects()))
	for i, o := range r.Objects() {
		copies[i] = new(*o)
		copies[i].Owners, copies[i].Finalizers = slices.Clone(o.Owners), slices.Clone(o.Finalizers)
	}
	return subset(r.Inventory, copies)
}

// subset is an inventory of those objects, with the catalog and the coverage of another.
func subset(whole *inventory.Inventory, objects []*inventory.Object) *inventory.Inventory {
	inv := inventory.New(whole.ReadAt)
	inv.Catalog = whole.Catalog
	for _, scope := range whole.Covered() {
		if scope.GroupKind != graph.Namespace { // they are left out, and must not seem to have gone
			inv.Cover(scope)
		}
	}
	for _, o := range objects {
		inv.Add(o)
	}
	return inv
}

// settle sends the deletes, with some steps between them, and steps until none changes anything.
func (r *replay) settle(deletes []graph.Delete) {
	stepAny := func() bool {
		objects := r.Objects()
		return slices.ContainsFunc(r.random.Perm(len(objects)), func(i int) bool { return r.step(objects[i]) })
	}
	for _, d := range deletes {
		r.delete(d.Object.UID, d.Policy)
		for r.random.IntN(4) > 0 && stepAny() {
			continue
		}
	}
	for stepAny() {
		continue
	}
}

func (r *replay) delete(uid types.UID, policy metav1.DeletionPropagation) {
	o := r.ByUID(uid)
	if o == nil {
		return
	}
	o.Deleted = &Now
	switch policy {
	case metav1.DeletePropagationForeground:
		o.Finalizers = append(without(o.Finalizers, orphan, foreground), foreground)
	case metav1.DeletePropagationOrphan:
		o.Finalizers = append(without(o.Finalizers, orphan, foreground), orphan)
	case metav1.DeletePropagationBackground:
		o.Finalizers = without(o.Finalizers, orphan, foreground)
	}
	r.waited[uid] = r.waited[uid] || o.HasFinalizer(foreground)
	r.finalize(o)
}

const orphan, foreground = metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents

func without(finalizers []string, names ...string) []string {
	return slices.DeleteFunc(finalizers, func(f string) bool { return slices.Contains(names, f) })
}

func (r *replay) finalize(o *inventory.Object, names ...string) {
	if o.Finalizers = without(o.Finalizers, names...); len(o.Finalizers) == 0 {
		r.Remove(func(other *inventory.Object) bool { return other == o })
	}
}

func strip(o *inventory.Object, uid types.UID) {
	o.Owners = slices.DeleteFunc(o.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == uid })
}

func (r *replay) step(o *inventory.Object) (changed bool) {
	var dependents []*inventory.Object
	blocked, dependentWaits := false, false
	for _, other := range r.Objects() {
		for _, ref := range other.Owners {
			if ref.UID == o.UID {
				dependents, blocked = append(dependents, other), blocked || *ref.BlockOwnerDeletion
				dependentWaits = dependentWaits || r.waited[other.UID]
			}
		}
	}
	switch {
	case !o.Terminating():
		return r.examine(o, len(dependents) > 0, dependentWaits)
	case r.clearFinalizers && o.HasFinalizer(foreignFinalizer):
		r.finalize(o, foreignFinalizer)
	case o.HasFinalizer(orphan) && len(dependents) > 0:
		strip(dependents[r.random.IntN(len(dependents))], o.UID)
	case o.HasFinalizer(orphan) || o.HasFinalizer(foreground) && !blocked:
		r.finalize(o, orphan, foreground)
	default:
		return false
	}
	return true
}

func (r *replay) examine(o *inventory.Object, hasDependents, dependentWaits bool) (changed bool) {
	links := r.resolver.Links(o)
	has := func(class graph.Class) bool {
		return slices.ContainsFunc(links, func(l graph.Link) bool { return l.Class == class })
	}
	switch {
	case has(graph.Unresolvable) || !has(graph.Absent) && !has(graph.Waiting):
		return false
	case has(graph.Solid):
		for _, l := range links {
			if l.Class != graph.Solid {
				strip(o, l.Ref.UID)
			}
		}
	case has(graph.Waiting) && dependentWaits && slices.ContainsFunc(links, graph.Link.Blocks):
		for i := range o.Owners {
			o.Owners[i].BlockOwnerDeletion = new(false)
		}
	case has(graph.Waiting) && hasDependents:
		r.delete(o.UID, metav1.DeletePropagationForeground)
	default:
		r.delete(o.UID, "")
	}
	return true
}
