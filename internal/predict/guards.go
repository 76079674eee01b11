package predict

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is what our own guards do to a scenario. Their records say what they refuse, so no CEL is run.

// Refusal is a request that a protection refuses.
type Refusal struct {
	Object inventory.Ref `json:"object"`
	Action guard.Action  `json:"action"`
	// Indirect says that a controller sends it, once the scenario's own requests have been accepted.
	Indirect bool `json:"indirect"`
	// Protected is the object whose protection it is.
	Protected inventory.Ref `json:"protected"`
	Policy    string        `json:"policy"`
	// Message is whole sentences, and Remedy is the command that lifts the protection.
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// NewRefusal words what a guard does about a request for the object.
func NewRefusal(o *inventory.Object, placed guard.Placed) Refusal {
	return Refusal{
		Object: o.Ref(), Action: placed.Action, Protected: placed.Protection.Object, Policy: placed.Policy.Name,
		Message: placed.Explain(), Remedy: placed.Protection.LiftCommand(),
	}
}

// Guards returns the cluster's, and makes the answer depend on them.
func (m *Model) Guards() (*guard.Index, []inventory.Gap) {
	guards := m.Graph.Guards()
	m.bodies = append(m.bodies, guards.Unread...)
	return guards, guards.Gaps(m.Inventory())
}

// guarded is what the guards make of one scenario.
type guarded struct {
	// index is nil if none applies.
	index *guard.Index
	// requests are the scenario's own that a guard matches.
	requests map[*inventory.Object]*guard.Placed
}

func (m *Model) guardsFor(s Scenario) guarded {
	if index := m.Graph.Guards(); !s.Unguarded && len(index.InForce) > 0 {
		return guarded{index, map[*inventory.Object]*guard.Placed{}}
	}
	return guarded{}
}

func (g guarded) refuses(o *inventory.Object, picks func(guard.Guard) bool) bool {
	placed := g.index.Matching(o.Key(), picks)
	if placed != nil {
		g.requests[o] = placed
	}
	return placed != nil && placed.Policy.Mode == guard.Deny
}

// admitDeletes drops those that are refused.
func (g guarded) admitDeletes(deletes []graph.Delete) []graph.Delete {
	if g.index == nil {
		return deletes
	}
	return slices.DeleteFunc(slices.Clone(deletes), func(d graph.Delete) bool {
		return g.refuses(d.Object, func(on guard.Guard) bool {
			return on.Action == guard.Delete && (!on.AllowsOrphan || d.Policy != metav1.DeletePropagationOrphan) && (!d.Object.Terminating() || d.Policy != "")
		})
	})
}

// admitUpdates drops those that are refused. One whose live spec was not read stays, and so asks for that.
func (g guarded) admitUpdates(e *controller.Effects, updates []controller.Update) []controller.Update {
	if g.index == nil {
		return updates
	}
	return slices.DeleteFunc(updates, func(u controller.Update) bool {
		if len(g.index.InForce[u.Object.Key()]) == 0 {
			return false
		}
		live, collected := controller.Read(e, controller.SpecDetail, u.Object)
		return collected && g.refuses(u.Object, func(on guard.Guard) bool {
			return refusesUpdate(on, controller.Update{}.Applied(live), u.Applied(live))
		})
	})
}

// refusesUpdate mirrors the guard's CEL. Whether a Pod template or a claimRef changes is not in a Spec.
func refusesUpdate(g guard.Guard, was, is controller.Spec) bool {
	keeps := func(s controller.Spec) bool {
		return *s.FirstOrdinal <= g.Keeps.FirstOrdinal && *s.FirstOrdinal+*s.Replicas > g.Keeps.LastOrdinal ||
			g.Keeps.UnlessRetained && *s.WhenScaled != controller.Delete
	}
	switch {
	case g.Action == guard.ScaleDown && g.HasOrdinals():
		return !keeps(is) && (keeps(was) || *is.Replicas < *was.Replicas)
	case g.Action == guard.ScaleDown:
		return *is.Replicas < min(g.Keeps.Least, *was.Replicas)
	case g.Action == guard.SetWhenDeleted:
		return *is.WhenDeleted == controller.Delete && *was.WhenDeleted != controller.Delete
	case g.Action == guard.SetWhenScaled:
		return *is.WhenScaled == controller.Delete && *was.WhenScaled != controller.Delete
	default:
		return g.Action == guard.SetReclaim && *is.Reclaim != controller.Retain && *is.Reclaim != *was.Reclaim
	}
}

func onDelete(g guard.Guard) bool { return g.Action == guard.Delete }

// heldByGuards finds the objects that a controller would delete but for a guard. A CRD's objects go without passing admission.
func (p *Prediction) heldByGuards() map[*inventory.Object]*guard.Placed {
	if p.guards.index == nil {
		return nil
	}
	held := map[*inventory.Object]*guard.Placed{}
	for key := range p.guards.index.InForce {
		if o := p.model.Inventory().Get(key); o != nil && p.Touched(o) && !o.Terminating() {
			_, requested := p.view.Turn(o)
			if placed := p.guards.index.Matching(key, onDelete); placed != nil && placed.Policy.Mode == guard.Deny && !requested {
				held[o] = placed
			}
		}
	}
	for o := range held {
		if crd := p.model.definitionOf(o); crd != nil && p.Touched(crd) && held[crd] == nil {
			delete(held, o)
		}
	}
	return held
}

// noteGuards lists the refusals, and remarks on the objects whose own requests are refused. A guard that only warns is one more admitter.
func (r *Impact) noteGuards(reached []*inventory.Object, remarks map[*inventory.Object]string) {
	p := r.Prediction
	_, gaps := p.model.Guards()
	r.Gaps, r.Refusals = append(r.Gaps, gaps...), []Refusal{}
	for o, placed := range p.guards.requests {
		if placed.Policy.Mode == guard.Warn {
			message := "protection warns, and does not refuse: " + placed.Explain()
			r.Admission = append(r.Admission, Admission{placed.Policy.Name, placed.Policy.Binding.Ref(), 1, message})
			continue
		}
		r.Refusals, remarks[o] = append(r.Refusals, NewRefusal(o, *placed)), graph.RefusedByProtection
		if placed.Action != guard.Delete {
			remarks[o] = "its update is " + graph.RefusedByProtection
		}
	}
	for _, o := range reached {
		if placed := p.HeldBy(o); placed != nil && p.guards.requests[o] == nil {
			refusal := NewRefusal(o, *placed)
			refusal.Indirect = true
			r.Refusals = append(r.Refusals, refusal)
		}
	}
	slices.SortFunc(r.Refusals, func(a, b Refusal) int { return inventory.CompareRefs(a.Object, b.Object) })
	slices.SortFunc(r.Admission, func(a, b Admission) int {
		return cmp.Or(inventory.CompareRefs(a.Object, b.Object), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Message, b.Message))
	})
}
