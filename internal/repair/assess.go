package repair

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Concerned describes the objects, as the plan leaves them, whose changes could
// lead the collector to delete something. Assess needs those and their owners read.
func Concerned(p *plan.Plan) []*inventory.Object {
	var objects []*inventory.Object
	for _, c := range p.Changes() {
		if mayLeadToDelete(c) {
			o := objectOf(c)
			o.Owners, _ = newOwners(c)
			objects = append(objects, o)
		}
	}
	return objects
}

func objectOf(c *plan.Change) *inventory.Object {
	return &inventory.Object{Type: new(c.Object.GroupVersionKind()), Namespace: c.Object.Namespace, Name: c.Object.Name}
}

func mayLeadToDelete(c *plan.Change) bool {
	_, sets := newOwners(c)
	return sets || c.Action == plan.Delete || rebinds(c)
}

// newOwners is the references that the change leaves its object with, if it sets them.
func newOwners(c *plan.Change) ([]metav1.OwnerReference, bool) {
	for _, edit := range c.Edits {
		if _, after, ok := edit.Owners(); ok {
			return after, true
		}
	}
	var created metav1.PartialObjectMetadata
	_ = json.Unmarshal(c.Manifest, &created) // only a create has one
	return created.OwnerReferences, len(created.OwnerReferences) > 0
}

// SimulateCreates adds to the inventory those objects of the plan's that Assess needs to exist.
func SimulateCreates(p *plan.Plan, inv *inventory.Inventory) {
	for _, c := range p.Changes() {
		if c.Action == plan.Create && mayLeadToDelete(c) && inv.Get(c.Object.Key()) == nil {
			inv.Add(objectOf(c))
		}
	}
}

// Assessment is what a plan made elsewhere, such as an undo, would lead to.
type Assessment struct {
	// Danger is a sentence that says what the plan gets deleted, if anything.
	Danger string
	// Gaps may hide more of that.
	Gaps []inventory.Gap

	changes       []*plan.Change
	graph         *graph.Graph
	owners        map[*inventory.Object][]metav1.OwnerReference
	before, after *predict.Prediction
}

// Assess tries the plan on the model.
func Assess(p *plan.Plan, model *predict.Model) *Assessment {
	inv := model.Inventory()
	changes := slices.DeleteFunc(p.Changes(), func(c *plan.Change) bool { return !mayLeadToDelete(c) })
	scenario := predict.Scenario{Owners: map[*inventory.Object][]metav1.OwnerReference{}}
	deleted := map[*inventory.Object]bool{}
	var doomed, doubtful []string
	for _, c := range changes {
		switch o := inv.Get(c.Object.Key()); {
		case o == nil:
			doubtful = append(doubtful, c.Object.String())
		case rebinds(c):
			if reclaimedAfter(c, o, inv) {
				scenario.Cleanups = append(scenario.Cleanups, graph.Cleanup{Deletes: []graph.Delete{{Object: o}}})
			}
		case c.Action == plan.Delete:
			scenario.Deletes, deleted[o] = append(scenario.Deletes, graph.Delete{Object: o, Policy: metav1.DeletePropagationBackground}), true
		default:
			scenario.Owners[o], _ = newOwners(c)
		}
	}

	before := model.Predict(predict.Scenario{})
	after, victims := harmed(model, before, scenario)
	for _, o := range victims {
		switch {
		case deleted[o]:
		case after.Outcome(o).Worst() == finding.Unknown:
			doubtful = append(doubtful, o.String())
		default:
			doomed = append(doomed, o.String())
		}
	}
	victims = slices.DeleteFunc(victims, func(o *inventory.Object) bool { return deleted[o] })
	return &Assessment{
		Danger: describeDanger(doomed, doubtful), Gaps: append(after.Follow(victims...), after.Reach(victims...)...),
		changes: changes, graph: model.Graph, owners: scenario.Owners, before: before, after: after,
	}
}

// Annotate adds fates and guards to the plan's changes of references.
func (a *Assessment) Annotate() {
	for _, c := range a.changes {
		if o := a.graph.Inventory().Get(c.Object.Key()); o != nil && c.Action != plan.Delete {
			c.Fate = &plan.Fates{Before: a.before.Outcome(o), After: a.after.Outcome(o)}
			guardOwners(c, a.graph, o, a.owners[o])
		}
	}
}

func describeDanger(doomed, doubtful []string) string {
	const namesShown = 5
	var clauses []string
	add := func(verb string, names []string) {
		if len(names) > 0 {
			clauses = append(clauses, fmt.Sprintf("%s delete %s (%s)", verb, text.Count(len(names), "object"), text.List(names, namesShown)))
		}
	}
	add("will", doomed)
	add("may", doubtful)
	if len(clauses) == 0 {
		return ""
	}
	return "After this, the cluster's controllers " + text.List(clauses, 2) + "."
}
