package gitops

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Tool is a GitOps controller whose applications an object can move between.
type Tool struct {
	Name string
	Kind schema.GroupKind
	// Flag is the one of transfer that names an application of this kind.
	Flag string
	keep keepMark
	// installation names the objects with which the tool itself is installed, in any namespace.
	installation []inventory.Key
}

const (
	trackingID     = "argocd.argoproj.io/tracking-id"
	installationID = "argocd.argoproj.io/installation-id"
)

var (
	helmReleaseKind = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	endpointsKind   = schema.GroupKind{Kind: "Endpoints"}

	argoCD = &Tool{
		Name: "Argo CD", Kind: schema.GroupKind{Group: "argoproj.io", Kind: "Application"}, Flag: "to-application",
		keep: keepMark{"argocd.argoproj.io/sync-options", []string{"Prune=false", "Delete=false"}},
		installation: []inventory.Key{
			{GroupKind: graph.CRD, Name: "applications.argoproj.io"}, {GroupKind: schema.GroupKind{Kind: "ConfigMap"}, Name: "argocd-cm"},
		},
	}
	flux = &Tool{
		Name: "Flux", Kind: schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}, Flag: "to-kustomization",
		keep:         keepMark{"kustomize.toolkit.fluxcd.io/prune", []string{"disabled"}},
		installation: []inventory.Key{{GroupKind: graph.CRD, Name: "kustomizations.kustomize.toolkit.fluxcd.io"}},
	}
	helmKeep = keepMark{"helm.sh/resource-policy", []string{"keep"}}

	// Tools lists them.
	Tools = []*Tool{argoCD, flux}
)

// keepMark is the annotation, with all the comma-separated options, that keeps a tool from ever deleting an object.
type keepMark struct {
	key     string
	options []string
}

func (k keepMark) present(o *inventory.Object) (options []string) {
	for option := range strings.SplitSeq(o.Annotations.Get(k.key), ",") {
		if option = strings.TrimSpace(option); option != "" {
			options = append(options, option)
		}
	}
	return options
}

func (k keepMark) on(o *inventory.Object) bool {
	present := k.present(o)
	return !slices.ContainsFunc(k.options, func(option string) bool { return !slices.Contains(present, option) })
}

func (k keepMark) partlyOn(o *inventory.Object) bool {
	return slices.ContainsFunc(k.present(o), func(option string) bool { return slices.Contains(k.options, option) })
}

// valueFor is the annotation's value for that object, which keeps its other options, such as ServerSideApply=true.
func (k keepMark) valueFor(o *inventory.Object) string {
	others := slices.DeleteFunc(k.present(o), func(present string) bool {
		name, _, named := strings.Cut(present, "=")
		return !named || slices.ContainsFunc(k.options, func(option string) bool { return strings.HasPrefix(option, name+"=") })
	})
	return strings.Join(append(others, k.options...), ",")
}

// yamlFor is the annotation as it is written in a manifest.
func (k keepMark) yamlFor(o *inventory.Object) string {
	return "'" + k.key + ": " + k.valueFor(o) + "'"
}
