// Package controller holds the values in which a controller's rules are written. A controller
// declares what follows from a delete and does not act, so that one solver can run them all.
// It does no I/O, and imports only graph and the values.
package controller

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Controller is what one program does about deletions, beyond the garbage collector. Most leave some fields out.
type Controller struct {
	Name string
	// Details are the parts of bodies that its rules read. A snapshot carries them all.
	Details []inventory.Need
	// Kinds are those of the objects that Effects is asked about.
	Kinds []schema.GroupKind
	// Effects adds to e what follows when o is deleted.
	Effects func(e *Effects, o *inventory.Object)
	// Managers are what it keeps o for, as o's own labels and annotations name them.
	Managers func(o *inventory.Object) []Manager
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
