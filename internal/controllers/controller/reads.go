package controller

import (
	"cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is how a rule reads, so that what it lacks is both read next and, if that fails, a gap.

// Lack is a detail that was not collected.
type Lack struct {
	Objects []*inventory.Object
	Need    inventory.Need
	// Harmless says that the detail only adds to the description, so that its lack is no gap.
	Harmless bool
}

// Read returns an object's detail, and notes the lack if it was not collected.
func Read[T any](e *Effects, detail inventory.Detail[T], o *inventory.Object) (T, bool) {
	return ReadIf(true, e, detail, o)
}

// ReadIf is Read for a detail whose lack is a gap only if it matters.
func ReadIf[T any](matters bool, e *Effects, detail inventory.Detail[T], o *inventory.Object) (T, bool) {
	value, collected := detail.Of(o)
	if !collected {
		e.Lacks = append(e.Lacks, Lack{[]*inventory.Object{o}, detail.Need, !matters})
	}
	return value, collected
}

// Find returns the object of that name, or nil. It notes the name as unseen unless it is certainly absent.
func (e *Effects) Find(key inventory.Key) *inventory.Object {
	o, unseen := e.Lookup(key)
	if unseen != nil {
		e.Unseen = append(e.Unseen, *unseen)
	}
	return o
}

// Lookup is Find for an object on which the answer does not depend.
func (v *View) Lookup(key inventory.Key) (o *inventory.Object, unseen *inventory.Key) {
	inv := v.Inventory
	// A list of managed objects can give a namespace to one that is cluster-scoped.
	resource, unscoped := inv.Catalog.Resource(key.GroupKind), inventory.Key{GroupKind: key.GroupKind, Name: key.Name}
	if resource != nil && !resource.Namespaced || resource == nil && inv.Get(unscoped) != nil {
		key = unscoped
	}
	unserved := resource == nil && inv.Catalog.Discovered && !inv.Catalog.GroupFailed(key.Group)
	if o := inv.Get(key); o != nil || unserved || inv.ProvesAbsent(key) {
		return o, nil
	}
	return nil, &key
}

// Members finds the objects that a GitOps controller lists for o. Only if it would delete them does it matter that one was not seen.
func (e *Effects) Members(o *inventory.Object, keys []inventory.Key, deletes bool) []*inventory.Object {
	var members []*inventory.Object
	for _, key := range keys {
		member, _ := e.Lookup(key)
		if member == nil && deletes {
			member = e.Find(key)
		}
		if member != nil && member != o {
			members = append(members, member)
		}
	}
	return members
}

// Requires notes the scope as unseen unless it was listed whole, or its kind is not served.
func (e *Effects) Requires(scope inventory.Scope) {
	if !e.Inventory.Covers(scope) {
		e.Find(inventory.Key{GroupKind: scope.GroupKind, Namespace: scope.Namespace})
	}
}

// Hint asks for the scope without making the answer depend on it, and reports whether all of it has been seen.
func (e *Effects) Hint(scope inventory.Scope) bool {
	if _, unseen := e.Lookup(inventory.Key{GroupKind: scope.GroupKind, Namespace: scope.Namespace}); unseen == nil {
		return true
	}
	e.Hints = append(e.Hints, scope)
	return false
}

// RequiresAnnotation leaves a gap if the scope has objects, and the snapshot is from before that annotation was recorded.
func (e *Effects) RequiresAnnotation(scope inventory.Scope, annotation string) {
	if e.Inventory.RecordedAnnotation(annotation) {
		return
	}
	for o := range e.Inventory.EachOfKind(scope.GroupKind) {
		if o.Namespace == cmp.Or(scope.Namespace, o.Namespace) {
			e.Gaps = append(e.Gaps, inventory.Gap{
				Resource: e.Inventory.Catalog.ResourceName(scope.GroupKind), Namespace: scope.Namespace,
				Reason: inventory.NotCollected, Message: "the snapshot does not record the annotation " + annotation + "; take a new one",
			})
			return
		}
	}
}
