package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

const (
	objectsPerNamespace = 500
	// firstNamespace is made through the API server, and the others are copies of it.
	firstNamespace = "team-0000"
)

//go:embed namespace.yaml.tmpl
var namespaceTemplate string

// operators are the custom resources: each of the kinds in each of the groups.
var operators = struct{ Groups, Kinds []string }{
	Groups: []string{"cache.example.com", "database.example.com", "gateway.example.com", "queue.example.com", "search.example.com", "storage.example.com"},
	Kinds:  []string{"Instance", "Backup", "Member", "Monitor", "Pool", "Replica", "Route", "Shard", "Tenant", "Volume"},
}

// seed starts a healthy cluster of that many objects. One namespace is created as a client would
// create it, so that its defaults and managedFields are real. It is then copied inside etcd, which
// is many times faster than creating each object.
func seed(t testcluster.T, objects int) *testcluster.Cluster {
	progress("seeding a cluster of %d objects", objects)
	cluster := testcluster.New(t)
	cluster.Load(t, definitions())
	manifests := testcluster.Parse(t, render(t))
	if len(manifests) != objectsPerNamespace {
		t.Fatalf("the namespace's template has %d objects, not %d", len(manifests), objectsPerNamespace)
	}
	var applied strings.Builder
	for _, o := range manifests {
		if len(o.GetOwnerReferences()) == 0 { // what no controller made, someone applied
			body, err := o.MarshalJSON()
			must(t, err)
			annotations := map[string]string{"kubectl.kubernetes.io/last-applied-configuration": string(body)}
			for key, value := range o.GetAnnotations() {
				annotations[key] = value
			}
			o.SetAnnotations(annotations)
		}
		body, err := o.MarshalJSON()
		must(t, err)
		fmt.Fprintf(&applied, "---\n%s\n", body)
	}
	cluster.LoadIn(t, firstNamespace, applied.String())

	cluster.StopAPIServer()
	store := etcd{t, cluster.EtcdURL()}
	originals := store.entriesNaming(firstNamespace)
	for n := 1; n < objects/objectsPerNamespace; n++ {
		store.put(copies(originals, fmt.Sprintf("team-%04d", n)))
	}
	cluster.RestartAPIServer(t)
	return cluster
}

func definitions() string {
	var all strings.Builder
	for _, group := range operators.Groups {
		for _, kind := range operators.Kinds {
			all.WriteString(definition(group, "v1", kind))
		}
	}
	return all.String()
}

func definition(group, version, kind string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]ss.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]ss}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, group, version, kind, strings.ToLower(kind))
}

func render(t testcluster.T) string {
	hashes := 0
	namespace, err := template.New("namespace").Funcs(template.FuncMap{
		"list": func(items ...string) []string { return items },
		"hash": func() string {
			hashes++
			return fmt.Sprintf("x%07x", hashes)
		},
		"owner": func(apiVersion, kind, name string) string {
			return fmt.Sprintf(`ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: "@%[2]s/%[3]s", controller: true, blockOwnerDeletion: true}]`, apiVersion, kind, name)
		},
	}).Parse(namespaceTemplate)
	must(t, err)
	var manifests strings.Builder
	must(t, namespace.Execute(&manifests, operators))
	return manifests.String()
}

// identifying matches what differs between namespaces: the name, UIDs, and the template's hashes.
var identifying = regexp.MustCompile(firstNamespace + `|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|x[0-9a-f]{7}`)

// original is stored bytes, with the places where a copy differs.
type original struct {
	bytes  []byte
	places [][]int
}

func newOriginal(bytes []byte) original { return original{bytes, identifying.FindAllIndex(bytes, -1)} }

// copyFor keeps every length, so that protobuf stays valid. Equal words stay equal within a
// namespace, so that references hold, and differ between namespaces, so that gzip gains nothing.
func (o original) copyFor(namespace string) []byte {
	copied := append([]byte(nil), o.bytes...)
	for _, place := range o.places {
		word := copied[place[0]:place[1]]
		if string(word) == firstNamespace {
			copy(word, namespace)
			continue
		}
		noise := sha256.Sum256(append([]byte(namespace), word...))
		for i, c := range word {
			if c != '-' && c != 'x' {
				word[i] = "0123456789abcdef"[noise[i/2]>>(i%2*4)&15]
			}
		}
	}
	return copied
}

func copies(originals [][2]original, namespace string) []entry {
	entries := make([]entry, len(originals))
	for i, o := range originals {
		entries[i] = entry{o[0].copyFor(namespace), o[1].copyFor(namespace)}
	}
	return entries
}
