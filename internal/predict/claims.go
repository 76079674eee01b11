package predict

import (
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// ClaimsOf lists the claims that are named after a StatefulSet. Any other object has none.
func (m *Model) ClaimsOf(set *inventory.Object) []*inventory.Object {
	e := &controller.Effects{View: &m.view}
	defer m.want(e)
	return kubernetes.ClaimsOf(e, set)
}

// Unused reports whether it is certain that no Pod names the claim.
func (m *Model) Unused(claim *inventory.Object) bool {
	e := &controller.Effects{View: &m.view}
	users := kubernetes.PodsUsing(e, claim)
	return len(m.want(e)) == 0 && len(users) == 0
}
