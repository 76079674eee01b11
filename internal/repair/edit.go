package repair

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const refusalsShown = 5

// Flags are a reference's two flags. One that is nil stays as it is.
type Flags struct{ Controller, BlockOwnerDeletion *bool }

// Match picks references.
type Match func(metav1.OwnerReference) bool

// editor plans what the user asked for: all of it or, if any is refused, none.
type editor struct {
	*draft
	plan     plan.Plan
	refusals []error
}

// Set plans to make the owner own each child.
func Set(model *predict.Model, children []*inventory.Object, owner *inventory.Object, flags Flags) (*plan.Plan, error) {
	e := &editor{draft: newDraft(model)}
	e.give(children, owner, func(p *proposal) {
		p.reasons = []string{"make " + owner.Type.Kind + " " + owner.Name + " an owner"}
		p.owners = repointed(e.graph, p.object, owner, func(metav1.OwnerReference) bool { return false })
		i := slices.IndexFunc(p.owners, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
		if i < 0 {
			i, p.owners = len(p.owners), append(p.owners, pointAt(e.graph, p.object, metav1.OwnerReference{}, owner))
		}
		if flags.Controller != nil {
			p.owners[i].Controller = flags.Controller
		}
		if flags.BlockOwnerDeletion != nil {
			p.owners[i].BlockOwnerDeletion = flags.BlockOwnerDeletion
		}
	})
	return e.finish()
}

// Transfer plans to point the matching references of each candidate at another owner, flags and all.
func Transfer(model *predict.Model, candidates []*inventory.Object, from Match, to *inventory.Object) (*plan.Plan, error) {
	e := &editor{draft: newDraft(model)}
	var children []*inventory.Object
	for _, o := range candidates {
		switch {
		case !slices.ContainsFunc(o.Owners, from):
		case o == to:
			e.plan.Leave(o.Ref(), "it is the new owner, and stays with the old one")
			e.plan.Warn(fmt.Sprintf("%s still belongs to the old owner. Deleting that would delete it, and all that it now owns.", to))
		default:
			children = append(children, o)
		}
	}
	e.give(children, to, func(p *proposal) {
		p.reasons = []string{"hand over to " + to.Type.Kind + " " + to.Name}
		p.owners = repointed(e.graph, p.object, to, from)
	})
	return e.finish()
}

// Remove plans to take the matching references off each child.
func Remove(model *predict.Model, children []*inventory.Object, match Match) (*plan.Plan, error) {
	e := &editor{draft: newDraft(model)}
	for _, o := range children {
		p := &proposal{object: o}
		var others []string
		for _, ref := range o.Owners {
			if match(ref) {
				p.reasons = append(p.reasons, "drop the reference to "+named(ref))
			} else {
				p.owners, others = append(p.owners, ref), append(others, named(ref))
			}
		}
		if len(p.reasons) == 0 && len(others) > 0 {
			e.plan.Leave(o.Ref(), "it has no such owner, only "+text.List(others, refusalsShown))
		}
		e.propose(p)
	}
	return e.finish()
}

// repointed is the object's references, with those that match, and any that
// mean the owner, merged into one that resolves to it.
func repointed(g *graph.Graph, o, owner *inventory.Object, match Match) []metav1.OwnerReference {
	var refs []metav1.OwnerReference
	for _, ref := range o.Owners {
		if match(ref) || means(ref, owner) {
			refs = withReference(refs, pointAt(g, o, ref, owner))
		} else {
			refs = append(refs, ref)
		}
	}
	return refs
}

// give proposes a new owner for each child, and refuses what Kubernetes would punish.
func (e *editor) give(children []*inventory.Object, owner *inventory.Object, fill func(*proposal)) {
	if owner.Terminating() {
		e.refusals = append(e.refusals, fmt.Errorf("%s is being deleted, and would take its dependents along", owner))
		return
	}
	above := ancestors(e.graph, owner)
	for _, o := range children {
		p := &proposal{object: o}
		fill(p)
		switch problem := unfit(o, owner, p.owners); {
		case o.Terminating():
			e.plan.Leave(o.Ref(), "it is already being deleted")
		case problem != "":
			e.refusals = append(e.refusals, fmt.Errorf("%s cannot own %s: %s", owner, o, problem))
		case o == owner:
			e.refusals = append(e.refusals, fmt.Errorf("%s cannot own itself: that is a cycle", o))
		case above[o]:
			e.refusals = append(e.refusals, fmt.Errorf("%s cannot own %s, which owns it: that would make a cycle", owner, o))
		default:
			e.propose(p)
		}
	}
}

// unfit says why the object cannot have that owner among those references, if so.
func unfit(o, owner *inventory.Object, refs []metav1.OwnerReference) string {
	rival := slices.IndexFunc(refs, func(ref metav1.OwnerReference) bool { return controls(ref) && ref.UID != owner.UID })
	claims := slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return controls(ref) && ref.UID == owner.UID })
	switch {
	case owner.Namespace != "" && o.Namespace == "":
		return "a cluster-scoped object cannot have a namespaced owner"
	case owner.Namespace != "" && o.Namespace != owner.Namespace:
		return "the collector deletes an object whose owner is in another namespace"
	case claims && rival >= 0:
		return named(refs[rival]) + " is already its controller, and there can be only one; 'kubectl owner transfer' replaces it"
	default:
		return ""
	}
}

func ancestors(g *graph.Graph, o *inventory.Object) map[*inventory.Object]bool {
	found := map[*inventory.Object]bool{}
	for queue := []*inventory.Object{o}; len(queue) > 0; queue = queue[1:] {
		for _, link := range g.Links(queue[0]) {
			// By UID, since that is how a deletion is blocked, whether or not the reference resolves.
			if link.Bearer != nil && !found[link.Bearer] {
				found[link.Bearer], queue = true, append(queue, link.Bearer)
			}
		}
	}
	return found
}

func (e *editor) finish() (*plan.Plan, error) {
	for _, p := range e.simulate() {
		e.refusals = append(e.refusals, fmt.Errorf("%s is not safe to change, since %s", p.object, p.harm))
	}
	if more := len(e.refusals) - refusalsShown; more > 0 {
		e.refusals = append(e.refusals[:refusalsShown], errors.New("and "+text.Number(more)+" more"))
	}
	if len(e.refusals) > 0 {
		return nil, errors.Join(append(e.refusals, errors.New("nothing was changed"))...)
	}
	for _, p := range e.proposals {
		reaction := e.model.ReactionTo(p.object, p.owners)
		p.warnings, p.remedy = reaction.Warnings, reaction.Remedy
	}
	e.commit(&e.plan)
	return &e.plan, nil
}
