package testcluster

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

const crdKind = "CustomResourceDefinition"

// InstallCRDs creates or updates the CRDs in the given files and folders, and waits until discovery
// agrees with them. For CRDs in a string, use Load.
func (c *Cluster) InstallCRDs(t T, paths ...string) {
	t.Helper()
	crds := slices.DeleteFunc(readFiles(t, paths), func(o *unstructured.Unstructured) bool { return o.GetKind() != crdKind })
	if len(crds) == 0 {
		t.Fatalf("no CRD in %q", paths)
	}
	c.load(t, metav1.NamespaceDefault, crds)
}

// definition is the part of a CRD that discovery reflects.
type definition struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
	} `json:"spec"`
}

func (c *Cluster) awaitDiscovery(t T, crd *unstructured.Unstructured) {
	t.Helper()
	var def definition
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Object, &def))
	for _, version := range def.Spec.Versions {
		gvk := schema.GroupVersionKind{Group: def.Spec.Group, Version: version.Name, Kind: def.Spec.Names.Kind}
		c.resources.Delete(gvk)
		// The aggregated document and the group version's own are updated separately.
		Eventually(t, func() error {
			_, err := c.discover(gvk)
			if (err == nil) != version.Served || slices.Contains(c.servedAs(t, gvk.Kind), gvk.GroupVersion().String()) != version.Served {
				return fmt.Errorf("discovery does not show %s with served=%t", gvk, version.Served)
			}
			return nil
		})
	}
}

// servedAs returns the API versions at which aggregated discovery lists a kind.
func (c *Cluster) servedAs(t T, kind string) []string {
	t.Helper()
	_, lists, err := c.discovery.ServerGroupsAndResources()
	if !discovery.IsGroupDiscoveryFailedError(err) { // Tests break APIServices on purpose.
		must(t, err)
	}
	var apiVersions []string
	for _, list := range lists {
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return isKind(r, kind) }) {
			apiVersions = append(apiVersions, list.GroupVersion)
		}
	}
	return apiVersions
}
