package dump

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var twoSecrets = map[string]string{
	"YAML stream":        secretYAML("a") + "---\n" + secretYAML("b"),
	"empty documents":    "%YAML 1.1\n---\n# none\n---\n\n" + secretYAML("a") + "...\n--- # next\n" + secretYAML("b") + "---\nnull\n---",
	"YAML list":          yamlList(secretYAML("a"), secretYAML("b")),
	"indented items":     "kind: List\napiVersion: v1\nitems: \n\n  - " + secretJSON("a") + "\n# b\n  - " + secretJSON("b"),
	"kind after items":   "apiVersion: v1\nitems:\n- metadata: {name: a, namespace: shop}\n- metadata: {name: b, namespace: shop}\nkind: SecretList\n",
	"alias across items": yamlList("apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: &ns shop}", "apiVersion: v1\nkind: Secret\nmetadata: {name: b, namespace: *ns}"),
	"item inside quotes": "apiVersion: v1\nkind: List\nitems:\n" + asItem(secretYAML("a")) + "  note: \"\n" + asItem(secretYAML("c")) + "  \"\n" + asItem(secretYAML("b")),
	"YAML array":         asItem(secretYAML("a")) + asItem(secretYAML("b")),
	"KYAML":              "---\n{\n  apiVersion: \"v1\",\n  items: [" + secretJSON("a") + ", " + secretJSON("b") + ",],\n  kind: \"List\",\n}\n",
	"JSON stream":        secretJSON("a") + secretJSON("b"),
	"JSON list":          `{"apiVersion":"v1","items":[` + secretJSON("a") + ",\n" + secretJSON("b") + `],"kind":"List"}`,
	"list in a list":     `{"apiVersion":"v1","kind":"List","items":[` + typedList("v1", "Secret", "shop/a") + "," + secretJSON("b") + `]}`,
	"typed list":         typedList("v1", "Secret", "shop/a", "shop/b"),
	"JSON array":         "[\n " + secretJSON("a") + "," + secretJSON("b") + "]",
	"JSON beside YAML":   secretJSON("a") + "\n# Source: b\n---\n" + secretYAML("b"),
	"the same twice":     secretJSON("a") + secretJSON("a") + "\n---\n" + secretYAML("b") + "---\n" + secretYAML("b"),
	"named list":         "apiVersion: v1\nkind: List\nmetadata:\n  name: all\nitems:\n" + asItem(secretYAML("a")) + asItem(secretYAML("b")),
	"misspelt list":      "apiVersion: v1\nkind: list\nmetadata:\n  name: all\nitems:\n" + asItem(secretYAML("a")) + asItem(secretYAML("b")),
	"named after items":  yamlList(secretYAML("a"), secretYAML("b")) + "  name: all\n  uid: u\n",
	"named typed list":   `{"metadata":{"name":"all"},"apiVersion":"v1","kind":"SecretList","items":[{"metadata":{"name":"a","namespace":"shop"}},` + secretJSON("b") + `]}`,
	"named in a list":    yamlList(yamlList(yamlList(secretYAML("a"))+"  name: inner\n")+"  name: outer\n", secretYAML("b")),
	"kind last of all":   `{"metadata":{"name":"all"},"apiVersion":"v1","items":[` + typedList("v1", "Secret", "shop/a") + "," + secretJSON("b") + `],"kind":"List"}`,
	"logs between": secretJSON("a") + "\n==== START logs for container c of pod shop/p ====\n---\n" + secretJSON("logged") +
		"\n==== END logs for container d of pod shop/p ====\nno line break==== END logs for container c of pod shop/p ====\n" + secretYAML("b"),
}

func utf16Of(t *testing.T, order unicode.Endianness, s string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
	must(t, err)
	return encoded
}

func TestEveryShapeHoweverItWasSaved(t *testing.T) {
	for shape, clean := range twoSecrets {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for saved, input := range map[string]string{
			"clean": clean, "CRLF": crlf, "BOM": "\ufeff" + clean, "blank lines": "\n \n" + clean + "\n\n",
			"PowerShell": utf16Of(t, unicode.LittleEndian, crlf), "UTF-16BE": utf16Of(t, unicode.BigEndian, clean),
			"gzip": gzipped(t, clean), "tar": files{"a.yaml": clean}.tar(t), "tar.gz": gzipped(t, files{"a.JSON": clean}.tar(t)),
		} {
			t.Run(shape+"/"+saved, func(t *testing.T) {
				inv, stats, err := Read([]string{"-"}, Options{Stdin: iotest.OneByteReader(strings.NewReader(input))})
				must(t, err)
				same(t, []string{"Secret shop/a", "Secret shop/b"}, names(inv))
				same(t, Stats{Files: 1}, stats)
				same(t, nil, covered(inv))
			})
		}
	}
}

func TestLinesThatEndInCRAloneAreReadOrRefusedButNeverSkipped(t *testing.T) {
	for shape, clean := range twoSecrets {
		for opening, before := range map[string]string{"plain": "", "comment": "# saved\n", "marker": "--- # saved\n"} {
			t.Run(shape+"/"+opening, func(t *testing.T) {
				folder := files{"a.yaml": strings.ReplaceAll(before+clean, "\n", "\r"), "c.yaml": secretYAML("c")}.folder(t)
				inv, _, err := Read([]string{folder}, Options{})
				must(t, err)
				if len(inv.Gaps()) > 0 {
					err = errors.New(inv.Gaps()[0].Message)
				}
				switch {
				case err == nil:
					same(t, []string{"Secret shop/a", "Secret shop/b", "Secret shop/c"}, names(inv))
				case strings.HasPrefix(before+clean, "{"): // JSON, and then something that is not
					failsWith(t, err, "not valid JSON")
				default:
					failsWith(t, err, "LF or CRLF")
				}
			})
		}
	}
}

func TestNoLineBreakLetsACommentHideAnObject(t *testing.T) {
	for _, lineBreak := range []string{"\r", "\u0085", "\u2028", "\u2029"} {
		for _, length := range []int{4, bufferSize - 3, bufferSize - 2, bufferSize - 1, bufferSize} {
			for _, indent := range []int{0, 20, 2 * bufferSize} {
				_, err := readInput(secretYAML("a") + "---\n" + strings.Repeat("#", length) + lineBreak + strings.Repeat(" ", indent) + secretJSON("b") + "\n")
				failsWith(t, err, "LF or CRLF")
			}
		}
	}
}

const wholeSecret = `apiVersion: v1
kind: Secret
type: Opaque
data: {password: hunter2}
metadata:
  name: db
  namespace: shop
  uid: u1
  resourceVersion: "7"
  creationTimestamp: 2026-01-02 03:04:05+00:00
  deletionTimestamp: "2026-01-02T05:04:05+01:00"
  finalizers: [example.com/hold]
  labels: {b: "2", a: "<é>"}
  annotations:
    helm.sh/resource-policy: keep
    cluster.x-k8s.io/paused: true
    kubectl.kubernetes.io/last-applied-configuration: hunter2
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u2, controller: true, blockOwnerDeletion: false}
`

type secretType struct {
	Type string `json:"type"`
}

var typeDetail = inventory.NewDetail(inventory.Need{
	Name: "type", Kinds: []schema.GroupKind{{Kind: "Secret"}}, Selector: labels.SelectorFromSet(labels.Set{"b": "2"}),
}, inventory.Fields[secretType])

func TestRecord(t *testing.T) {
	inv := mustRead(t, wholeSecret+"---\n"+secretYAML("unselected"), typeDetail.Need)
	same(t, &inventory.Object{
		Type: &schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, Namespace: "shop", Name: "db", UID: "u1", ResourceVersion: "7",
		Created: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC).Unix(), Deleted: new(time.Date(2026, 1, 2, 4, 4, 5, 0, time.UTC)),
		Finalizers:  []string{"example.com/hold"},
		Labels:      inventory.PairsOf(map[string]string{"a": "<é>", "b": "2"}),
		Annotations: inventory.PairsOf(map[string]string{"helm.sh/resource-policy": "keep", "cluster.x-k8s.io/paused": "true", inventory.LastApplied: ""}),
		Owners: []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: "u2", Controller: new(true), BlockOwnerDeletion: new(false)},
		},
		Details: new(inventory.Details).With("type", inventory.Encoded(`{"type":"Opaque"}`)),
	}, inv.Objects()[0])
	same(t, nil, inv.Objects()[1].Details)
}

func TestBrokenInputNamesThePlaceAndNoValue(t *testing.T) {
	second := func(fault string) string { return secretYAML("a") + "---\n" + secretYAML("b") + fault }
	for name, c := range map[string]struct{ input, want string }{
		"YAML syntax":        {second("data:\n  key: hunter2: x\n"), "document 2: line 13: mapping values are not allowed"},
		"in a list":          {yamlList(secretYAML("a"), secretYAML("b")+"data: hunter2: x", secretYAML("c")), "document 1: line 13: mapping values"},
		"in last item":       {yamlList(secretYAML("a"), secretYAML("b")+"data: hunter2: x"), "document 1: line 13: mapping values"},
		"indentation":        {second(" type: hunter2\n"), "line 12: did not find expected key"},
		"tab":                {second("\tkey: hunter2\n"), "line 12: found a tab"},
		"alias":              {second("data: {key: *hunter2}\n"), "document 2: line 7: this document has an alias with no anchor"},
		"tag":                {second("data: {key: !!int hunter2}\n"), "does not fit its tag"},
		"template":           {second("data: {{ hunter2 }}\n"), "render it first"},
		"Latin-1":            {second("data: hunter2\xe9\n"), "not valid UTF-8"},
		"no separator":       {secretYAML("a") + secretYAML("b"), "line 6: apiVersion appears twice"},
		"two lists":          {yamlList(secretYAML("a")) + yamlList(secretYAML("b")), "line 12: items appears twice"},
		"text after":         {"  kind: Secret\napiVersion: hunter2\n", "did not find expected <document start>"},
		"cut YAML list":      {"apiVersion: v1\nitems:\n" + asItem(secretYAML("a")), "probably cut short"},
		"no kind":            {"apiVersion: v1\nmetadata: {name: a}\n", "document 1: line 1: not a Kubernetes object: it lacks kind"},
		"no version":         {"apiVersion: apps/\nkind: Deployment\nmetadata: {name: a}\n", "apiVersion must be VERSION or GROUP/VERSION"},
		"only a slash":       {"apiVersion: /\nkind: Secret\nmetadata: {name: a}\n", "apiVersion must be VERSION or GROUP/VERSION"},
		"item's name":        {yamlList(secretYAML("a"), "apiVersion: v1\nkind: Secret", secretYAML("c")), "item 2: not a Kubernetes object: it lacks metadata.name"},
		"label":              {yamlList(secretYAML("a"), secretYAML("b")+"  labels: {v: 2}", secretYAML("c")), "item 2: line 8: metadata.labels.v must be a string"},
		"owners":             {second("  ownerReferences: hunter2\n"), "metadata.ownerReferences must be a list"},
		"controller":         {second("  ownerReferences: [{controller: hunter2}]\n"), "metadata.ownerReferences.0.controller must be true or false"},
		"annotations":        {second("  annotations: hunter2\n"), "must be a mapping"},
		"time":               {second("  deletionTimestamp: hunter2\n"), "metadata.deletionTimestamp must be a time"},
		"items":              {"apiVersion: v1\nkind: PodList\nitems: hunter2\n", "items must be a list"},
		"JSON syntax":        {secretJSON("a") + "\n{\"apiVersion\": \"v1\",\n\"data\": hunter2}\n\n", "document 2: line 3: not valid JSON"},
		"JSON escape":        {"{\"apiVersion\": \"v1\",\n\"data\": \"\\uhunter2\"}", "line 2: not valid JSON"},
		"cut JSON":           {"{\"apiVersion\": \"v1\", \"items\": [\n" + secretJSON("a") + ",\n{\"data\": \"hunter2", "line 3: the JSON ends too early"},
		"null item":          {`{"apiVersion":"v1","kind":"PodList","items":[null]}`, "item 1: line 1: not a Kubernetes object"},
		"redacted":           {second("data:\n  ip: ***HIDDEN***:80\n"), "line 13: a redactor wrote ***HIDDEN***"},
		"joined in a line":   {second("type: hunter2\ufeff" + secretYAML("c")), "line 12: a byte-order mark in the middle of a line"},
		"joined UTF-16":      {second(utf16Of(t, unicode.LittleEndian, secretYAML("c"))), "line 12: UTF-16 text was joined to UTF-8"},
		"non-breaking space": {"apiVersion:\u00a0v1\nkind: Secret\nmetadata: {name: hunter2}\n", "line 1: a non-breaking space"},
		"tab for a level":    {second("data:\n\tkey: hunter2\n"), "line 13: found a tab"},
		"a tab elsewhere":    {second("a: |\n  x\n  \tx\nb: c\nd: hunter2: x\n"), "line 16: mapping values"},
		"trailing comma":     {"{\"apiVersion\": \"v1\",\n\"a\": \"hunter2\",}", "line 2: not valid JSON: a comma with no value"},
		"failed command":     {secretJSON("a") + "\nError from server (Forbidden): hunter2\n" + secretJSON("b"), "line 2: this line is an error from the command"},
		"title":              {"\nAll of hunter2\n\n" + yamlList(secretYAML("a")), "line 2: this line is not part of the YAML or JSON below it"},
		"own document":       {"all of hunter2\n---\n" + secretYAML("a") + "a: b: c\n", "line 1: this line is not part of the YAML or JSON below it"},
		"note above JSON":    {"Note: hunter2\n" + secretJSON("a"), "line 1: this line is not part of the YAML or JSON below it"},
		"cut log":            {secretJSON("a") + "\n==== START logs for container c of pod shop/p ====\nhunter2", "line 2: this container's log never ends"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readInput(c.input)
			failsWith(t, err, c.want)
			failsWith(t, err, "standard input, document ")
			if strings.Contains(err.Error(), "hunt") {
				t.Errorf("the error shows a value: %v", err)
			}
			if name != "text after" && name != "own document" {
				folder := files{"good.yaml": secretYAML("z"), "x/bad.yaml": c.input}.folder(t)
				err = Walk([]string{folder}, nil, func(Document) error { return nil })
				failsWith(t, err, "bad.yaml, document ")
				inv, _, readErr := Read([]string{folder}, Options{})
				must(t, readErr)
				same(t, []inventory.Gap{{Resource: "*", Reason: inventory.NotInDump, Message: "cannot read " + err.Error()}}, inv.Gaps())
			}
		})
	}
}

func TestOtherFilesAreSkippedAndCounted(t *testing.T) {
	all := files{
		"a.yml": secretYAML("a"), "deep/b.json": secretJSON("b"),
		"current.log": secretJSON("logged"), "empty.yaml": "", "values.yaml": "replicas: 2\n", "broken.json": `{"a": `,
		"Chart.yaml": "apiVersion: v2\nname: shop\n", "errors.json": `["forbidden"]`, "binary.json": "\x00\x01\xff",
		"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
		"resources.json":     `[{"kind":"APIResourceList","apiVersion":"v1","resources":[]}]`,
	}
	archive := filepath.Join(files{"backup": gzipped(t, all.tar(t))}.folder(t), "backup")
	folder := all.folder(t)
	must(t, os.Symlink(folder, filepath.Join(t.TempDir(), "link")))
	for _, paths := range [][]string{{folder}, {archive}, {folder, filepath.Join(folder, "deep"), filepath.Join(folder, "a.yml")}} {
		inv, stats, err := Read(paths, Options{})
		must(t, err)
		same(t, []string{"Secret shop/a", "Secret shop/b"}, names(inv))
		same(t, Stats{Files: 2, Skipped: len(all) - 2}, stats)
	}
}

func TestInputThatCannotBeRead(t *testing.T) {
	for _, input := range []string{"", "# nothing\n---\n", "[]", files{"a.txt": "x"}.tar(t)} {
		if _, err := readInput(input); !errors.Is(err, ErrNoObjects) {
			t.Errorf("%.20q: got %v", input, err)
		}
	}
	_, err := readInput("PK\x03\x04rest")
	failsWith(t, err, "a zip archive")
	_, _, err = Read([]string{"no\x1bfile"}, Options{})
	failsWith(t, err, `no\x1bfile: no such file`)
	_, err = readInput(gzipped(t, files{"x/bad.yaml": secretYAML("a") + "a: b: c\n"}.tar(t)))
	failsWith(t, err, "standard input: x/bad.yaml, document 1: line 6: ")
}

func TestCutArchiveIsAnError(t *testing.T) {
	for _, whole := range []string{
		gzipped(t, files{"a.json": secretJSON("a"), "b.txt": "log", "c.yaml": secretYAML("c")}.tar(t)),
		gzipped(t, secretYAML("a")+"---\n"+secretYAML("b")),
	} {
		for length := 2; length < len(whole); length++ {
			_, err := readInput(whole[:length])
			failsWith(t, err, "cut short")
		}
	}
}

func TestPlainTarCutAnywhereIsAnError(t *testing.T) {
	whole := files{"a.json": secretJSON("a"), "b.txt": "log", strings.Repeat("c", 200) + ".yaml": secretYAML("c")}.tar(t)
	for length := 512; length < len(whole); length += 64 {
		for _, cut := range []string{whole[:length], gzipped(t, whole[:length])} {
			_, err := readInput(cut)
			failsWith(t, err, "cut short")
		}
	}
}

func TestJoinedArchivesAreAllRead(t *testing.T) {
	a, b := files{"a.json": secretJSON("a")}.tar(t)+strings.Repeat("\x00", 10240), files{"b.json": secretJSON("b")}.tar(t)
	for _, joined := range []string{a + b, gzipped(t, a) + gzipped(t, b)} {
		same(t, []string{"Secret shop/a", "Secret shop/b"}, names(mustRead(t, joined)))
	}
}

func TestAnObjectWithItemsIsNoList(t *testing.T) {
	const allowList = "apiVersion: example.com/v1\nkind: AllowList\nmetadata:\n  name: a\n"
	for _, object := range []string{allowList, allowList + "items: [{ip: x}]\n", allowList + "  uid: u\nitems: [{metadata: {name: b}}]\n"} {
		same(t, []string{"AllowList a"}, names(mustRead(t, object)))
		same(t, []string{"AllowList a", "Secret shop/b"}, names(mustRead(t, yamlList(object, secretYAML("b")))))
	}
}

func TestVeleroBackup(t *testing.T) {
	const hpas = "resources/horizontalpodautoscalers.autoscaling/"
	v1, v2 := objectJSON("autoscaling/v1", "HorizontalPodAutoscaler", "shop", "web"), objectJSON("autoscaling/v2", "HorizontalPodAutoscaler", "shop", "web")
	inv := mustRead(t, gzipped(t, files{
		"metadata/version":                                    "1.1.0\n",
		hpas + "namespaces/shop/web.json":                     v2,
		hpas + "v1/namespaces/shop/web.json":                  v1,
		hpas + "v2-preferredversion/namespaces/shop/web.json": v2,
		"resources/namespaces/cluster/shop.json":              objectJSON("v1", "Namespace", "", "shop"),
	}.tar(t)))
	same(t, []string{"HorizontalPodAutoscaler shop/web", "Namespace shop"}, names(inv))
	same(t, nil, covered(inv))
}

func TestDefinitionsFillTheCatalog(t *testing.T) {
	const crd = "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n"
	inv := mustRead(t, crd+`spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets, shortNames: [w]}
  versions: [{name: v1alpha1, served: false}, {name: v1beta1, served: true}, {name: v1, served: true}]
`+crd+"spec: {group: example.com, names: {kind: Patched}}\n")
	same(t, []*inventory.Resource{{
		Group: "example.com", Kind: "Widget", Plural: "widgets", ShortNames: []string{"w"},
		Versions: []string{"v1", "v1beta1"}, Verbs: customVerbs,
	}}, inv.Catalog.Resources())
	same(t, false, inv.Catalog.Discovered)
}

func TestRealDefinitions(t *testing.T) {
	if folder := testcluster.UpstreamCRDs("metal3"); folder != "" {
		inv, _, err := Read([]string{folder}, Options{})
		must(t, err)
		same(t, "baremetalhosts.metal3.io", inv.Catalog.Resource(schema.GroupKind{Group: "metal3.io", Kind: "BareMetalHost"}).Name())
		same(t, len(inv.Objects()), len(inv.Catalog.Resources()))
	}
}

func walked(input string) (places, bodies []string, err error) {
	err = Walk([]string{"-"}, strings.NewReader(input), func(d Document) error {
		places, bodies = append(places, d.Place), append(bodies, string(d.JSON))
		return nil
	})
	return places, bodies, err
}

func TestWalk(t *testing.T) {
	places, bodies, err := walked(`{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a"},"spec":{"n":12345678901234567890}}]}
---
apiVersion: example.com/v1
items:
- milk
- eggs
kind: ShoppingList
metadata:
  name: b
`)
	must(t, err)
	same(t, []string{"standard input, document 1, item 1", "standard input, document 2"}, places)
	same(t, []string{
		`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"spec":{"n":12345678901234567890}}`,
		`{"apiVersion":"example.com/v1","kind":"ShoppingList","metadata":{"name":"b"},"items":["milk","eggs"]}`,
	}, bodies)

	stop := errors.New("stop")
	err = Walk([]string{"-"}, strings.NewReader(secretYAML("a")), func(Document) error { return stop })
	same(t, "stop", err.Error())
}

func TestReadText(t *testing.T) {
	got, err := ReadText("-", strings.NewReader(utf16Of(t, unicode.LittleEndian, "é: 1\r\n")))
	must(t, err)
	same(t, "é: 1\r\n", string(got))
	_, err = ReadText("-", endless("x"))
	failsWith(t, err, "standard input: larger than the limit of 16 MiB")
}
