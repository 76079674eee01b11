package helm

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/fuzzing"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\n"

var justX = []Entry{{APIVersion: "v1", Kind: "ConfigMap", Name: "x"}}

var manifests = map[string]struct {
	yaml  string
	want  []Entry
	plain bool
}{
	"usual":  {"---\n# Source: a\n" + configMap + "metadata:\n  labels:\n    name: z\n  name: x\ndata:\n  kind: y\n", justX, true},
	"quoted": {"apiVersion: 'v1'\nkind: \"ConfigMap\"\nmetadata:\n    name: \"x\"  \n\nrules:\n- name: y\n", justX, true},
	"CRLF":   {strings.ReplaceAll("---\n"+configMap+"metadata:\n  name: x\n", "\n", "\r\n"), justX, true},
	"any policy": {
		configMap + "metadata:\n  name: x\n  annotations:\n    helm.sh/resource-policy: Other\n",
		[]Entry{{APIVersion: "v1", Kind: "ConfigMap", Name: "x", Keep: true}}, true,
	},
	"a policy in a label":  {configMap + "metadata:\n  name: x\n  labels:\n    helm.sh/resource-policy: keep\n", justX, true},
	"a policy in a string": {configMap + "metadata:\n  name: x\n  annotations:\n    a: |\n      helm.sh/resource-policy: keep\n", justX, false},
	"a comment":            {configMap + "metadata:\n  name: x # y\n", justX, false},
	"an empty namespace":   {configMap + "metadata:\n  name: x\n  namespace:\n", justX, false},
	"a null namespace":     {configMap + "metadata:\n  name: x\n  namespace: null\n", justX, false},
	"a duplicate name":     {configMap + "metadata:\n  name: y\n  name: x\n", justX, false},
	"duplicate metadata":   {configMap + "metadata:\n  name: y\n  namespace: y\nmetadata:\n  name: x\n", justX, false},
	"a quoted duplicate":   {configMap + "metadata:\n  name: y\n  \"name\": x\n", justX, false},
	"a string over lines":  {configMap + "metadata:\n  name: x\n  labels:\n    a: \"b\n  namespace: y\n    c: d\"\n", justX, false},
	"a merge":              {configMap + "data: &d\n  name: x\nmetadata:\n  <<: *d\n", justX, false},
	"indented":             {"  apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: x}\n", justX, false},
	"JSON":                 {`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"x"}}`, justX, false},
	"empty documents":      {"---\n---\n# Source: a\n---\n" + configMap + "metadata: {name: x}\n---", justX, false},
	"generateName":         {configMap + "metadata:\n  generateName: x-\n", nil, false},
	"a List":               {"apiVersion: v1\nkind: List\nmetadata:\n  name: z\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\n", justX, false},
	"a typed List":         {"apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: x, annotations: {helm.sh/resource-policy: keep}}\n", justX, false},
}

func TestManifestIdentities(t *testing.T) {
	for name, test := range manifests {
		got, err := new(storedReader).entries(test.yaml)
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
		if _, plain := scanPlain(test.yaml); plain != test.plain {
			t.Errorf("%s: plain is %t", name, plain)
		}
	}
}

// FuzzManifest holds the scanner to the parser, on documents that Helm could have stored.
func FuzzManifest(f *testing.F) {
	var corpus []string
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		corpus = append(corpus, manifests[name].yaml)
	}
	for _, name := range slices.Sorted(maps.Keys(removalCases)) {
		corpus = append(corpus, removalCases[name].before)
	}
	fuzzing.Run(f, corpus, func(t *testing.T, manifest string) {
		for document := range documents(manifest) {
			entry, plain := scanPlain(document)
			parsed, err := parseDocument(document)
			if want := parsed.entries(); plain && err == nil && len(want) > 0 && !cmp.Equal(want, []Entry{entry}) {
				t.Fatalf("scanned %+v, parsed %+v", entry, want)
			}
		}
		value := base64.StdEncoding.AppendEncode(nil, marshal(t, newWritten(id("shop/a"), 1, "deployed", manifest)))
		if before, err := decode(value); err == nil {
			checkRemoval(t, value, before)
		}
	})
}
