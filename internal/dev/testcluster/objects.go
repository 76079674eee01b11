package testcluster

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// A resource is how the API server serves a kind.
type resource struct {
	schema.GroupVersionResource
	namespaced, hasStatus bool
}

func (c *Cluster) resourceFor(t T, gvk schema.GroupVersionKind) resource {
	t.Helper()
	if known, ok := c.resources.Load(gvk); ok {
		return known.(resource)
	}
	found, err := c.discover(gvk)
	must(t, err)
	c.resources.Store(gvk, found)
	return found
}

func (c *Cluster) discover(gvk schema.GroupVersionKind) (resource, error) {
	list, err := c.discovery.ServerResourcesForGroupVersion(gvk.GroupVersion().String())
	if err != nil {
		return resource{}, fmt.Errorf("looking for %s: %w", gvk, err)
	}
	for _, r := range list.APIResources {
		if isKind(r, gvk.Kind) {
			hasStatus := slices.ContainsFunc(list.APIResources, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" })
			return resource{gvk.GroupVersion().WithResource(r.Name), r.Namespaced, hasStatus}, nil
		}
	}
	return resource{}, fmt.Errorf("%s is not served", gvk)
}

func isKind(r metav1.APIResource, kind string) bool {
	return r.Kind == kind && !strings.Contains(r.Name, "/")
}

// Resource returns the administrator's client for a kind. A cluster-scoped kind ignores the namespace.
func (c *Cluster) Resource(t T, apiVersion, kind, namespace string) dynamic.ResourceInterface {
	t.Helper()
	r := c.resourceFor(t, schema.FromAPIVersionAndKind(apiVersion, kind))
	if !r.namespaced {
		namespace = ""
	}
	return c.Dynamic.Resource(r.GroupVersionResource).Namespace(namespace)
}

func (c *Cluster) clientFor(t T, object *unstructured.Unstructured) dynamic.ResourceInterface {
	t.Helper()
	return c.Resource(t, object.GetAPIVersion(), object.GetKind(), object.GetNamespace())
}

// Get returns an object, or nil if there is none of that name.
func (c *Cluster) Get(t T, apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	t.Helper()
	object, err := c.Resource(t, apiVersion, kind, namespace).Get(t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(t, err)
	return object
}

// Current returns an object as it is now, or nil if it has gone or another has taken its name.
func (c *Cluster) Current(t T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	now := c.Get(t, object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName())
	if now == nil || now.GetUID() != object.GetUID() {
		return nil
	}
	return now
}

// Delete asks for an object's deletion, and does not wait.
func (c *Cluster) Delete(t T, object *unstructured.Unstructured, policy metav1.DeletionPropagation) {
	t.Helper()
	must(t, c.clientFor(t, object).Delete(t.Context(), object.GetName(), metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// AwaitGone waits until the objects have gone.
func (c *Cluster) AwaitGone(t T, objects ...*unstructured.Unstructured) {
	t.Helper()
	for _, object := range objects {
		Eventually(t, func() error {
			if now := c.Current(t, object); now != nil {
				return fmt.Errorf("%s exists, with finalizers %q", describe(now), now.GetFinalizers())
			}
			return nil
		})
	}
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

var serial atomic.Int64

func uniqueName(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

// Namespace creates a namespace with a new name. It is never deleted.
func (c *Cluster) Namespace(t T) string {
	t.Helper()
	name := uniqueName("test")
	c.ensureNamespace(t, name)
	return name
}

func (c *Cluster) ensureNamespace(t T, name string) {
	t.Helper()
	namespace := newObject("v1", "Namespace", "", name)
	if _, err := c.clientFor(t, namespace).Create(t.Context(), namespace, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
}

func newObject(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}
