package controller

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// LastApplied is the manifest in an object's annotation, or nil. It can hold a Secret's values, so no detail may keep it.
func LastApplied(body []byte) []byte {
	var object struct {
		Metadata struct{ Annotations map[string]string }
	}
	_ = inventory.Decode(body, &object) // what cannot be read has none
	return []byte(object.Metadata.Annotations[inventory.LastApplied])
}

// FieldManager is an entry of an object's managed fields.
type FieldManager struct {
	Manager, Operation, Subresource string
	FieldsV1                        json.RawMessage
	Time                            time.Time
}

// FieldManagersOf reads them from an object's JSON. kubectl get leaves them out.
func FieldManagersOf(body []byte) []FieldManager {
	var object struct {
		Metadata struct{ ManagedFields []FieldManager }
	}
	_ = inventory.Decode(body, &object) // what cannot be read has none
	return object.Metadata.ManagedFields
}

// OwnedSpec is the part of an object's Spec that only some managers have set, and that their server-side apply resets by leaving it out.
func OwnedSpec(body []byte, managers []FieldManager, isOwn func(FieldManager) bool) (Spec, error) {
	var own, others []json.RawMessage
	for _, entry := range managers {
		if entry.Subresource == "" && isOwn(entry) {
			own = append(own, entry.FieldsV1)
		} else {
			others = append(others, entry.FieldsV1)
		}
	}
	if len(own) == 0 {
		return Spec{}, nil
	}
	return SpecOf(solelyOwned(body, own, others, 3))
}

// OwnedFields are the immutable fields that only some managers have set.
func (i Immutable) OwnedFields(managers []FieldManager, isOwn func(FieldManager) bool) (owned []string) {
	for _, field := range allImmutableFields {
		if !i.has(field) {
			continue
		}
		setters := slices.DeleteFunc(slices.Clone(managers), func(m FieldManager) bool {
			set := m.FieldsV1
			for name := range strings.SplitSeq(field, ".") {
				set = fieldsOf(set)["f:"+name]
			}
			return set == nil
		})
		if len(setters) > 0 && !slices.ContainsFunc(setters, func(m FieldManager) bool { return !isOwn(m) }) {
			owned = append(owned, field)
		}
	}
	return owned
}

var allImmutableFields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(immutableFields))...))))

// fields is one level of a JSON object.
type fields map[string]json.RawMessage

func fieldsOf(value json.RawMessage) (f fields) {
	_ = inventory.Decode(value, &f) // what is no object has none
	return f
}

// solelyOwned is the part of a value, down to some depth, that is in one of those field sets and in none of the others.
func solelyOwned(value json.RawMessage, own, others []json.RawMessage, depth int) json.RawMessage {
	children := fieldsOf(value)
	switch {
	case len(own) == 0 || children == nil && len(others) > 0 || children != nil && depth == 0:
		return nil
	case children == nil:
		return value
	}
	under := func(sets []json.RawMessage) map[string][]json.RawMessage {
		byName := map[string][]json.RawMessage{}
		for _, set := range sets {
			for name, child := range fieldsOf(set) {
				byName[name] = append(byName[name], child)
			}
		}
		return byName
	}
	ownUnder, othersUnder, kept := under(own), under(others), fields{}
	for name, child := range children {
		if part := solelyOwned(child, ownUnder["f:"+name], othersUnder["f:"+name], depth-1); part != nil {
			kept[name] = part
		}
	}
	encoded, _ := json.Marshal(kept) // it was decoded from JSON
	return encoded
}
