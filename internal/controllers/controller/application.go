package controller

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Application is what a GitOps controller keeps for one of its objects, such as a Kustomization.
type Application struct {
	// Manager names it as its members' marks do.
	Manager Manager
	Sources []Source
	// Members are those that were read, and Unseen the names that it lists and that were neither seen nor proved absent.
	Members []Member
	Unseen  []inventory.Key
	// Elsewhere names the cluster that it deploys to, if that is not this one. It then has no Members.
	Elsewhere string
	// Prunes says that it deletes, by itself, a member that leaves its manifests.
	Prunes bool
	// Stalled are clauses that say why it does not finish deleting, if it is terminating and something of its own holds it.
	Stalled []Stall
}

// Source is where an application's manifests come from. It holds no credentials.
type Source struct {
	Repository string `json:"repository"`
	Path       string `json:"path,omitempty"`
	Revision   string `json:"revision,omitempty"`
	// Unread is the object that has the repository's address, if Repository only names that.
	Unread *inventory.Key `json:"-"`
}

// Member is an object that an application lists, or tracks by its marks.
type Member struct {
	Object *inventory.Object
	// Listed says that it is in the application's manifests, as the application last recorded them.
	Listed bool
	// Tracked says that its marks, as they are now, make the controller treat it as this application's.
	Tracked bool
	// Prunable says that a sync which prunes deletes it, once it is not in the manifests. No mark spares it.
	Prunable bool
}

// Stall is a reason why an application does not finish deleting.
type Stall struct {
	Reason string
	// Advice is a sentence that says what to do.
	Advice string
	// Remedy is a command to paste, or "".
	Remedy string
}

// Names reports whether the manager, as a mark names it, can be that object. A mark may leave the namespace out.
func (m Manager) Names(o *inventory.Object) bool {
	return m.Kind == o.Type.Kind && m.Name == o.Name && (m.Namespace == "" || m.Namespace == o.Namespace)
}

// ScaleUp is the command that starts a controller whose workload has no replicas.
func ScaleUp(workload *inventory.Object) string {
	return text.Command(slices.Concat([]string{"kubectl", "scale"}, workload.Ref().Args(), []string{"--replicas=1"})...)
}
