package live

import (
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Field numbers, from apimachinery's meta/v1/generated.proto.
const (
	itemMetadata = 1
	itemData     = 2 // of a Secret and of a ConfigMap, from core/v1's

	metaName            = 1
	metaNamespace       = 3
	metaUID             = 5
	metaResourceVersion = 6
	metaCreated         = 8
	metaDeleted         = 9
	metaLabels          = 11
	metaAnnotations     = 12
	metaOwners          = 13
	metaFinalizers      = 14

	ownerKind       = 1
	ownerName       = 3
	ownerUID        = 4
	ownerAPIVersion = 5
	ownerController = 6
	ownerBlocks     = 7

	entryKey   = 1
	entryValue = 2

	timeSeconds = 1
)

// ownerFlags are what every reference's *bool points at.
var ownerFlags = [2]bool{false, true}

// wireDecoder makes compact records straight from the protobuf of one resource's
// items. It steps over managedFields and unkept annotations, which are most of the bytes.
type wireDecoder struct {
	kind                *schema.GroupVersionKind
	strings             inventory.Strings
	labels, annotations inventory.Packer
	broken              bool
	// continues, if set, is given the continue token as soon as it has arrived.
	continues func(token string)
	// reduce, if set, is given each object with its data.
	reduce func(*inventory.Object, inventory.Data)
	data   inventory.Data

	// A list is sorted by name, so siblings are neighbours, and can share these with the last item.
	last       inventory.Object
	owners     []metav1.OwnerReference
	finalizers []string
	own        []byte
}

func newWireDecoder(kind *schema.GroupVersionKind) *wireDecoder {
	return &wireDecoder{kind: kind, data: inventory.Data{}}
}

// wireValue is a field's value: its bytes, or the number if it is a varint.
type wireValue struct {
	bytes  []byte
	number uint64
}

// fields ranges over a message. At bad bytes it stops, and takeError says so.
func (d *wireDecoder) fields(message []byte) iter.Seq2[protowire.Number, wireValue] {
	return func(yield func(protowire.Number, wireValue) bool) {
		for len(message) > 0 {
			number, value, size := consumeField(message)
			if size < 0 {
				d.broken = true
				return
			}
			if message = message[size:]; !yield(number, value) {
				return
			}
		}
	}
}

func consumeField(message []byte) (number protowire.Number, value wireValue, size int) {
	number, kind, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return 0, value, tagSize
	}
	switch message = message[tagSize:]; kind {
	case protowire.BytesType:
		value.bytes, size = protowire.ConsumeBytes(message)
	case protowire.VarintType:
		value.number, size = protowire.ConsumeVarint(message)
	default:
		size = protowire.ConsumeFieldValue(number, kind, message)
	}
	if size < 0 {
		return 0, value, size
	}
	return number, value, tagSize + size
}

func (d *wireDecoder) takeError() error {
	if !d.broken {
		return nil
	}
	d.broken = false
	return errBadProtobuf
}

func (d *wireDecoder) item(message []byte) *inventory.Object {
	var metadata []byte
	for number, value := range d.fields(message) {
		switch {
		case number == itemMetadata:
			metadata = value.bytes
		case number == itemData && d.reduce != nil:
			key, content := d.entry(value.bytes)
			d.data[d.strings.Of(key)] = content
		}
	}
	o := d.object(metadata)
	if d.reduce != nil {
		d.reduce(o, d.data)
		clear(d.data)
	}
	return o
}

func (d *wireDecoder) object(metadata []byte) *inventory.Object {
	o := &inventory.Object{Type: d.kind}
	var name, uid, version []byte
	d.owners, d.finalizers = d.owners[:0], d.finalizers[:0]
	for number, value := range d.fields(metadata) {
		switch number {
		case metaName:
			name = value.bytes
		case metaNamespace:
			o.Namespace = d.strings.Of(value.bytes)
		case metaUID:
			uid = value.bytes
		case metaResourceVersion:
			version = value.bytes
		case metaCreated:
			o.Created = d.seconds(value.bytes)
		case metaDeleted:
			o.Deleted = new(time.Unix(d.seconds(value.bytes), 0).UTC())
		case metaLabels:
			d.labels.Add(d.entry(value.bytes))
		case metaAnnotations:
			if key, text := d.entry(value.bytes); inventory.KeepsAnnotation(string(key)) {
				d.annotations.Add(key, text)
			} else if string(key) == inventory.LastApplied {
				d.annotations.Add(key, nil)
			}
		case metaOwners:
			d.owners = append(d.owners, d.owner(value.bytes))
		case metaFinalizers:
			d.finalizers = append(d.finalizers, d.strings.Of(value.bytes))
		}
	}
	d.own = append(append(append(d.own[:0], name...), uid...), version...)
	unique := string(d.own) // one allocation for the three
	o.Name, o.UID, o.ResourceVersion = unique[:len(name)], types.UID(unique[len(name):][:len(uid)]), unique[len(name)+len(uid):]
	o.Labels, o.Annotations = d.labels.Pack(), d.annotations.Pack()
	o.Owners, o.Finalizers = shared(d.owners, &d.last.Owners), shared(d.finalizers, &d.last.Finalizers)
	return o
}

// shared returns a lasting copy of scratch, which is the last one if they are equal.
func shared[S ~[]E, E comparable](scratch S, last *S) S {
	if len(scratch) == 0 {
		return nil
	}
	if !slices.Equal(scratch, *last) {
		*last = slices.Clip(slices.Clone(scratch))
	}
	return *last
}

func (d *wireDecoder) seconds(message []byte) (seconds int64) {
	for number, value := range d.fields(message) {
		if number == timeSeconds {
			seconds = int64(value.number)
		}
	}
	return seconds
}

func (d *wireDecoder) entry(message []byte) (key, text []byte) {
	for number, value := range d.fields(message) {
		switch number {
		case entryKey:
			key = value.bytes
		case entryValue:
			text = value.bytes
		}
	}
	return key, text
}

func (d *wireDecoder) owner(message []byte) (ref metav1.OwnerReference) {
	for number, value := range d.fields(message) {
		switch number {
		case ownerKind:
			ref.Kind = d.strings.Of(value.bytes)
		case ownerName:
			ref.Name = d.strings.Of(value.bytes)
		case ownerUID:
			ref.UID = types.UID(d.strings.Of(value.bytes))
		case ownerAPIVersion:
			ref.APIVersion = d.strings.Of(value.bytes)
		case ownerController:
			ref.Controller = &ownerFlags[min(value.number, 1)]
		case ownerBlocks:
			ref.BlockOwnerDeletion = &ownerFlags[min(value.number, 1)]
		}
	}
	return ref
}
