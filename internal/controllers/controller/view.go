package controller

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// View is the cluster as a controller finds it once a scenario's own changes are made.
type View struct {
	Graph     *graph.Graph
	Inventory *inventory.Inventory
	// RemovedFinalizers are taken off some objects.
	RemovedFinalizers map[*inventory.Object][]string
	// Owners replace the references of some.
	Owners map[*inventory.Object][]metav1.OwnerReference
	// Deletes are the scenario's, in the order in which they are sent.
	Deletes []graph.Delete
	// Updates change the specs of some.
	Updates map[*inventory.Object]Update

	// Syncs give some applications other manifests, all in one commit.
	Syncs []Sync
	// answers holds what Once has worked out for this scenario.
	answers map[question]any
	// indexes holds a T for each *Index[T].
	indexes map[any]any
}

// NewView is the cluster as it is. Copies of it share its indexes.
func NewView(g *graph.Graph) View {
	return View{Graph: g, Inventory: g.Inventory(), indexes: map[any]any{}}
}

// FinalizersOf lists the finalizers that the object is left with.
func (v *View) FinalizersOf(o *inventory.Object) []string {
	return slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool { return slices.Contains(v.RemovedFinalizers[o], f) })
}

// OwnersOf lists the references that the object is left with.
func (v *View) OwnersOf(o *inventory.Object) []metav1.OwnerReference {
	if owners, replaced := v.Owners[o]; replaced {
		return owners
	}
	return o.Owners
}

// Orphans reports whether the object is deleted, by the scenario or already, in a way that orphans its dependents.
func (v *View) Orphans(o *inventory.Object) bool {
	at, requested := v.Turn(o)
	return requested && v.Deletes[at].Policy == metav1.DeletePropagationOrphan || slices.Contains(v.FinalizersOf(o), metav1.FinalizerOrphanDependents)
}

// Turn returns the place of the object's delete among the scenario's, if it has one. The object may be nil.
func (v *View) Turn(o *inventory.Object) (at int, requested bool) {
	at, requested = Once(v, "turns", nil, func() map[*inventory.Object]int {
		turns := make(map[*inventory.Object]int, len(v.Deletes))
		for i, d := range slices.Backward(v.Deletes) {
			turns[d.Object] = i
		}
		return turns
	})[o]
	return at, requested
}

// Scales reports whether an update lowers the object's replicas. The object may be nil.
func (v *View) Scales(o *inventory.Object) bool {
	u, updated := v.Updates[o]
	if !updated {
		return false
	}
	live, _ := SpecDetail.Of(o)
	return *u.Applied(live).Replicas < *Update{}.Applied(live).Replicas
}

// Index is something that a rule works out from a whole inventory, once, when first needed.
type Index[T any] struct{ Build func(*graph.Graph) T }

// Of returns the index of the view's inventory.
func (ix *Index[T]) Of(v *View) T {
	built, known := v.indexes[ix].(T)
	if !known {
		built = ix.Build(v.Graph)
		v.indexes[ix] = built
	}
	return built
}

type question struct {
	name  string
	about *inventory.Object
}

// Once works something out about an object once in a scenario, however many of its dependents ask.
func Once[T any](v *View, name string, about *inventory.Object, work func() T) T {
	answer, known := v.answers[question{name, about}].(T)
	if !known {
		if answer = work(); v.answers == nil {
			v.answers = map[question]any{}
		}
		v.answers[question{name, about}] = answer
	}
	return answer
}
