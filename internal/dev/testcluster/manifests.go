package testcluster

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Objects are Kubernetes objects, in the order in which they were written.
type Objects []*unstructured.Unstructured

// Get returns the one object that "Kind/name" or "Kind/namespace/name" names.
func (objects Objects) Get(t T, name string) *unstructured.Unstructured {
	t.Helper()
	found := objects.named(parseName(t, name))
	if len(found) != 1 {
		t.Fatalf("%d objects match %s, want one", len(found), name)
	}
	return found[0]
}

// An objectName with no namespace matches in any.
type objectName struct{ kind, namespace, name string }

func parseName(t T, text string) objectName {
	t.Helper()
	parts := strings.Split(text, "/")
	if len(parts) == 3 {
		return objectName{parts[0], parts[1], parts[2]}
	}
	if len(parts) != 2 {
		t.Fatalf("%q is not Kind/name or Kind/namespace/name", text)
	}
	return objectName{kind: parts[0], name: parts[1]}
}

func (objects Objects) named(n objectName) Objects {
	var found Objects
	for _, o := range objects {
		if o.GetKind() == n.kind && o.GetName() == n.name && (n.namespace == "" || o.GetNamespace() == n.namespace) {
			found = append(found, o)
		}
	}
	return found
}

// Parse reads a stream of YAML documents, each an object or a List.
func Parse(t T, manifests string) Objects {
	t.Helper()
	var objects Objects
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(document, &object.Object); err != nil {
			t.Fatalf("%v in:\n%s", err, document)
		}
		switch {
		case len(object.Object) == 0: // only comments
		case object.IsList():
			list, err := object.ToList()
			must(t, err)
			for i := range list.Items {
				objects = append(objects, &list.Items[i])
			}
		default:
			objects = append(objects, object)
		}
	}
}

// readFiles parses files, and the *.yaml files directly in folders.
func readFiles(t T, paths []string) Objects {
	t.Helper()
	var objects Objects
	for _, path := range paths {
		files, err := filepath.Glob(filepath.Join(path, "*.yaml"))
		must(t, err)
		if len(files) == 0 {
			files = []string{path}
		}
		for _, file := range files {
			content, err := os.ReadFile(file)
			must(t, err)
			objects = append(objects, Parse(t, string(content))...)
		}
	}
	return objects
}
