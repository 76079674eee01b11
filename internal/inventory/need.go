package inventory

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Need tells a reader which objects' bodies a rule needs, and how to reduce them.
type Need struct {
	// Name is stored in snapshots: give a detail a new name when its meaning changes.
	Name  string
	Kinds []schema.GroupKind
	// AnyKind has a dump give it for every object. A cluster is still asked only for Kinds.
	AnyKind bool
	// Selector, if set, narrows the objects by label.
	Selector labels.Selector
	// Filter, if set, narrows them by their other metadata.
	Filter func(*Object) bool
	// Wanted, if set, spares a live reader from fetching bodies that no rule will
	// read. It is called once all metadata is in. A dump reader ignores it.
	Wanted func(inv *Inventory) func(*Object) bool
	// WantedWith, if set, is the first of several needs that have one Wanted, which a reader works out once.
	WantedWith *Need

	reduce     func(o *Object, body []byte) (json.RawMessage, error)
	reduceData func(Data) DetailValue
}

// Data is the data of a Secret or a ConfigMap, without a Secret's base64.
type Data map[string][]byte

// Applies reports whether the object is of the need's kinds and labels.
func (n Need) Applies(o *Object) bool {
	return (n.AnyKind || slices.Contains(n.Kinds, o.GroupKind())) && (n.Selector == nil || n.Selector.Matches(o.Labels)) && (n.Filter == nil || n.Filter(o))
}

// Collect reduces the object's whole body, as JSON, and stores the result on it.
func (n Need) Collect(o *Object, body []byte) error {
	value, err := n.reduce(o, body)
	if err != nil {
		return fmt.Errorf("reading %s of %s: %w", n.Name, o, err)
	}
	o.Details = o.Details.With(n.Name, Encoded(value))
	return nil
}

// ReadsOnlyData reports whether CollectData can stand in for Collect.
func (n Need) ReadsOnlyData() bool { return n.reduceData != nil }

// CollectData is Collect for a reader that has the data without the JSON around it. It keeps none of the bytes.
func (n Need) CollectData(o *Object, data Data) {
	o.Details = o.Details.With(n.Name, n.reduceData(data))
}

// Detail is a typed extract of the bodies of a few kinds. It reaches snapshots,
// so it must hold no secret value.
type Detail[T any] struct{ Need }

// NewDetail declares a detail that extract makes from an object's JSON.
func NewDetail[T any](need Need, extract func(body []byte) (T, error)) Detail[T] {
	need.reduce = func(_ *Object, body []byte) (json.RawMessage, error) {
		value, err := extract(body)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	return Detail[T]{need}
}

// NewEncodedDetail is NewDetail for one that depends on the object's record too, and that reduce writes as JSON itself.
func NewEncodedDetail[T any](need Need, reduce func(o *Object, body []byte) (json.RawMessage, error)) Detail[T] {
	need.reduce = reduce
	return Detail[T]{need}
}

// OrFromData gives a detail of Secrets or ConfigMaps a second way to the same value, which spares decoding JSON.
func (d Detail[T]) OrFromData(extract func(Data) T) Detail[T] {
	d.reduceData = func(data Data) DetailValue { return decoded[T]{extract(data)} }
	return d
}

// Fields is the extract function of a detail whose type mirrors a part of the body.
func Fields[T any](body []byte) (T, error) {
	var value T
	err := Decode(body, &value)
	return value, err
}

// Decode is encoding/json's Unmarshal at a third of the cost: it makes one pass where that takes two.
func Decode[T any](body []byte, into *T) error { return jsonv2.Unmarshal(body, into, inOnePass) }

var inOnePass = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Of returns the object's detail, which must not be changed. If it was not collected, the caller has a gap: see Missing.
func (d Detail[T]) Of(o *Object) (value T, collected bool) {
	switch stored := o.Details.Get(d.Name).(type) {
	case nil:
		return value, false
	case decoded[T]:
		return stored.value, true
	default:
		err := Decode(stored.JSON(), &value)
		return value, err == nil
	}
}

// Set replaces the object's detail.
func (d Detail[T]) Set(o *Object, value T) { o.Details = o.Details.With(d.Name, decoded[T]{value}) }

// Missing is the gap left by an object whose detail was not collected.
func (n Need) Missing(inv *Inventory, o *Object) Gap {
	return Gap{
		Resource: inv.Catalog.ResourceName(o.GroupKind()), Namespace: o.Namespace,
		Reason: NotCollected, Message: "the " + n.Name + " detail was not read",
	}
}

// OnDemand are the same needs for a caller that names the objects later, in Wants. A dump still gives them all.
func OnDemand(needs []Need) []Need {
	needs = slices.Clone(needs)
	for i := range needs {
		needs[i].WantedWith, needs[i].Wanted = nil, func(*Inventory) func(*Object) bool {
			return func(*Object) bool { return false }
		}
	}
	return needs
}

// Only is the same need of fewer kinds.
func (n Need) Only(kinds ...schema.GroupKind) Need {
	n.Kinds = kinds
	return n
}

// ForKindsOf gives each need of AnyKind the kinds of those of the objects to which it applies, so that a cluster is asked for them.
func ForKindsOf(objects []*Object, needs []Need) []Need {
	needs = slices.Clone(needs)
	for i, need := range needs {
		if !need.AnyKind {
			continue
		}
		for _, o := range objects {
			if kinds := needs[i].Kinds; !slices.Contains(kinds, o.GroupKind()) && need.Applies(o) {
				needs[i].Kinds = append(slices.Clip(kinds), o.GroupKind())
			}
		}
	}
	return needs
}

// MergeNeeds makes one need, of all their kinds, of those that have one name.
func MergeNeeds(needs []Need) (merged []Need) {
	for _, need := range needs {
		at := slices.IndexFunc(merged, func(known Need) bool { return known.Name == need.Name })
		if at < 0 {
			at, merged = len(merged), append(merged, need.Only())
		}
		for _, kind := range need.Kinds {
			if !slices.Contains(merged[at].Kinds, kind) {
				merged[at].Kinds = append(merged[at].Kinds, kind)
			}
		}
	}
	return merged
}
