package inventory

import (
	"cmp"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// ErrNotFound is wrapped by the error for a named object that was not seen.
var ErrNotFound = errors.New("not found")

// Key identifies an object by name, at any version.
type Key struct {
	schema.GroupKind
	Namespace string
	Name      string
}

// Ref names an object in reports and journals. The object need not exist.
type Ref struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
}

// OwnerRef names what an owner reference claims, in the namespace where it is looked up.
func OwnerRef(ref metav1.OwnerReference, namespace string) Ref {
	return Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: namespace, Name: ref.Name, UID: ref.UID}
}

// GroupVersionKind parses the reference's type.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// Key is where the object is found by name.
func (r Ref) Key() Key { return Key{r.GroupVersionKind().GroupKind(), r.Namespace, r.Name} }

// String reads "Secret shop/db".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// TypeName is the object as kubectl's arguments name it: "deployment.apps/web".
func (r Ref) TypeName() string {
	return strings.ToLower(r.GroupVersionKind().GroupKind().String()) + "/" + r.Name
}

// Args is TypeName followed by -n, if the object has a namespace.
func (r Ref) Args() []string {
	if r.Namespace == "" {
		return []string{r.TypeName()}
	}
	return []string{r.TypeName(), "-n", r.Namespace}
}

// CompareRefs is the order of every list of objects in a report.
func CompareRefs(a, b Ref) int {
	return cmp.Or(
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.UID, b.UID),
	)
}
