package audit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Diagnose names the check that one of an object's links fails, or returns ""
// if it is sound or cannot be judged. links are all the object's.
func Diagnose(o *inventory.Object, link graph.Link, links []graph.Link) string {
	if link.Resolves() || o.Terminating() && link.Class != graph.Unresolvable {
		return ""
	}
	if slices.ContainsFunc(links, func(other graph.Link) bool { return other.Ref.UID == link.Ref.UID && other.Resolves() }) {
		return "" // OwnerDuplicate covers it
	}
	bearer := link.Bearer
	elsewhere := bearer != nil && bearer.Namespace != "" && bearer.Namespace != o.Namespace
	switch {
	case elsewhere && o.Namespace == "" && o.UID == "" && link.Class == graph.Unknown:
		return "" // a manifest that names no namespace may well be meant for its owner's
	case elsewhere && o.Namespace == "":
		return OwnerScopeInvalid
	case elsewhere && link.Owner != nil && link.Owner.UID != "" && link.Class != graph.Unresolvable:
		return OwnerRecreated // the owner was copied along
	case elsewhere:
		return OwnerInOtherNamespace
	case bearer != nil && !elsewhere && misnames(link):
		return OwnerMismatch
	}
	switch link.Why {
	case graph.ScopeInvalid:
		return OwnerScopeInvalid
	case graph.OtherUID:
		return OwnerRecreated
	case graph.UIDElsewhere:
		if link.Owner != nil {
			return OwnerRecreated // files of two moments hold the owner both before and after
		}
		return ""
	case graph.VersionUnserved:
		return OwnerVersionUnserved
	case graph.KindUnknown:
		return OwnerKindUnknown
	case graph.NotFound:
		return OwnerMissing
	default:
		return ""
	}
}

// misnames reports whether the reference gets its bearer's name, kind or group wrong.
func misnames(link graph.Link) bool {
	actual, claimed := link.Bearer.Type, schema.FromAPIVersionAndKind(link.Ref.APIVersion, link.Ref.Kind)
	if link.Ref.Name != link.Bearer.Name || claimed.Kind != actual.Kind && claimed.Kind != strings.ToLower(actual.Kind) {
		return true
	}
	// Without discovery, another named group may serve the same objects.
	mayBeAlias := link.Class == graph.Unknown && claimed.Group != ""
	return claimed.Group != actual.Group && !mayBeAlias
}
