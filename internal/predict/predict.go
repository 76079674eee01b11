// Package predict is the one model of deletion: from an inventory and some requests to what becomes of each
// object, and why. It gives graph's solver the effects of every controller, and keeps count of what the answer
// would have had read. It does no I/O, and imports only controllers, graph and the values.
package predict

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Needs are the details for any prediction. A dump gives them all. Of a cluster they fetch only what
// bears on the deletions that are under way, and leave the rest until Wants asks for it.
var Needs = slices.Concat(graph.Needs, inventory.OnDemand(controllers.Details()))

// SnapshotNeeds are the details for predicting any deletion later.
var SnapshotNeeds = slices.Concat(graph.SnapshotNeeds, controllers.Details())

var controllersByKind = func() map[schema.GroupKind][]controller.Controller {
	byKind := map[schema.GroupKind][]controller.Controller{}
	for _, c := range controllers.All {
		for _, kind := range c.Kinds {
			byKind[kind] = append(byKind[kind], c)
		}
	}
	return byKind
}()

// Model predicts on one inventory, which must not change while it is in use.
type Model struct {
	Graph *graph.Graph
	view  controller.View

	// read says, of each namespace that a deletion has reached, whether it was read.
	read   map[string]bool
	scopes []inventory.Scope
	bodies []*inventory.Object
}

// New returns the inventory's model. It does its work when first asked.
func New(inv *inventory.Inventory) *Model {
	g := graph.New(inv)
	return &Model{Graph: g, view: controller.NewView(g), read: map[string]bool{}}
}

// Inventory is what the model was made from.
func (m *Model) Inventory() *inventory.Inventory { return m.Graph.Inventory() }

// Scenario is what someone does now. The zero value asks what happens if nobody acts.
type Scenario struct {
	// Deletes are sent one after another, so that controllers may act between them.
	Deletes []graph.Delete
	// Owners replaces the references of some objects.
	Owners map[*inventory.Object][]metav1.OwnerReference
	// RemovedFinalizers takes finalizers off some objects.
	RemovedFinalizers map[*inventory.Object][]string
}

// Prediction is where a scenario leaves each object. It is not for several goroutines at once.
type Prediction struct {
	*graph.Prediction
	model   *Model
	view    controller.View
	effects map[*inventory.Object]*controller.Effects
	// roots are the objects of the scenario's requests.
	roots    map[*inventory.Object]bool
	followed bool
}

// Predict works out where the scenario leaves every object.
func (m *Model) Predict(s Scenario) *Prediction {
	p := &Prediction{model: m, view: m.view, effects: map[*inventory.Object]*controller.Effects{}, roots: map[*inventory.Object]bool{}}
	p.view.RemovedFinalizers = s.RemovedFinalizers
	for _, d := range s.Deletes {
		p.roots[d.Object] = true
	}
	for o := range s.RemovedFinalizers {
		p.roots[o] = true
	}
	p.Prediction = m.Graph.Predict(graph.Scenario{
		Deletes: s.Deletes, Owners: s.Owners, RemovedFinalizers: s.RemovedFinalizers,
		Cleanups: func(o *inventory.Object) []graph.Cleanup { return p.effectsOf(o).Cleanups },
	})
	return p
}

// noEffects are those of most objects. Nothing changes it.
var noEffects = &controller.Effects{}

func (p *Prediction) effectsOf(o *inventory.Object) *controller.Effects {
	concerned := controllersByKind[o.GroupKind()]
	if len(concerned) == 0 {
		return noEffects
	}
	if p.effects[o] == nil {
		p.effects[o] = &controller.Effects{View: &p.view}
		for _, c := range concerned {
			c.Effects(p.effects[o], o)
		}
	}
	return p.effects[o]
}
