package inventory

import (
	"hash/maphash"
	"iter"
	"math/bits"

	"k8s.io/apimachinery/pkg/types"
)

// indexKey is something by which an object is found, and which the object itself holds.
type indexKey interface {
	hash() uint32
	finds(*Object) bool
}

var indexSeed = maphash.MakeSeed()

type uidKey types.UID

func (k uidKey) hash() uint32         { return uint32(maphash.String(indexSeed, string(k))) }
func (k uidKey) finds(o *Object) bool { return o.UID == types.UID(k) }

type name struct{ namespace, name string }

func (k name) hash() uint32 {
	return uint32(maphash.String(indexSeed, k.namespace)*31 + maphash.String(indexSeed, k.name))
}
func (k name) finds(o *Object) bool { return o.Name == k.name && o.Namespace == k.namespace }

// index is a hash table with linear probing. It stores no keys, so it takes a third of
// a map's memory; as maps, the indexes were a fifth of an inventory. A nil one is empty.
type index[K indexKey] struct {
	objects []*Object // nil where a slot is free; the length is a power of two
	hashes  []uint32
	count   int
}

// slot is where the key is or, if it is absent, would go.
func (x *index[K]) slot(key K, hash uint32) int {
	mask := len(x.objects) - 1
	i := int(hash) & mask
	for x.objects[i] != nil && (x.hashes[i] != hash || !key.finds(x.objects[i])) {
		i = (i + 1) & mask
	}
	return i
}

func (x *index[K]) len() int {
	if x == nil {
		return 0
	}
	return x.count
}

func (x *index[K]) get(key K) *Object {
	if x.len() == 0 {
		return nil
	}
	return x.objects[x.slot(key, key.hash())]
}

// set makes the key find o, which must hold it.
func (x *index[K]) set(key K, o *Object) {
	x.grow(1)
	hash := key.hash()
	i := x.slot(key, hash)
	if x.objects[i] == nil {
		x.count++
	}
	x.objects[i], x.hashes[i] = o, hash
}

// getOrSet returns what the key finds. If that is nothing, the key finds o from now on.
func (x *index[K]) getOrSet(key K, o *Object) *Object {
	x.grow(1)
	hash := key.hash()
	i := x.slot(key, hash)
	known := x.objects[i]
	if known == nil {
		x.objects[i], x.hashes[i] = o, hash
		x.count++
	}
	return known
}

// grow makes room for n more objects, with a fifth of the slots left free.
func (x *index[K]) grow(n int) {
	if needed := (x.count+n)*5/4 + 1; needed > len(x.objects) {
		x.rebuild(1<<bits.Len(uint(needed-1)), nil)
	}
}

// remove forgets those objects, in one pass over all slots.
func (x *index[K]) remove(gone map[*Object]bool) {
	for o := range x.all() {
		if gone[o] {
			x.rebuild(len(x.objects), gone)
			return
		}
	}
}

func (x *index[K]) rebuild(size int, without map[*Object]bool) {
	old := *x
	*x = index[K]{objects: make([]*Object, size), hashes: make([]uint32, size)}
	for from, o := range old.objects {
		if o == nil || without[o] {
			continue
		}
		to := int(old.hashes[from]) & (size - 1)
		for x.objects[to] != nil {
			to = (to + 1) & (size - 1)
		}
		x.objects[to], x.hashes[to] = o, old.hashes[from]
		x.count++
	}
}

func (x *index[K]) all() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		if x == nil {
			return
		}
		for _, o := range x.objects {
			if o != nil && !yield(o) {
				return
			}
		}
	}
}
