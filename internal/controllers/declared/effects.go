package declared

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is what a rule means. What cannot be worked out is taken as a possible loss, and is a gap.

// application is a rule that applies to an object, or may.
type application struct {
	*evaluation
	applies truth
	// finalizers are the rule's that the object is left with.
	finalizers []string
}

func (r *rule) isAbout(o *inventory.Object) bool {
	if r.Kind.text == anyKind {
		return controller.IsCustom(o.GroupKind())
	}
	return schema.ParseGroupKind(r.Kind.text) == o.GroupKind()
}

// onlyStores holds for a rule that says nothing about a delete.
func (r *rule) onlyStores() bool {
	return len(r.StoredIn) > 0 && len(r.Finalizers)+len(r.Deletes)+len(r.Spares)+len(r.Destroys) == 0 && r.RecreatedBy == nil && !r.Holds.given()
}

func (r *rule) among(finalizers []string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(finalizer string) bool { return !matchesAny(r.finalizers(), finalizer) })
}

func (s *Set) applications(e *controller.Effects, o *inventory.Object) (all []application) {
	for _, r := range s.Rules {
		if !r.isAbout(o) {
			continue
		}
		a := application{evaluation: &evaluation{e: e, set: s, rule: r, object: o}, finalizers: r.among(e.FinalizersOf(o))}
		// An operator that has put its finalizer on an object does nothing once that is taken off.
		if len(r.Finalizers) > 0 && len(a.finalizers) == 0 && (!r.WithoutFinalizer || len(r.among(o.Finalizers)) > 0) {
			continue
		}
		if a.applies = a.holds(&r.When, nil, yes); a.applies != no {
			all = append(all, a)
		}
	}
	return all
}

// trusted reports whether the rule may say that something is safe.
func (a application) trusted() bool { return a.applies == yes && a.evidence().Doubt == "" }

func (a application) evidence() controller.Evidence {
	evidence := a.set.evidence(a.e, a.rule.Evidence.given())
	evidence.Object, evidence.Finalizers = a.object.Ref(), a.finalizers
	return evidence
}

func (s *Set) effects(e *controller.Effects, o *inventory.Object) {
	for _, a := range s.applications(e, o) {
		for _, d := range a.rule.Deletes {
			a.delete(d)
		}
		for _, sparing := range a.rule.Spares {
			a.spare(sparing)
		}
		for _, w := range a.rule.WaitsFor {
			if users := a.pick(&w.Target).certain; len(users) > 0 && len(a.finalizers) > 0 && a.applies == yes {
				e.Protection, e.Users, e.UntilDeleted = a.finalizers[0], append(e.Users, users...), w.Until.text == "terminating"
			}
		}
		if a.rule.Note.given() && a.applies == yes {
			note, _ := a.render(&a.rule.Note)
			e.Remark(o, note)
		}
	}
}

func (a application) delete(d *deletion) {
	found := a.pick(&d.Target)
	if len(found.all()) == 0 {
		return
	}
	acts := a.applies
	if d.KeptBy != nil {
		acts = min(acts, a.isLast(d.KeptBy))
	}
	if acts == no {
		return
	}
	if acts == maybe || a.holds(&d.Uncertain, nil, no) != no {
		found = picked{possible: found.all()}
	}
	title, with := a.set.title(), " it with "+a.object.String()
	a.e.Delete(graph.Cleanup{Waits: d.Waits && len(a.finalizers) > 0, AfterGone: len(a.finalizers) == 0, Reason: title + " deletes" + with}, found.certain...)
	a.e.Delete(graph.Cleanup{Possible: true, AfterGone: len(a.finalizers) == 0, Reason: title + " may delete" + with}, found.possible...)
}

// isLast says whether all of the others go too. If the object goes along with something else, so may they, and then they ask in turn.
func (a application) isLast(others *target) truth {
	found := a.pick(others)
	going := func(o *inventory.Object) bool {
		_, requested := a.e.Turn(o)
		return requested || o.Terminating()
	}
	switch stays := slices.ContainsFunc(found.certain, func(o *inventory.Object) bool { return !going(o) }); {
	case stays && going(a.object):
		return no
	case stays || !found.whole:
		return maybe
	default:
		return yes
	}
}

func (a application) spare(s *sparing) {
	spared := a.pick(&s.Target).certain
	if len(spared) == 0 || a.applies != yes {
		return
	}
	if s.Disowns {
		spared = slices.DeleteFunc(spared, func(o *inventory.Object) bool {
			return a.owns(a.object, o) && (len(a.finalizers) == 0 || !a.trusted())
		})
		a.e.Disowns = append(a.e.Disowns, spared...)
	}
	remark := a.set.title() + " leaves it"
	if because, _ := a.render(&s.Because); because != "" {
		remark += ": " + because
	}
	for _, o := range spared {
		a.e.Remarks = append(a.e.Remarks, controller.Remark{Object: o, Text: remark, IfKept: true})
	}
}

func (s *Set) describe(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
	for _, a := range s.applications(e, o) {
		if a.rule.onlyStores() {
			continue
		}
		e.Evidence = append(e.Evidence, a.evidence())
		if a.trusted() {
			e.Explains(a.finalizers...)
		}
		if a.rule.RecreatedBy != nil && a.trusted() {
			e.Recreated = e.Recreated || a.recreated(outcomes)
		}
		a.destroy()
		if a.rule.Holds.given() && e.Data == nil {
			message, _ := a.render(&a.rule.Holds)
			e.Data = &controller.Data{Message: message}
		}
	}
}

func (a application) recreated(outcomes controller.Outcomes) bool {
	crd := a.e.Inventory.Get(inventory.Key{GroupKind: graph.CRD, Name: a.e.Inventory.Catalog.ResourceName(a.object.GroupKind())})
	workloads := a.set.installation(a.e).workloads
	stays := func(o *inventory.Object) bool { return !outcomes.Touched(o) }
	makers := a.pick(a.rule.RecreatedBy).certain
	for _, found := range a.computed { // what the rule looked up, such as an issuer, is needed for it too
		if found.object != nil && found.object != a.object && !stays(found.object) {
			return false
		}
	}
	return stays(crd) && (len(workloads) == 0 || slices.ContainsFunc(workloads, stays) && !operators.Down(a.e, workloads)) && slices.ContainsFunc(makers, stays)
}

func (a application) destroy() {
	for _, l := range a.rule.Destroys {
		holds := min(a.applies, a.holds(&l.When, nil, yes))
		if holds == no {
			continue
		}
		message, _ := a.render(&l.Message)
		a.e.Outside = append(a.e.Outside, controller.Outside{
			Object: cmp.Or(a.variable(l.Of.text).object, a.object).Ref(), What: controller.Asset(l.What.text), Message: message,
			Uncertain: holds == maybe || a.holds(&l.Uncertain, nil, no) != no, Rule: a.set.Name.text,
		})
		// While a harmless entry is in doubt, a later one may be the true one.
		if holds == yes || controller.Asset(l.What.text).HoldsData() {
			return
		}
	}
}

func (s *Set) storedIn(e *controller.Effects, o *inventory.Object) (stores []*inventory.Object) {
	for _, a := range s.applications(e, o) {
		for _, t := range a.rule.StoredIn {
			stores = append(stores, a.pick(t).all()...)
		}
	}
	return stores
}
