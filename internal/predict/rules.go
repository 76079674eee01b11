package predict

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is what is asked of declared rules as a whole.

func (r *Impact) noteEvidence(e *controller.Effects) {
	for _, evidence := range e.Evidence {
		if !slices.ContainsFunc(r.Rules, func(known controller.Evidence) bool {
			return known.Rule == evidence.Rule && known.Basis == evidence.Basis
		}) {
			r.Rules = append(r.Rules, evidence)
		}
	}
}

// FollowRules puts in Wants all that the declared rules would read, whichever object were deleted or made smaller.
func (m *Model) FollowRules() {
	p := m.Predict(Scenario{})
	for _, o := range m.Inventory().Objects() {
		if sizeDetail.Applies(o) && o.Details.Get(sizeDetail.Name) == nil && p.view.MayHoldData(o) {
			m.bodies = append(m.bodies, o)
		}
		for _, c := range m.concerned(o) {
			if c.Declared {
				e := &controller.Effects{View: &p.view}
				c.Effects(e, o)
				c.StoredIn(e, o)
				c.Describe(e, p, o)
				c.Operator(e, o)
				m.want(e)
			}
		}
	}
}

// Uncovered is a finalizer, on one kind, at which a prediction says that more may be deleted.
type Uncovered struct {
	Finalizer string `json:"finalizer"`
	// Objects counts those that have it, and Example is one.
	Objects int           `json:"objects"`
	Example inventory.Ref `json:"example"`
	// Rule is the evidence of a rule that applies and closes no gap, if there is one.
	Rule *controller.Evidence `json:"rule,omitempty"`
}

// mostSamples is how many objects of a kind are asked about a finalizer, since each can cost a request.
const mostSamples = 20

// Uncovered lists the finalizers, of the objects in a namespace or with "" in all, that nothing accounts for.
func (m *Model) Uncovered(namespace string) []Uncovered {
	type group struct {
		kind      string
		finalizer string
	}
	groups := map[group][]*inventory.Object{}
	for _, o := range m.Inventory().Objects() {
		for _, finalizer := range o.Finalizers {
			if !graph.Modelled(finalizer) && o.Namespace == cmp.Or(namespace, o.Namespace) {
				g := group{o.GroupKind().String(), finalizer}
				groups[g] = append(groups[g], o)
			}
		}
	}
	p, all := m.Predict(Scenario{}), []Uncovered{}
	for g, objects := range groups {
		slices.SortFunc(objects, inventory.CompareObjects)
		var first *Uncovered
		for _, o := range objects[:min(len(objects), mostSamples)] {
			effects, description := p.effectsOf(o), p.describe(o)
			if slices.Contains(slices.Concat(effects.Explained, description.Explained), g.finalizer) {
				continue
			}
			m.want(effects)
			if m.want(description); first != nil {
				continue
			}
			first = &Uncovered{Finalizer: g.finalizer, Objects: len(objects), Example: o.Ref()}
			if at := slices.IndexFunc(description.Evidence, func(e controller.Evidence) bool { return slices.Contains(e.Finalizers, g.finalizer) }); at >= 0 {
				first.Rule = &description.Evidence[at]
			}
		}
		if first != nil {
			all = append(all, *first)
		}
	}
	slices.SortFunc(all, func(a, b Uncovered) int {
		return cmp.Or(cmp.Compare(a.Example.GroupVersionKind().GroupKind().String(), b.Example.GroupVersionKind().GroupKind().String()), cmp.Compare(a.Finalizer, b.Finalizer))
	})
	return all
}

// IsOnlyForEvidence reports whether the gap is that of a finalizer which a rule describes, though only from its operator's source.
func (r *Impact) IsOnlyForEvidence(gap inventory.Gap) bool {
	for o, description := range r.Prediction.described {
		for _, evidence := range description.Evidence {
			if evidence.Basis == controller.FromSource &&
				slices.ContainsFunc(evidence.Finalizers, func(finalizer string) bool { return gap == r.Prediction.finalizerGap(o, finalizer) }) {
				return true
			}
		}
	}
	return false
}
