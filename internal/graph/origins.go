package graph

import "github.com/kubectl-owner/kubectl-owner/internal/inventory"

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
