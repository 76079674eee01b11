package predict

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// ReactionTo says what controllers will do once the object has those references.
func (m *Model) ReactionTo(o *inventory.Object, owners []metav1.OwnerReference) controller.Reaction {
	controllerIn := func(refs []metav1.OwnerReference) *inventory.Object {
		for _, ref := range refs {
			if link := m.Graph.Resolve(o, ref); link.Controls() && link.Resolves() {
				return link.Owner
			}
		}
		return nil
	}
	change := controller.OwnerChange{Owners: owners, OldController: controllerIn(o.Owners), NewController: controllerIn(owners)}
	e := &controller.Effects{View: &m.view}
	defer m.want(e)
	for _, c := range controllersByKind[o.GroupKind()] {
		if c.Adopts == nil {
			continue
		}
		if reaction := c.Adopts(e, o, change); reaction != nil {
			return *reaction
		}
	}
	if old := change.OldController; old != nil && old != change.NewController && !old.Terminating() {
		return controller.Reaction{Warnings: []string{"The controller of " + old.String() + " may adopt it back."}}
	}
	return controller.Reaction{}
}
