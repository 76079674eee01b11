// Package inventory holds what was seen of a cluster, and what could not be seen.
// Package source fills one, from a cluster or from files; code behind it cannot tell which did.
// It does no I/O, and imports only apimachinery's value types.
package inventory

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Cluster identifies the cluster that was read.
type Cluster struct {
	Context string    `json:"context,omitempty"`
	Server  string    `json:"server,omitempty"`
	UID     types.UID `json:"uid,omitempty"` // kube-system's
}

// Scope is the objects of one kind in one namespace or, with none, everywhere.
type Scope struct {
	schema.GroupKind
	Namespace string
}

// Inventory is a set of objects, with the evidence of how complete it is.
// Reading it from several goroutines is safe; changing it is not. An object that
// has been added must keep its namespace, name and UID.
type Inventory struct {
	Cluster *Cluster // nil for a dump
	// ReadAt is the "now" against which ages are judged.
	ReadAt time.Time
	// Namespace is set if only that namespace and cluster scope were read.
	Namespace string
	// Complete is the user's word that a dump lacks nothing.
	Complete bool
	Catalog  Catalog
	// Rules is nil if the user has none.
	Rules Rules

	gaps []Gap
	// unrecorded are annotations that a snapshot did not keep.
	unrecorded []string
	objects    []*Object
	byUID      index[uidKey]
	byKind     map[schema.GroupKind]*index[name]
	covered    map[Scope]bool
	doubted    map[Key]bool
}

// New returns an empty inventory, which proves nothing absent.
func New(readAt time.Time) *Inventory {
	return &Inventory{
		ReadAt:  readAt,
		byKind:  map[schema.GroupKind]*index[name]{},
		covered: map[Scope]bool{},
		doubted: map[Key]bool{},
	}
}

// Add records an object, and reports whether it is new. A UID counts once: under
// a second group it only gains a second name. Objects without a UID never merge.
// Of two objects with one name, Get finds the one added last.
func (inv *Inventory) Add(o *Object) bool {
	known := inv.addByUID(o)
	inv.names(o.GroupKind()).set(name{o.Namespace, o.Name}, cmp.Or(known, o))
	return known == nil
}

// addByUID does all of Add but the name. It returns the object that o is a second sighting of, or nil.
func (inv *Inventory) addByUID(o *Object) *Object {
	if o.UID != "" {
		// A manifest copied to another name or namespace with its UID is another object.
		if known := inv.byUID.getOrSet(uidKey(o.UID), o); known != nil && known.Namespace == o.Namespace && known.Name == o.Name {
			return known
		}
	}
	inv.objects = append(inv.objects, o)
	return nil
}

// AddLists adds a server's lists, each of one kind. It makes room first, and fills the two indexes side by side.
func (inv *Inventory) AddLists(lists [][]*Object) {
	var naming sync.WaitGroup
	naming.Go(func() {
		for _, list := range lists {
			if len(list) == 0 {
				continue
			}
			names := inv.names(list[0].GroupKind())
			names.grow(len(list))
			for _, o := range list {
				names.set(name{o.Namespace, o.Name}, o)
			}
		}
	})
	total := 0
	for _, list := range lists {
		total += len(list)
	}
	inv.objects = slices.Grow(inv.objects, total)
	inv.byUID.grow(total)
	seenBefore := map[Key]*Object{}
	for _, list := range lists {
		for _, o := range list {
			if known := inv.addByUID(o); known != nil {
				seenBefore[o.Key()] = known
			}
		}
	}
	naming.Wait()
	for key, known := range seenBefore {
		inv.names(key.GroupKind).set(name{key.Namespace, key.Name}, known)
	}
}

func (inv *Inventory) names(kind schema.GroupKind) *index[name] {
	names := inv.byKind[kind]
	if names == nil {
		names = &index[name]{}
		inv.byKind[kind] = names
	}
	return names
}

// Remove forgets the objects for which gone is true, in one pass over all of them.
func (inv *Inventory) Remove(gone func(*Object) bool) {
	removed := map[*Object]bool{}
	inv.objects = slices.DeleteFunc(inv.objects, func(o *Object) bool {
		if gone(o) {
			removed[o] = true
		}
		return removed[o]
	})
	inv.byUID.remove(removed)
	for _, names := range inv.byKind {
		names.remove(removed)
	}
}

// Objects lists every object, in the order added. Do not change the slice.
func (inv *Inventory) Objects() []*Object { return inv.objects }

// OfKind lists the objects of one kind, sorted.
func (inv *Inventory) OfKind(kind schema.GroupKind) []*Object {
	objects := slices.AppendSeq(make([]*Object, 0, inv.byKind[kind].len()), inv.EachOfKind(kind))
	slices.SortFunc(objects, CompareObjects)
	return objects
}

// EachOfKind ranges over the objects of one kind, in no order.
func (inv *Inventory) EachOfKind(kind schema.GroupKind) iter.Seq[*Object] {
	return inv.byKind[kind].all()
}

// Kinds lists the kinds of which an object was seen, in no order.
func (inv *Inventory) Kinds() []schema.GroupKind {
	kinds := make([]schema.GroupKind, 0, len(inv.byKind))
	for kind, names := range inv.byKind {
		if names.len() > 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Get finds an object by name, or returns nil. Only ProvesAbsent says that there is none.
func (inv *Inventory) Get(key Key) *Object {
	return inv.byKind[key.GroupKind].get(name{key.Namespace, key.Name})
}

// ByUID finds an object by UID, or returns nil.
func (inv *Inventory) ByUID(uid types.UID) *Object { return inv.byUID.get(uidKey(uid)) }
