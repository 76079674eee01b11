package dump

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// listing is a typed list, or a bare array of one kind. Neither shows whether it
// was filtered, so it proves absence only in the layout of a tool that never filters.
type listing struct {
	path      string
	kind      schema.GroupKind
	namespace string // of the first item
	items     int
	array     bool
	partial   bool   // one page of several
	version   uint64 // the resource version at which it was taken, or 0

	mixedKinds, mixedNamespaces bool
}

func (l *listing) note(o *inventory.Object) {
	if l.items++; l.items == 1 {
		l.kind, l.namespace = o.GroupKind(), o.Namespace
	}
	l.mixedKinds = l.mixedKinds || l.kind != o.GroupKind()
	l.mixedNamespaces = l.mixedNamespaces || l.namespace != o.Namespace
}

// fits reports whether the listing could be all of its kind in that namespace or, with none, at cluster scope.
func (l *listing) fits(namespace string) bool {
	return !l.partial && !l.mixedKinds && !l.mixedNamespaces && (l.items == 0 || l.namespace == namespace)
}

func (l *listing) stem() string { return strings.TrimSuffix(l.path, path.Ext(l.path)) }

// cover records what the listings prove.
func cover(inv *inventory.Inventory, listings []listing, lost unread) (takenAt map[inventory.Scope]uint64) {
	takenAt = map[inventory.Scope]uint64{}
	prove := func(l listing, namespace string) {
		if scope := (inventory.Scope{GroupKind: l.kind, Namespace: namespace}); l.fits(namespace) && !lost.overlaps(scope) {
			inv.Cover(scope)
			takenAt[scope] = max(takenAt[scope], l.version)
		}
	}
	for _, l := range listings {
		if namespace, ok := inMustGather(l); ok {
			prove(l, namespace)
		} else if namespace, ok := inSupportBundle(l); ok {
			prove(l, namespace)
		}
	}
	clusterInfoStreams(listings, prove)
	clusterInfoFolders(listings, prove)
	return takenAt
}

// coverHeld takes the user's word that the dump has all of each kind in it, except where a broken file may have held more.
func coverHeld(inv *inventory.Inventory, held map[schema.GroupKind]bool, lost unread) {
	inv.Complete = true
	var namespaces map[string]bool
	if len(lost) > 0 {
		namespaces = namespacesOf(inv)
	}
	for kind := range held {
		if everywhere := (inventory.Scope{GroupKind: kind}); !lost.overlaps(everywhere) {
			inv.Cover(everywhere)
			continue
		}
		for namespace := range namespaces {
			if scope := (inventory.Scope{GroupKind: kind, Namespace: namespace}); !lost.overlaps(scope) {
				inv.Cover(scope)
			}
		}
	}
}

// doubtLateOwners allows for a tool's taking its lists one after another: an owner
// that only objects written since its list know of may have been made since, too.
func doubtLateOwners(inv *inventory.Inventory, takenAt map[inventory.Scope]uint64) {
	if len(takenAt) == 0 {
		return
	}
	knownEarlier := map[inventory.Key]bool{}
	for _, o := range inv.Objects() {
		for _, ref := range o.Owners {
			for _, namespace := range []string{o.Namespace, ""} {
				key := inventory.OwnerRef(ref, namespace).Key()
				if listed := takenAt[inventory.Scope{GroupKind: key.GroupKind, Namespace: namespace}]; listed > 0 && inv.Get(key) == nil {
					knownEarlier[key] = knownEarlier[key] || resourceVersion(o.ResourceVersion) <= listed
				}
			}
		}
	}
	for key, earlier := range knownEarlier {
		if !earlier {
			inv.Doubt(key)
		}
	}
}

// resourceVersion is 0 for one that cannot be compared.
func resourceVersion(s string) uint64 {
	version, err := strconv.ParseUint(s, 10, 64)
	if err != nil {
		return 0
	}
	return version
}

var mustGatherPath = regexp.MustCompile(`/(?:namespaces/([^/]+)|cluster-scoped-resources)/([^/]+)/[^/]+$`)

func inMustGather(l listing) (namespace string, ok bool) {
	match := mustGatherPath.FindStringSubmatch(l.stem())
	if match == nil || l.array {
		return "", false
	}
	return match[1], match[2] == l.kind.Group || (match[2] == "core" && l.kind.Group == "")
}

var supportBundlePath = regexp.MustCompile(`/cluster-resources/(custom-resources/)?[^/]+(?:/([^/]+))?$`)

func inSupportBundle(l listing) (namespace string, ok bool) {
	match := supportBundlePath.FindStringSubmatch(l.stem())
	// A bundle that is limited to some namespaces lists only those.
	if match == nil || l.kind == namespaceKind {
		return "", false
	}
	return match[2], !l.array || match[1] != ""
}

// clusterInfoList is one of the lists that kubectl cluster-info dump writes for each namespace.
type clusterInfoList struct {
	file string
	kind schema.GroupKind
}

var (
	namespaceKind    = schema.GroupKind{Kind: "Namespace"}
	nodeKind         = schema.GroupKind{Kind: "Node"}
	clusterInfoLists = []clusterInfoList{
		{"events", schema.GroupKind{Kind: "Event"}},
		{"replication-controllers", schema.GroupKind{Kind: "ReplicationController"}},
		{"services", schema.GroupKind{Kind: "Service"}},
		{"daemonsets", schema.GroupKind{Group: "apps", Kind: "DaemonSet"}},
		{"deployments", schema.GroupKind{Group: "apps", Kind: "Deployment"}},
		{"replicasets", schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}},
		{"pods", schema.GroupKind{Kind: "Pod"}},
	}
)

// clusterInfoStreams knows a stream by its order: the nodes, then seven lists for each
// namespace. Only their items tell which namespace that is.
func clusterInfoStreams(listings []listing, prove func(listing, string)) {
	for i, nodes := range listings {
		if nodes.kind != nodeKind || nodes.array {
			continue
		}
		for group := range slices.Chunk(listings[i+1:], len(clusterInfoLists)) {
			if !slices.EqualFunc(group, clusterInfoLists, func(l listing, want clusterInfoList) bool {
				return l.kind == want.kind && l.path == nodes.path && !l.array
			}) {
				break
			}
			prove(nodes, "")
			if filled := slices.IndexFunc(group, func(l listing) bool { return l.namespace != "" }); filled >= 0 {
				proveTogether(group, group[filled].namespace, prove)
			}
		}
	}
}

// clusterInfoFolders knows a namespace's folder by its having all seven files.
func clusterInfoFolders(listings []listing, prove func(listing, string)) {
	byStem := map[string]listing{}
	for _, l := range listings {
		if !l.array {
			byStem[l.stem()] = l
		}
	}
	for _, first := range listings {
		folder, file := path.Split(first.stem())
		if file != clusterInfoLists[0].file {
			continue
		}
		var group []listing
		for _, want := range clusterInfoLists {
			if l := byStem[folder+want.file]; l.kind == want.kind {
				group = append(group, l)
			}
		}
		if len(group) < len(clusterInfoLists) {
			continue
		}
		proveTogether(group, path.Base(folder), prove)
		if nodes := byStem[path.Join(folder, "..", "nodes")]; nodes.kind == nodeKind {
			prove(nodes, "")
		}
	}
}

// proveTogether trusts the empty lists of a group only if the others agree on the namespace.
func proveTogether(group []listing, namespace string, prove func(listing, string)) {
	if !slices.ContainsFunc(group, func(l listing) bool { return !l.fits(namespace) }) {
		for _, l := range group {
			prove(l, namespace)
		}
	}
}
