package inventory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is the compact record of one Kubernetes object. Its slices may be
// shared with other objects, so copy one before changing it.
type Object struct {
	// Type is shared by the objects of one list.
	Type            *schema.GroupVersionKind
	Namespace       string
	Name            string
	UID             types.UID // empty in a manifest that was never applied
	ResourceVersion string
	Created         int64 // Unix seconds; 0 if not recorded
	// Deleted is deletionTimestamp, which is when the grace period ends.
	Deleted     *time.Time
	Owners      []metav1.OwnerReference
	Finalizers  []string
	Labels      Pairs
	Annotations Pairs // only those that KeepsAnnotation names
	Details     *Details
}

// NewObject reduces metadata to a record.
func NewObject(kind *schema.GroupVersionKind, meta *metav1.ObjectMeta) *Object {
	o := &Object{
		Type:            kind,
		Namespace:       meta.Namespace,
		Name:            meta.Name,
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Owners:          meta.OwnerReferences,
		Finalizers:      meta.Finalizers,
		Labels:          PairsOf(meta.Labels),
		Annotations:     keptAnnotations(meta.Annotations),
	}
	if !meta.CreationTimestamp.IsZero() {
		o.Created = meta.CreationTimestamp.Unix()
	}
	if meta.DeletionTimestamp != nil {
		deleted := meta.DeletionTimestamp.UTC()
		o.Deleted = &deleted
	}
	return o
}

// GroupKind is the object's kind at any version.
func (o *Object) GroupKind() schema.GroupKind { return o.Type.GroupKind() }

// Key is where the object is found by name.
func (o *Object) Key() Key { return Key{o.GroupKind(), o.Namespace, o.Name} }

// Ref names the object in a report.
func (o *Object) Ref() Ref {
	return Ref{
		APIVersion: o.Type.GroupVersion().String(), Kind: o.Type.Kind,
		Namespace: o.Namespace, Name: o.Name, UID: o.UID,
	}
}

// String reads "Secret shop/db".
func (o *Object) String() string { return o.Ref().String() }

// Terminating reports whether the object has been deleted and still exists.
func (o *Object) Terminating() bool { return o.Deleted != nil }

// HasFinalizer reports whether the object carries that finalizer.
func (o *Object) HasFinalizer(name string) bool { return slices.Contains(o.Finalizers, name) }

// CompareObjects orders objects as CompareRefs orders their references.
func CompareObjects(a, b *Object) int {
	// cmp.Or would make all five comparisons, in every step of every sort.
	switch {
	case a.Namespace != b.Namespace:
		return strings.Compare(a.Namespace, b.Namespace)
	case a.Type.Kind != b.Type.Kind:
		return strings.Compare(a.Type.Kind, b.Type.Kind)
	case a.Name != b.Name:
		return strings.Compare(a.Name, b.Name)
	default:
		return cmp.Or(cmp.Compare(a.Type.Group, b.Type.Group), cmp.Compare(a.UID, b.UID))
	}
}
