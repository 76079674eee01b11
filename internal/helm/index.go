package helm

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Records is a kind that no cluster serves. An inventory covers it where the
// records of both drivers were listed by their label, apart from other Secrets.
var Records = schema.GroupKind{Group: "helm.sh", Kind: "release.v1"}

// Index is the releases of an inventory, and what each of them lists.
type Index struct {
	// Veto, if set, is asked by Repair and Transfer.
	Veto Veto

	inv      *inventory.Inventory
	releases []*Release
	byName   map[string][]*Release
	// listedBy holds each release's revisions together, oldest first.
	listedBy   map[inventory.Key][]listing
	namespaced map[schema.GroupKind]bool
}

// listing is one revision's mention of one object.
type listing struct {
	*revision
	entry *Entry
}

// NewIndex indexes the records in an inventory. It sees later changes to other objects, but not to records.
func NewIndex(inv *inventory.Inventory) *Index {
	ix := &Index{
		inv: inv, byName: map[string][]*Release{},
		listedBy: map[inventory.Key][]listing{}, namespaced: map[schema.GroupKind]bool{},
	}
	byStore := map[Store]*Release{}
	for _, o := range inv.Objects() {
		if !IsRecord(o) || inv.Get(o.Key()) != o {
			continue
		}
		store := StoreOf(o)
		release := byStore[store]
		if release == nil {
			release = &Release{ID: ID{store.Namespace, store.Name}, Store: store}
			byStore[store] = release
			ix.releases = append(ix.releases, release)
		}
		rev := newRevision(o)
		rev.release = release
		release.revisions = append(release.revisions, rev)
	}
	slices.SortFunc(ix.releases, func(a, b *Release) int {
		return cmp.Or(cmp.Compare(a.Store.Namespace, b.Store.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(b.Store.Driver.Kind, a.Store.Driver.Kind))
	})
	for _, release := range ix.releases {
		ix.add(release)
	}
	for _, namesakes := range ix.byName {
		markCopies(namesakes)
	}
	for _, release := range ix.releases {
		ix.addListings(release)
	}
	return ix
}

func (ix *Index) add(release *Release) {
	slices.SortFunc(release.revisions, func(a, b *revision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.object.Name, b.object.Name))
	})
	if read := release.newest((*revision).readable); read != nil {
		release.Namespace = cmp.Or(read.Namespace, release.Namespace)
	}
	ix.byName[release.Name] = append(ix.byName[release.Name], release)
}

func (ix *Index) addListings(release *Release) {
	for _, rev := range release.revisions {
		for i := range rev.Objects {
			key := ix.key(rev.Objects[i], release.Namespace)
			ix.listedBy[key] = append(ix.listedBy[key], listing{rev, &rev.Objects[i]})
		}
	}
}

// key is the object that an entry means, at any version. Its namespace defaults
// to the release's, and means nothing on a cluster-scoped kind.
func (ix *Index) key(entry Entry, releaseNamespace string) inventory.Key {
	kind := entry.groupKind()
	if !ix.isNamespaced(kind) {
		return inventory.Key{GroupKind: kind, Name: entry.Name}
	}
	return inventory.Key{GroupKind: kind, Namespace: cmp.Or(entry.Namespace, releaseNamespace), Name: entry.Name}
}

// isNamespaced judges a kind that a dump does not describe by the objects that it holds.
func (ix *Index) isNamespaced(kind schema.GroupKind) bool {
	namespaced, known := ix.namespaced[kind]
	if !known {
		if resource := ix.inv.Catalog.Resource(kind); resource != nil {
			namespaced = resource.Namespaced
		} else {
			objects := ix.inv.OfKind(kind)
			namespaced = len(objects) == 0 || objects[len(objects)-1].Namespace != ""
		}
		ix.namespaced[kind] = namespaced
	}
	return namespaced
}

// ref names a listed object, which need not exist.
func (ix *Index) ref(key inventory.Key, entry Entry) inventory.Ref {
	if o := ix.inv.Get(key); o != nil {
		return o.Ref()
	}
	return inventory.Ref{APIVersion: entry.APIVersion, Kind: entry.Kind, Namespace: key.Namespace, Name: key.Name}
}

// claim is all the mentions of one object by one release, oldest first.
type claim []listing

func (c claim) release() *Release { return c[0].release }

func (c claim) in(rev *revision) *Entry {
	if i := slices.IndexFunc(c, func(l listing) bool { return l.revision == rev }); i >= 0 {
		return c[i].entry
	}
	return nil
}

func (c claim) current() bool {
	return slices.ContainsFunc(c, func(l listing) bool { return l.current() })
}

func (ix *Index) claims(key inventory.Key) []claim {
	var claims []claim
	for rest := ix.listedBy[key]; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].release == rest[0].release {
			n++
		}
		claims, rest = append(claims, rest[:n]), rest[n:]
	}
	return claims
}

// rivals are the claims on an object by releases other than that one.
func (ix *Index) rivals(key inventory.Key, id ID) []claim {
	return slices.DeleteFunc(ix.claims(key), func(c claim) bool { return c.release().ID == id })
}

// rivalsNow names the other releases whose current revisions list the object, and returns the first.
func (ix *Index) rivalsNow(key inventory.Key, self ID) (first ID, names []string) {
	for _, rival := range ix.rivals(key, self) {
		if rival.current() {
			first, names = cmp.Or(first, rival.release().ID), append(names, rival.release().String())
		}
	}
	return first, names
}

// listsNow reports whether a current revision of that release lists the object.
func (ix *Index) listsNow(id ID, key inventory.Key) bool {
	return slices.ContainsFunc(ix.listedBy[key], func(l listing) bool { return l.release.ID == id && l.current() })
}

// named returns the release that the object names in its own right. Controllers
// copy annotations to children, and old ReplicaSets keep their copy for good.
func (ix *Index) named(o *inventory.Object) (ID, bool) {
	id, names := ix.annotated(o)
	if !names || len(o.Owners) == 0 ||
		slices.ContainsFunc(ix.listedBy[o.Key()], func(l listing) bool { return l.release.ID == id }) {
		return id, names
	}
	if o.Type.Group == "apps" && (o.Type.Kind == "ReplicaSet" || o.Type.Kind == "ControllerRevision") {
		return ID{}, false
	}
	for _, ref := range o.Owners {
		if owner := ix.inv.ByUID(ref.UID); owner != nil {
			if parents, _ := ix.annotated(owner); parents == id {
				return ID{}, false
			}
		}
	}
	return id, true
}

// mayBeRecorded reports whether any record that was seen could be that release's.
// Only its body says which namespace a record is for.
func (ix *Index) mayBeRecorded(id ID) bool {
	return slices.ContainsFunc(ix.byName[id.Name], func(r *Release) bool {
		return r.Namespace == id.Namespace || r.newest((*revision).readable) == nil
	})
}

// ListedRecords reports whether every record in the namespace, or with none in the cluster, was seen.
func ListedRecords(inv *inventory.Inventory, namespace string) bool {
	covers := func(kind schema.GroupKind) bool {
		return inv.Covers(inventory.Scope{GroupKind: kind, Namespace: namespace})
	}
	return covers(Records) || covers(graph.Secret) && covers(graph.ConfigMap)
}

// unseen is the gap left by not having seen a kind. If the reader has said why
// already, it is the reader's own gap, so that a report holds it once.
func (ix *Index) unseen(kind schema.GroupKind, namespace, message string) inventory.Gap {
	resource := ix.inv.Catalog.ResourceName(kind)
	for _, gap := range ix.inv.Gaps() {
		if (gap.Resource == resource || gap.Resource == "*."+kind.Group) && (gap.Namespace == "" || gap.Namespace == namespace) {
			return gap
		}
	}
	gap := inventory.Gap{Resource: resource, Namespace: namespace, Reason: inventory.NotCollected, Message: message}
	if ix.inv.Cluster == nil {
		gap.Reason = inventory.NotInDump
	}
	return gap
}

// unlistedRecords are the gaps left by not having seen every record in the cluster.
func (ix *Index) unlistedRecords(message string) []inventory.Gap {
	var gaps []inventory.Gap
	for _, driver := range Drivers {
		if !ListedRecords(ix.inv, "") && !ix.inv.Covers(inventory.Scope{GroupKind: driver}) {
			gaps = append(gaps, ix.unseen(driver, "", message))
		}
	}
	return gaps
}

// unread is the gap left by a record whose manifest is not known.
func (ix *Index) unread(rev *revision) inventory.Gap {
	gap := secretRecord.Missing(ix.inv, rev.object)
	if rev.collected {
		gap.Message = "a record of Helm release " + rev.release.String() + " cannot be decoded: " + rev.Problem
	}
	return gap
}
