package dump

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// files maps paths to contents.
type files map[string]string

func (f files) folder(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range f {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return root
}

func (f files) tar(t testing.TB) string {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name])), Mode: 0o600}))
		_, err := archive.Write([]byte(f[name]))
		must(t, err)
	}
	must(t, archive.Close())
	return out.String()
}

func gzipped(t testing.TB, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	must(t, err)
	must(t, w.Close())
	return out.String()
}

func must(t testcluster.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func readInput(input string, needs ...inventory.Need) (*inventory.Inventory, error) {
	inv, _, err := Read([]string{"-"}, Options{Stdin: strings.NewReader(input), Needs: needs})
	return inv, err
}

func mustRead(t testcluster.T, input string, needs ...inventory.Need) *inventory.Inventory {
	t.Helper()
	inv, err := readInput(input, needs...)
	must(t, err)
	return inv
}

func same[T any](t testcluster.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func names(inv *inventory.Inventory) []string {
	var all []string
	for _, o := range inv.Objects() {
		all = append(all, o.String())
	}
	slices.Sort(all)
	return all
}

func covered(inv *inventory.Inventory) []string {
	var all []string
	for _, scope := range inv.Covered() {
		all = append(all, strings.TrimSpace(scope.Kind+" "+scope.Namespace))
	}
	slices.Sort(all)
	return all
}

func secretYAML(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\n  namespace: shop\n"
}

func objectJSON(apiVersion, kind, namespace, name string) string {
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":%q,"uid":"uid-%[4]s"}}`,
		apiVersion, kind, namespace, name)
}

func secretJSON(name string) string { return objectJSON("v1", "Secret", "shop", name) }

// typedList is a list as an API server sends it, of items that are "namespace/name" and have no kind.
func typedList(apiVersion, kind string, items ...string) string {
	bodies := make([]string, len(items))
	for i, item := range items {
		namespace, name, _ := strings.Cut(item, "/")
		bodies[i] = fmt.Sprintf(`{"metadata":{"namespace":%q,"name":%q}}`, namespace, name)
	}
	return fmt.Sprintf(`{"kind":"%sList","apiVersion":%q,"metadata":{},"items":[%s]}`+"\n",
		kind, apiVersion, strings.Join(bodies, ","))
}

// asItem indents a document as an item of a YAML list.
func asItem(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  ") + "\n"
}

func yamlList(items ...string) string {
	list := "apiVersion: v1\nitems:\n"
	for _, item := range items {
		list += asItem(item)
	}
	return list + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}
