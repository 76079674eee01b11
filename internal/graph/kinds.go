package graph

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// The kinds that have rules of their own, here or in the packages above.
var (
	Namespace      = schema.GroupKind{Kind: "Namespace"}
	CRD            = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Pod            = schema.GroupKind{Kind: "Pod"}
	Claim          = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volume         = schema.GroupKind{Kind: "PersistentVolume"}
	ConfigMap      = schema.GroupKind{Kind: "ConfigMap"}
	Secret         = schema.GroupKind{Kind: "Secret"}
	Service        = schema.GroupKind{Kind: "Service"}
	ServiceAccount = schema.GroupKind{Kind: "ServiceAccount"}
	Node           = schema.GroupKind{Kind: "Node"}
	EndpointSlice  = schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}

	priorityClassKind = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	apiServiceKind    = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	webhookKinds      = []schema.GroupKind{
		{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"},
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"},
	}
)

type scope uint8

const (
	scopeUnknown scope = iota
	namespaced
	clusterWide
)

// alwaysServed are kinds that every supported cluster serves at v1, so that a dump need not prove it.
var alwaysServed = []struct {
	group string
	scope scope
	kinds []string
}{
	{"", namespaced, []string{
		"ConfigMap", "PersistentVolumeClaim", "Pod", "ReplicationController", "Secret", "Service", "ServiceAccount",
	}},
	{"", clusterWide, []string{"Namespace", "Node", "PersistentVolume"}},
	{"apps", namespaced, []string{"ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"}},
	{"batch", namespaced, []string{"CronJob", "Job"}},
	{"rbac.authorization.k8s.io", namespaced, []string{"Role", "RoleBinding"}},
	{"rbac.authorization.k8s.io", clusterWide, []string{"ClusterRole", "ClusterRoleBinding"}},
	{CRD.Group, clusterWide, []string{CRD.Kind}},
}

// mapping is what the collector's REST mapper makes of a reference's apiVersion and kind.
type mapping struct {
	kind  schema.GroupKind
	scope scope
	// fault is KindUnknown, VersionUnserved or DiscoveryFailed, if the look-up cannot be made.
	fault Why
	// unproven says that a dump does not show this version, or this kind, to be served.
	unproven bool
	// empty says that the mapper guesses a resource which does not exist, so that every look-up misses.
	empty bool
}

// inferred is what a dump shows of a kind that is not in its catalog.
type inferred struct {
	kind     schema.GroupKind
	scope    scope
	versions []string
}

type spelling struct{ apiVersion, kind string }

// mostSpellings bounds the copying, should a file name a new kind in every reference.
const mostSpellings = 2048

// kinds answers for the collector's REST mapper, from discovery or from what a dump shows.
type kinds struct {
	inv    *inventory.Inventory
	byName map[string]*inventory.Resource
	seen   func() map[schema.GroupKind]*inferred

	// mapped is replaced, never changed, so that the cores which resolve references do not take turns.
	mapped atomic.Pointer[map[spelling]*mapping]
}

func newKinds(inv *inventory.Inventory) *kinds {
	k := &kinds{inv: inv, byName: map[string]*inventory.Resource{}}
	k.mapped.Store(&map[spelling]*mapping{})
	for _, r := range inv.Catalog.Resources() {
		k.byName[r.Name()] = r
	}
	k.seen = sync.OnceValue(k.infer)
	return k
}

func (k *kinds) mapping(apiVersion, kind string) *mapping {
	known := *k.mapped.Load()
	m := known[spelling{apiVersion, kind}]
	if m != nil {
		return m
	}
	m = k.find(schema.FromAPIVersionAndKind(apiVersion, kind))
	if len(known) < mostSpellings {
		more := maps.Clone(known)
		more[spelling{apiVersion, kind}] = m
		k.mapped.Store(&more)
	}
	return m
}

func (k *kinds) find(gvk schema.GroupVersionKind) *mapping {
	catalog := &k.inv.Catalog
	m := &mapping{kind: gvk.GroupKind()}
	r, listed := catalog.LookupKind(m.kind), k.listedBy(gvk)
	_, moved := MovedTo(m.kind)
	switch {
	case r != nil:
		m.kind, m.scope = r.GroupKind(), scopeOf(r)
		if len(r.Versions) == 0 {
			m.fault = KindUnknown
		} else if !slices.Contains(r.Versions, gvk.Version) {
			m.fault = VersionUnserved
		}
	case listed != nil:
		m.scope, m.empty = scopeOf(listed), true
	case catalog.Discovered || k.misspelt(m.kind) || moved && k.seen()[m.kind] == nil:
		m.fault = KindUnknown
	default:
		m.unproven = true
		if seen := k.seen()[m.kind]; seen != nil {
			m.kind, m.scope = seen.kind, seen.scope
			m.unproven = len(seen.versions) > 0 && !slices.Contains(seen.versions, gvk.Version)
		}
	}
	if m.fault != "" && catalog.GroupFailed(gvk.Group) {
		m.fault = DiscoveryFailed
	}
	return m
}

// listedBy finds the resource of a kind such as ConfigMapList, which the mapper also accepts.
func (k *kinds) listedBy(gvk schema.GroupVersionKind) *inventory.Resource {
	item, isList := strings.CutSuffix(gvk.Kind, "List")
	r := k.inv.Catalog.Resource(schema.GroupKind{Group: gvk.Group, Kind: item})
	if !isList || r == nil || !slices.Contains(r.Versions, gvk.Version) {
		return nil
	}
	return r
}

// misspelt reports whether a CRD in the dump has that kind in another case.
func (k *kinds) misspelt(kind schema.GroupKind) bool {
	return slices.ContainsFunc(k.inv.Catalog.Resources(), func(r *inventory.Resource) bool {
		return r.Group == kind.Group && strings.EqualFold(r.Kind, kind.Kind)
	})
}

// clusterScoped is not just "has no namespace": a manifest may leave its namespace to kubectl.
func (k *kinds) clusterScoped(o *inventory.Object) bool {
	return o.Namespace == "" && k.mapping(o.Type.GroupVersion().String(), o.Type.Kind).scope == clusterWide
}

// infer indexes the kinds in a dump by the two spellings that the mapper accepts.
func (k *kinds) infer() map[schema.GroupKind]*inferred {
	seen := map[schema.GroupKind]*inferred{}
	note := func(gvk schema.GroupVersionKind, evidence scope) {
		kind := seen[gvk.GroupKind()]
		if kind == nil {
			kind = &inferred{kind: gvk.GroupKind()}
			seen[kind.kind] = kind
			seen[schema.GroupKind{Group: gvk.Group, Kind: strings.ToLower(gvk.Kind)}] = kind
		}
		if kind.scope == scopeUnknown {
			kind.scope = evidence
		}
		if gvk.Version != "" && !slices.Contains(kind.versions, gvk.Version) {
			kind.versions = append(kind.versions, gvk.Version)
		}
	}
	for _, row := range alwaysServed {
		for _, kind := range row.kinds {
			note(schema.GroupVersionKind{Group: row.group, Version: "v1", Kind: kind}, row.scope)
		}
	}
	for _, o := range k.inv.Objects() {
		switch {
		case o.Namespace != "":
			note(*o.Type, namespaced)
		case o.UID != "":
			note(*o.Type, clusterWide)
		default:
			note(*o.Type, scopeUnknown)
		}
	}
	for _, covered := range k.inv.Covered() {
		if covered.Namespace != "" {
			note(covered.WithVersion(""), namespaced)
		} else {
			note(covered.WithVersion(""), scopeUnknown)
		}
	}
	for _, alias := range k.inv.Kinds() {
		note(alias.WithVersion(""), scopeUnknown)
	}
	return seen
}

func scopeOf(r *inventory.Resource) scope {
	if r.Namespaced {
		return namespaced
	}
	return clusterWide
}
