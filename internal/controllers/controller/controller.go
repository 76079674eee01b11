// Package controller holds the values in which a controller's rules are written. A controller
// declares what follows from a delete and does not act, so that one solver can run them all.
// It does no I/O, and imports only graph and the values.
package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Controller is what one program does about deletions, beyond the garbage collector. Most leave some fields out.
type Controller struct {
	Name string
	// Details are the parts of bodies that Effects reads. A snapshot carries them all.
	Details []inventory.Need
	// RequestDetails are read only to answer a request, so an audit of a dump is spared decoding them.
	RequestDetails []inventory.Need
	// Kinds are those of the objects that all but Managers are asked about.
	Kinds []schema.GroupKind
	// Finalizes has it asked about an object of any other kind too, if that has such a finalizer.
	Finalizes func(finalizer string) bool
	// Declared says that it is a rule set, which one of the user's can replace.
	Declared bool
	// Effects adds to e what follows when o is deleted.
	Effects func(e *Effects, o *inventory.Object)
	// Expand adds to e what follows when o's spec is updated to what e.Spec returns.
	Expand func(e *Effects, o *inventory.Object)
	// Syncs adds to e what follows when the application is given those manifests: what it prunes or replaces, and in Causes what it updates.
	Syncs func(e *Effects, s Sync)
	// Application says what o keeps, as it is now.
	Application func(e *Effects, o *inventory.Object) Application
	// Describe adds to e what the loss of o means, once all outcomes are known.
	Describe func(e *Effects, outcomes Outcomes, o *inventory.Object)
	// StoredIn lists the objects that hold o's data, though they need not go with it.
	StoredIn func(e *Effects, o *inventory.Object) []*inventory.Object
	// Adopts says what it does when o is given other owners, or returns nil if o is none of its business.
	Adopts func(e *Effects, o *inventory.Object, change OwnerChange) *Reaction
	// Operator finds what clears o's finalizers, or returns nil.
	Operator func(e *Effects, o *inventory.Object) *Operator
	// Operates is asked about workloads. If this is its operator, it lists the operator's kinds and all of its workloads.
	Operates func(e *Effects, workload *inventory.Object) ([]schema.GroupKind, []*inventory.Object)
	// Managers are what it keeps o for, as o's own labels and annotations name them.
	Managers func(o *inventory.Object) []Manager
}

// Outcomes is a solved prediction.
type Outcomes interface {
	// Stays reports whether nothing deletes the object, or it is recreated.
	Stays(o *inventory.Object) bool
	// Touched reports whether the object may be deleted, or is terminating.
	Touched(o *inventory.Object) bool
}

// OwnerChange is an object's new references, with its controller before and after. Either may be nil.
type OwnerChange struct {
	Owners                       []metav1.OwnerReference
	OldController, NewController *inventory.Object
}

// Reaction is what a controller does about an OwnerChange.
type Reaction struct {
	// Warnings are whole sentences.
	Warnings []string
	// Remedy is the command that really has the effect that the change was meant to.
	Remedy string
}

// Manager is a Helm release or a GitOps application.
type Manager struct {
	Tool      string `json:"tool"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Reconciles says that it puts back, by itself, what someone else changes or deletes.
	Reconciles bool `json:"-"`
	// Guessed says that the only sign of it is a label that other tools set too.
	Guessed bool `json:"-"`
}

// String reads "Helm release shop/web".
func (m Manager) String() string {
	return m.Tool + " " + inventory.Ref{Kind: m.Kind, Namespace: m.Namespace, Name: m.Name}.String()
}
