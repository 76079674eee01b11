// Package protect decides how an object can be lost, and which requests to refuse so that it cannot. It finds
// candidates by following the model's edges backwards, and confirms each by predicting it forwards. It does
// no I/O, and imports only other rules and the values.
package protect

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// State is what stands in a route's way. Scripts match on these.
type State string

// The states.
const (
	Open    State = "open"
	Warns   State = "warns"   // its guard lets the request through, with a warning
	Guarded State = "guarded" // its request is refused
	// Partial is of a route that starts with no request. It deletes other objects until it meets a guard.
	Partial State = "partial"
	// Closed is of such a route whose tool has been told to leave the object.
	Closed State = "closed"
)

// Route is one way to lose a protected object.
type Route struct {
	// Protects is the object that was asked about, and Loses are those that go, of it and its claims and volumes.
	Protects inventory.Ref   `json:"protects"`
	Loses    []inventory.Ref `json:"loses"`
	State    State           `json:"state"`
	// Requests must all be made. The last is the one to refuse. There are none if it starts outside the API server, or has begun.
	Requests []guard.Request `json:"requests"`
	// Description is a phrase: "delete Namespace shop".
	Description string `json:"description"`
	// Manager is the release or the application through which it starts, if it does.
	Manager *controller.Manager `json:"manager,omitempty"`
	// Advice is whole sentences on a route that no guard can close.
	Advice string `json:"advice,omitempty"`

	// Guard closes it or, where it has no request, stops it at the object.
	Guard guard.Guard `json:"-"`
}

// Exposure is every way to lose one object.
type Exposure struct {
	Object *inventory.Object
	// Covers are the object, and then what holds its data.
	Covers []*inventory.Object
	Routes []Route
	// Gaps may hide more routes.
	Gaps []inventory.Gap
}

// Guards are those that close the routes, sorted.
func (e *Exposure) Guards() (guards []guard.Guard) {
	for _, route := range e.Routes {
		if len(route.Requests) > 0 {
			guards = append(guards, route.Guard)
		}
	}
	slices.SortFunc(guards, guard.Compare)
	return guards
}

// Judge sets each route's state, given the mode of the guard that covers its own, or "" if none does.
func (e *Exposure) Judge(modeOf func(guard.Guard) guard.Mode) {
	for i := range e.Routes {
		switch r, mode := &e.Routes[i], modeOf(e.Routes[i].Guard); {
		case r.State == Closed:
		case mode == "":
			r.State = Open
		case mode == guard.Warn:
			r.State = Warns
		case len(r.Requests) == 0:
			r.State = Partial
		default:
			r.State = Guarded
		}
	}
}

// Finder answers for many objects of one inventory.
type Finder struct {
	model  *predict.Model
	guards *guard.Index
	gaps   []inventory.Gap
	// idle is what happens if nobody acts and nothing is guarded.
	idle *predict.Prediction
	// emptied is what deleting each Namespace or CRD does, which many objects ask.
	emptied map[*inventory.Object]*predict.Prediction
	// sets are the StatefulSets of each namespace.
	sets map[string][]*inventory.Object
}

// NewFinder asks the model for the guards that are installed.
func NewFinder(model *predict.Model) *Finder {
	f := &Finder{model: model, idle: model.Predict(predict.Scenario{Unguarded: true}), emptied: map[*inventory.Object]*predict.Prediction{}}
	f.guards, f.gaps = model.Guards()
	return f
}

// Find lists the routes, in the state that the guards in force leave them.
func (f *Finder) Find(o *inventory.Object) *Exposure {
	e := &Exposure{Object: o, Gaps: slices.Clone(f.gaps)}
	f.cover(e)
	f.newSearch(e).run()
	e.Gaps = inventory.SortGaps(e.Gaps)
	e.Judge(func(needed guard.Guard) guard.Mode {
		if placed := f.guards.Matching(needed.Object.Key(), func(g guard.Guard) bool { return g.Covers(needed) }); placed != nil {
			return placed.Policy.Mode
		}
		return ""
	})
	return e
}

func isContainer(o *inventory.Object) bool {
	return o.GroupKind() == graph.Namespace || o.GroupKind() == graph.CRD
}

// cover finds the object's data: what holds it, and the volume of each claim among that. A claim and its volume count as one.
func (f *Finder) cover(e *Exposure) {
	add := func(o *inventory.Object) {
		if o != nil && !slices.Contains(e.Covers, o) && (o == e.Object || !o.Terminating()) {
			e.Covers = append(e.Covers, o)
		}
	}
	for queue := []*inventory.Object{e.Object}; len(queue) > 0; queue = queue[1:] {
		add(queue[0])
		for _, o := range f.dataOf(e, queue[0]) {
			add(o)
		}
		stores, gaps := f.model.StoredIn(queue[0])
		e.Gaps = append(e.Gaps, gaps...)
		queue = append(queue, slices.DeleteFunc(stores, func(o *inventory.Object) bool { return o.Terminating() || slices.Contains(e.Covers, o) })...)
	}
	slices.SortFunc(e.Covers[1:], inventory.CompareObjects)
	for _, o := range e.Covers {
		bound, gaps := f.model.Bound(o)
		add(bound)
		e.Gaps = append(e.Gaps, gaps...)
	}
	for _, o := range e.Covers {
		if o.Namespace != "" {
			e.Gaps = append(e.Gaps, f.model.NamespaceGaps(o.Namespace)...)
		}
	}
}

// dataOf lists, of all that goes with the object, what holds data, and the claims that are named after any of it.
// The contents of a Namespace or a CRD do not count, nor does a Pod's scratch space.
func (f *Finder) dataOf(e *Exposure, root *inventory.Object) (data []*inventory.Object) {
	if kind := root.GroupKind(); isContainer(root) || kind == graph.Claim || kind == graph.Volume {
		return nil
	}
	p := f.model.Predict(predict.Scenario{Unguarded: true, Deletes: []graph.Delete{background(root)}})
	going := slices.DeleteFunc(p.Cascade(root), func(o *inventory.Object) bool { return !p.Touched(o) })
	e.Gaps = slices.Concat(e.Gaps, p.Follow(going...), p.Reach(going...))
	for _, o := range going {
		if o.GroupKind() == graph.Claim && f.model.Graph.EphemeralOwner(o) == nil || o.GroupKind() == controller.SnapshotContent {
			data = append(data, o)
		}
		data = append(data, f.model.ClaimsOf(o)...)
		for _, lost := range p.Destroyed(o) {
			// A host that is wiped further down is one of a pool, which a rollout has to be able to replace.
			if lost == o || o == root || slices.Contains(f.model.Graph.Dependents(root), o) {
				data = append(data, lost)
			}
		}
	}
	return data
}
