package engine

import (
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/flux"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// releasesToEdit indexes the releases for a repair of those objects, which must leave alone the records that Flux manages.
func releasesToEdit(ctx context.Context, reading *source.Reading, objects []*inventory.Object) *helm.Index {
	kind := flux.HelmReleaseNeed.Kinds[0]
	list := func(namespace string) bool {
		_, gaps := reading.Relist(ctx, source.Listing{Scope: inventory.Scope{GroupKind: kind, Namespace: namespace}, Needs: []inventory.Need{flux.HelmReleaseNeed}})
		return len(gaps) == 0
	}
	// The veto names any namespace that it needs and that could not be read.
	if reading.Live() && reading.Catalog.Resource(kind) != nil && !list("") {
		namespaces := map[string]bool{}
		for _, o := range objects {
			namespaces[flux.HelmReleaseNamespace(o)] = true
		}
		for _, o := range reading.Objects() {
			if helm.IsRecord(o) {
				namespaces[o.Namespace] = true
			}
		}
		delete(namespaces, "")
		for namespace := range namespaces {
			list(namespace)
		}
	}
	ix := helm.NewIndex(reading.Inventory)
	ix.Veto = flux.Veto(reading.Inventory)
	return ix
}
