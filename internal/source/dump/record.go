package dump

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func (t typeMeta) complete() bool { return t.APIVersion != "" && t.Kind != "" }

func (t typeMeta) groupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(t.APIVersion, t.Kind)
}

// header is all that is decoded of most objects.
type header struct {
	typeMeta
	Metadata metadata `json:"metadata"`
}

// metadata leaves as text the parts that many objects have in common.
type metadata struct {
	Namespace       string         `json:"namespace"`
	Name            string         `json:"name"`
	GenerateName    string         `json:"generateName"`
	UID             types.UID      `json:"uid"`
	ResourceVersion string         `json:"resourceVersion"`
	Created         string         `json:"creationTimestamp"`
	Deleted         string         `json:"deletionTimestamp"`
	Owners          jsontext.Value `json:"ownerReferences"`
	Finalizers      jsontext.Value `json:"finalizers"`
	Labels          jsontext.Value `json:"labels"`
	Annotations     annotations    `json:"annotations"`
	Continue        string         `json:"continue"`
}

// annotations never decodes those that are not kept, which are the large ones.
type annotations map[string]string

func (a *annotations) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*a = nil
	if decoder.PeekKind() != '{' {
		return json.UnmarshalDecode(decoder, new(map[string]string))
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		key := name.String()
		keep := inventory.KeepsAnnotation(key)
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if keep || key == inventory.LastApplied {
			var s string
			if keep && json.Unmarshal(value, &s) != nil {
				s = string(value) // an unquoted true or 5, which Helm lets pass
			}
			if *a == nil {
				*a = annotations{}
			}
			(*a)[key] = s
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// decode fills in what it can even if it fails, which shows whether an object was meant.
func (h *header) decode(body []byte) error {
	err := decodeField("", body, h)
	if err != nil {
		_ = json.Unmarshal(body, h, lastNameWins, jsonv1.ReportErrorsWithLegacySemantics(true)) // goes on past errors
	}
	return err
}

// emptied keeps only the buffers.
func (h *header) emptied() header {
	m := &h.Metadata
	return header{Metadata: metadata{Owners: m.Owners[:0], Finalizers: m.Finalizers[:0], Labels: m.Labels[:0]}}
}

func (h *header) named() bool { return h.Metadata.Name != "" || h.Metadata.GenerateName != "" }

func (h *header) lacking() error {
	var fields []string
	if h.APIVersion == "" {
		fields = append(fields, "apiVersion")
	}
	if h.Kind == "" {
		fields = append(fields, "kind")
	}
	if !h.named() {
		fields = append(fields, "metadata.name")
	}
	return errors.New("not a Kubernetes object: it lacks " + text.List(fields, len(fields)))
}

func nullItems(body []byte) bool {
	var list struct {
		Items *struct{} `json:"items"`
	}
	return json.Unmarshal(body, &list, lastNameWins) == nil && list.Items == nil
}

// inherit gives an item its list's type, and returns the body with that written in.
func (h *header) inherit(from typeMeta, body []byte) ([]byte, error) {
	h.typeMeta = typeMeta{cmp.Or(h.APIVersion, from.APIVersion), cmp.Or(h.Kind, from.Kind)}
	whole := struct {
		typeMeta
		Rest jsontext.Value `json:",embed"` //nolint:staticcheck // an option of this JSON package
	}{}
	if err := decodeField("", body, &whole); err != nil {
		return nil, err
	}
	whole.typeMeta = h.typeMeta
	return json.Marshal(whole, lastNameWins)
}

// decodeField names the field that is of the wrong type, and never shows its value.
func decodeField(field string, body []byte, into any) error {
	return nameField(field, 0, json.Unmarshal(body, into, lastNameWins))
}

// nameField rewords a decoder's error for decodeField. It leaves that many steps out at the start of the path.
func nameField(field string, skip int, err error) error {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	for token := range wrong.JSONPointer.Tokens() {
		if skip--; skip < 0 {
			field = strings.TrimPrefix(field+"."+text.Printable(token), ".")
		}
	}
	if field == "" {
		return errors.New("not a Kubernetes object")
	}
	return fmt.Errorf("%s must be %s", field, expected(wrong.GoType))
}

func expected(t reflect.Type) string {
	switch {
	case t == nil:
	case t.Kind() == reflect.String:
		return "a string: put its value in quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		return "a mapping"
	}
	return "of another type"
}

func (r *records) object(h *header) (*inventory.Object, error) {
	if !h.complete() || !h.named() {
		return nil, h.lacking()
	}
	m := &h.Metadata
	name := cmp.Or(m.Name, m.GenerateName)
	own := name + string(m.UID) + m.ResourceVersion // one allocation for the three
	o := &inventory.Object{
		Namespace: r.shared(m.Namespace), Name: own[:len(name)], UID: types.UID(own[len(name):][:len(m.UID)]),
		ResourceVersion: own[len(name)+len(m.UID):], Annotations: r.pairs.PackMap(m.Annotations),
	}
	var errs [6]error
	var created, deleted time.Time
	o.Type, errs[0] = r.kind(h.typeMeta)
	created, errs[1] = timestamp("creationTimestamp", m.Created)
	deleted, errs[2] = timestamp("deletionTimestamp", m.Deleted)
	o.Owners, errs[3] = r.owners.get(m.Owners, r.decodeOwners)
	o.Finalizers, errs[4] = r.finalizers.get(m.Finalizers, decodeFinalizers)
	o.Labels, errs[5] = r.labels.get(m.Labels, r.decodeLabels)
	if m.Deleted != "" {
		o.Deleted = new(deleted)
	}
	if !created.IsZero() {
		o.Created = created.Unix()
	}
	return o, cmp.Or(errs[:]...)
}

// timeLayouts are the API's, and YAML's, in which a script that loads and saves a dump may write its times.
var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700"}

func timestamp(field, value string) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	for _, layout := range timeLayouts {
		// An offset can carry a time out of the years that a snapshot can hold.
		if parsed, err := time.Parse(layout, value); err == nil && parsed.UTC().Year() >= 0 && parsed.UTC().Year() <= 9999 {
			return parsed.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("metadata.%s must be a time such as 2026-01-31T12:00:00Z", field)
}
