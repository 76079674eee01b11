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
}

func newRecords() *records {
	return &records{
		flags: map[bool]*bool{false: new(false), true: new(true)}, types: map[typeMeta]*schema.GroupVersionKind{},
		owners: decodedOnce[[]metav1.OwnerReference]{}, finalizers: decodedOnce[[]string]{}, labels: decodedOnce[inventory.Pairs]{},
	}
}

// decodedOnce remembers what JSON decoded to, by 128 bits of a randomly seeded hash: the text would cost more than it saves.
type decodedOnce[T any] map[[2]uint64]T

var hashSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (d decodedOnce[T]) get(value jsontext.Value, decode func(jsontext.Value) (T, error)) (T, error) {
	key := [2]uint64{maphash.Bytes(hashSeeds[0], value), maphash.Bytes(hashSeeds[1], value)}
	known, ok := d[key]
	if ok || len(value) == 0 {
		return known, nil
	}
	known, err := decode(value)
	if err == nil {
		d[key] = known
	}
	return known, err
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
