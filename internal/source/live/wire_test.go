package live

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	metainternalscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var (
	realCodec = protobuf.NewSerializer(metainternalscheme.Scheme, metainternalscheme.Scheme)
	widgets   = query{resource: &inventory.Resource{Group: "example.com", Kind: "Widget", Plural: "widgets", Versions: []string{"v1"}}}
)

func listOf(next string, metas ...metav1.ObjectMeta) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"},
		ListMeta: metav1.ListMeta{Continue: next, ResourceVersion: "7"},
	}
	for _, meta := range metas {
		list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: meta})
	}
	return list
}

func encoded(t rapid.TB, list *metav1.PartialObjectMetadataList) []byte {
	var wire bytes.Buffer
	if err := realCodec.Encode(list, &wire); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func drawMeta(t *rapid.T) metav1.ObjectMeta {
	// Few distinct words, so that neighbours often share their labels and owners, and often nearly do.
	word := rapid.SampledFrom([]string{"", "a", "b", "naïve"})
	flag := rapid.Ptr(rapid.Bool(), true)
	moment := rapid.Map(rapid.Int64Range(1, 1<<33), func(s int64) metav1.Time { return metav1.NewTime(time.Unix(s, 0)) })
	owner := rapid.Custom(func(t *rapid.T) metav1.OwnerReference {
		return metav1.OwnerReference{
			APIVersion: word.Draw(t, "apiVersion"), Kind: word.Draw(t, "kind"), Name: word.Draw(t, "name"),
			UID: types.UID(word.Draw(t, "uid")), Controller: flag.Draw(t, "controller"), BlockOwnerDeletion: flag.Draw(t, "blocks"),
		}
	})
	annotation := rapid.SampledFrom([]string{"meta.helm.sh/release-name", "helm.sh/hook", "kubectl.kubernetes.io/last-applied-configuration"})
	meta := metav1.ObjectMeta{
		Name: rapid.String().Draw(t, "name"), GenerateName: word.Draw(t, "generateName"), Namespace: word.Draw(t, "namespace"),
		UID: types.UID(rapid.String().Draw(t, "uid")), ResourceVersion: word.Draw(t, "version"), Generation: rapid.Int64().Draw(t, "generation"),
		DeletionTimestamp:          rapid.Ptr(moment, true).Draw(t, "deleted"),
		DeletionGracePeriodSeconds: rapid.Ptr(rapid.Int64(), true).Draw(t, "grace"),
		Labels:                     rapid.MapOf(word, word).Draw(t, "labels"),
		Annotations:                rapid.MapOf(annotation, word).Draw(t, "annotations"),
		OwnerReferences:            rapid.SliceOfN(owner, 0, 3).Draw(t, "owners"),
		Finalizers:                 rapid.SliceOfN(word, 0, 2).Draw(t, "finalizers"),
		// The larger size is past the stream's buffer.
		ManagedFields: []metav1.ManagedFieldsEntry{{Manager: strings.Repeat("m", rapid.SampledFrom([]int{1, 70_000}).Draw(t, "bulk"))}},
	}
	if created := rapid.Ptr(moment, true).Draw(t, "created"); created != nil {
		meta.CreationTimestamp = *created
	}
	return meta
}

func TestBothDecodersAgreeWithApimachinerys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := listOf(rapid.String().Draw(t, "continue"), rapid.SliceOfN(rapid.Custom(drawMeta), 0, 6).Draw(t, "items")...)
		wire := encoded(t, list)
		var decoded metav1.PartialObjectMetadataList
		if _, _, err := realCodec.Decode(wire, nil, &decoded); err != nil {
			t.Fatal(err)
		}
		want := page{next: decoded.Continue}
		for i := range decoded.Items {
			want.objects = append(want.objects, inventory.NewObject(widgets.kind(), &decoded.Items[i].ObjectMeta))
		}

		got, err := newWireDecoder(widgets.kind()).page(iotest.HalfReader(bytes.NewReader(wire)))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(page{})); err != nil || diff != "" {
			t.Fatalf("protobuf: %v\n%s", err, diff)
		}
		text, err := json.Marshal(list)
		if err != nil {
			t.Fatal(err)
		}
		got, err = widgets.jsonPage(bytes.NewReader(text))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(page{})); err != nil || diff != "" {
			t.Fatalf("JSON: %v\n%s", err, diff)
		}
	})
}

func twoItems() *metav1.PartialObjectMetadataList {
	return listOf("", metav1.ObjectMeta{Name: "a", Labels: map[string]string{"app": "web"}},
		metav1.ObjectMeta{Name: "b", OwnerReferences: []metav1.OwnerReference{{Name: "a", Controller: new(true)}}})
}

func TestAListCutAnywhereIsNeverTakenForAShorterOne(t *testing.T) {
	wire := encoded(t, twoItems())
	for size := range wire {
		// The envelope's last fields come after the list, and do not matter.
		if got, err := newWireDecoder(widgets.kind()).page(bytes.NewReader(wire[:size])); err == nil && len(got.objects) != 2 {
			t.Errorf("protobuf cut at %d of %d bytes: %d objects and no error", size, len(wire), len(got.objects))
		}
	}
	text, err := json.Marshal(twoItems())
	if err != nil {
		t.Fatal(err)
	}
	for size := range text {
		if _, err := widgets.jsonPage(bytes.NewReader(text[:size])); err == nil {
			t.Errorf("no error for %s", text[:size])
		}
	}
}

func TestOnlyAListIsAnEmptyList(t *testing.T) {
	for body, isList := range map[string]bool{
		`{"kind":"WidgetList","items":null}`:   true,
		`{"kind":"WidgetList"}`:                true,
		`{"items":[]}`:                         true,
		`{}`:                                   false,
		`[]`:                                   false,
		`{"items":{}}`:                         false,
		`{"kind":"Status","status":"Failure"}`: false,
		`<html>Please sign in</html>`:          false,
	} {
		if _, err := widgets.jsonPage(strings.NewReader(body)); (err == nil) != isList {
			t.Errorf("%s: error %v", body, err)
		}
	}
}

func BenchmarkWirePage(b *testing.B) {
	metas := make([]metav1.ObjectMeta, metadataPageSize)
	for i := range metas {
		app := fmt.Sprint("app-", i/3)
		metas[i] = metav1.ObjectMeta{
			Name: fmt.Sprint(app, "-", i), Namespace: fmt.Sprint("team-", i/100), UID: types.UID(fmt.Sprintf("%036d", i)),
			Labels:          map[string]string{"app": app, "tier": "web", "pod-template-hash": fmt.Sprint(i / 3)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: types.UID(app)}},
			ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: strings.Repeat("m", 1200)}},
		}
	}
	wire := encoded(b, listOf("", metas...))
	b.SetBytes(int64(len(wire)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := newWireDecoder(widgets.kind()).page(bytes.NewReader(wire)); err != nil {
			b.Fatal(err)
		}
	}
}
