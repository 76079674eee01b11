package declared

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// field is a part of an object that a rule names.
type field struct {
	path []string
	// presence says that the rule asks only whether it is there.
	presence bool
}

var annotationsPath = []string{"metadata", "annotations"}

// parsePath reads a path such as spec.cluster.name. The key of a label or an annotation has dots of its own.
func parsePath(path string) field {
	if strings.HasPrefix(path, "metadata.annotations.") || strings.HasPrefix(path, "metadata.labels.") {
		return field{path: strings.SplitN(path, ".", 3)}
	}
	return field{path: strings.Split(path, ".")}
}

func (f field) equal(other field) bool {
	return f.presence == other.presence && slices.Equal(f.path, other.path)
}

func (f field) String() string { return strings.Join(f.path, ".") }

// key is how snapshots name the field: a JSON pointer, after a "?" if only its presence is recorded.
func (f field) key() string {
	var pointer jsontext.Pointer
	for _, name := range f.path {
		pointer = pointer.AppendToken(name)
	}
	if f.presence {
		return "?" + string(pointer)
	}
	return string(pointer)
}

func fieldOfKey(key string) field {
	pointer, presence := strings.CutPrefix(key, "?")
	return field{slices.Collect(jsontext.Pointer(pointer).Tokens()), presence}
}

var recordedMetadata = []string{"name", "namespace", "uid", "labels", "finalizers", "ownerReferences"}

// inRecord reports whether every inventory has the field, so that no body is read for it.
func (f field) inRecord() bool {
	return len(f.path) > 0 && (f.path[0] == "kind" || f.path[0] == "apiVersion") ||
		len(f.path) > 1 && f.path[0] == "metadata" && slices.Contains(recordedMetadata, f.path[1])
}

// recordOf gives CEL the fields that are inRecord.
func recordOf(o *inventory.Object) map[string]any {
	owners := make([]map[string]any, len(o.Owners))
	for i, ref := range o.Owners {
		owners[i] = map[string]any{
			"apiVersion": ref.APIVersion, "kind": ref.Kind, "name": ref.Name, "uid": string(ref.UID), "controller": ref.Controller != nil && *ref.Controller,
		}
	}
	return map[string]any{"kind": o.Type.Kind, "apiVersion": o.Type.GroupVersion().String(), "metadata": map[string]any{
		"name": o.Name, "namespace": o.Namespace, "uid": string(o.UID), "labels": o.Labels.Map(), "finalizers": o.Finalizers, "ownerReferences": owners,
	}}
}

// allowedOf refuses a field that could carry a secret value into a report or a snapshot. The kind is nil if an expression gives it.
func (f field) allowedOf(kind *schema.GroupKind) error {
	const recorded = "name, namespace, uid, labels, finalizers and ownerReferences"
	switch {
	case f.inRecord():
		return nil
	case kind == nil:
		return errors.New("of an object whose kind is not written out, a rule can read only its " + recorded)
	case *kind == schema.GroupKind{Kind: "Secret"}:
		return errors.New("of a Secret, a rule can read only its " + recorded)
	case f.presence:
		return nil
	case slices.Equal(f.path, annotationsPath):
		return errors.New("name the annotation, as in metadata.annotations[?'example.com/keep']: others can hold a copy of a Secret")
	case len(f.path) == 0 || len(f.path) == 1 && slices.Contains([]string{"metadata", "spec", "status", "data", "binaryData"}, f.path[0]):
		return errors.New("name the field that is needed: a rule cannot read a whole object, or all of its metadata, spec, status or data")
	case slices.Contains(f.path, corev1.LastAppliedConfigAnnotation):
		return errors.New("that annotation holds a copy of the whole object: name the field that is needed")
	default:
		return nil
	}
}

// The fields of the variable operator. Those under env and flags are its settings.
const (
	envField   = "env"
	flagsField = "flags"
)

func (f field) isSetting() bool {
	return len(f.path) == 2 && (f.path[0] == envField || f.path[0] == flagsField)
}
