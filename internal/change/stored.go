package change

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// stored is an object as the server returned it.
type stored struct {
	storedMeta `json:"metadata"`
	body       json.RawMessage
}

// storedMeta is all that is decoded of the answer to each write.
type storedMeta struct {
	UID               types.UID      `json:"uid"`
	ResourceVersion   string         `json:"resourceVersion"`
	DeletionTimestamp *metav1.Time   `json:"deletionTimestamp"`
	ManagedFields     []fieldsWriter `json:"managedFields"`
}

type fieldsWriter struct {
	Manager     string `json:"manager"`
	Subresource string `json:"subresource"`
}

// asClientGo accepts what every other client of the server does.
var asClientGo = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func parseStored(body []byte) (*stored, error) {
	s := &stored{body: body}
	if err := jsonv2.Unmarshal(body, s, asClientGo); err != nil {
		return nil, fmt.Errorf("the server's answer is not an object: %w", err)
	}
	return s, nil
}

// field returns the value at the path, or nil, and how many steps of the path exist.
func (s *stored) field(path []string) (value json.RawMessage, depth int) {
	found := jsontext.Value(s.body)
	for i, key := range path {
		if found = member(found, key); found == nil || found.Kind() == 'n' {
			return nil, i
		}
	}
	return json.RawMessage(found), len(path)
}

// member is the map's value for that key, the list's item at that index, or nil.
func member(parent jsontext.Value, key string) jsontext.Value {
	if parent.Kind() == '[' {
		var items []jsontext.Value
		index, err := strconv.Atoi(key)
		if err != nil || jsonv2.Unmarshal(parent, &items, asClientGo) != nil || index < 0 || index >= len(items) {
			return nil
		}
		return items[index]
	}
	var fields map[string]jsontext.Value
	if jsonv2.Unmarshal(parent, &fields, asClientGo) != nil {
		return nil
	}
	return fields[key]
}

// isNot says why what has the object's name, perhaps nothing, is not that object.
func (s *stored) isNot(object inventory.Ref) error {
	switch {
	case s == nil:
		return skip("it no longer exists")
	case s.UID != object.UID:
		return skip("it was deleted and created again, with UID %s", s.UID)
	default:
		return nil
	}
}

// manifest is the object less what the server sets, and less the metadata fields named.
func (s *stored) manifest(without ...string) (json.RawMessage, error) {
	var object map[string]any
	if err := utiljson.Unmarshal(s.body, &object); err != nil {
		return nil, err
	}
	delete(object, "status")
	for _, field := range append(without, "uid", "resourceVersion", "generation", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink") {
		unstructured.RemoveNestedField(object, "metadata", field)
	}
	return json.Marshal(object)
}

// contentHash ignores what controllers add to an object that nobody has edited.
func (s *stored) contentHash() (string, error) {
	manifest, err := s.manifest("finalizers")
	return hash(manifest), err
}

// writtenOnlyByUs reports whether no other client has set a field outside the status.
func (s *stored) writtenOnlyByUs() bool {
	return len(s.ManagedFields) > 0 && !slices.ContainsFunc(s.ManagedFields, func(entry fieldsWriter) bool {
		return entry.Manager != fieldManager && entry.Subresource == ""
	})
}

// data reads one value of a Secret or ConfigMap.
func (s *stored) data(object inventory.Ref, key string) (value []byte, present bool) {
	raw, _ := s.field([]string{"data", key})
	if plan.IsSecret(object) {
		err := json.Unmarshal(raw, &value)
		return value, err == nil
	}
	var text string
	err := json.Unmarshal(raw, &text)
	return []byte(text), err == nil
}

func hash(value []byte) string {
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:])
}
