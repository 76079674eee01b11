package engine

import (
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// explainGuards is Why for an object that is not terminating, perhaps because its delete was refused.
func (n nearby) explainGuards(ctx context.Context, root *inventory.Object) (*Explained, error) {
	return Predict(ctx, n.Reading, func(model *predict.Model) (*Explained, error) {
		// The object and the guards alone give this answer, so no other gap bears on it.
		guards, gaps := model.Guards()
		e := &Explained{Answer: Answer{Inventory: n.Inventory, Covered: len(n.Objects()), Gaps: gaps}, Object: root}
		for _, placed := range guards.InForce[root.Key()] {
			if placed.Policy.Mode == guard.Deny {
				e.Refusals = append(e.Refusals, predict.NewRefusal(root, placed))
			}
		}
		return e, nil
	})
}
