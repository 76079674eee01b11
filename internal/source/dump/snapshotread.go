package dump

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// snapshotReader is the part of a document's state that only a snapshot has.
type snapshotReader struct {
	inv     *inventory.Inventory
	objects int
	stored  snapshotObject // reused, with its buffers
}

func (k snapshotKey) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

// readSnapshotField streams the array that comes next, if it is one of a snapshot's long ones.
func (d *document) readSnapshotField(name string, decoder *jsontext.Decoder) (streamed bool, err error) {
	if name != "objects" && name != "scopes" {
		return false, nil
	}
	var declared typeMeta
	if decodeField("", d.body(), &declared) != nil || declared != snapshotType {
		return false, nil
	}
	if err := d.beginSnapshot(); err != nil {
		return true, err
	}
	if name == "objects" {
		return true, inArray(decoder, func() error { return d.snapshotObject(decoder) })
	}
	return true, eachElement(decoder, func(value jsontext.Value) error {
		var key snapshotKey
		err := decodeField("scopes", value, &key)
		d.snapshot.inv.Cover(inventory.Scope{GroupKind: key.groupKind(), Namespace: key.Namespace})
		return err
	})
}

func (d *document) beginSnapshot() error {
	d.found, d.hasSnapshot = true, true
	if d.snapshot != nil {
		return nil
	}
	var stated struct {
		FormatVersion int `json:"formatVersion"`
	}
	switch err := decodeField("", d.body(), &stated); {
	case err != nil || stated.FormatVersion < 1:
		return errors.New("the snapshot has no formatVersion before its objects: take it again")
	case stated.FormatVersion > snapshotVersion:
		return fmt.Errorf("the snapshot has format version %d, and this program reads up to %d: upgrade it",
			stated.FormatVersion, snapshotVersion)
	}
	inv, err := d.sink.snapshot(d.at)
	d.snapshot = &snapshotReader{inv: inv}
	return err
}

// snapshotObject decodes straight from the stream, since no rule needs the text.
func (d *document) snapshotObject(decoder *jsontext.Decoder) error {
	d.snapshot.objects++
	d.at.item = d.snapshot.objects
	stored := &d.snapshot.stored
	*stored = snapshotObject{stored.emptied(), stored.Details[:0]}
	if err := json.UnmarshalDecode(decoder, stored); err != nil {
		return nameField("", 2, err) // the path starts with /objects/N
	}
	o, err := d.records.object(&stored.header)
	if err != nil {
		return err
	}
	if o.Details, err = d.records.details.get(stored.Details, d.records.decodeDetails); err != nil {
		return err
	}
	addCopy(d.snapshot.inv, o)
	d.at.item = 0
	return nil
}

func (r *records) decodeDetails(text jsontext.Value) (details *inventory.Details, err error) {
	var stored []snapshotDetail
	if err := decodeField("details", text, &stored); err != nil {
		return nil, err
	}
	for _, detail := range stored {
		// Back to the bytes that encoding/json wrote, whatever has reformatted the file since.
		if detail.Value.Format(lastNameWins, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true)) != nil {
			return nil, errors.New("a detail has no value")
		}
		details = details.With(r.shared(detail.Name), inventory.Encoded(detail.Value))
	}
	return details, nil
}

func (d *document) endSnapshot() error {
	if err := d.beginSnapshot(); err != nil {
		return err
	}
	var head snapshotHead
	if err := decodeField("", d.body(), &head); err != nil {
		return err
	}
	if head.ReadAt.IsZero() {
		return errors.New("the snapshot has no readAt: it was edited, so take it again")
	}
	if head.Count != d.snapshot.objects {
		return fmt.Errorf("the snapshot holds %s of its %s, so the others would seem absent: take it again",
			text.Number(d.snapshot.objects), text.Count(head.Count, "object"))
	}
	return head.restore(d.snapshot.inv)
}

func (h *snapshotHead) restore(inv *inventory.Inventory) error {
	inv.Cluster, inv.ReadAt, inv.Namespace = h.Cluster, h.ReadAt, h.Namespace
	inv.AddGaps(h.Gaps...)
	inv.LimitAnnotations(h.Annotations)
	inv.Catalog.Discovered = h.Discovered
	for _, failed := range h.FailedGroups {
		version, err := schema.ParseGroupVersion(failed)
		if err != nil {
			return errors.New("failedGroupVersions must each be GROUP/VERSION")
		}
		inv.Catalog.Failed = append(inv.Catalog.Failed, version)
	}
	for _, resource := range h.Resources {
		inv.Catalog.Add(resource)
	}
	for _, key := range h.Doubts {
		inv.Doubt(inventory.Key{GroupKind: key.groupKind(), Namespace: key.Namespace, Name: key.Name})
	}
	for _, key := range h.Aliases {
		if o := inv.ByUID(key.UID); o != nil {
			alias := *o
			alias.Type = new(key.groupKind().WithVersion(""))
			inv.Add(&alias)
		}
	}
	return nil
}
