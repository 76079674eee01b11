package controller

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Effects is what follows from the deletion of one object, by all controllers. A rule reads through
// it, so that whatever the rule lacks is both read next and, if that fails, a gap.
type Effects struct {
	*View
	// Cleanups are the deletes that controllers send.
	Cleanups []graph.Cleanup
	// Explained are the finalizers whose work is all accounted for here.
	Explained []string
	// Remarks say what a controller makes of other objects, such as why it spares one.
	Remarks []Remark
	// Data is set if the object holds some.
	Data *Data
	// Leaves are claims that were made for the object, and that it does not own.
	Leaves []*inventory.Object

	// Gaps are what no further reading can make good.
	Gaps []inventory.Gap
	// Lacks are the details that a rule asked for in vain.
	Lacks []Lack
	// Unseen are the names that were neither seen nor proved absent.
	Unseen []inventory.Key
}

// Remark is a clause about an object.
type Remark struct {
	Object *inventory.Object
	Text   string
}

// Data is what an object holds.
type Data struct {
	// Volume and ReclaimPolicy are those of a claim's PersistentVolume, where known.
	Volume        string                               `json:"volume,omitempty"`
	ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy,omitempty"`
	// Message says what is lost.
	Message string `json:"message"`
	// Claim, if it goes too, speaks for this volume.
	Claim *inventory.Object `json:"-"`
}

// Lack is a detail that was not collected.
type Lack struct {
	Object *inventory.Object
	Need   inventory.Need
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
		e.Lacks = append(e.Lacks, Lack{o, detail.Need, !matters})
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

// Remark says what the controller makes of an object.
func (e *Effects) Remark(o *inventory.Object, text string) {
	e.Remarks = append(e.Remarks, Remark{o, text})
}

// Unmodelled is the gap left by something about o that the rules do not cover.
func (v *View) Unmodelled(o *inventory.Object, message string) inventory.Gap {
	return inventory.Gap{Resource: v.Inventory.Catalog.ResourceName(o.GroupKind()), Namespace: o.Namespace, Reason: inventory.Unmodelled, Message: message}
}

// DeletesElsewhere notes that o's deletion reaches another cluster.
func (e *Effects) DeletesElsewhere(o *inventory.Object, cluster string) {
	e.Gaps = append(e.Gaps, inventory.Gap{
		Resource: "*", Reason: inventory.NotCollected, Message: o.String() + " deletes its objects in another cluster, " + cluster,
	})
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
