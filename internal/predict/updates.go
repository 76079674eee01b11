package predict

import (
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// expand asks each controller what the updates make it delete. An update can cause another, as an autoscaler's does.
func (p *Prediction) expand(updates []controller.Update) {
	p.view.Updates = map[*inventory.Object]controller.Update{}
	p.expansion = p.runSyncs()
	updates, p.expansion.Causes = p.guards.admitUpdates(p.expansion, slices.Concat(updates, p.expansion.Causes)), nil
	for _, u := range updates {
		p.view.Updates[u.Object] = u
	}
	for _, u := range updates {
		p.runExpand(u.Object)
	}
	caused := p.guards.admitUpdates(p.expansion, p.expansion.Causes)
	if len(caused) == 0 {
		return
	}
	// An object that has two updates is expanded once, with the last.
	for _, u := range caused {
		p.view.Updates[u.Object] = u
	}
	p.expansion = p.runSyncs()
	for _, o := range slices.SortedFunc(maps.Keys(p.view.Updates), inventory.CompareObjects) {
		p.runExpand(o)
	}
}

func (p *Prediction) runSyncs() *controller.Effects {
	e := &controller.Effects{View: &p.view}
	p.pruned = make([][]graph.Delete, len(p.view.Syncs))
	for i, sync := range p.view.Syncs {
		earlier, followed := len(e.Cleanups), false
		for _, c := range controllersByKind[sync.Application.GroupKind()] {
			if c.Syncs != nil {
				c.Syncs(e, sync)
				followed = true
			}
		}
		if !followed {
			e.Gaps = append(e.Gaps, e.Unmodelled(sync.Application, "what a sync of "+sync.Application.String()+" prunes is not known"))
		}
		for _, cleanup := range e.Cleanups[earlier:] {
			p.pruned[i] = append(p.pruned[i], cleanup.Deletes...)
		}
	}
	runRemotes(e, p.remotes)
	followRewrites(e, p.applied)
	return e
}

func (p *Prediction) runExpand(o *inventory.Object) {
	live, collected := controller.Read(p.expansion, controller.SpecDetail, o)
	if !collected || o.Terminating() || !p.view.Updates[o].MayDelete(live) {
		return
	}
	p.updated = append(p.updated, o)
	e := p.expansion
	cleanups, choices, causes, outside := len(e.Cleanups), len(e.Choices), len(e.Causes), len(e.Outside)
	for _, c := range controllersByKind[o.GroupKind()] {
		if c.Expand != nil {
			c.Expand(e, o)
		}
	}
	if !p.view.Updates[o].Possible {
		return
	}
	for _, choice := range e.Choices[choices:] {
		e.Delete(graph.Cleanup{Reason: choice.Reason}, choice.Among...)
	}
	e.Choices = e.Choices[:choices]
	for i := cleanups; i < len(e.Cleanups); i++ {
		e.Cleanups[i].Possible = true
		e.Cleanups[i].Reason += ", if that change is applied"
	}
	for i := causes; i < len(e.Causes); i++ {
		e.Causes[i].Possible = true
	}
	for i := outside; i < len(e.Outside); i++ {
		e.Outside[i].Uncertain = true
	}
}

// Choice is a number of objects that a controller picks from a group.
type Choice struct {
	Deleted int `json:"deleted"`
	Among   int `json:"among"`
	// By is the object whose controller picks them.
	By inventory.Ref `json:"by"`
}

// choiceOf finds the object's group, unless some of that go whatever is picked, which leaves the count open.
func (p *Prediction) choiceOf(o *inventory.Object) *Choice {
	if p.choices == nil {
		p.choices = map[*inventory.Object]*Choice{}
		for _, c := range p.expansion.Choices {
			if !slices.ContainsFunc(c.Among, p.unchosen.Touched) {
				choice := &Choice{c.Count, len(c.Among), c.By.Ref()}
				for _, candidate := range c.Among {
					p.choices[candidate] = choice
				}
			}
		}
	}
	return p.choices[o]
}

// Outcome gives the two answers for any object. The solver has deleted every object that a controller may pick,
// so one that would otherwise stay depends on the choice.
func (p *Prediction) Outcome(o *inventory.Object) finding.Outcome {
	outcome := p.Prediction.Outcome(o)
	if p.unchosen == nil {
		return outcome
	}
	switch otherwise := p.unchosen.Outcome(o).Eventually; {
	case otherwise == outcome.Eventually:
	case otherwise == finding.Kept && outcome.Eventually == finding.Deleted && (o.GroupKind() != graph.Pod || p.choiceOf(o) != nil):
		outcome.Eventually = finding.SomeDeleted
	default:
		outcome.Eventually = finding.Unknown
	}
	return outcome
}
