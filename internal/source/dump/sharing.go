package dump

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// records makes objects that share what they have in common.
type records struct {
	strings    inventory.Strings
	pairs      inventory.Packer
	labelMap   map[string]string // reused
	flags      map[bool]*bool
	types      map[typeMeta]*schema.GroupVersionKind
	owners     decodedOnce[[]metav1.OwnerReference]
	finalizers decodedOnce[[]string]
	labels     decodedOnce[inventory.Pairs]
	details    decodedOnce[*inventory.Details]
}

func newRecords() *records {
	return &records{
		flags: map[bool]*bool{false: new(false), true: new(true)}, types: map[typeMeta]*schema.GroupVersionKind{},
	}
}

// decodedOnce remembers what JSON lately decoded to, by 128 bits of a randomly seeded hash: the text would cost more
// than it saves. So would remembering all of it, since objects that have something in common are mostly neighbours.
type decodedOnce[T any] [1024]struct {
	hash  [2]uint64
	value T
}

var hashSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (d *decodedOnce[T]) get(text jsontext.Value, decode func(jsontext.Value) (T, error)) (value T, err error) {
	if len(text) == 0 {
		return value, nil
	}
	hash := [2]uint64{maphash.Bytes(hashSeeds[0], text), maphash.Bytes(hashSeeds[1], text)}
	known := &d[hash[0]%uint64(len(d))]
	if known.hash == hash {
		return known.value, nil
	}
	if value, err = decode(text); err == nil {
		known.hash, known.value = hash, value
	}
	return value, err
}

func (r *records) shared(s string) string { return r.strings.Of([]byte(s)) }

func (r *records) decodeOwners(value jsontext.Value) (owners []metav1.OwnerReference, err error) {
	if err := decodeField("metadata.ownerReferences", value, &owners); err != nil || len(owners) == 0 {
		return nil, err
	}
	for i := range owners {
		ref := &owners[i]
		ref.APIVersion, ref.Kind, ref.Name = r.shared(ref.APIVersion), r.shared(ref.Kind), r.shared(ref.Name)
		for _, flag := range []**bool{&ref.Controller, &ref.BlockOwnerDeletion} {
			if *flag != nil {
				*flag = r.flags[**flag]
			}
		}
	}
	return slices.Clip(owners), nil
}

func decodeFinalizers(value jsontext.Value) (finalizers []string, err error) {
	if err := decodeField("metadata.finalizers", value, &finalizers); err != nil || len(finalizers) == 0 {
		return nil, err
	}
	return slices.Clip(finalizers), nil
}

func (r *records) decodeLabels(value jsontext.Value) (inventory.Pairs, error) {
	clear(r.labelMap)
	err := decodeField("metadata.labels", value, &r.labelMap)
	return r.pairs.PackMap(r.labelMap), err
}

func (r *records) kind(t typeMeta) (*schema.GroupVersionKind, error) {
	if known := r.types[t]; known != nil {
		return known, nil
	}
	version, err := schema.ParseGroupVersion(t.APIVersion)
	if err != nil || version.Version == "" {
		return nil, errors.New("apiVersion must be VERSION or GROUP/VERSION")
	}
	r.types[t] = new(version.WithKind(t.Kind))
	return r.types[t], nil
}
