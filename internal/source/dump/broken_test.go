package dump

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const redacted = "- apiVersion: example.com/v1\n  kind: Widget\n  metadata: {name: w, namespace: shop}\n  ip: ***HIDDEN***\n"

func gapPlaces(inv *inventory.Inventory) (places []string) {
	for _, gap := range inv.Gaps() {
		places = append(places, strings.TrimSpace(gap.Resource+" "+gap.Namespace))
	}
	return places
}

func TestABrokenFileWithdrawsTheProofOfWhatItMayHaveHeld(t *testing.T) {
	const root, widgets = "b/cluster-resources/", "b/cluster-resources/custom-resources/widgets.example.com/"
	bundle := files{
		root + "pods/shop.json": typedList("v1", "Pod", "shop/a"), root + "pods/web.json": typedList("v1", "Pod", "web/a"),
		widgets + "shop.json": "[" + objectJSON("example.com/v1", "Widget", "shop", "w") + "]",
	}
	cut := strings.TrimSuffix(typedList("v1", "Pod", "shop/a"), "]}\n")
	for name, c := range map[string]struct {
		path, content, gap string
		proved, complete   string
	}{
		"redacted":                 {widgets + "shop.yaml", redacted, "widgets.example.com shop", "Pod shop,Pod web", "Pod,Widget web"},
		"a kind seen nowhere else": {root + "custom-resources/disks.example.org/shop.yaml", redacted, "disks.example.org shop", "Pod shop,Pod web,Widget shop", "Pod,Widget"},
		"a kind of a known group":  {root + "custom-resources/disks.example.com/shop.yaml", redacted, "disks.example.com shop", "Pod shop,Pod web", "Pod,Widget web"},
		"cut":                      {root + "pods/shop.json", cut, "pods shop", "Pod web,Widget shop", "Pod web,Widget"},
		"cut before its kind":      {root + "pods/shop.json", `{"ki`, "pods shop", "Pod web,Widget shop", "Pod web,Widget"},
		"text after a list":        {root + "pods/shop.json", cut + "]}\nhunter2", "pods shop", "Pod web,Widget shop", "Pod web,Widget"},
		"an unknown resource":      {root + "pvcs/shop.json", `{"ki`, "* shop", "Pod web", "Pod web,Widget web"},
		"an unknown namespace":     {root + "pods/all.json", `{"ki`, "pods", "Widget shop", "Widget"},
		"not what its path has":    {root + "pods/web.yaml", secretYAML("a") + "---\n" + redacted, "*", "", ""},
		"in no layout":             {"b/extra.yaml", redacted, "*", "", ""},
		"must-gather":              {"namespaces/web/core/pods.yaml", redacted, "pods web", "Pod shop,Widget shop", "Pod shop,Widget"},
		"must-gather's pod":        {"namespaces/web/pods/a/a.yaml", redacted, "pods web", "Pod shop,Widget shop", "Pod shop,Widget"},
		"Velero":                   {"resources/pods/v1-preferredversion/namespaces/web/a.json", "{", "pods web", "Pod shop,Widget shop", "Pod shop,Widget"},
	} {
		t.Run(name, func(t *testing.T) {
			all := maps.Clone(bundle)
			all[c.path] = c.content
			for _, path := range []string{all.folder(t), filepath.Join(files{"b.tgz": gzipped(t, all.tar(t))}.folder(t), "b.tgz")} {
				inv, _, err := Read([]string{path}, Options{})
				must(t, err)
				same(t, []string{c.gap}, gapPlaces(inv))
				same(t, true, strings.Contains(inv.Gaps()[0].Message, c.path+", document "))
				same(t, c.proved, strings.Join(covered(inv), ","))

				complete, _, err := Read([]string{path}, Options{Complete: true})
				must(t, err)
				var scopes []string
				for _, scope := range complete.Covered() {
					if scope.Namespace == "" || !complete.Covers(inventory.Scope{GroupKind: scope.GroupKind}) {
						scopes = append(scopes, strings.TrimSpace(scope.Kind+" "+scope.Namespace))
					}
				}
				same(t, c.complete, strings.Join(scopes, ","))
			}
		})
	}
}

func TestTheDocumentsAroundABrokenOneAreRead(t *testing.T) {
	folder := files{"a.yaml": secretYAML("a") + "---\n" + redacted + "---\n{\"kind\": x\n}\n---\n" + secretYAML("b")}.folder(t)
	inv, _, err := Read([]string{folder}, Options{})
	must(t, err)
	same(t, []string{"Secret shop/a", "Secret shop/b"}, names(inv))
	same(t, []string{"*"}, gapPlaces(inv))

	_, _, err = Read([]string{filepath.Join(folder, "a.yaml")}, Options{})
	failsWith(t, err, "a.yaml, document 2: line 10: a redactor")
}

func TestANamedFileIsAnErrorThoughItsFolderIsGivenToo(t *testing.T) {
	folder := files{"a.yaml": secretYAML("a"), "bad.yaml": redacted}.folder(t)
	_, _, err := Read([]string{folder, filepath.Join(folder, "bad.yaml")}, Options{})
	failsWith(t, err, "bad.yaml, document 1")
}

func TestAFileThatCannotBeOpenedIsAGap(t *testing.T) {
	folder := files{"a.yaml": secretYAML("a")}.folder(t)
	must(t, os.Symlink("nowhere", filepath.Join(folder, "b.yaml")))
	inv, _, err := Read([]string{folder}, Options{Complete: true})
	must(t, err)
	same(t, []string{"*"}, gapPlaces(inv))
	same(t, nil, covered(inv))
}

func TestABrokenSnapshotIsAnErrorInAFolderToo(t *testing.T) {
	snapshot := snapshotOf(t, everything(t))
	_, _, err := Read([]string{files{"a.yaml": secretYAML("a"), "s.json": snapshot[:len(snapshot)-20]}.folder(t)}, Options{})
	failsWith(t, err, "cut short")
}
