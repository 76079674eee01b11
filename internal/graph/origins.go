package graph

import (
	"iter"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Origins lists the object's owners in the scenario, and the objects whose deletion makes a controller delete it.
// It also reports whether one of the scenario's own cleanups does.
func (p *Prediction) Origins(o *inventory.Object) (origins []*inventory.Object, byScenario bool) {
	n := p.nodes[o]
	if n == nil {
		return nil, false
	}
	for _, e := range n.up {
		switch {
		case e.upper == p.trigger:
			byScenario = true
		case e.upper != nil && (e.relation == owns || e.relation == cleansUp):
			origins = append(origins, e.upper.Object)
		}
	}
	return origins, byScenario
}

// Triggers yields the objects whose deletion comes to this one, the closest tie first: an owner, then what
// a controller deletes it with, then its Namespace or CRD. A request, or a cleanup of the scenario's, has none.
func (p *Prediction) Triggers(o *inventory.Object) iter.Seq[*inventory.Object] {
	return func(yield func(*inventory.Object) bool) {
		n := p.nodes[o]
		if n == nil || n.requested || slices.ContainsFunc(n.up, func(e *edge) bool { return e.upper == p.trigger && !e.cleanup.Possible }) {
			return
		}
		for _, closest := range []relation{owns, cleansUp, contains} {
			for _, e := range n.up {
				if e.relation == closest && e.upper != p.trigger && e.upper != n && e.upper.touched() && !yield(e.upper.Object) {
					return
				}
			}
		}
	}
}
