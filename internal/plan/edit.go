package plan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Edit sets one field, provided that it still has its old value. Its values
// are shown and journalled, unless it is Sensitive.
type Edit struct {
	// Path leads from the object's root to a key of a map: {"metadata", "labels", "app"}. On the
	// way it may pass through an item that a list has, by its index: {"webhooks", "0", "failurePolicy"}.
	Path []string `json:"path"`
	// Old and New are nil where the field is absent.
	Old json.RawMessage `json:"old,omitempty"`
	New json.RawMessage `json:"new,omitempty"`
	// Sensitive keeps both values out of diffs and reports, and has a hash of New
	// journalled in their place. So only an edit that adds a field can be undone.
	Sensitive bool `json:"sensitive,omitempty"`
	// NoParent guesses that the map which holds the field is absent too. A wrong
	// guess costs a second request, and nothing else.
	NoParent bool `json:"-"`
}

// Rewrite replaces one sensitive value under a Secret's or ConfigMap's data. No
// diff, journal or report holds either text. The old one is kept in the same
// object under a second key, from which undo restores it; but not if the change
// is Irreversible, which suits a value too large to hold twice.
type Rewrite struct {
	// Key is the key under data: "release".
	Key string
	// Summary is shown in place of a diff: "take Service shop/web out of the manifest".
	Summary string
	// Transform gets the value, without a Secret's own base64, just before the
	// write. Its error is shown, so must not quote the value.
	Transform func(old []byte) ([]byte, error)
	// From is undo's, in place of Transform: the second key, whose value moves back.
	From string
}

var (
	ownersPath     = []string{"metadata", "ownerReferences"}
	finalizersPath = []string{"metadata", "finalizers"}
)

// Owners decodes an edit of the owner references; ok is false for any other edit.
func (e Edit) Owners() (before, after []metav1.OwnerReference, ok bool) {
	if !slices.Equal(e.Path, ownersPath) {
		return nil, nil, false
	}
	ok = (e.Old == nil || jsonv2.Unmarshal(e.Old, &before, lenient) == nil) && (e.New == nil || jsonv2.Unmarshal(e.New, &after, lenient) == nil)
	return before, after, ok
}

// Inverse is the edit that takes this one back.
func (e Edit) Inverse() Edit {
	return Edit{Path: e.Path, Old: e.New, New: e.Old, Sensitive: e.Sensitive}
}

var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Equal compares two JSON values, of which nil is the absent one.
func Equal(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var x, y any
	return jsonv2.Unmarshal(a, &x, lenient) == nil && jsonv2.Unmarshal(b, &y, lenient) == nil && reflect.DeepEqual(x, y)
}

// SetField replaces any field. Give the old value exactly as the server holds it.
func (c *Change) SetField(path []string, old, value json.RawMessage) *Change {
	return c.edit(Edit{Path: path, Old: old, New: value})
}

// SetOwners replaces the owner references.
func (c *Change) SetOwners(owners []metav1.OwnerReference) *Change {
	return c.SetField(ownersPath, list(c.read.Owners), list(owners))
}

// RemoveFinalizer takes off one finalizer, which cannot be undone.
func (c *Change) RemoveFinalizer(name string) *Change {
	if !c.read.HasFinalizer(name) {
		return c
	}
	left := slices.Clone(c.read.Finalizers)
	if i := c.editOf(finalizersPath); i >= 0 {
		left = nil
		_ = json.Unmarshal(c.Edits[i].New, &left) // absent, or a list written below
	}
	left = slices.DeleteFunc(left, func(finalizer string) bool { return finalizer == name })
	c.Irreversible = "a finalizer cannot be put back on an object that is being deleted"
	return c.SetField(finalizersPath, list(c.read.Finalizers), list(left))
}

// SetLabel adds or changes a label. Its value may be empty.
func (c *Change) SetLabel(key, value string) *Change {
	return c.editPair("labels", c.read.Labels, key, lookup(c.read.Labels, key), &value)
}

// RemoveLabel takes a label off.
func (c *Change) RemoveLabel(key string) *Change {
	return c.editPair("labels", c.read.Labels, key, lookup(c.read.Labels, key), nil)
}

// SetAnnotation adds or changes an annotation. One that the inventory does not
// keep is taken to be absent: otherwise use EditAnnotation.
func (c *Change) SetAnnotation(key, value string) *Change {
	return c.EditAnnotation(key, lookup(c.read.Annotations, key), &value)
}

// RemoveAnnotation takes off an annotation that the inventory keeps.
func (c *Change) RemoveAnnotation(key string) *Change {
	return c.EditAnnotation(key, lookup(c.read.Annotations, key), nil)
}

// EditAnnotation changes an annotation whose old value the caller knows; nil is absent.
func (c *Change) EditAnnotation(key string, old, value *string) *Change {
	return c.editPair("annotations", c.read.Annotations, key, old, value)
}

// SetSensitiveAnnotation is EditAnnotation for a value that must not be shown or
// journalled. Replacing one makes the whole patch irreversible.
func (c *Change) SetSensitiveAnnotation(key string, old *string, value string) *Change {
	return c.editSensitiveAnnotation(key, old, &value)
}

// RemoveSensitiveAnnotation takes such a value off, which makes the whole patch irreversible.
func (c *Change) RemoveSensitiveAnnotation(key, old string) *Change {
	return c.editSensitiveAnnotation(key, &old, nil)
}

func (c *Change) editSensitiveAnnotation(key string, old, value *string) *Change {
	c.EditAnnotation(key, old, value)
	if i := c.editOf([]string{"metadata", "annotations", key}); i >= 0 {
		c.Edits[i].Sensitive = true
		if old != nil {
			c.Irreversible = "the old value of " + key + " may hold credentials, so it is not journalled"
		}
	}
	return c
}

func (c *Change) editPair(field string, known inventory.Pairs, key string, old, value *string) *Change {
	return c.edit(Edit{
		Path: []string{"metadata", field, key}, Old: optional(old), New: optional(value),
		NoParent: known.Empty() && old == nil,
	})
}

// edit keeps one edit a field, and none that changes nothing.
func (c *Change) edit(e Edit) *Change {
	if i := c.editOf(e.Path); i >= 0 {
		c.Edits = slices.Delete(c.Edits, i, i+1)
	}
	if !Equal(e.Old, e.New) {
		c.Edits = append(c.Edits, e)
	}
	return c
}

func (c *Change) editOf(path []string) int {
	return slices.IndexFunc(c.Edits, func(e Edit) bool { return slices.Equal(e.Path, path) })
}

func lookup(pairs inventory.Pairs, key string) *string {
	if value, present := pairs.Lookup(key); present {
		return &value
	}
	return nil
}

func optional(value *string) json.RawMessage {
	if value == nil {
		return nil
	}
	encoded, _ := json.Marshal(*value) // a string always encodes
	return encoded
}

// list encodes an empty list as absent, which is how the server stores it.
func list[T string | metav1.OwnerReference](items []T) json.RawMessage {
	if len(items) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(items) // both types always encode
	return encoded
}
