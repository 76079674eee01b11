package graph

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Class is what a reference counts as for the collector.
type Class string

// The classes of a reference.
const (
	Solid        Class = "solid"        // the owner exists, even if it is terminating
	Waiting      Class = "waiting"      // the owner is deleting in the foreground
	Absent       Class = "absent"       // the look-up finds nothing, or another UID
	Unresolvable Class = "unresolvable" // the look-up cannot be made, so the collector leaves the object alone
	Unknown      Class = "unknown"      // what was read does not tell
)

// Why is the cause of a reference's class.
type Why string

// The causes. The first three come with Absent or, where a dump does not
// show that the reference's kind is served at its version, with Unknown.
const (
	NotFound     Why = "not-found"     // nothing has the name or the UID
	OtherUID     Why = "other-uid"     // Owner has the name, and nothing has the UID
	UIDElsewhere Why = "uid-elsewhere" // Bearer has the UID, under another name, kind or namespace

	ScopeInvalid    Why = "scope-invalid"    // Unresolvable: a namespaced owner of a cluster-scoped object
	VersionUnserved Why = "version-unserved" // Unresolvable
	KindUnknown     Why = "kind-unknown"     // Unresolvable

	NotSeen         Why = "not-seen"         // Unknown: the owner's place was not read
	NoUID           Why = "no-uid"           // Unknown: Owner is a manifest that was never applied
	DiscoveryFailed Why = "discovery-failed" // Unknown

	VersionUnproven Why = "version-unproven" // Solid or Waiting: a dump shows the owner at another version
)

// Link is one owner reference, resolved as the collector resolves it: by kind
// and name first, and only then by UID.
type Link struct {
	Ref   metav1.OwnerReference
	Class Class
	Why   Why
	// Key is where the collector looks, or would look at a version that is served.
	Key inventory.Key
	// Owner is the object at Key, whatever its UID, or nil.
	Owner *inventory.Object
	// Bearer is the object that has the reference's UID, wherever it is, or nil.
	Bearer *inventory.Object
}

// Resolves reports whether the collector finds the owner that the reference means.
func (l Link) Resolves() bool { return l.Class == Solid || l.Class == Waiting }

// Blocks reports whether the reference holds up its owner's foreground deletion.
func (l Link) Blocks() bool { return l.Ref.BlockOwnerDeletion != nil && *l.Ref.BlockOwnerDeletion }

// Controls reports whether the reference names the object's controller.
func (l Link) Controls() bool { return l.Ref.Controller != nil && *l.Ref.Controller }

func (l Link) isOf(ref metav1.OwnerReference) bool {
	return sameOwner(l.Ref, ref) && ptr.Equal(l.Ref.Controller, ref.Controller) && ptr.Equal(l.Ref.BlockOwnerDeletion, ref.BlockOwnerDeletion)
}

// Named is the owner as the reference names it.
func (l Link) Named() inventory.Ref { return inventory.OwnerRef(l.Ref, l.Key.Namespace) }

// Problem says in a few words why the reference does not resolve, or "" if it does.
func (l Link) Problem() string {
	switch l.Why {
	case NotFound:
		return "it does not exist"
	case OtherUID:
		return "it was recreated with another UID"
	case UIDElsewhere:
		return "its UID is that of " + l.Bearer.String()
	case ScopeInvalid:
		return "a cluster-scoped object cannot have a namespaced owner"
	case VersionUnserved:
		return l.Ref.APIVersion + " is not served"
	case KindUnknown:
		return l.Ref.APIVersion + " has no kind " + l.Ref.Kind
	case NotSeen:
		return "it was not read"
	case NoUID:
		return "its manifest has no UID"
	case DiscoveryFailed:
		return "discovery of its API group failed"
	default:
		return ""
	}
}

// Links resolves each of the object's references, in order.
func (g *Graph) Links(o *inventory.Object) []Link {
	links := make([]Link, len(o.Owners))
	for i, ref := range o.Owners {
		links[i] = g.Resolve(o, ref)
	}
	return links
}

// Resolve resolves a reference as if it were on the object.
func (g *Graph) Resolve(o *inventory.Object, ref metav1.OwnerReference) Link {
	m := g.kinds.mapping(ref.APIVersion, ref.Kind)
	l := Link{Ref: ref, Key: inventory.Key{GroupKind: m.kind, Namespace: o.Namespace, Name: ref.Name}}
	atClusterScope := inventory.Key{GroupKind: m.kind, Name: ref.Name}
	if m.scope == clusterWide || m.scope == scopeUnknown && g.inv.Get(l.Key) == nil && g.inv.Get(atClusterScope) != nil {
		l.Key = atClusterScope
	}
	l.Owner = g.inv.Get(l.Key)
	if l.Owner != nil && ref.UID != "" && l.Owner.UID == ref.UID {
		l.Bearer = l.Owner
	} else {
		l.Bearer = g.inv.ByUID(ref.UID)
	}
	l.Class, l.Why = g.classify(o, l, m)
	if m.unproven && l.Class == Absent {
		l.Class = Unknown // were the version not served, the object would be left alone
	} else if m.unproven && l.Resolves() {
		l.Why = VersionUnproven
	}
	return l
}

func (g *Graph) classify(o *inventory.Object, l Link, m *mapping) (Class, Why) {
	switch {
	case m.scope == namespaced && g.kinds.clusterScoped(o):
		return Unresolvable, ScopeInvalid
	case m.fault == DiscoveryFailed:
		return Unknown, DiscoveryFailed
	case m.fault != "":
		return Unresolvable, m.fault
	case l.Owner != nil && l.Owner.UID == "":
		return Unknown, NoUID
	case l.Owner != nil && l.Owner == l.Bearer:
		if l.Owner.Terminating() && l.Owner.HasFinalizer(metav1.FinalizerDeleteDependents) {
			return Waiting, ""
		}
		return Solid, ""
	case o.Namespace == "" && m.scope != clusterWide:
		return Unknown, NotSeen // the namespace to look in is not known, if there is one
	case l.Bearer != nil && (!mayBeAlias(l) || g.inv.ProvesAbsent(l.Key)):
		return Absent, UIDElsewhere
	case l.Owner != nil && !g.inv.Doubts(l.Key):
		return Absent, OtherUID
	case m.empty || g.inv.ProvesAbsent(l.Key):
		return Absent, NotFound
	default:
		return Unknown, NotSeen
	}
}

// mayBeAlias reports whether the bearer could also be served under the group that the reference names.
func mayBeAlias(l Link) bool {
	at := l.Bearer.Key()
	at.Group = l.Key.Group
	return l.Owner == nil && at == l.Key
}
