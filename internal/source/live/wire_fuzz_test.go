package live

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/fuzzing"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Protobuf has many ways to write one value, and an API server sends only apimachinery's. So the fuzzed
// bytes need only be survived, and the results are compared on what apimachinery writes of them.

func FuzzWirePage(f *testing.F) {
	fuzzing.Run(f, [][]byte{encoded(f, twoItems()), encoded(f, listOf("next", metav1.ObjectMeta{Name: "c"}))}, func(t *testing.T, wire []byte) {
		if got, err := newWireDecoder(widgets.kind()).page(bytes.NewReader(wire)); err == nil && len(got.objects) > len(wire)/2 {
			t.Errorf("%d objects from %d bytes", len(got.objects), len(wire))
		}
		var list metav1.PartialObjectMetadataList
		if decoded, _, err := realCodec.Decode(wire, nil, &list); err != nil || decoded != &list {
			return
		}
		want := page{next: list.Continue}
		for i := range list.Items {
			want.objects = append(want.objects, objectOf(list.Items[i].ObjectMeta))
		}
		got, err := newWireDecoder(widgets.kind()).page(bytes.NewReader(encoded(t, &list)))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(page{})); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}

// objectOf allows for an empty deletionTimestamp, which no server sends: we date it 1970, and apimachinery the year 1.
func objectOf(meta metav1.ObjectMeta) *inventory.Object {
	if meta.DeletionTimestamp != nil && meta.DeletionTimestamp.IsZero() {
		meta.DeletionTimestamp = new(metav1.NewTime(time.Unix(0, 0)))
	}
	return inventory.NewObject(widgets.kind(), &meta)
}

// FuzzWireMetadata starts inside an item, since few changes to a whole list leave its lengths right.
func FuzzWireMetadata(f *testing.F) {
	var corpus [][]byte
	for seed := range 20 {
		meta := rapid.Custom(drawMeta).Example(seed)
		meta.ManagedFields = nil
		wire, err := meta.Marshal()
		if err != nil {
			f.Fatal(err)
		}
		corpus = append(corpus, wire)
	}
	fuzzing.Run(f, corpus, func(t *testing.T, wire []byte) {
		decoder := newWireDecoder(widgets.kind())
		decoder.object(wire)
		_ = decoder.takeError()

		var meta metav1.ObjectMeta
		if meta.Unmarshal(wire) != nil {
			return
		}
		sent, err := meta.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		got := decoder.object(sent)
		if diff, err := cmp.Diff(objectOf(meta), got), decoder.takeError(); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}
