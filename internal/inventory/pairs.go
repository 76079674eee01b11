package inventory

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
)

// Pairs holds labels or annotations in far less memory than a map, and never
// changes. A label selector matches it directly. Its zero value is empty.
type Pairs struct{ packed *packedPairs }

// packedPairs keeps the keys apart, since objects whose values differ still have those in common.
// Each field is a run of strings, each after its length.
type packedPairs struct{ keys, values string }

// PairsOf converts a map.
func PairsOf(values map[string]string) Pairs {
	if len(values) == 0 {
		return Pairs{}
	}
	var draft pairsDraft
	draft.addAll(values)
	return Pairs{&packedPairs{string(draft.keys), string(draft.values)}}
}

// Empty reports whether there are no pairs.
func (p Pairs) Empty() bool { return p.packed == nil }

// All ranges over the keys and values.
func (p Pairs) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if p.Empty() {
			return
		}
		for rest := *p.packed; rest.keys != ""; {
			if !yield(takeString(&rest.keys), takeString(&rest.values)) {
				return
			}
		}
	}
}

func takeString(run *string) string {
	length, start := binary.Uvarint([]byte((*run)[:min(len(*run), binary.MaxVarintLen64)]))
	end := start + int(length)
	first := (*run)[start:end]
	*run = (*run)[end:]
	return first
}

// Lookup returns the key's value and whether it is present.
func (p Pairs) Lookup(key string) (string, bool) {
	for known, value := range p.All() {
		if known == key {
			return value, true
		}
	}
	return "", false
}

// Has reports whether the key is present, whatever its value.
func (p Pairs) Has(key string) bool {
	_, present := p.Lookup(key)
	return present
}

// Get returns the key's value, or "".
func (p Pairs) Get(key string) string {
	value, _ := p.Lookup(key)
	return value
}

// With returns a copy in which the key has that value.
func (p Pairs) With(key, value string) Pairs {
	values := maps.Collect(p.All())
	values[key] = value
	return PairsOf(values)
}

// Map converts back to a map; nil if there are no pairs.
func (p Pairs) Map() map[string]string {
	if p.Empty() {
		return nil
	}
	return maps.Collect(p.All())
}

// Equal reports whether both hold the same pairs.
func (p Pairs) Equal(other Pairs) bool { return maps.Equal(p.Map(), other.Map()) }

type pairsDraft struct{ keys, values []byte }

func appendString[S string | []byte](run []byte, s S) []byte {
	return append(binary.AppendUvarint(run, uint64(len(s))), s...)
}

func (d *pairsDraft) addAll(values map[string]string) {
	keys := make([]string, 0, 16) // on the stack
	for key := range values {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		d.keys, d.values = appendString(d.keys, key), appendString(d.values, values[key])
	}
}

// Packer makes a reader's Pairs, which share what they have in common with recent
// ones, as Strings do. Its zero value is ready for one goroutine.
type Packer struct {
	draft  pairsDraft
	keys   Strings
	recent [128]*packedPairs
}

// Add adds a pair to the next Pack, which must not have that key yet.
func (p *Packer) Add(key, value []byte) {
	p.draft.keys, p.draft.values = appendString(p.draft.keys, key), appendString(p.draft.values, value)
}

// Pack returns the pairs that were added since the last call.
func (p *Packer) Pack() Pairs {
	keys, values := p.draft.keys, p.draft.values
	if len(keys) == 0 {
		return Pairs{}
	}
	p.draft = pairsDraft{keys[:0], values[:0]}
	known := &p.recent[maphash.Bytes(indexSeed, values)%uint64(len(p.recent))]
	if *known == nil || (*known).values != string(values) || (*known).keys != string(keys) {
		*known = &packedPairs{p.keys.Of(keys), string(values)}
	}
	return Pairs{*known}
}

// PackMap is PairsOf, with sharing.
func (p *Packer) PackMap(values map[string]string) Pairs {
	p.draft.addAll(values)
	return p.Pack()
}
