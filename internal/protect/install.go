package protect

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// Terms are what the user says of a protection. What is left empty stays as it is.
type Terms struct {
	Mode   guard.Mode
	Reason *string
	// By is recorded with a new protection, or a new reason.
	By string
}

// Protectable refuses an object that no guard could keep.
func Protectable(o *inventory.Object) error {
	switch kind := o.GroupKind(); {
	case o.Terminating():
		return fmt.Errorf("%s is already being deleted, and that cannot be called off; 'kubectl owner why' says what it waits for", o)
	case kind == guard.PolicyKind || kind == guard.BindingKind:
		return fmt.Errorf("%s cannot be protected: the API server never asks a policy about policies", o)
	default:
		return nil
	}
}

// Protect lays out the guards that close the exposure's routes. It returns them as a policy of their own would hold them.
func (l *Layout) Protect(e *Exposure, terms Terms) (guard.Policy, error) {
	p, mode := l.Get(e.Object.Key())
	if mode == "" {
		p.By = terms.By
	}
	if terms.Reason != nil && *terms.Reason != p.Reason {
		p.Reason, p.By = *terms.Reason, terms.By
	}
	guards := e.Guards()
	for _, old := range p.Guards {
		// A route that was not seen may still be there, and lifting a guard that holds a deletion back would let that go ahead.
		if (len(e.Gaps) > 0 || l.holds(old)) &&
			!slices.ContainsFunc(guards, func(g guard.Guard) bool { return g.Action == old.Action && g.Object.Key() == old.Object.Key() }) {
			guards = append(guards, old)
		}
	}
	if i := slices.IndexFunc(guards, func(g guard.Guard) bool { return g.Resource == "" }); i >= 0 {
		return guard.Policy{}, fmt.Errorf("a guard on %s needs the name of its resource, and the dump lacks its CRD; add that, or use a snapshot", guards[i].Object)
	}
	if len(guards) == 0 {
		return guard.Policy{}, fmt.Errorf("%s needs no guard: the API server refuses to delete it", e.Object)
	}
	slices.SortFunc(guards, guard.Compare)
	p.Object, p.Guards, mode = byName(e.Object), guards, cmp.Or(terms.Mode, mode, guard.Deny)
	if mode == guard.Deny {
		l.retained = append(l.retained, e.Covers...)
	}
	return guard.OwnPolicy(p, mode), l.put(p, mode)
}

func (l *Layout) holds(g guard.Guard) bool {
	return g.Action == guard.Delete && l.now.HeldBy(l.inv.Get(g.Object.Key())) != nil
}

// Retain plans to have the volumes outlast their claims, which holds even once the guards are gone.
func (l *Layout) Retain(to *plan.Plan) (changes []*plan.Change) {
	for _, volume := range l.retained {
		facts, collected := graph.VolumeDetail.Of(volume)
		if !collected || facts.Spec.Reclaim == corev1.PersistentVolumeReclaimRetain {
			continue
		}
		c := to.Patch(volume, "keep its disk even if its claim is lost").
			SetField([]string{"spec", "persistentVolumeReclaimPolicy"}, encode(facts.Spec.Reclaim), encode(corev1.PersistentVolumeReclaimRetain))
		// Once the claim has gone, the old policy would destroy the disk at once.
		if claim := l.model.Graph.ClaimOf(volume); claim != nil {
			c.UndoGuards = []plan.Guard{plan.Alive(claim)}
		} else {
			c.Irreversible = "with no claim, the old reclaim policy could destroy the disk"
		}
		changes = append(changes, c)
	}
	return changes
}

// Released lists the objects that a controller is trying to delete, and that only guards which are about to go still keep.
func Released(model *predict.Model, goes func(guard.Placed) bool) (released []*inventory.Object) {
	guards, _ := model.Guards()
	p := model.Predict(predict.Scenario{})
	for key, placed := range guards.InForce {
		o := model.Inventory().Get(key)
		if p.HeldBy(o) != nil && !slices.ContainsFunc(placed, func(g guard.Placed) bool {
			return g.Action == guard.Delete && g.Policy.Mode == guard.Deny && !goes(g)
		}) {
			released = append(released, o)
		}
	}
	slices.SortFunc(released, inventory.CompareObjects)
	return released
}
