// Package predict is the one model of deletion: from an inventory and some requests to what becomes of each
// object, and why. It gives graph's solver the effects of every controller, and keeps count of what the answer
// would have had read. It does no I/O, and imports only controllers, graph and the values.
package predict

import (
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/uses"
)

// Needs are the details for any prediction. A dump gives them all. Of a cluster they fetch only what
// bears on the deletions that are under way, and leave the rest until Wants asks for it.
var Needs = slices.Concat(graph.Needs, inventory.OnDemand(requestNeeds))

// AuditNeeds are those of Needs that bear on what happens if nobody acts.
var AuditNeeds = slices.Concat(graph.Needs, inventory.OnDemand(controllers.Details(false)))

// SnapshotNeeds are the details for predicting any request later.
var SnapshotNeeds = slices.Concat(graph.SnapshotNeeds, requestNeeds)

var requestNeeds = slices.Concat(controllers.Details(true), rewriteNeeds, []inventory.Need{uses.Detail.Need})

// controllersByKind leaves out the user's rules, which have only Effects and Describe. Model.byKind has those too.
var controllersByKind = indexByKind(controllers.All)

func indexByKind(all []controller.Controller) map[schema.GroupKind][]*controller.Controller {
	byKind := map[schema.GroupKind][]*controller.Controller{}
	for _, c := range all {
		for _, kind := range c.Kinds {
			byKind[kind] = append(byKind[kind], &c)
		}
	}
	return byKind
}

// Model predicts on one inventory, which must not change while it is in use.
type Model struct {
	Graph *graph.Graph
	view  controller.View
	// byKind has the controllers that are asked about each kind.
	byKind map[schema.GroupKind][]*controller.Controller
	// declared are the rule sets, of which some pick objects by their finalizers.
	declared []controller.Controller

	// cleaners is made when first asked for.
	cleaners *cleaners

	// read says, of each namespace that a deletion has reached, whether it was read.
	read   map[string]bool
	scopes []inventory.Scope
	bodies []*inventory.Object
	wanted map[wantedList][]inventory.Gap
}

// New returns the inventory's model. It does its work when first asked.
func New(inv *inventory.Inventory) *Model {
	g := graph.New(inv)
	m := &Model{Graph: g, view: controller.NewView(g), byKind: controllersByKind, read: map[string]bool{}, wanted: map[wantedList][]inventory.Gap{}}
	if inv.Rules != nil {
		m.byKind = indexByKind(controllers.Of(inv))
	}
	m.declared = slices.DeleteFunc(slices.Clone(controllers.Of(inv)), func(c controller.Controller) bool { return !c.Declared })
	return m
}

// concerned lists the controllers that are asked about the object.
func (m *Model) concerned(o *inventory.Object) []*controller.Controller {
	concerned := m.byKind[o.GroupKind()]
	if len(o.Finalizers) == 0 {
		return concerned
	}
	for i := range m.declared {
		if c := &m.declared[i]; c.Finalizes != nil && slices.ContainsFunc(o.Finalizers, c.Finalizes) && !slices.Contains(c.Kinds, o.GroupKind()) {
			concerned = append(slices.Clip(concerned), c)
		}
	}
	return concerned
}

// Inventory is what the model was made from.
func (m *Model) Inventory() *inventory.Inventory { return m.Graph.Inventory() }

// Scenario is what someone does now. The zero value asks what happens if nobody acts.
type Scenario struct {
	// Deletes are sent one after another, so that controllers may act between them.
	Deletes []graph.Delete
	// Updates change specs, before any delete is sent.
	Updates []controller.Update
	// Syncs give GitOps applications other manifests.
	Syncs []controller.Sync
	// Applied are the manifests that an apply writes along with the deletes. A body that is not known is nil.
	Applied []controller.Manifest
	// Callouts are the hazards that the caller knows of.
	Callouts []controller.Callout
	// Remotes are what a deletion in another cluster sets off in this one.
	Remotes []controller.Remote
	// Cleanups are deletes that a controller will send, for a reason that the caller knows.
	Cleanups []graph.Cleanup
	// Owners replaces the references of some objects.
	Owners map[*inventory.Object][]metav1.OwnerReference
	// RemovedFinalizers takes finalizers off some objects.
	RemovedFinalizers map[*inventory.Object][]string
	// Unguarded asks what would happen without the guards of `kubectl owner protect`.
	Unguarded bool

	// abandoned are the finalizers whose operator is sure to go first.
	abandoned map[*inventory.Object][]string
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
	applied  []controller.Manifest
	// admitters bear on an Impact's requests.
	admitters []*graph.Admitter
	guards    guarded

	// remotes are the scenario's.
	remotes []controller.Remote
	// expansion is what the updates lead to, and updated are the objects of those that can lead to anything.
	expansion *controller.Effects
	updated   []*inventory.Object
	// pruned is what each of the scenario's syncs deletes.
	pruned [][]graph.Delete
	// unchosen is the same prediction with no object picked, if a controller has a choice.
	unchosen  *graph.Prediction
	choices   map[*inventory.Object]*Choice
	described map[*inventory.Object]*controller.Effects
	spare     *controller.Effects
}

// Predict works out where the scenario leaves every object.
func (m *Model) Predict(s Scenario) *Prediction {
	p := &Prediction{model: m, view: m.view, effects: map[*inventory.Object]*controller.Effects{}, roots: map[*inventory.Object]bool{}}
	p.guards = m.guardsFor(s)
	s.Deletes = p.guards.admitDeletes(s.Deletes)
	p.view.Deletes, p.view.RemovedFinalizers, p.view.Owners = s.Deletes, s.RemovedFinalizers, s.Owners
	p.view.Syncs, p.applied, p.remotes = s.Syncs, s.Applied, s.Remotes
	for _, d := range s.Deletes {
		p.roots[d.Object] = true
	}
	for o := range s.RemovedFinalizers {
		p.roots[o] = true
	}
	p.expand(s.Updates)
	p.expansion.Cleanups = append(p.expansion.Cleanups, s.Cleanups...)
	solved := graph.Scenario{
		Deletes: s.Deletes, Owners: s.Owners, RemovedFinalizers: s.RemovedFinalizers, Cleanups: p.expansion.Cleanups, Abandoned: s.abandoned,
		Effects: func(o *inventory.Object) graph.Effects { return p.effectsOf(o).Effects },
	}
	if len(p.expansion.Rewired) > 0 {
		solved.Owners = map[*inventory.Object][]metav1.OwnerReference{}
		maps.Copy(solved.Owners, s.Owners)
		for _, rewiring := range p.expansion.Rewired {
			solved.Owners[rewiring.Object] = rewiring.Owners
		}
	}
	unchosen := solved
	for _, choice := range p.expansion.Choices {
		p.expansion.Delete(graph.Cleanup{Reason: choice.Reason}, choice.Among...)
	}
	solved.Cleanups = p.expansion.Cleanups
	p.Prediction = m.Graph.Predict(solved)
	if held := p.heldByGuards(); len(held) > 0 {
		solved.Guarded, unchosen.Guarded = held, held
		p.Prediction = m.Graph.Predict(solved)
	}
	if len(p.expansion.Choices) > 0 {
		p.unchosen = m.Graph.Predict(unchosen)
	}
	return p
}

// noEffects are those of most objects. Nothing changes it.
var noEffects = &controller.Effects{}

func (p *Prediction) blankEffects() *controller.Effects {
	e := p.spare
	if p.spare = nil; e == nil {
		e = new(controller.Effects)
	}
	e.View = &p.view
	return e
}

// unlessBlank takes back effects to which no controller has added, as none does for most objects.
func (p *Prediction) unlessBlank(e *controller.Effects) *controller.Effects {
	if e.View = nil; reflect.ValueOf(e).Elem().IsZero() {
		p.spare = e
		return noEffects
	}
	e.View = &p.view
	return e
}

func (p *Prediction) effectsOf(o *inventory.Object) *controller.Effects {
	concerned := p.model.concerned(o)
	if !slices.ContainsFunc(concerned, func(c *controller.Controller) bool { return c.Effects != nil }) {
		return noEffects
	}
	if p.effects[o] == nil {
		p.effects[o] = p.blankEffects()
		for _, c := range concerned {
			if c.Effects != nil {
				c.Effects(p.effects[o], o)
			}
		}
		p.effects[o] = p.unlessBlank(p.effects[o])
	}
	return p.effects[o]
}

// describe says what the loss of an object means.
func (p *Prediction) describe(o *inventory.Object) *controller.Effects {
	concerned := p.model.concerned(o)
	if len(concerned) == 0 {
		return noEffects
	}
	if p.described[o] == nil {
		if p.described == nil {
			p.described = map[*inventory.Object]*controller.Effects{}
		}
		e := p.blankEffects()
		p.described[o] = e
		for _, c := range concerned {
			if c.Describe != nil {
				c.Describe(e, p, o)
			}
		}
		p.described[o] = p.unlessBlank(e)
	}
	return p.described[o]
}

// Stays reports whether nothing deletes the object, or it is recreated.
func (p *Prediction) Stays(o *inventory.Object) bool { return !p.Touched(o) || p.Recreated(o) }

// Recreated reports whether the object is deleted, and a controller then makes a replacement.
func (p *Prediction) Recreated(o *inventory.Object) bool {
	namespace := p.model.Inventory().Get(inventory.Key{GroupKind: graph.Namespace, Name: o.Namespace})
	return p.Outcome(o).Eventually == finding.Deleted && !o.Terminating() && !p.Touched(namespace) && p.describe(o).Recreated
}
