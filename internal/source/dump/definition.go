package dump

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

var customVerbs = []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"}

type definition struct {
	Spec struct {
		Group string `json:"group"`
		Scope string `json:"scope"`
		Names struct {
			Kind       string   `json:"kind"`
			Plural     string   `json:"plural"`
			ShortNames []string `json:"shortNames"`
			Categories []string `json:"categories"`
		} `json:"names"`
		Version  string `json:"version"` // v1beta1 only
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
	} `json:"spec"`
}

// definedResource is what discovery would say of a CRD. It is nil for a mere
// fragment, such as a kustomize patch, which proves no version unserved.
func definedResource(body []byte) (*inventory.Resource, error) {
	var crd definition
	if err := decodeField("", body, &crd); err != nil {
		return nil, err
	}
	spec := crd.Spec
	if spec.Group == "" || spec.Names.Kind == "" || (spec.Version == "" && len(spec.Versions) == 0) {
		return nil, nil
	}
	served := []string{}
	for _, v := range spec.Versions {
		if v.Served {
			served = append(served, v.Name)
		}
	}
	if len(spec.Versions) == 0 {
		served = append(served, spec.Version)
	}
	slices.SortFunc(served, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	return &inventory.Resource{
		Group: spec.Group, Kind: spec.Names.Kind, Plural: spec.Names.Plural,
		ShortNames: spec.Names.ShortNames, Categories: spec.Names.Categories,
		Namespaced: spec.Scope != "Cluster", Versions: served, Verbs: customVerbs,
	}, nil
}
