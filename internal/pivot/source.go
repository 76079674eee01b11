package pivot

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// source is the cluster to be moved from, as read and then as a plan would leave it.
type source struct {
	inv         *inventory.Inventory
	namespace   string
	deployments []deployment
	capm3       *version.Version // nil if not known

	// The planned changes.
	labelled  map[*inventory.Object][]string
	annotated map[*inventory.Object]bool // hosts, paused with a current status annotation
	disowned  bool                       // the namespace's hosts have lost their legacy owners
	stopping  bool                       // the operator is scaled to 0, and its webhooks fail open

	crds map[schema.GroupKind]*inventory.Object
	gaps map[inventory.Gap]bool
}

func newSource(inv *inventory.Inventory, namespace string) *source {
	s := &source{
		inv: inv, namespace: namespace,
		labelled: map[*inventory.Object][]string{}, annotated: map[*inventory.Object]bool{},
		crds: map[schema.GroupKind]*inventory.Object{}, gaps: map[inventory.Gap]bool{},
	}
	s.deployments = s.readDeployments()
	s.capm3 = s.readCAPM3()
	return s
}

func (s *source) hasLabel(o *inventory.Object, label string) bool {
	return o != nil && (o.Labels.Has(label) || slices.Contains(s.labelled[o], label))
}

func (s *source) addLabel(o *inventory.Object, label string) {
	if !s.hasLabel(o, label) {
		s.labelled[o] = append(s.labelled[o], label)
	}
}

func (s *source) owners(o *inventory.Object) []metav1.OwnerReference {
	if s.disowned && o.Namespace == s.namespace && o.GroupKind() == HostKind {
		return s.withoutLegacyOwners(o)
	}
	return o.Owners
}

// local lists the objects of a kind that are in the namespace, or at cluster scope.
func (s *source) local(kind schema.GroupKind) []*inventory.Object {
	return slices.DeleteFunc(s.inv.OfKind(kind), func(o *inventory.Object) bool { return !s.isLocal(o) })
}

func (s *source) isLocal(o *inventory.Object) bool {
	return o.Namespace == s.namespace || o.Namespace == ""
}

// namespaceUID is empty if the Namespace was not read.
func (s *source) namespaceUID() types.UID {
	if namespace := s.inv.Get(inventory.Key{GroupKind: graph.Namespace, Name: s.namespace}); namespace != nil {
		return namespace.UID
	}
	return ""
}

func (s *source) namespaceRef() inventory.Ref {
	return refOf(s.inv, inventory.Key{GroupKind: graph.Namespace, Name: s.namespace})
}

// ownerKey is where the garbage collector looks an owner up.
func (s *source) ownerKey(o *inventory.Object, ref metav1.OwnerReference) inventory.Key {
	key := inventory.OwnerRef(ref, o.Namespace).Key()
	if resource := s.inv.Catalog.Resource(key.GroupKind); resource != nil && !resource.Namespaced {
		key.Namespace = ""
	}
	return key
}

// otherNamespaces lists those that hold objects of the kind.
func (s *source) otherNamespaces(kind schema.GroupKind) []string {
	var namespaces []string
	for _, o := range s.inv.OfKind(kind) {
		if !s.isLocal(o) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	return slices.Compact(namespaces)
}

func crdKey(inv *inventory.Inventory, kind schema.GroupKind) inventory.Key {
	return inventory.Key{GroupKind: graph.CRD, Name: inv.Catalog.ResourceName(kind)}
}

// crd is nil for a built-in kind, and for one whose CRD was not read.
func (s *source) crd(kind schema.GroupKind) *inventory.Object {
	crd, known := s.crds[kind]
	if !known {
		crd = s.inv.Get(crdKey(s.inv, kind))
		s.crds[kind] = crd
	}
	return crd
}

// crdUnread reports whether the kind may have a CRD whose labels are not known.
func (s *source) crdUnread(kind schema.GroupKind) bool {
	return !builtIn(kind.Group) && s.crd(kind) == nil && !s.inv.ProvesAbsent(crdKey(s.inv, kind))
}

func builtIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

// providerNamespaces are those of infrastructure providers, whose Secrets clusterctl lists too.
func (s *source) providerNamespaces() map[string]bool {
	namespaces := map[string]bool{}
	for _, provider := range s.inv.OfKind(providerKind) {
		if facts, _ := detail(s, providerDetail, provider); facts.Type == infrastructureProvider {
			namespaces[provider.Namespace] = true
		}
	}
	return namespaces
}

// sees reports whether clusterctl lists the kind. Where the CRD was not read, it
// is taken to be as installed: `clusterctl init` labels those of Cluster API.
func (s *source) sees(kind schema.GroupKind) bool {
	return kind == graph.Secret || kind == graph.ConfigMap || s.hasLabel(s.crd(kind), SeenLabel) ||
		s.crdUnread(kind) && strings.HasSuffix(kind.Group, capiGroup) && kind != providerKind
}

// absent reports whether nothing has that name, and leaves a gap where that cannot be proved.
func (s *source) absent(key inventory.Key) bool {
	if s.inv.Get(key) != nil {
		return false
	}
	proved := provesAbsent(s.inv, key)
	if !proved {
		s.gaps[unread(s.inv, key.GroupKind, key.Namespace)] = true
	}
	return proved
}

func provesAbsent(inv *inventory.Inventory, key inventory.Key) bool {
	return inv.ProvesAbsent(key) || unserved(inv, key.GroupKind)
}

func unserved(inv *inventory.Inventory, kind schema.GroupKind) bool {
	return inv.Catalog.Discovered && inv.Catalog.Resource(kind) == nil && !inv.Catalog.GroupFailed(kind.Group)
}

// unread is the gap left by objects that were not listed: the reader's own, if it gave one.
func unread(inv *inventory.Inventory, kind schema.GroupKind, namespace string) inventory.Gap {
	resource := inv.Catalog.ResourceName(kind)
	for _, gap := range inv.Gaps() {
		if slices.Contains([]string{resource, "*." + kind.Group, "*"}, gap.Resource) &&
			(gap.Namespace == "" || gap.Namespace == namespace) {
			return gap
		}
	}
	if inv.Catalog.Discovered {
		return inventory.Gap{Resource: resource, Namespace: namespace, Reason: inventory.NotCollected}
	}
	return inventory.Gap{Resource: resource, Namespace: namespace, Reason: inventory.NotInDump}
}

// detail decodes an object's detail, and leaves a gap if it was not collected.
func detail[T any](s *source, d inventory.Detail[T], o *inventory.Object) (T, bool) {
	value, collected := d.Of(o)
	if !collected {
		s.gaps[d.Missing(s.inv, o)] = true
	}
	return value, collected
}

func (s *source) sortedGaps() []inventory.Gap {
	return inventory.SortGaps(slices.Collect(maps.Keys(s.gaps)))
}

// HasMetal3 reports whether hosts or their CRD were seen, or a failed discovery may hide them.
func HasMetal3(inv *inventory.Inventory) bool {
	return len(inv.OfKind(HostKind)) > 0 || inv.Catalog.Resource(HostKind) != nil || inv.Catalog.GroupFailed(metal3Group)
}

// LacksClusterAPI reports whether the cluster is known to serve no Cluster, so that nothing can be moved from it.
func LacksClusterAPI(inv *inventory.Inventory) bool {
	return inv.Catalog.Discovered && inv.Catalog.Resource(clusterKind) == nil && !inv.Catalog.GroupFailed(capiGroup)
}

// HostNamespaces lists the namespaces in which hosts were seen.
func HostNamespaces(inv *inventory.Inventory) []string {
	return newSource(inv, "").otherNamespaces(HostKind)
}
