package predict

import (
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/flux"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Application says what a GitOps application keeps, and what could not be read to tell. It is nil for any other object.
func (m *Model) Application(o *inventory.Object) (*controller.Application, []inventory.Gap) {
	for _, c := range controllersByKind[o.GroupKind()] {
		if c.Application != nil {
			e := &controller.Effects{View: &m.view}
			application := c.Application(e, o)
			return &application, m.want(e)
		}
	}
	return nil, nil
}

// LosesPruneMark reports whether Flux's next apply takes off the mark that keeps it from pruning the object.
func (m *Model) LosesPruneMark(o *inventory.Object) bool {
	e := &controller.Effects{View: &m.view}
	defer m.want(e)
	return flux.MarkedByKubectl(e, o)
}
