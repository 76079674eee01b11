package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Effects is what follows, by all controllers, from the deletion of one object or from a scenario's updates.
type Effects struct {
	*View
	graph.Effects
	// Explained are the finalizers whose work is all accounted for here.
	Explained []string
	// Evidence is that of the declared rules that were applied.
	Evidence []Evidence
	// Remarks say what a controller makes of other objects, such as why it spares one.
	Remarks []Remark

	// Of updates: the deletes that a controller picks, the references that it rewrites, and the updates that it makes in turn.
	Choices []Choice
	Rewired []Rewiring
	Causes  []Update
	// Rewritten are the objects that a sync applies, and of whose kinds its own controller knows nothing.
	Rewritten []Rewritten

	// Remotes are what follows in other clusters.
	Remotes []Remote
	// Callouts are the hazards of a sync.
	Callouts []Callout
	// Data is set if the object holds some.
	Data    *Data
	Outside []Outside
	// Leaves are claims that were made for the object, and that it does not own.
	Leaves []*inventory.Object
	// Recreated says that a replacement appears, with a new UID, as long as its namespace stays.
	Recreated bool

	// Gaps are what no further reading can make good.
	Gaps []inventory.Gap
	// Lacks are the details that a rule asked for in vain.
	Lacks []Lack
	// Unseen are the names that were neither seen nor proved absent.
	Unseen []inventory.Key
	// Searched are the namespaces in which a rule looked for objects of any kind; "" stands for all of them.
	Searched []string
	// Hints are scopes that are worth reading, though the rule copes without them, so that their lack is no gap.
	Hints []inventory.Scope
}

// Remark is a clause about an object.
type Remark struct {
	Object *inventory.Object
	Text   string
	// IfKept says that it makes sense only if nothing else deletes the object.
	IfKept bool
}

// Data is what an object holds.
type Data struct {
	// Volume and ReclaimPolicy are those of a claim's PersistentVolume, where known.
	Volume        string                               `json:"volume,omitempty"`
	ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy,omitempty"`
	// Message says what is lost.
	Message string `json:"message"`
}

// Remark says what the controller makes of an object.
func (e *Effects) Remark(o *inventory.Object, text string) {
	e.Remarks = append(e.Remarks, Remark{Object: o, Text: text})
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

// Delete adds a cleanup that deletes those objects in the background.
func (e *Effects) Delete(cleanup graph.Cleanup, objects ...*inventory.Object) {
	for _, o := range objects {
		cleanup.Deletes = append(cleanup.Deletes, graph.Delete{Object: o})
	}
	if len(objects) > 0 {
		e.Cleanups = append(e.Cleanups, cleanup)
	}
}

// Explains says that what those finalizers' controllers do is accounted for.
func (e *Effects) Explains(finalizers ...string) { e.Explained = append(e.Explained, finalizers...) }

// Protects says that a finalizer does nothing but keep o until those users have gone.
func (e *Effects) Protects(o *inventory.Object, finalizer string, users []*inventory.Object) {
	if e.Explains(finalizer); slices.Contains(e.FinalizersOf(o), finalizer) {
		e.Protection, e.Users = finalizer, users
	}
}

// Choice is a number of objects that a controller deletes, and picks by itself.
type Choice struct {
	By     *inventory.Object
	Count  int
	Among  []*inventory.Object
	Reason string
}

// Choose says that by's controller deletes that many of the objects. The count may be none, or all.
func (e *Effects) Choose(by *inventory.Object, count int, among []*inventory.Object, reason string) {
	if count >= len(among) {
		e.Delete(graph.Cleanup{Reason: reason}, among...)
	} else if count > 0 {
		e.Choices = append(e.Choices, Choice{by, count, among, reason})
	}
}

// Rewiring is the references that a controller gives an object.
type Rewiring struct {
	Object *inventory.Object
	Owners []metav1.OwnerReference
}
