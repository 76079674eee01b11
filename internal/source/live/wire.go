package live

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// The envelope's field numbers, from apimachinery's generated.proto files.
const (
	unknownRaw   = 2 // runtime.Unknown
	listMetadata = 1 // of every kind of list
	listItems    = 2

	protobufMagic = "k8s\x00"
	// maxFieldSize is far above any object that etcd stores, and bounds what a corrupt length can allocate.
	maxFieldSize = 64 << 20
)

var errBadProtobuf = errors.New("the server's answer is not valid protobuf")

// wireStream reads length-delimited fields off a response, one at a time.
type wireStream struct {
	*bufio.Reader
	offset  uint64
	spill   []byte              // for a field larger than the reader's buffer
	objects []*inventory.Object // of the page so far
}

var wireStreams = sync.Pool{New: func() any { return &wireStream{Reader: bufio.NewReaderSize(nil, 32<<10)} }}

// page decodes a list as it arrives, so that only one item's bytes are in memory.
func (d *wireDecoder) page(body io.Reader) (got page, err error) {
	s := wireStreams.Get().(*wireStream)
	defer func() {
		got.objects = append(got.objects, s.objects...)
		clear(s.objects)
		s.objects = s.objects[:0]
		s.Reset(nil)
		wireStreams.Put(s)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}()
	s.Reset(body)
	end, err := s.openEnvelope()
	for err == nil && s.offset < end {
		var number protowire.Number
		var value []byte
		if number, value, err = s.field(); err != nil {
			break
		}
		switch number {
		case listMetadata:
			var meta metav1.ListMeta
			err = meta.Unmarshal(value)
			if got.next = meta.Continue; err == nil && got.next != "" && d.continues != nil {
				d.continues(got.next)
			}
		case listItems:
			s.objects = append(s.objects, d.item(value))
			err = d.takeError()
		}
	}
	if err == nil && s.offset != end {
		err = errBadProtobuf
	}
	return got, err
}

// openEnvelope reads up to the list inside the runtime.Unknown, and returns the offset at which it ends.
func (s *wireStream) openEnvelope() (end uint64, err error) {
	magic, err := s.take(uint64(len(protobufMagic)))
	if err != nil {
		return 0, err
	}
	if string(magic) != protobufMagic {
		return 0, errBadProtobuf
	}
	for {
		number, size, err := s.header()
		if err != nil || number == unknownRaw {
			return s.offset + size, err
		}
		if _, err := s.take(size); err != nil {
			return 0, err
		}
	}
}

func (s *wireStream) field() (protowire.Number, []byte, error) {
	number, size, err := s.header()
	if err != nil {
		return 0, nil, err
	}
	value, err := s.take(size)
	return number, value, err
}

func (s *wireStream) header() (number protowire.Number, size uint64, err error) {
	tag, err := binary.ReadUvarint(s)
	if err != nil {
		return 0, 0, err
	}
	number, kind := protowire.DecodeTag(tag)
	if kind != protowire.BytesType {
		return 0, 0, errBadProtobuf
	}
	size, err = binary.ReadUvarint(s)
	return number, size, err
}

func (s *wireStream) ReadByte() (byte, error) {
	s.offset++
	return s.Reader.ReadByte()
}

// take returns the next bytes, which are valid until the next read.
func (s *wireStream) take(size uint64) ([]byte, error) {
	if size > maxFieldSize {
		return nil, errBadProtobuf
	}
	s.offset += size
	n := int(size)
	if n > s.Size() {
		s.spill = slices.Grow(s.spill[:0], n)[:n]
		_, err := io.ReadFull(s.Reader, s.spill)
		return s.spill, err
	}
	value, err := s.Peek(n)
	if err == nil {
		_, err = s.Discard(n)
	}
	return value, err
}
