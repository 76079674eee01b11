// Package repair decides how owner references should change: to mend what an
// audit found, at the user's word, or around a restore. Every change is first
// tried on the model of deletion. It does no I/O, and imports only rules and values.
package repair

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// proposal is one object's new references.
type proposal struct {
	object            *inventory.Object
	owners            []metav1.OwnerReference
	reasons, warnings []string
	remedy            string
	// harm, once set, is why the proposal was turned down.
	harm string
}

// draft is proposals that have yet to be tried on the model.
type draft struct {
	model         *predict.Model
	graph         *graph.Graph
	before, after *predict.Prediction
	proposals     []*proposal
	// accepted is filled by simulate.
	accepted map[*inventory.Object]*proposal
}

func newDraft(model *predict.Model) *draft {
	return &draft{model: model, graph: model.Graph, before: model.Predict(predict.Scenario{})}
}

func (d *draft) propose(p *proposal) {
	if len(p.reasons) > 0 && !slices.EqualFunc(p.owners, p.object.Owners, sameReference) {
		d.proposals = append(d.proposals, p)
	}
}

// simulate turns down each proposal that would leave any object worse off, and returns those.
func (d *draft) simulate() (rejected []*proposal) {
	for {
		standing := slices.DeleteFunc(slices.Clone(d.proposals), func(p *proposal) bool { return p.harm != "" })
		var victims []*inventory.Object
		d.after, victims = d.try(standing)
		d.accepted = map[*inventory.Object]*proposal{}
		for _, p := range standing {
			d.accepted[p.object] = p
		}
		if len(victims) == 0 {
			return slices.DeleteFunc(slices.Clone(d.proposals), func(p *proposal) bool { return p.harm == "" })
		}
		culprits := d.selfHarming(victims)
		for _, p := range culprits {
			p.harm = "it " + wouldBe(d.after, p.object)
		}
		if len(culprits) == 0 {
			d.rejectFirstHarmful(standing)
		}
	}
}

func (d *draft) try(proposals []*proposal) (after *predict.Prediction, victims []*inventory.Object) {
	owners := map[*inventory.Object][]metav1.OwnerReference{}
	for _, p := range proposals {
		owners[p.object] = p.owners
	}
	return harmed(d.model, d.before, predict.Scenario{Owners: owners})
}

// selfHarming lists the proposals that get their own objects deleted. One beneath
// another such may be sound once that is turned down, so it waits its turn.
func (d *draft) selfHarming(victims []*inventory.Object) []*proposal {
	var all []*proposal
	for _, o := range victims {
		if p := d.accepted[o]; p != nil {
			all = append(all, p)
		}
	}
	dependents := map[*inventory.Object][]*inventory.Object{}
	for _, o := range d.after.Reached() {
		for _, owner := range d.ownersAfter(o) {
			dependents[owner] = append(dependents[owner], o)
		}
	}
	var queue []*inventory.Object
	for _, p := range all {
		queue = append(queue, dependents[p.object]...)
	}
	beneath := map[*inventory.Object]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if o := queue[0]; !beneath[o] {
			beneath[o], queue = true, append(queue, dependents[o]...)
		}
	}
	if topmost := slices.DeleteFunc(slices.Clone(all), func(p *proposal) bool { return beneath[p.object] }); len(topmost) > 0 {
		return topmost
	}
	return all[:min(len(all), 1)] // they own each other
}

// ownersAfter lists the object's owners once the accepted proposals are applied.
func (d *draft) ownersAfter(o *inventory.Object) []*inventory.Object {
	if p := d.accepted[o]; p != nil {
		return ownersOf(d.graph, o, p.owners)
	}
	return ownersOf(d.graph, o, o.Owners)
}

// rejectFirstHarmful halves its way to a proposal that harms another object,
// as one does that lets a waiting deletion finish.
func (d *draft) rejectFirstHarmful(standing []*proposal) {
	harmless, harmful := 0, len(standing)
	for harmful-harmless > 1 {
		middle := (harmless + harmful) / 2
		if _, victims := d.try(standing[:middle]); len(victims) > 0 {
			harmful = middle
		} else {
			harmless = middle
		}
	}
	after, victims := d.try(standing[:harmful])
	standing[harmful-1].harm = victims[0].String() + " " + wouldBe(after, victims[0])
}

// harmed predicts a scenario, and lists the objects that are worse off in it,
// other than those already on their way out.
func harmed(model *predict.Model, before *predict.Prediction, scenario predict.Scenario) (*predict.Prediction, []*inventory.Object) {
	after := model.Predict(scenario)
	reached := after.Reached()
	// What the scenario sets going, or lets finish, may take more along than was read.
	after.Follow(slices.DeleteFunc(slices.Clone(reached), func(o *inventory.Object) bool { return before.Outcome(o) == after.Outcome(o) })...)
	return after, slices.DeleteFunc(reached, func(o *inventory.Object) bool {
		was, is := before.Outcome(o), after.Outcome(o)
		_, changed := scenario.Owners[o]
		// Two unknowns need not be the same fate, so nothing is changed between them.
		blind := changed && was.Worst() == finding.Unknown && is.Worst() == finding.Unknown
		worse := blind || after.Deleting(o) || is.Fate.Harm() > was.Fate.Harm() || is.Eventually.Harm() > was.Eventually.Harm()
		return !worse || o.Terminating() || before.Deleting(o)
	})
}

func wouldBe(after *predict.Prediction, o *inventory.Object) string {
	if after.Outcome(o).Worst() == finding.Unknown {
		return "might then be deleted: " + after.Reason(o)
	}
	return "would then be deleted: " + after.Reason(o)
}

// commit adds the accepted proposals to the plan.
func (d *draft) commit(to *plan.Plan) {
	for _, p := range d.proposals {
		if p.harm != "" {
			continue
		}
		c := to.Patch(p.object, "").SetOwners(p.owners)
		for _, reason := range p.reasons {
			to.Patch(p.object, reason)
		}
		for _, warning := range p.warnings {
			c.Warn(warning)
		}
		c.Remedy = p.remedy
		c.Fate = &plan.Fates{Before: d.before.Outcome(p.object), After: d.after.Outcome(p.object)}
		guardOwners(c, d.graph, p.object, p.owners)
	}
	d.order(to)
}

// guardOwners has each owner checked again just before the write. That includes
// those that stay, since dropping an unresolvable reference puts them in charge.
func guardOwners(c *plan.Change, g *graph.Graph, o *inventory.Object, refs []metav1.OwnerReference) {
	for _, owner := range ownersOf(g, o, refs) {
		if !owner.Terminating() {
			c.Guard(plan.Alive(owner))
		}
	}
}
