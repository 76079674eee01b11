package protect

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file finds the routes that start with a delete or a scale-down. It refuses requests until all the others
// together delete nothing that is guarded. So no cascade ever meets a guard, which would leave it hanging.

// request is a delete, or a scale to no replicas.
type request struct {
	action guard.Action
	object *inventory.Object
}

type search struct {
	*Finder
	*Exposure
	// candidates are the covered objects and all above them, the nearest first.
	candidates []*inventory.Object
	// base is what every prediction starts from.
	base predict.Scenario
	// doomed are deleted even in base, so that their loss says nothing of a request.
	doomed map[*inventory.Object]bool

	// allowed are the requests that have no guard so far.
	allowed []request
	// kept are the objects that must not be deleted, and for each that is not covered, reasons has the route that says why.
	kept    []*inventory.Object
	reasons map[*inventory.Object]*refused
	refused []*refused
}

// refused is a route: its request to refuse, the others that it takes, and the covered objects that go.
type refused struct {
	request
	with  []request
	loses []*inventory.Object
}

func (f *Finder) newSearch(e *Exposure) *search {
	return &search{
		Finder: f, Exposure: e, kept: slices.Clone(e.Covers), reasons: map[*inventory.Object]*refused{}, doomed: map[*inventory.Object]bool{},
		base: predict.Scenario{
			Unguarded: true, Owners: map[*inventory.Object][]metav1.OwnerReference{}, RemovedFinalizers: map[*inventory.Object][]string{},
		},
	}
}

func (s *search) note(gaps []inventory.Gap) { s.Gaps = append(s.Gaps, gaps...) }

func (s *search) run() {
	s.climb()
	s.prepareBase()
	for more := true; more; {
		more = s.refuseSingles() || s.refuseOneOfASet()
	}
	var orphaned []graph.Delete
	for _, r := range s.refused {
		g := s.guardOn(r.action, r.object, r.loses)
		if r.action == guard.ScaleDown {
			g.Keeps = s.replicasToKeep(r.object)
		} else if g.AllowsOrphan = s.mayOrphan(r.object, nil) && s.mayOrphan(r.object, orphaned); g.AllowsOrphan {
			orphaned = append(orphaned, graph.Delete{Object: r.object, Policy: metav1.DeletePropagationOrphan})
		}
		s.addRoute(g, r.with, r.loses)
		if r.action == guard.Delete && r.object.GroupKind() == graph.Pod {
			s.addRoute(s.guardOn(guard.Evict, r.object, r.loses), r.with, r.loses) // admission does not see an eviction as a delete
		}
	}
	s.findRollouts()
	s.findRetentionChanges()
	s.findVolumeChanges()
	s.findUnderWay()
	s.findSyncs()
}

// climb lists the candidates, and allows every request on them.
func (s *search) climb() {
	s.candidates = slices.Clone(s.Covers)
	seen := map[*inventory.Object]bool{}
	for _, o := range s.candidates {
		seen[o] = true
	}
	for i := 0; i < len(s.candidates); i++ { // the list grows as it is walked
		above, gaps := s.model.Above(s.candidates[i])
		s.note(gaps)
		for _, o := range append(above, s.setsNaming(s.candidates[i])...) {
			if !seen[o] {
				seen[o], s.candidates = true, append(s.candidates, o)
			}
		}
	}
	for _, o := range s.candidates {
		if Protectable(o) == nil {
			s.allowed = append(s.allowed, request{guard.Delete, o})
		}
	}
	for _, o := range s.candidates {
		if slices.Contains(scalable, o.GroupKind()) && !o.Terminating() {
			s.allowed = append(s.allowed, request{guard.ScaleDown, o})
		}
	}
}

// prepareBase takes out of the picture the deletions that are under way, and the Pods for which a claim would wait.
func (s *search) prepareBase() {
	for _, o := range s.candidates {
		if o.GroupKind() == graph.Claim {
			s.base.RemovedFinalizers[o] = o.Finalizers
		}
		if !s.idle.Touched(o) {
			continue
		}
		s.base.Owners[o] = nil
		for _, link := range s.model.Graph.Links(o) {
			if link.Resolves() && !link.Owner.Terminating() {
				s.base.Owners[o] = append(s.base.Owners[o], link.Ref)
			}
		}
	}
	if len(s.base.Owners) > 0 {
		p := s.model.Predict(s.base)
		for _, o := range s.candidates {
			s.doomed[o] = p.Loses(o)
		}
	}
}

func background(o *inventory.Object) graph.Delete {
	return graph.Delete{Object: o, Policy: metav1.DeletePropagationBackground}
}

func (s *search) scenario(requests ...request) predict.Scenario {
	scenario := s.base
	for _, r := range requests {
		if r.action == guard.Delete {
			scenario.Deletes = append(scenario.Deletes, background(r.object))
		} else {
			scenario.Updates = append(scenario.Updates, controller.Update{Object: r.object, To: controller.Spec{Replicas: new(int32(0))}})
		}
	}
	return scenario
}

// lost lists the kept objects that the scenario may delete.
func (s *search) lost(scenario predict.Scenario) []*inventory.Object {
	p := s.model.Predict(scenario)
	s.note(p.UpdateGaps())
	return s.touchedBy(p)
}

func (s *search) touchedBy(p *predict.Prediction) []*inventory.Object {
	return slices.DeleteFunc(slices.Clone(s.kept), func(o *inventory.Object) bool { return s.doomed[o] || !p.Loses(o) })
}

func (s *search) lostTo(r request) []*inventory.Object {
	switch {
	case r.action == guard.Delete && s.doomed[r.object] && slices.Contains(s.Covers, r.object):
		return []*inventory.Object{r.object}
	case isContainer(r.object) && len(s.base.Owners) == 0:
		if s.emptied[r.object] == nil {
			s.emptied[r.object] = s.model.Predict(predict.Scenario{Unguarded: true, Deletes: []graph.Delete{background(r.object)}})
		}
		return s.touchedBy(s.emptied[r.object])
	default:
		return s.lost(s.scenario(r))
	}
}

// refuseSingles refuses each request that is enough by itself, and reports whether there was any.
func (s *search) refuseSingles() (some bool) {
	for _, r := range slices.Clone(s.allowed) {
		if lost := s.lostTo(r); len(lost) > 0 {
			s.refuse(r, nil, lost)
			some = true
		}
	}
	return some
}

// refuseOneOfASet finds a least set of requests that is enough, as the deletes of two owners are, and reports whether there
// was one. A policy cannot see whether the others have been made, so one of them is always refused, and the others never.
func (s *search) refuseOneOfASet() bool {
	set := slices.Clone(s.allowed)
	if len(set) == 0 || len(s.lost(s.scenario(set...))) == 0 {
		return false
	}
	for i := len(set) - 1; i >= 0; i-- {
		if without := slices.Delete(slices.Clone(set), i, i+1); len(without) > 0 && len(s.lost(s.scenario(without...))) > 0 {
			set = without
		}
	}
	lost := s.lost(s.scenario(set...))
	chosen := slices.MaxFunc(set, func(a, b request) int { return s.rank(a) - s.rank(b) })
	s.refuse(chosen, slices.DeleteFunc(set, func(r request) bool { return r == chosen }), lost)
	return true
}

// rank says which of a set to refuse: the one that is refused already, so that guards stay where they are, or else a controller.
func (s *search) rank(r request) (rank int) {
	for _, placed := range s.guards.InForce[r.object.Key()] {
		if placed.Action == r.action && placed.Protection.Object.Key() == s.Object.Key() {
			return 3
		} else if placed.Action == r.action {
			rank = 2
		}
	}
	controls := func(o *inventory.Object) bool { return s.controllerOf(o) == r.object }
	if r.action == guard.Delete && slices.ContainsFunc(s.kept, controls) {
		return max(rank, 1)
	}
	return rank
}

func (s *search) refuse(r request, with []request, lost []*inventory.Object) {
	further, loses := s.explain(lost)
	route := &refused{r, slices.Concat(with, further), loses}
	s.refused, s.allowed = append(s.refused, route), slices.DeleteFunc(s.allowed, func(other request) bool { return other == r })
	if r.action == guard.Delete && !slices.Contains(s.kept, r.object) {
		s.kept, s.reasons[r.object] = append(s.kept, r.object), route
	}
}

// explain turns the loss of kept objects into that of covered ones, with the further requests that this takes.
func (s *search) explain(lost []*inventory.Object) (with []request, loses []*inventory.Object) {
	if covered := slices.DeleteFunc(slices.Clone(lost), func(o *inventory.Object) bool { return s.reasons[o] != nil }); len(covered) > 0 {
		return nil, covered
	}
	return s.reasons[lost[0]].with, s.reasons[lost[0]].loses
}

// mayOrphan reports whether a delete that orphans the object's dependents is harmless, after those
// others and whatever is allowed. A finalizer that no rule explains may delete them all the same.
func (s *search) mayOrphan(o *inventory.Object, others []graph.Delete) bool {
	if slices.Contains(s.Covers, o) || isContainer(o) || !s.idle.Understood(o) {
		return false
	}
	scenario, orphaning := s.scenario(s.allowed...), append([]graph.Delete{{Object: o, Policy: metav1.DeletePropagationOrphan}}, others...)
	scenario.Deletes = slices.Concat(orphaning, scenario.Deletes)
	if o.GroupKind() == controller.StatefulSet {
		// One that is replacing its Pods can take its claims back, and a guard has to hold at that time too.
		scenario.Updates = append([]controller.Update{{Object: o, MayRollOut: true}}, scenario.Updates...)
	}
	return !slices.ContainsFunc(s.lost(scenario), func(lost *inventory.Object) bool {
		return !slices.ContainsFunc(orphaning, func(d graph.Delete) bool { return d.Object == lost })
	})
}

// byName drops the UID, which a guard disregards.
func byName(o *inventory.Object) inventory.Ref {
	ref := o.Ref()
	ref.UID = ""
	return ref
}

func (s *search) guardOn(action guard.Action, o *inventory.Object, loses []*inventory.Object) guard.Guard {
	// A claim speaks for its volume, whose fate changes with its reclaim policy.
	var names []string
	for _, lost := range loses {
		if lost.GroupKind() != graph.Volume || len(names) == 0 {
			names = append(names, lost.String())
		}
	}
	return guard.Guard{Request: guard.Request{Action: action, Object: byName(o)}, Resource: s.model.Plural(o), Loses: text.List(names, 2)}
}

func (s *search) addRoute(g guard.Guard, with []request, loses []*inventory.Object) {
	route := s.newRoute(g, loses)
	for _, r := range with {
		route.Requests = append(route.Requests, guard.Request{Action: r.action, Object: byName(r.object)})
	}
	route.Requests = append(route.Requests, g.Request)
	if route.Description = g.String(); len(with) > 0 {
		var others []string
		for _, r := range route.Requests[:len(with)] {
			others = append(others, r.String())
		}
		route.Description += " (and " + strings.Join(others, ", and ") + ")"
	}
	s.Routes = append(s.Routes, route)
}

func (s *search) newRoute(g guard.Guard, loses []*inventory.Object) Route {
	route := Route{Protects: s.Object.Ref(), Requests: []guard.Request{}, Guard: g}
	for _, o := range loses {
		route.Loses = append(route.Loses, o.Ref())
	}
	return route
}
