package dump

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// WriteSnapshot writes the inventory as one JSON document, an object a line, which Read reads back.
func WriteSnapshot(to io.Writer, inv *inventory.Inventory) error {
	w := &snapshotWriter{out: bufio.NewWriterSize(to, bufferSize)}
	w.write("", bytes.TrimSuffix(w.encode(headOf(inv)), []byte("}")))
	w.write(",\n\"scopes\":[", nil)
	for i, scope := range inv.Covered() {
		w.element(i, snapshotKey{Group: scope.Group, Kind: scope.Kind, Namespace: scope.Namespace})
	}
	w.write("\n],\n\"objects\":[", nil)
	for i, o := range inv.Objects() {
		w.element(i, storedOf(o))
	}
	w.write("\n]}\n", nil)
	if w.err == nil {
		w.err = w.out.Flush()
	}
	if w.err != nil {
		return fmt.Errorf("writing the snapshot: %w", w.err)
	}
	return nil
}

func headOf(inv *inventory.Inventory) snapshotHead {
	head := snapshotHead{
		typeMeta: snapshotType, FormatVersion: snapshotVersion, Cluster: inv.Cluster, ReadAt: inv.ReadAt.UTC(),
		Namespace: inv.Namespace, Discovered: inv.Catalog.Discovered, Gaps: inv.Gaps(), Count: len(inv.Objects()),
		Annotations: inv.LaterAnnotations(),
	}
	for _, failed := range inv.Catalog.Failed {
		head.FailedGroups = append(head.FailedGroups, failed.String())
	}
	for _, resource := range inv.Catalog.Resources() {
		head.Resources = append(head.Resources, *resource)
	}
	for _, key := range inv.Doubted() {
		head.Doubts = append(head.Doubts, snapshotKey{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name})
	}
	for _, key := range inv.Aliases() {
		head.Aliases = append(head.Aliases, snapshotKey{key.Group, key.Kind, key.Namespace, key.Name, inv.Get(key).UID})
	}
	return head
}

// storedObject is what snapshotObject reads.
type storedObject struct {
	typeMeta
	Metadata struct {
		Namespace       string                  `json:"namespace,omitzero"`
		Name            string                  `json:"name"`
		UID             types.UID               `json:"uid,omitzero"`
		ResourceVersion string                  `json:"resourceVersion,omitzero"`
		Created         time.Time               `json:"creationTimestamp,omitzero"`
		Deleted         *time.Time              `json:"deletionTimestamp,omitzero"`
		Owners          []metav1.OwnerReference `json:"ownerReferences,omitempty"`
		Finalizers      []string                `json:"finalizers,omitempty"`
		Labels          map[string]string       `json:"labels,omitempty"`
		Annotations     map[string]string       `json:"annotations,omitempty"`
	} `json:"metadata"`
	Details []snapshotDetail `json:"details,omitempty"`
}

func storedOf(o *inventory.Object) *storedObject {
	stored := &storedObject{typeMeta: typeMeta{o.Type.GroupVersion().String(), o.Type.Kind}}
	m := &stored.Metadata
	m.Namespace, m.Name, m.UID, m.ResourceVersion = o.Namespace, o.Name, o.UID, o.ResourceVersion
	m.Deleted, m.Owners, m.Finalizers = o.Deleted, o.Owners, o.Finalizers
	m.Labels, m.Annotations = o.Labels.Map(), o.Annotations.Map()
	if o.Created != 0 {
		m.Created = time.Unix(o.Created, 0).UTC()
	}
	for _, detail := range o.Details.All() {
		stored.Details = append(stored.Details, snapshotDetail{detail.Name, detail.Value.JSON()})
	}
	return stored
}

// snapshotWriter remembers its first error.
type snapshotWriter struct {
	out     *bufio.Writer
	scratch bytes.Buffer
	err     error
}

func (w *snapshotWriter) encode(value any) []byte {
	w.scratch.Reset()
	if w.err == nil {
		w.err = json.MarshalWrite(&w.scratch, value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return asciiOnly(w.scratch.Bytes())
}

func (w *snapshotWriter) element(index int, value any) {
	separator := ",\n"
	if index == 0 {
		separator = "\n"
	}
	w.write(separator, w.encode(value))
}

func (w *snapshotWriter) write(before string, encoded []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(append(append(w.out.AvailableBuffer(), before...), encoded...))
	}
}

// asciiOnly escapes the rest, since PowerShell's > reads a program's output in the console's code page.
func asciiOnly(encoded []byte) []byte {
	if utf8.RuneCount(encoded) == len(encoded) {
		return encoded
	}
	var out []byte
	for _, r := range string(encoded) {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
