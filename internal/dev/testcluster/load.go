package testcluster

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// Load creates the objects in a YAML stream, and returns them as the API server stored them, before
// any deletion.
//
//   - `uid: "@Kind/name"` or `"@Kind/namespace/name"` stands for the UID of that object, in the
//     stream or already in the cluster. Order does not matter, and objects may own each other.
//   - An object with a deletionTimestamp is created and, last of all, deleted with the cascade that
//     its finalizers name.
//   - CRDs come first, and namespaces are made as needed. Those two kinds may exist already.
//   - A status is written through the subresource.
func (c *Cluster) Load(t T, manifests string) Objects {
	t.Helper()
	return c.LoadIn(t, metav1.NamespaceDefault, manifests)
}

// LoadIn is Load, with a namespace for the objects that need one and name none.
func (c *Cluster) LoadIn(t T, namespace, manifests string) Objects {
	t.Helper()
	return c.load(t, namespace, Parse(t, manifests))
}

// LoadFiles is Load for files, and for the *.yaml files directly in folders.
func (c *Cluster) LoadFiles(t T, paths ...string) Objects {
	t.Helper()
	return c.load(t, metav1.NamespaceDefault, readFiles(t, paths))
}

// A loader creates one stream's objects.
type loader struct {
	*Cluster
	t       T
	written Objects
	// stored has the server's copy of each written object, and nil while that is being created.
	stored map[*unstructured.Unstructured]*unstructured.Unstructured
	// ownerless objects were created without their owner references, to break a cycle.
	ownerless Objects
}

func (c *Cluster) load(t T, namespace string, written Objects) Objects {
	t.Helper()
	l := &loader{Cluster: c, t: t, written: written, stored: map[*unstructured.Unstructured]*unstructured.Unstructured{}}
	var crds, namespaces, others Objects
	for _, object := range written {
		switch object.GetKind() {
		case crdKind:
			crds = append(crds, object)
		case "Namespace":
			namespaces = append(namespaces, object)
		default:
			others = append(others, object)
		}
	}
	l.define(crds)
	l.place(others, namespace)
	for _, object := range slices.Concat(namespaces, others) {
		l.create(object)
	}
	for _, object := range l.ownerless {
		resolved, _ := l.resolve(object)
		var patch metav1.PartialObjectMetadata
		patch.OwnerReferences = resolved.GetOwnerReferences()
		l.stored[object] = l.patch(l.stored[object], marshal(t, &patch))
	}
	for _, object := range slices.Concat(others, namespaces, crds) {
		if object.GetDeletionTimestamp() != nil {
			c.Delete(t, l.stored[object], cascadeOf(object))
		}
	}
	result := make(Objects, len(written))
	for i, object := range written {
		result[i] = l.stored[object]
	}
	return result
}

func cascadeOf(object metav1.Object) metav1.DeletionPropagation {
	switch {
	case slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case slices.Contains(object.GetFinalizers(), metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

func (l *loader) define(crds Objects) {
	l.t.Helper()
	// A CRD may name an owner in the stream, which may need the CRD, so its owners come last.
	for _, crd := range crds {
		bare := crd.DeepCopy()
		unstructured.RemoveNestedField(bare.Object, "status")
		l.send(crd, bare, len(crd.GetOwnerReferences()) == 0)
	}
	for _, crd := range crds {
		l.awaitDiscovery(l.t, crd)
	}
	if len(crds) > 0 {
		l.restartCollector(l.t)
	}
}

// place gives each namespaced object a namespace that exists.
func (l *loader) place(objects Objects, fallback string) {
	l.t.Helper()
	made := map[string]bool{}
	for _, object := range objects {
		if !l.resourceFor(l.t, object.GroupVersionKind()).namespaced {
			continue
		}
		namespace := cmp.Or(object.GetNamespace(), fallback)
		object.SetNamespace(namespace)
		if !made[namespace] {
			made[namespace] = true
			l.ensureNamespace(l.t, namespace)
		}
	}
}

// create creates an object, after those whose UIDs it needs. It returns nil in a cycle.
func (l *loader) create(object *unstructured.Unstructured) *unstructured.Unstructured {
	l.t.Helper()
	if _, begun := l.stored[object]; !begun {
		l.stored[object] = nil
		resolved, complete := l.resolve(object)
		l.send(object, resolved, complete)
	}
	return l.stored[object]
}

// send stores body as the server's copy of object.
func (l *loader) send(object, body *unstructured.Unstructured, withOwners bool) {
	l.t.Helper()
	if !withOwners {
		body.SetOwnerReferences(nil)
		l.ownerless = append(l.ownerless, object)
	}
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(body.Object, "metadata", field)
	}
	var stored *unstructured.Unstructured
	var err error
	if client := l.clientFor(l.t, body); body.GetKind() == crdKind || body.GetKind() == "Namespace" {
		stored, err = client.Apply(l.t.Context(), body.GetName(), body, metav1.ApplyOptions{FieldManager: "testcluster", Force: true})
	} else {
		// The allocator of addresses learns of a new ServiceCIDR a moment late.
		err = retry.OnError(wait.Backoff{Steps: 300, Duration: 100 * time.Millisecond},
			func(err error) bool { return strings.Contains(err.Error(), "the provided network does not match") },
			func() (err error) {
				stored, err = client.Create(l.t.Context(), body, metav1.CreateOptions{})
				return err
			})
	}
	if err != nil {
		l.t.Fatalf("creating %s: %v", describe(body), err)
	}
	if body.Object["status"] != nil && l.resourceFor(l.t, body.GroupVersionKind()).hasStatus {
		stored = l.patch(stored, []byte(`{"status":`+string(marshal(l.t, body.Object["status"]))+`}`), "status")
	}
	l.stored[object] = stored
}

func (l *loader) patch(object *unstructured.Unstructured, patch []byte, subresources ...string) *unstructured.Unstructured {
	l.t.Helper()
	patched, err := l.clientFor(l.t, object).Patch(l.t.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, subresources...)
	if err != nil {
		l.t.Fatalf("patching %s with %s: %v", describe(object), patch, err)
	}
	return patched
}

func marshal[V any](t T, value V) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	must(t, err)
	return encoded
}

var placeholder = regexp.MustCompile(`"uid":"@([^"]+)"`)

// resolve returns a copy of object with UIDs for its placeholders, and whether it knew them all.
func (l *loader) resolve(object *unstructured.Unstructured) (resolved *unstructured.Unstructured, complete bool) {
	l.t.Helper()
	complete = true
	encoded := placeholder.ReplaceAllStringFunc(string(marshal(l.t, object)), func(field string) string {
		target := l.find(placeholder.FindStringSubmatch(field)[1], object)
		if target == nil {
			complete = false
			return field
		}
		return `"uid":"` + string(target.GetUID()) + `"`
	})
	resolved = &unstructured.Unstructured{}
	must(l.t, resolved.UnmarshalJSON([]byte(encoded)))
	return resolved, complete
}

// find returns the server's copy of the object that a placeholder in from names, or nil in a cycle.
// It looks in the stream, first in from's namespace, and then in the cluster.
func (l *loader) find(text string, from *unstructured.Unstructured) *unstructured.Unstructured {
	l.t.Helper()
	name := parseName(l.t, text)
	nearby := objectName{name.kind, cmp.Or(name.namespace, from.GetNamespace()), name.name}
	for _, n := range []objectName{nearby, name} {
		if found := l.written.named(n); len(found) == 1 {
			return l.create(found[0])
		}
	}
	for _, apiVersion := range l.servedAs(l.t, name.kind) {
		if found := l.Get(l.t, apiVersion, name.kind, nearby.namespace, name.name); found != nil {
			return found
		}
	}
	l.t.Fatalf("%s: @%s names no single object, in the stream or in the cluster", describe(from), text)
	return nil
}
