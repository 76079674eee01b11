// Package inventorytest builds inventories for tests of the rules:
//
//	c := inventorytest.Cluster(t)
//	web := c.Add("apps/v1 Deployment shop/web")
//	c.Add("v1 Secret shop/login", inventorytest.OwnedBy(web, inventorytest.Blocking))
package inventorytest

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Now is when every built inventory was read.
var Now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// Builder fills an Inventory.
type Builder struct {
	*inventory.Inventory
	t     testing.TB
	needs []inventory.Need
	made  int
}

// Cluster starts an inventory as if read whole from a cluster, which serves every kind that is
// added or given to Serve. The details of those needs are collected from each object's Body.
func Cluster(t testing.TB, needs ...inventory.Need) *Builder {
	b := Dump(t, needs...)
	b.Catalog.Discovered = true
	return b
}

// Dump starts an inventory as if read from a plain dump: it has no catalog, and proves nothing absent.
func Dump(t testing.TB, needs ...inventory.Need) *Builder {
	return &Builder{Inventory: inventory.New(Now), t: t, needs: needs}
}

// Serve puts a kind at a version in the catalog, and covers it in a Cluster.
func (b *Builder) Serve(apiVersion, kind string, namespaced bool) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	r := b.Catalog.Resource(gvk.GroupKind())
	if r == nil {
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		b.Catalog.Add(inventory.Resource{
			Group: gvk.Group, Kind: kind, Plural: plural.Resource, Namespaced: namespaced, Versions: []string{gvk.Version},
			Verbs: []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		})
	} else if !slices.Contains(r.Versions, gvk.Version) {
		r.Versions = append(r.Versions, gvk.Version)
	}
	if b.Catalog.Discovered {
		b.Cover(inventory.Scope{GroupKind: gvk.GroupKind()})
	}
}

// Add adds the object that "APIVERSION KIND [NAMESPACE/]NAME" names, with a UID of its own.
func (b *Builder) Add(id string, options ...Option) *inventory.Object {
	b.t.Helper()
	o := b.Unlisted(id)
	d := draft{Object: o, body: "{}"}
	for _, option := range options {
		option(&d)
	}
	if b.Catalog.Discovered {
		b.Serve(o.Type.GroupVersion().String(), o.Type.Kind, o.Namespace != "")
	}
	for _, need := range b.needs {
		if !need.Applies(o) {
			continue
		}
		body, err := yaml.YAMLToJSON([]byte(d.body))
		if err == nil {
			err = need.Collect(o, body)
		}
		if err != nil {
			b.t.Fatalf("the body of %s: %v", id, err)
		}
	}
	b.Inventory.Add(o)
	return o
}

// Unlisted makes an object without adding it, to stand for an owner that is gone or was not read.
func (b *Builder) Unlisted(id string) *inventory.Object {
	words := strings.SplitN(id, " ", 3)
	if len(words) != 3 {
		b.t.Fatalf("%q is not APIVERSION KIND [NAMESPACE/]NAME", id)
	}
	b.made++
	gvk := schema.FromAPIVersionAndKind(words[0], words[1])
	o := &inventory.Object{Type: &gvk, Name: words[2], UID: types.UID("uid-" + strconv.Itoa(b.made)), ResourceVersion: "1"}
	if namespace, name, found := strings.Cut(o.Name, "/"); found {
		o.Namespace, o.Name = namespace, name
	}
	return o
}

type draft struct {
	*inventory.Object
	body string
}

// Option describes an object that is being added.
type Option func(*draft)

// OwnedBy adds a reference to the owner, after the edits.
func OwnedBy(owner *inventory.Object, edits ...Edit) Option {
	return func(d *draft) { Own(owner, d.Object, edits...) }
}

// Own gives an object that is already added a reference to the owner, as a cycle needs.
func Own(owner, dependent *inventory.Object, edits ...Edit) {
	ref := metav1.OwnerReference{APIVersion: owner.Ref().APIVersion, Kind: owner.Type.Kind, Name: owner.Name, UID: owner.UID}
	for _, edit := range edits {
		edit(&ref)
	}
	dependent.Owners = append(dependent.Owners, ref)
}

// Finalizers adds finalizers.
func Finalizers(names ...string) Option {
	return func(d *draft) { d.Finalizers = append(d.Finalizers, names...) }
}

// Terminating says that the object was deleted an hour before Now, and has those finalizers.
func Terminating(finalizers ...string) Option {
	return func(d *draft) {
		d.Deleted = new(Now.Add(-time.Hour))
		Finalizers(finalizers...)(d)
	}
}

// Label adds a label.
func Label(key, value string) Option {
	return func(d *draft) { d.Labels = d.Labels.With(key, value) }
}

// Annotation adds an annotation, if it is one that an inventory keeps.
func Annotation(key, value string) Option {
	return func(d *draft) {
		if inventory.KeepsAnnotation(key) {
			d.Annotations = d.Annotations.With(key, value)
		}
	}
}

// UID replaces the object's UID; "" makes it a manifest that was never applied.
func UID(uid types.UID) Option { return func(d *draft) { d.UID = uid } }

// Body is the YAML from which the object's details are collected.
func Body(yaml string) Option { return func(d *draft) { d.body = yaml } }

// Edit changes an owner reference.
type Edit func(*metav1.OwnerReference)

// Blocking sets blockOwnerDeletion.
func Blocking(ref *metav1.OwnerReference) { ref.BlockOwnerDeletion = new(true) }

// Controller sets controller.
func Controller(ref *metav1.OwnerReference) { ref.Controller = new(true) }

// Stale gives the reference a UID that nothing has.
func Stale(ref *metav1.OwnerReference) { ref.UID = "old-" + ref.UID }

// As changes the reference's apiVersion and kind.
func As(apiVersion, kind string) Edit {
	return func(ref *metav1.OwnerReference) { ref.APIVersion, ref.Kind = apiVersion, kind }
}

// Named changes the reference's name.
func Named(name string) Edit { return func(ref *metav1.OwnerReference) { ref.Name = name } }
