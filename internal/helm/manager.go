package helm

import (
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Managers is the release in the object's annotations, if there is one.
func Managers(o *inventory.Object) []controller.Manager {
	id, _ := annotated(o)
	if id.Name == "" {
		return nil
	}
	return []controller.Manager{{Tool: "Helm", Kind: "release", Namespace: id.Namespace, Name: id.Name}}
}
