package helm

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/fuzzing"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func withManifest(t testing.TB, manifest string) []byte {
	return packed(marshal(t, newWritten(id("shop/a"), 3, "deployed", manifest)))
}

func TestRecordIsReducedToIdentities(t *testing.T) {
	release := newWritten(id("shop/a"), 3, "deployed", manifestOf("Secret db keep", "Deployment other/web"))
	release.Hooks = []writtenHook{{manifestOf("Job migrate"), []string{"pre-upgrade", "post-upgrade", "pre-delete"}}}
	// Snapshots hold this form, so it may only grow.
	want, err := os.ReadFile("testdata/detail-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, driver := range []string{"Secret", "ConfigMap"} {
		got := newDump(t).store(driver, "shop", release).Details.All()
		if diff := cmp.Diff([]inventory.StoredDetail{{Name: "helm-release", Value: inventory.Encoded(bytes.TrimSpace(want))}}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", driver, diff)
		}
	}
	var fromData inventory.Object
	secretRecord.CollectData(&fromData, inventory.Data{recordKey: packed(marshal(t, release))})
	if diff := cmp.Diff(string(bytes.TrimSpace(want)), string(fromData.Details.Get(detailName).JSON())); diff != "" {
		t.Errorf("from its data (-want +got):\n%s", diff)
	}
}

func TestUncompressedRecord(t *testing.T) {
	value := base64.StdEncoding.AppendEncode(nil, marshal(t, newWritten(id("shop/a"), 1, "deployed", manifestOf("Secret db"))))
	if record, err := decode(value); err != nil || len(record.Objects) != 1 {
		t.Errorf("got %+v, %v", record, err)
	}
}

func TestCorruptRecordIsAValue(t *testing.T) {
	good := withManifest(t, manifestOf("Secret db"))
	laughs := "a0: &a0 {kind: A, metadata: {name: a}}\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("a%d: &a%d {items: [*a%d, *a%[3]d, *a%[3]d]}\n", i, i, i-1)
	}
	for name, test := range map[string]struct {
		value []byte
		want  string
	}{
		"empty":         {nil, "no release key"},
		"not base64":    {[]byte(secretValue + "!"), "not base64"},
		"cut short":     {good[:len(good)/8*4], "damaged"},
		"not JSON":      {packed([]byte(secretValue)), "not the JSON"},
		"null":          {packed([]byte("null")), "not the JSON"},
		"wrong type":    {packed([]byte(`{"name":"a","version":"` + secretValue + `"}`)), "not the JSON"},
		"deep":          {packed([]byte(`{"chart":` + strings.Repeat("[", 1<<20))), "not the JSON"},
		"bomb":          {packed(make([]byte, maxSize+1)), "more than 64 MiB"},
		"bad YAML":      {withManifest(t, manifestOf("Secret db")+"---\nkind: *"+secretValue), "document 2"},
		"wrong shape":   {withManifest(t, "metadata: "+secretValue), "document 1"},
		"alias bomb":    {withManifest(t, laughs+"items: [*a29]"), "document 1"},
		"long aliases":  {withManifest(t, "items: [&a {kind: A, metadata: {name: "+strings.Repeat("a", 1<<20)+"}}, *a, *a]"), "document 1"},
		"endless hooks": {packed([]byte(`{"name":"a","hooks":[` + strings.Repeat("{},", 2<<20) + `{}]}`)), "more than 50000"},
		"huge YAML":     {withManifest(t, "a: ["+strings.Repeat("1,", maxParsed)+"]"), "over 4 MiB"},
		"endless YAML":  {withManifest(t, strings.Repeat("---\n", 2*maxEntries)), "more than 50000"},
	} {
		record, err := reduce[[]byte](secretBody(t, test.value))
		if err != nil || !strings.Contains(record.Problem, test.want) || strings.Contains(record.Problem, secretValue[:7]) {
			t.Errorf("%s: got %q, %v; want a problem with %q", name, record.Problem, err, test.want)
		}
	}
}

// FuzzRecord gives the fuzzer each layer of the encoding, since it would never get through base64 and gzip unaided.
func FuzzRecord(f *testing.F) {
	release := newWritten(id("shop/a"), 3, "deployed", manifestOf("Secret db keep", "ConfigMap x"))
	release.Hooks = []writtenHook{{manifestOf("Job migrate"), []string{"pre-upgrade"}}}
	plain := marshal(f, release)
	lenient := []byte(`{"Name":"a","version":2,"version":null,"info":{"_status":"failed"}}`)
	fuzzing.Run(f, [][]byte{plain, lenient, packed(plain), secretBody(f, packed(plain))}, func(t *testing.T, input []byte) {
		agreesWithEncodingJSON(t, input)
		if _, err := reduce[[]byte](input); err != nil {
			t.Fatal(err)
		}
		for _, value := range [][]byte{input, base64.StdEncoding.AppendEncode(nil, input)} {
			if before, err := decode(value); err == nil {
				checkRemoval(t, value, before)
			}
		}
	})
}

// agreesWithEncodingJSON holds that a release which Helm can read means to us what it does to Helm.
func agreesWithEncodingJSON(t *testing.T, release []byte) {
	var asHelmHasIt written
	if json.Unmarshal(release, &asHelmHasIt) != nil {
		return
	}
	got, err := decode(base64.StdEncoding.AppendEncode(nil, release))
	want, wantErr := decode(base64.StdEncoding.AppendEncode(nil, marshal(t, asHelmHasIt)))
	if diff := cmp.Diff(want, got); diff != "" || (err == nil) != (wantErr == nil) {
		t.Fatalf("got error %v, want %v (-want +got):\n%s", err, wantErr, diff)
	}
}

func isX(entry Entry) bool { return entry.Name == "x" }

// checkRemoval holds that a removal is refused, or takes out x and nothing else.
func checkRemoval(t *testing.T, value []byte, before Record) {
	edited, err := removeFromRecord(value, isX)
	if err != nil {
		return
	}
	want := before
	want.Objects = nil
	for _, entry := range before.Objects {
		if !isX(entry) {
			want.Objects = append(want.Objects, entry)
		}
	}
	if after, err := decode(edited); err != nil || !cmp.Equal(want, after) {
		t.Fatalf("after removal, %v (-want +got):\n%s", err, cmp.Diff(want, after))
	}
}
