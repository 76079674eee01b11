// Package flux is what Flux's kustomize-controller and helm-controller delete: with a Kustomization or a HelmRelease,
// and when its manifests change. It does no I/O, and imports only helm, graph and the values.
package flux

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	finalizer      = "finalizers.fluxcd.io"
)

var (
	kustomizationKind = schema.GroupKind{Group: kustomizeGroup, Kind: "Kustomization"}
	helmReleaseKind   = schema.GroupKind{Group: helmGroup, Kind: "HelmRelease"}
)

// Controllers are kustomize-controller, helm-controller and source-controller.
var Controllers = []controller.Controller{
	{
		Name: kustomizeController, Kinds: []schema.GroupKind{kustomizationKind},
		Details:        []inventory.Need{kustomizationDetail.Need, buildDetail.Need, sourceDetail.Need, installationDetail.Need},
		RequestDetails: []inventory.Need{appliedDetail.Need, inputDetail.Need},
		Effects:        kustomizationDeleted, Syncs: kustomizationSynced, Application: kustomizationApplication,
		Managers: func(o *inventory.Object) []controller.Manager { return managers(kustomizationKind, o) },
	},
	{
		Name: helmController, Kinds: []schema.GroupKind{helmReleaseKind},
		Details: []inventory.Need{helmReleaseDetail.Need}, RequestDetails: helm.CurrentNeeds(),
		Effects: helmReleaseDeleted, Syncs: helmReleaseSynced, Application: helmReleaseApplication,
		Managers: func(o *inventory.Object) []controller.Manager { return managers(helmReleaseKind, o) },
	},
	{
		// Its finalizer removes only the archive that it keeps on its own disk.
		Name: "source-controller", Kinds: append(slices.Clone(repositoryKinds), helmChartKind),
		Effects: func(e *controller.Effects, _ *inventory.Object) { e.Explains(finalizer) },
	},
}

// labelled returns the application of that kind which the object's labels name. Its name is "" if there is none.
func labelled(kind schema.GroupKind, o *inventory.Object) inventory.Key {
	if kind == helmReleaseKind {
		return inventory.Key{GroupKind: kind, Namespace: o.Labels.Get(helmGroup + "/namespace"), Name: o.Labels.Get(helmGroup + "/name")}
	}
	return inventory.Key{GroupKind: kind, Namespace: o.Labels.Get(kustomizeGroup + "/namespace"), Name: o.Labels.Get(kustomizeGroup + "/name")}
}

func manager(key inventory.Key) controller.Manager {
	return controller.Manager{Tool: "Flux", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Reconciles: true}
}

func managers(kind schema.GroupKind, o *inventory.Object) []controller.Manager {
	key := labelled(kind, o)
	if key.Name == "" {
		return nil
	}
	m := manager(key)
	m.Reconciles = kind == helmReleaseKind || !reconcileDisabled.on(o) && !applyIgnored.on(o)
	m.Guessed = mayHaveCopiedLabels(o)
	return []controller.Manager{m}
}

// mayHaveCopiedLabels holds for what another controller made. A Service's labels are copied to its endpoints, and operators do the like.
func mayHaveCopiedLabels(o *inventory.Object) bool {
	if kind := o.GroupKind(); kind == (schema.GroupKind{Kind: "Endpoints"}) || kind == graph.EndpointSlice && len(o.Owners) > 0 {
		return true
	}
	for _, ref := range o.Owners {
		if ref.Controller != nil && *ref.Controller {
			return true
		}
	}
	return false
}
