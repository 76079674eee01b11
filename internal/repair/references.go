package repair

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func controls(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) }

func blocks(ref metav1.OwnerReference) bool { return ptr.Deref(ref.BlockOwnerDeletion, false) }

func sameReference(a, b metav1.OwnerReference) bool {
	return a.APIVersion == b.APIVersion && a.Kind == b.Kind && a.Name == b.Name && a.UID == b.UID &&
		controls(a) == controls(b) && blocks(a) == blocks(b)
}

func kindOf(ref metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// means reports whether the reference is to that owner, or to an earlier one of its name.
func means(ref metav1.OwnerReference, owner *inventory.Object) bool {
	kind := kindOf(ref)
	return ref.UID == owner.UID || ref.Name == owner.Name && kind.Group == owner.Type.Group && strings.EqualFold(kind.Kind, owner.Type.Kind)
}

// pointAt changes as little of the reference as makes it resolve to the owner.
func pointAt(g *graph.Graph, o *inventory.Object, ref metav1.OwnerReference, owner *inventory.Object) metav1.OwnerReference {
	ref.Name, ref.UID = owner.Name, owner.UID
	if ref.Kind != strings.ToLower(owner.Type.Kind) {
		ref.Kind = owner.Type.Kind
	}
	if link := g.Resolve(o, ref); !link.Resolves() || link.Owner != owner {
		ref.APIVersion = owner.Ref().APIVersion
	}
	return ref
}

// withReference adds a reference, or else merges its flags into the one that has its UID.
func withReference(refs []metav1.OwnerReference, ref metav1.OwnerReference) []metav1.OwnerReference {
	i := slices.IndexFunc(refs, func(other metav1.OwnerReference) bool { return other.UID == ref.UID })
	if i < 0 {
		return append(refs, ref)
	}
	if controls(ref) {
		refs[i].Controller = ref.Controller
	}
	if blocks(ref) {
		refs[i].BlockOwnerDeletion = ref.BlockOwnerDeletion
	}
	return refs
}

// ownersOf lists the owners that the references would resolve to.
func ownersOf(g *graph.Graph, o *inventory.Object, refs []metav1.OwnerReference) []*inventory.Object {
	var owners []*inventory.Object
	for _, ref := range refs {
		if link := g.Resolve(o, ref); link.Resolves() {
			owners = append(owners, link.Owner)
		}
	}
	return owners
}

// named reads "Deployment web". It has no namespace, so that alike changes fold.
func named(ref metav1.OwnerReference) string { return ref.Kind + " " + ref.Name }

func removeCommand(o *inventory.Object, ref metav1.OwnerReference) string {
	return finding.Remedy("remove", o, "--owner", inventory.OwnerRef(ref, "").TypeName())
}
