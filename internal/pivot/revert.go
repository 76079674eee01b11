package pivot

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Reversal takes off what preparing a namespace added, on either side of a move.
type Reversal struct {
	Plan     *plan.Plan
	Findings []finding.Finding
	Gaps     []inventory.Gap
	// Held, if set, says why nothing is planned.
	Held string
	// Elsewhere are other namespaces for which CRDs are labelled, or the operator is stopped.
	Elsewhere []string
}

type reverter struct {
	*source
	Reversal
	// operatorStopped says that this namespace is on an operator's record, and operatorHeld that it must stay there.
	operatorStopped, operatorHeld bool
}

// RevertScopes are what Revert reads outside the namespace.
var RevertScopes = []inventory.Scope{{GroupKind: deploymentKind}, {GroupKind: webhookKind}}

// Revert plans for an inventory that was read with PlanNeeds.
func Revert(inv *inventory.Inventory, namespace string) Reversal {
	r := &reverter{source: newSource(inv, namespace), Reversal: Reversal{Plan: &plan.Plan{}}}
	r.noteUnlisted()
	// A host must not lose its pause while a label on its CRD, which was not read, still moves it.
	for _, scope := range []inventory.Scope{{GroupKind: graph.CRD}, {GroupKind: HostKind, Namespace: namespace}} {
		if r.unlisted(scope) {
			r.Held = inv.Catalog.ResourceName(scope.GroupKind) + " could not be read"
		}
	}
	if r.Held == "" {
		r.revertAll()
	}
	// Only an operator that was stopped has a webhook to restore.
	if HasMetal3(inv) && r.unlisted(inventory.Scope{GroupKind: deploymentKind}) {
		r.noteGap(inventory.Scope{GroupKind: deploymentKind})
	} else if r.operatorStopped && r.unlisted(inventory.Scope{GroupKind: webhookKind}) {
		r.noteGap(inventory.Scope{GroupKind: webhookKind})
	}
	r.Gaps = r.sortedGaps()
	r.Elsewhere = slices.Compact(slices.Sorted(slices.Values(r.Elsewhere)))
	return r.Reversal
}

// revertAll goes in preparing's order backwards: first what makes the hosts move, then what moves with them.
// The operator starts last, so that no write waits on its webhook.
func (r *reverter) revertAll() {
	hostCRD := r.crd(HostKind)
	if hostCRD != nil {
		if _, err := recordOf(hostCRD); err != nil {
			r.leave(hostCRD, finding.Error, "Nothing is reverted while its labels may still move the hosts: %v.", err)
			return
		}
	}
	var order stages
	for _, inStage := range []func(*inventory.Object) bool{
		func(o *inventory.Object) bool { return o == hostCRD },
		func(o *inventory.Object) bool { return o.GroupKind() == HostKind },
		func(o *inventory.Object) bool { return o != hostCRD && o.GroupKind() != HostKind && !isOperators(o) },
		func(o *inventory.Object) bool { return o.GroupKind() == deploymentKind },
		func(o *inventory.Object) bool { return o.GroupKind() == webhookKind && !r.operatorHeld },
	} {
		var changes []*plan.Change
		for _, o := range r.inv.Objects() {
			if (r.isLocal(o) || isShared(o)) && inStage(o) && (o.Annotations.Has(RecordAnnotation) || pausedByUs(o)) {
				changes = append(changes, r.revert(o)...)
			}
		}
		order.add(changes)
	}
	for _, c := range r.Plan.Changes() {
		c.Irreversible = "labels must not come back without current status annotations, so prepare again instead"
	}
}

func isOperators(o *inventory.Object) bool {
	return o.GroupKind() == deploymentKind || o.GroupKind() == webhookKind
}

func pausedByUs(o *inventory.Object) bool { return o.Annotations.Get(PausedAnnotation) == pauseValue }

func (r *reverter) leave(o *inventory.Object, severity finding.Severity, format string, args ...any) {
	r.Findings = append(r.Findings, newFinding(checkNotReverted, severity, o.Ref(), format, args...))
}

// revert returns the object's patch, if it gets one.
func (r *reverter) revert(o *inventory.Object) []*plan.Change {
	added, err := recordOf(o)
	if err != nil {
		r.leave(o, finding.Error, "It is left as it is, since %v.", err)
		return nil
	}
	if isShared(o) {
		others := slices.DeleteFunc(slices.Clone(added.Namespaces), func(namespace string) bool { return namespace == r.namespace })
		r.Elsewhere = append(r.Elsewhere, others...)
		if len(others) == len(added.Namespaces) {
			return nil
		}
		if o.GroupKind() == deploymentKind {
			if r.operatorStopped = true; !r.mayStartOperator(o) {
				r.operatorHeld = true
				return nil
			}
		}
		if added.Namespaces = others; len(others) > 0 {
			r.leave(o, finding.Info, "%s stays as it was prepared until --revert has been run in %s too.", o, text.List(others, namesShown))
			if o == r.crd(HostKind) && slices.Contains(added.Labels, HierarchyLabel) && len(r.local(HostKind)) > 0 {
				r.Plan.Warn("The label that stays on the hosts' CRD still moves the hosts of " + r.namespace +
					", which lose their pauses here. Prepare again before moving that namespace, or they may be wiped.")
			}
			c := r.Plan.Patch(o, "note that this namespace no longer relies on how it was prepared")
			added.writeTo(c)
			return []*plan.Change{c}
		}
	}
	if o.GroupKind() == HostKind && !r.release(o, added) {
		return nil
	}
	_, knownDeployment := deploymentDetail.Of(o)
	if _, knownWebhooks := webhookDetail.Of(o); isOperators(o) && !knownDeployment && !knownWebhooks {
		r.noteGap(inventory.Scope{GroupKind: o.GroupKind(), Namespace: o.Namespace})
		return nil
	}
	c := r.Plan.Patch(o, "take off what preparing added").RemoveAnnotation(RecordAnnotation)
	for _, label := range added.Labels {
		c.RemoveLabel(label)
	}
	r.restoreOperator(c, o, added)
	return []*plan.Change{c}
}

// release lifts our pause, and reports false for a host that must be left as it is.
func (r *reverter) release(o *inventory.Object, added record) bool {
	facts, known := detail(r.source, hostDetail, o)
	texts, collected := detail(r.source, statusDetail, o)
	if !known || !collected {
		return false
	}
	if pausedByUs(o) && !facts.restorable() {
		r.leave(o, finding.Error, "%s stays paused: it has neither a status nor a status annotation, so %s. Restore the annotation %s first.",
			o, wipes, StatusAnnotation)
		return false
	}
	c := r.Plan.Patch(o, "")
	c.Unchanged = true
	if pausedByUs(o) {
		c.RemoveAnnotation(PausedAnnotation)
	}
	// On a copy, the annotation is what the operator restores the host from; it then deletes it.
	if added.AnnotatedIn != "" && added.AnnotatedIn == r.namespaceUID() && facts.HasStatus && texts.Annotation != nil {
		c.RemoveSensitiveAnnotation(StatusAnnotation, *texts.Annotation)
	}
	return true
}
