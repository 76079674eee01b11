package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// confirm keeps the findings that still hold after one wait. Lists are taken at
// different moments, and after any delete the owner is gone before its dependents.
func (found *inspection) confirm(ctx context.Context) error {
	suspects, missing, suspected := found.suspects()
	if len(suspected) == 0 || !found.Live() {
		return nil
	}
	defer found.from.Show("")
	found.from.Show("Reading " + text.Count(len(suspected), "suspect") + " again…")
	settle := found.settle
	if deadline, limited := ctx.Deadline(); limited {
		settle = min(settle, time.Until(deadline)/2)
	}
	select {
	case <-time.After(settle):
	case <-ctx.Done():
	}
	if err := cmp.Or(LookUpServices(ctx, found.Reading), found.Recheck(ctx, suspects, found.needs), found.Confirm(ctx, missing, found.needs)); err != nil {
		return err
	}
	if found.checks.RunsHelm() {
		found.confirmReleases(ctx)
	}
	if err := found.check(ctx); err != nil {
		return err
	}
	unsettled := func(f finding.Finding) bool {
		key := f.Object.Key()
		parent, inferred := inferredOwner(f)
		return f.Check != audit.CollectedRepeatedly && (!suspected[key] || found.Unsettled(key) || inferred && found.Unsettled(parent))
	}
	found.unsettled = slices.DeleteFunc(slices.Clone(found.result.Findings), func(f finding.Finding) bool { return !unsettled(f) })
	found.result.Findings = slices.DeleteFunc(found.result.Findings, unsettled)
	found.result.Outside = slices.DeleteFunc(found.result.Outside, unsettled)
	return nil
}

// inferredOwner is a finding's owner that no reference names, so that Recheck would not
// read it. It may have been listed just before it orphaned its dependents.
func inferredOwner(f finding.Finding) (inventory.Key, bool) {
	if f.Check != audit.OwnerStripped {
		return inventory.Key{}, false
	}
	return f.Owner.Key(), true
}

// suspects are the objects to read again, and the names of those found missing.
func (found *inspection) suspects() (present []*inventory.Object, missing []inventory.Key, all map[inventory.Key]bool) {
	all = map[inventory.Key]bool{}
	add := func(key inventory.Key) {
		if all[key] {
			return
		}
		all[key] = true
		if o := found.Get(key); o != nil {
			present = append(present, o)
		} else {
			missing = append(missing, key)
		}
	}
	for _, f := range slices.Concat(found.result.Findings, found.result.Outside) {
		if f.Check == audit.CollectedRepeatedly {
			continue // Events are of the past, which a second look does not change
		}
		add(f.Object.Key())
		// The Namespace may have been made just after Namespaces were listed.
		if namespace := (inventory.Key{GroupKind: graph.Namespace, Name: f.Object.Namespace}); namespace.Name != "" && found.ProvesAbsent(namespace) {
			add(namespace)
		}
		if parent, inferred := inferredOwner(f); inferred {
			add(parent)
		}
	}
	if found.cutShort {
		return present, missing, all // asking a resource that hangs for more owners would use up the time
	}
	for _, o := range found.result.Undecided {
		add(o.Key())
	}
	return present, missing, all
}
