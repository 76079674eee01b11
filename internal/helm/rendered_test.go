package helm

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

func readRendered(output string) (Manifest, error) {
	var objects []Rendered
	err := dump.Walk([]string{"-"}, strings.NewReader(output), func(d dump.Document) error {
		objects = append(objects, Rendered{d.JSON, d.List, d.Source})
		return nil
	})
	if err != nil {
		return Manifest{}, err
	}
	return FromRendered(objects)
}

func TestRenderedHooksAndCRDs(t *testing.T) {
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: "
	const hook = "  annotations:\n    \"helm.sh/hook\": pre-install, Pre-Upgrade\n"
	got, err := readRendered("Pulled: example.com/c:1\nDigest: sha256:00\n" +
		"---\n# Source: c/charts/sub/crds/two.yaml\n# Source: other/templates/a.yaml\n" + crd + "first\n---\n" + crd + "second\n" +
		"---\n# Source: c/templates/crds/a.yaml\n" + crd + "templated\n" +
		"---\n" + configMap + "metadata:\n  name: x\n" + hook +
		"---\napiVersion: v1\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\nkind: List\nmetadata:\n" + hook +
		"---\napiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: x, annotations: {helm.sh/hook: test}}\n")
	want := Manifest{
		Objects: []Entry{{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "templated"}, justX[0]},
		Hooks:   []Hook{{justX[0], []Verb{Install, Upgrade}}, {justX[0], []Verb{Install, Upgrade}}},
	}
	got.Rendered = nil
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if _, err := readRendered("apiVersion: v1\nkind: List\nitems: []\n"); !errors.Is(err, ErrEmptyInput) {
		t.Errorf("an empty list: got %v", err)
	}
}

// An object that the two readers named differently would seem to be dropped by the upgrade.
func TestRenderedObjectsAreThoseThatHelmStores(t *testing.T) {
	for name, test := range manifests {
		got, err := readRendered(test.yaml)
		if name == "duplicate metadata" {
			if err == nil || !strings.Contains(err.Error(), "metadata appears twice") {
				t.Errorf("%s: got %v, but it may be two objects", name, err)
			}
		} else if diff := cmp.Diff(test.want, got.Objects); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}
