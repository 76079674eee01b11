package inventory

import (
	"encoding/json"
	"slices"
)

// StoredDetail is one Detail of one object.
type StoredDetail struct {
	Name  string
	Value DetailValue
}

// DetailValue can be had as JSON, so that a snapshot carries it without knowing its type.
type DetailValue interface{ JSON() []byte }

// Encoded is a value that is held as JSON.
type Encoded []byte

// JSON implements DetailValue.
func (e Encoded) JSON() []byte { return e }

// decoded is a value that is held as its rules read it.
type decoded[T any] struct{ value T }

func (d decoded[T]) JSON() []byte {
	encoded, _ := json.Marshal(d.value) // details are plain data, which always encodes
	return encoded
}

// Details are what was collected of one object's body, and never change. Most objects have none, which is nil.
type Details struct{ stored []StoredDetail }

// All lists the details. Do not change the slice.
func (d *Details) All() []StoredDetail {
	if d == nil {
		return nil
	}
	return d.stored
}

// Get returns the detail of that name, or nil.
func (d *Details) Get(name string) DetailValue {
	for _, stored := range d.All() {
		if stored.Name == name {
			return stored.Value
		}
	}
	return nil
}

// With returns a copy that has the detail, in place of any other of its name.
func (d *Details) With(name string, value DetailValue) *Details {
	others := slices.DeleteFunc(slices.Clone(d.All()), func(stored StoredDetail) bool { return stored.Name == name })
	return &Details{append(others, StoredDetail{name, value})}
}

// Equal reports whether both hold the same details, in the same order.
func (d *Details) Equal(other *Details) bool {
	return slices.EqualFunc(d.All(), other.All(), func(a, b StoredDetail) bool {
		return a.Name == b.Name && slices.Equal(a.Value.JSON(), b.Value.JSON())
	})
}
