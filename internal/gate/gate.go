// Package gate decides whether a change may go ahead, given all that it would delete. It stops one that destroys
// data, that takes along what is not the change's own, or that deletes a protected kind, unless the user accepts the loss.
// It does no I/O, knows no tool, and imports only predict and the packages below that.
package gate

import (
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// The names of the checks, which follow a command's prefix.
const (
	DestroysData     = "destroys-data"
	DeletesUnowned   = "deletes-unowned"
	DeletesProtected = "deletes-protected"
	DeletesTooMany   = "deletes-too-many"
	StrandsObjects   = "strands-objects"
)

// Checks describes the checks under a command's prefix.
func Checks(prefix string) []finding.Check {
	return []finding.Check{
		{
			Name: prefix + DestroysData, Severity: "error",
			Doc:    "The command would or might destroy a disk or a snapshot",
			Repair: "Keep the claim, or set its volume's reclaim policy to `Retain`. If it is meant, pass `--allow` or `--allow-data-loss`",
		},
		{
			Name: prefix + DeletesUnowned, Severity: "error",
			Doc:    "The command would take along an object that someone else made, such as one in its Namespace or of its CRD",
			Repair: "Keep the Namespace or the CRD, or move the object. If it is meant, pass `--allow`",
		},
		{
			Name: prefix + DeletesProtected, Severity: "error",
			Doc:    "The command would delete an object of a kind given to `--protect`",
			Repair: "Keep the object. If it is meant, pass `--allow`",
		},
		{
			Name: prefix + DeletesTooMany, Severity: "error",
			Doc:    "The command would or might delete more objects than `--max-deletions`",
			Repair: "Make the change in smaller steps. If it is meant, raise the limit",
		},
		refusalCheck(prefix),
		{
			Name: prefix + StrandsObjects, Severity: "warning",
			Doc:    "The command would delete an operator along with its custom resources, or while they remain, or those while it is not running",
			Repair: "Delete the custom resources first, while the operator runs, and wait for them to go",
		},
	}
}

// Change is a command, and what it comes to.
type Change struct {
	// Subject names it within a sentence, and CheckPrefix goes before the name of each of the gate's checks.
	Subject, CheckPrefix string
	// Owner is whose change it is, as findings name it, or nil. Namespace is where it runs.
	Owner     *inventory.Ref
	Namespace string

	Inventory *inventory.Inventory
	Impact    *predict.Impact
	// Made reports whether the object is the owner's in its own right. What such objects own or cause is worked out here.
	Made func(*inventory.Object) bool
	// NotMade says of any other object how it differs, as "was made by someone else" does.
	NotMade string
	// Spare returns a command after which the change leaves the object alone, or "". It may be nil.
	Spare func(*inventory.Object) string

	// Objections are the caller's own findings of a loss, and Risks its gaps about one object. The user can accept either.
	Objections []finding.Finding
	Risks      []Risk
}

// Risk is a gap that one object is the cause of.
type Risk struct {
	Object inventory.Ref
	Gap    inventory.Gap
}

// Verdict is what speaks against a change. What the user has accepted says so.
type Verdict struct {
	Findings []finding.Finding
	Gaps     []inventory.Gap
	// Unused are the values of --allow that accepted nothing.
	Unused []string
}

// Warnings are whole sentences about the user's own flags.
func (v Verdict) Warnings() (warnings []string) {
	for _, unused := range v.Unused {
		warnings = append(warnings, "--allow "+unused+" accepts nothing.")
	}
	return warnings
}

// objection is a finding, and the objects by whose names it can be accepted.
type objection struct {
	finding.Finding
	names []inventory.Ref
}

type judge struct {
	Change
	origins  func(*inventory.Object) []*inventory.Object
	outcomes map[*inventory.Object]predict.Reached
}

// Judge holds a change to the policy.
func (p *Policy) Judge(c Change) (Verdict, error) {
	j := &judge{Change: c, origins: c.Impact.Origins(), outcomes: map[*inventory.Object]predict.Reached{}}
	var going []*inventory.Object
	for _, reached := range c.Impact.Objects {
		if o := c.Inventory.Get(reached.Object.Key()); o != nil && reached.Worst() != finding.Kept {
			going, j.outcomes[o] = append(going, o), reached
		}
	}
	var objections []objection
	for _, f := range c.Objections {
		objections = append(objections, objection{f, []inventory.Ref{f.Object}})
	}
	for _, o := range going {
		if slices.Contains(p.protected, o.GroupKind()) {
			objections = append(objections, j.object(DeletesProtected, o, "is of a protected kind"))
		}
	}
	return p.accept(c, slices.Concat(objections, j.refusals(), j.dataLosses(), j.strandings(), j.unowned(going), j.tooMany(going, p.maxDeletions)))
}

func (j *judge) object(check string, o *inventory.Object, why string) objection {
	reached, how := j.outcomes[o], "would"
	if worst := reached.Worst(); worst == finding.Unknown || worst == finding.SomeDeleted {
		how = "may"
	}
	return objection{finding.Finding{
		Check: j.CheckPrefix + check, Severity: finding.Error, Object: o.Ref(), Owner: j.Owner, Outcome: reached.Outcome,
		Message: fmt.Sprintf("%s %s, and %s %s delete it: %s.", o, why, j.Subject, how, reached.Reason),
	}, []inventory.Ref{o.Ref()}}
}
