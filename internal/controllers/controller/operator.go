package controller

import "github.com/kubectl-owner/kubectl-owner/internal/inventory"

// Operator is the program that clears some of an object's finalizers.
type Operator struct {
	Finalizers []string
	// Workloads run it. Any one of them is enough.
	Workloads []*inventory.Object
	// Missing is a clause that says what was looked for, if it is certain that there is no such workload.
	Missing string
	// Guessed says that the only sign of it is what its service account may do.
	Guessed bool
}

// Basis is what a declared rule rests on. Scripts match on these.
type Basis string

// The bases.
const (
	Run        Basis = "run"  // the real operator has borne it out
	FromSource Basis = "read" // it was read from the operator's source
	User       Basis = "user"
)

// Evidence says how far an answer can rely on a declared rule.
type Evidence struct {
	Rule  string `json:"rule"`
	Basis Basis  `json:"evidence"`
	// Versions are those of the operator for which the rule holds, and Installed those that were found.
	Versions  string `json:"versions,omitempty"`
	Installed string `json:"installed,omitempty"`
	// Doubt is a clause that says why the rule closes no gap here. It is empty if it does.
	Doubt string `json:"doubt,omitempty"`
	// Object is the first to which it was applied, and Finalizers are the rule's among those of that object.
	Object     inventory.Ref `json:"object"`
	Finalizers []string      `json:"-"`
}
