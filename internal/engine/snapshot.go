package engine

import (
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/kubectl"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// Snapshot reads all that any read-only command needs. It audits first, so that the inventory holds what the second look found.
func Snapshot(ctx context.Context, from source.Source, request AuditRequest) (*inventory.Inventory, error) {
	found, err := inspect(ctx, from, request, slices.Concat(predict.SnapshotNeeds, helm.SpecNeeds(), kubectl.SnapshotNeeds, pivot.Needs()))
	if err != nil {
		return nil, err
	}
	if _, err := Predict(ctx, found.Reading, func(model *predict.Model) (struct{}, error) {
		model.FollowRules()
		return struct{}{}, nil
	}); err != nil {
		return nil, err
	}
	// A deletion in progress must not read, in the file, as a missing owner.
	for _, f := range found.unsettled {
		if o := found.Get(f.Object.Key()); o != nil {
			for _, link := range found.result.Graph.Links(o) {
				if link.Why == graph.NotFound {
					found.Doubt(link.Key)
				}
			}
		}
	}
	return found.Inventory, nil
}
