// Package guard holds the values in which an object is protected: which requests are refused, the
// ValidatingAdmissionPolicy that refuses them, and how to read one back. Package protect decides which
// guards an object needs. It does no I/O, and imports only inventory and text.
package guard

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Action is a kind of request. Policies store these, and scripts match on them.
type Action string

// The actions.
const (
	Delete         Action = "delete"
	Evict          Action = "evict"
	ScaleDown      Action = "scale-down"
	RollOut        Action = "roll-out"
	SetWhenDeleted Action = "set-when-deleted"
	SetWhenScaled  Action = "set-when-scaled"
	SetReclaim     Action = "set-reclaim-policy"
	ChangeClaimRef Action = "change-claim-ref"
)

// Request is an action on one object.
type Request struct {
	Action Action        `json:"action"`
	Object inventory.Ref `json:"object"`
	// Keeps is what a scale-down has to leave in order to be harmless.
	Keeps Replicas `json:"keeps,omitzero"`
}

// Replicas are those of a workload that must stay.
type Replicas struct {
	// Least is the lowest number of replicas.
	Least int32 `json:"replicas"`
	// FirstOrdinal and LastOrdinal must stay in a StatefulSet's range.
	FirstOrdinal int32 `json:"firstOrdinal,omitempty"`
	LastOrdinal  int32 `json:"lastOrdinal,omitempty"`
	// UnlessRetained says that none has to stay if the StatefulSet's whenScaled policy is Retain.
	UnlessRetained bool `json:"unlessRetained,omitempty"`
}

// String reads "delete Namespace shop".
func (r Request) String() string {
	object := r.Object.String()
	switch r.Action {
	case ScaleDown:
		if r.Keeps.Least == 0 {
			return "scale " + object + " down"
		}
		return "scale " + object + " below " + strconv.Itoa(int(r.Keeps.Least))
	case RollOut:
		return "change the Pod template of " + object
	case SetWhenDeleted:
		return "set whenDeleted: Delete on " + object
	case SetWhenScaled:
		return "set whenScaled: Delete on " + object
	case SetReclaim:
		return "change the reclaim policy of " + object
	case ChangeClaimRef:
		return "change the claimRef of " + object
	default:
		return string(r.Action) + " " + object
	}
}

// Guard refuses one request. It goes by the object's name, so it outlasts that being recreated.
type Guard struct {
	Request `json:",inline"`
	// Resource is the plural of the object's kind. It is empty, and the guard cannot be installed, if that is not known.
	Resource string `json:"resource"`
	// AllowsOrphan lets a delete through that orphans the object's dependents.
	AllowsOrphan bool `json:"allowsOrphan,omitempty"`
	// Loses words what the request puts at stake.
	Loses string `json:"loses"`
}

// Covers reports whether g refuses all that the other does.
func (g Guard) Covers(other Guard) bool {
	have, need := g.Keeps, other.Keeps
	return g.Action == other.Action && g.Object.Key() == other.Object.Key() && g.Resource == cmp.Or(other.Resource, g.Resource) &&
		(!g.AllowsOrphan || other.AllowsOrphan) &&
		have.Least >= need.Least && have.FirstOrdinal <= need.FirstOrdinal && have.LastOrdinal >= need.LastOrdinal &&
		(!have.UnlessRetained || need.UnlessRetained)
}

// Compare orders guards by object, then action.
func Compare(a, b Guard) int {
	return cmp.Or(inventory.CompareRefs(a.Object, b.Object), cmp.Compare(a.Action, b.Action))
}

// Mode is what a policy does about a request that a guard matches.
type Mode string

// The modes.
const (
	Deny Mode = "deny"
	Warn Mode = "warn"
)

// Protection is the guards of one object.
type Protection struct {
	Object inventory.Ref `json:"object"`
	// By is the user who asked for it, if the API server told.
	By     string  `json:"by,omitempty"`
	Reason string  `json:"reason,omitempty"`
	Guards []Guard `json:"guards"`
}

// Command is "kubectl owner protect TYPE/NAME -n NAMESPACE FLAG…", quoted for a shell.
func Command(object inventory.Ref, flags ...string) string {
	return text.Command(slices.Concat([]string{"kubectl", "owner", "protect"}, object.Args(), flags)...)
}

// LiftCommand removes the protection.
func (p Protection) LiftCommand() string { return Command(p.Object, "--remove") }

// Explain says in whole sentences what one of its guards is for, who asked for it and why.
func (p Protection) Explain(g Guard) string {
	said := p.Object.String() + " was protected"
	switch {
	case g.Action == Delete && g.Object.Key() == p.Object.Key():
	case g.Action == Delete && g.Loses == g.Object.String():
		said = g.Loses + " holds the data of " + p.Object.String() + ", which was protected"
	case g.Loses == p.Object.String():
		said = "A request to " + g.String() + " could lose " + g.Loses + ", which was protected"
	default:
		said = "A request to " + g.String() + " could lose " + g.Loses + ". " + said
	}
	if p.By != "" {
		said += " by " + p.By
	}
	if p.Reason != "" {
		said += ` ("` + p.Reason + `")`
	}
	if said += "."; g.AllowsOrphan {
		said += " A delete with --cascade=orphan is allowed."
	}
	return said
}
