package dump

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
)

// document is one top-level value: an object, a list, a bare array or a snapshot.
// Items are handed on as they arrive, and only the other fields are held.
type document struct {
	*file
	fields     []byte          // an unclosed JSON object
	seen       map[string]bool // those of identifying that have appeared
	array      bool
	depth      int // how many lists it lies in
	wasList    bool
	innerLists bool
	hasItems   bool
	itemType   typeMeta // what the fields so far say of items that name no type
	named      bool     // the fields so far make it an object, whatever its items are
	items      int
	waiting    []waitingItem
	held       int // bytes waiting
	listing    listing
	snapshot   *snapshotReader
}

// waitingItem names no type, and came before its list's.
type waitingItem struct {
	number int
	body   []byte
}

var identifying = []string{"apiVersion", "kind", "metadata", "items"}

var errRepeatedField = errors.New("appears twice: if these are two objects, put a line of --- between them")

func (f *file) newDocument() *document {
	f.at.document++
	f.at.item, f.at.template = 0, f.stream.template
	return f.blankDocument()
}

func (f *file) blankDocument() *document {
	return &document{file: f, fields: []byte("{"), seen: map[string]bool{}, listing: listing{path: f.path}}
}

// readValue takes the next value as the document or, if it is an object, as more of its fields.
func (d *document) readValue(decoder *jsontext.Decoder) error {
	switch decoder.PeekKind() {
	case '{':
		return d.readFields(decoder)
	case '[':
		d.array = true
		return d.readItems(decoder)
	}
	value, err := decoder.ReadValue()
	d.array = value.Kind() == 'n' // null is an empty document
	return err
}

func (d *document) readFields(decoder *jsontext.Decoder) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if err := d.readField(token.String(), decoder); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (d *document) readField(name string, decoder *jsontext.Decoder) error {
	if err := d.claim(name); err != nil {
		return err
	}
	if decoder.PeekKind() == '[' {
		if name == "items" {
			return d.readItems(decoder)
		}
		if streamed, err := d.readSnapshotField(name, decoder); streamed || err != nil {
			return err
		}
	}
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	return d.keepField(name, value)
}

func (d *document) claim(name string) error {
	if slices.Contains(identifying, name) {
		if d.seen[name] {
			return fmt.Errorf("%s %w", name, errRepeatedField)
		}
		d.seen[name] = true
	}
	return nil
}

func (d *document) keepField(name string, value []byte) error {
	if len(d.fields)+len(name)+len(value) > maxObject {
		return errObjectTooLarge
	}
	if len(d.fields) > 1 {
		d.fields = append(d.fields, ',')
	}
	d.fields = append(append(appendString(d.fields, name), ':'), value...)
	return nil
}

func appendString[S ~string | ~[]byte](out []byte, s S) []byte {
	out, _ = jsontext.AppendQuote(out, s) // fails only on invalid UTF-8, which it replaces
	return out
}

func (d *document) body() []byte { return append(d.fields, '}') }

func (d *document) readItems(decoder *jsontext.Decoder) error {
	d.beginItems()
	return eachElement(decoder, d.item)
}

func (d *document) beginItems() {
	d.hasItems = true
	var head header
	if head.decode(d.body()) == nil {
		d.itemType, d.named = head.itemType(), head.named() && head.Kind != "List"
	}
}

// itemType is the type that a typed list gives its items.
func (h *header) itemType() typeMeta {
	kind, isList := strings.CutSuffix(h.Kind, "List")
	if !isList || kind == "" || h.APIVersion == "" {
		return typeMeta{}
	}
	return typeMeta{h.APIVersion, kind}
}

func (d *document) item(body jsontext.Value) error {
	d.items++
	d.at.item = d.items
	var head header
	err := head.decode(body)
	switch {
	case d.named:
		err = d.wait(body)
	case d.itemType.complete() || head.complete() && (head.named() || head.mayBeList()):
		err = d.member(&head, err, body)
	case d.array:
		err = d.notAnObject(&head, err)
	default:
		err = d.wait(body)
	}
	if err == nil {
		d.at.item = 0
	}
	return err
}

// mayBeList leaves out the objects of a kind such as AllowList that a server has stored.
func (h *header) mayBeList() bool {
	return h.Kind == "List" || strings.HasSuffix(h.Kind, "List") && (h.Metadata.UID == "" || !h.named())
}

// member reads an item of a list.
func (d *document) member(head *header, decodeErr error, body []byte) error {
	if head.complete() && head.mayBeList() && !d.itemType.complete() {
		return d.innerList(body)
	}
	return d.listed(head, decodeErr, body)
}

// innerList reads what may be a list within a list, as jq --slurp makes of several.
func (d *document) innerList(body []byte) error {
	if d.depth == maxListDepth {
		return fmt.Errorf("lists within lists, deeper than the limit of %d", maxListDepth)
	}
	inner := d.blankDocument()
	inner.depth, inner.items = d.depth+1, d.at.item-1
	if err := inner.readFields(jsontext.NewDecoder(bytes.NewBuffer(body), lastNameWins)); err != nil {
		return err
	}
	d.items, d.listing.mixedKinds, d.innerLists = max(d.items, inner.items), true, true
	return inner.end()
}

func (d *document) wait(body []byte) error {
	const overhead = 48
	if d.held += len(body) + overhead; d.held > maxWaiting {
		return fmt.Errorf("more than the limit of %s of items name no kind: move the list's kind above its items",
			humanize.IBytes(maxWaiting))
	}
	d.waiting = append(d.waiting, waitingItem{d.items, bytes.Clone(body)})
	return nil
}

// listed hands on an item of a list. To skip a broken one would make its object seem absent.
func (d *document) listed(head *header, decodeErr error, body []byte) error {
	d.found = true
	if decodeErr != nil {
		return decodeErr
	}
	if !head.complete() && d.itemType.complete() {
		var err error
		if body, err = head.inherit(d.itemType, body); err != nil {
			return err
		}
	}
	o, err := d.records.object(head)
	if err != nil {
		return err
	}
	d.listing.note(o)
	d.read.note(o)
	return d.sink.object(d.at, o, body)
}

// finish ends a document that is not an item of another.
func (d *document) finish() error {
	if err := d.end(); err != nil {
		return err
	}
	if d.wasList {
		return d.sink.endDocument(d.body())
	}
	return d.sink.endDocument(nil)
}

// end decides what the document was, now that all its fields are known.
func (d *document) end() error {
	if d.array {
		if d.listing.items == d.items && d.items > 0 && !d.listing.mixedKinds {
			d.listing.array = true
			d.sink.list(d.listing)
		}
		return nil
	}
	var head header
	err := head.decode(d.body())
	switch {
	case head.typeMeta == snapshotType:
		return d.endSnapshot()
	case err == nil && d.isList(&head):
		return d.endList(&head)
	case err != nil || !head.complete() || !head.named():
		return d.notAnObject(&head, err)
	}
	if d.hasItems {
		if err := d.restoreItems(); err != nil {
			return err
		}
	}
	return d.listed(&head, nil, d.body())
}

// isList tells a list, to which a chart may have given a name, from an object with a field called items.
func (d *document) isList(head *header) bool {
	switch {
	case !head.named():
		return d.listing.items > 0 || d.innerLists || (d.seen["items"] && head.mayBeList())
	case head.Kind == "List":
		return d.seen["items"]
	}
	// kubectl takes anything with objects for items as a list, whatever its kind.
	typed := head.mayBeList()
	return d.hasItems && head.Metadata.UID == "" && (typed || d.items > 0) && !slices.ContainsFunc(d.waiting, func(item waitingItem) bool {
		var itemHead header
		_ = itemHead.decode(item.body) // a fault is met again when the item is read
		return !itemHead.named() || !typed && !itemHead.complete()
	})
}

func (d *document) endList(head *header) error {
	d.found, d.wasList = true, true
	if head.Kind == "" && d.seen["apiVersion"] {
		// kubectl writes the kind after the items, so this is all that shows a cut in YAML.
		return errors.New("the list has items but no kind: the file is probably cut short")
	}
	if !d.hasItems && !nullItems(d.body()) {
		return errors.New("items must be a list")
	}
	d.itemType = head.itemType()
	for _, item := range d.waiting {
		d.at.item = item.number
		var head header
		if err := d.member(&head, head.decode(item.body), item.body); err != nil {
			return err
		}
	}
	d.at.item = 0
	if d.itemType.complete() {
		kind := d.itemType.groupVersionKind().GroupKind()
		d.listing.mixedKinds = d.listing.mixedKinds || (d.listing.items > 0 && d.listing.kind != kind)
		d.listing.kind, d.listing.partial = kind, head.Metadata.Continue != ""
		d.listing.version = resourceVersion(head.Metadata.ResourceVersion)
		d.sink.list(d.listing)
	}
	return nil
}

// restoreItems gives an object back a field that only looked like a list's.
func (d *document) restoreItems() error {
	bodies := make([][]byte, len(d.waiting))
	for i, item := range d.waiting {
		bodies[i] = item.body
	}
	return d.keepField("items", slices.Concat([]byte("["), bytes.Join(bodies, []byte(",")), []byte("]")))
}

// notAnObject lets other data pass in a folder, unless it was plainly meant to be an object.
func (d *document) notAnObject(head *header, decodeErr error) error {
	meant := (head.named() && (head.APIVersion != "" || head.Kind != "")) ||
		(head.complete() && (head.Metadata.UID != "" || len(head.Metadata.Owners) > 0 || decodeErr != nil)) ||
		(d.seen["apiVersion"] && len(d.waiting) > 0 && head.Kind == "")
	if d.among && !meant {
		return nil
	}
	d.found = true
	if decodeErr != nil {
		return decodeErr
	}
	return head.lacking()
}
