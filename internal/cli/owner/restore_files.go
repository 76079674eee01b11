package owner

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// manifests are the files of --against-cluster, and the cluster as it would be with them.
type manifests struct {
	// documents are those selected, in order; their objects have been placed.
	documents []dump.Document
	// own holds the documents' objects alone.
	own       *cli.Reading
	selection *cli.Selection
	applied   *repair.Applied
}

func (r *restore) imagine(ctx context.Context, args []string) (*manifests, error) {
	var documents []dump.Document
	err := dump.Walk(r.source.Files, r.source.Env.In, func(document dump.Document) error {
		document.Object.UID = ""
		documents = append(documents, document)
		return nil
	})
	if err != nil {
		return nil, err
	}
	own := inventory.New(time.Now())
	if own.Catalog, err = r.discover(ctx); err != nil {
		return nil, err
	}
	coming, err := kindsToCome(&own.Catalog, documents)
	if err != nil {
		return nil, err
	}
	if err := r.place(objectsOf(documents), &own.Catalog); err != nil {
		return nil, err
	}
	// As in an apply, the last document of one name is the one that counts.
	for _, document := range slices.Backward(documents) {
		if own.Get(document.Object.Key()) == nil {
			own.Add(document.Object)
		}
	}
	m := &manifests{}
	if m.selection, err = r.selectAmong(own, args); err != nil {
		return nil, err
	}
	m.documents = slices.DeleteFunc(documents, func(d dump.Document) bool {
		return own.Get(d.Object.Key()) != d.Object || !m.selection.Has(d.Object.Key(), d.Object.Labels)
	})
	if len(m.documents) == 0 {
		return nil, errors.New("none of the files' objects could be matched by the arguments, -n and -l")
	}

	objects := objectsOf(m.documents)
	reading, err := readAround(ctx, r.source, objects)
	if err != nil {
		return nil, err
	}
	for _, resource := range coming {
		reading.Catalog.Add(resource)
		reading.Cover(inventory.Scope{GroupKind: resource.GroupKind()})
	}
	m.applied = repair.Imagine(reading.Inventory, objects)
	own.Cluster = reading.Cluster
	m.own = &cli.Reading{Inventory: own, Client: reading.Client}
	return m, r.sayHomeless(reading.Inventory, objects)
}

func objectsOf(documents []dump.Document) []*inventory.Object {
	objects := make([]*inventory.Object, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	return objects
}

// kindsToCome adds to the catalog the kinds that are not served now, but will be
// once the documents are applied: those of their CRDs, and their own.
func kindsToCome(catalog *inventory.Catalog, documents []dump.Document) (coming []inventory.Resource, err error) {
	add := func(resource inventory.Resource) {
		if catalog.Resource(resource.GroupKind()) == nil && !catalog.GroupFailed(resource.Group) {
			catalog.Add(resource)
			coming = append(coming, resource)
		}
	}
	for _, document := range documents {
		if document.Object.GroupKind() == graph.CRD {
			defined, _, err := dump.Read([]string{"-"}, dump.Options{Stdin: bytes.NewReader(document.JSON)})
			if err != nil {
				return nil, err
			}
			for _, resource := range defined.Catalog.Resources() {
				add(*resource)
			}
		}
	}
	for _, o := range objectsOf(documents) {
		plural, _ := meta.UnsafeGuessKindToResource(*o.Type)
		add(inventory.Resource{
			Group: o.Type.Group, Kind: o.Type.Kind, Plural: plural.Resource, Namespaced: o.Namespace != "", Versions: []string{o.Type.Version},
		})
	}
	return coming, nil
}

// sayHomeless counts the objects whose namespace is neither in the cluster nor in the files.
func (r *restore) sayHomeless(applied *inventory.Inventory, objects []*inventory.Object) error {
	var lacking []string // a namespace for each such object
	for _, o := range objects {
		if o.Namespace != "" && applied.ProvesAbsent(inventory.Key{GroupKind: graph.Namespace, Name: o.Namespace}) {
			lacking = append(lacking, o.Namespace)
		}
	}
	why := "the cluster has no namespace " + text.List(slices.Compact(slices.Sorted(slices.Values(lacking))), namesInANote) + ", so create that first"
	return r.sayUnmatched(lacking, len(objects), "files' "+text.Count(len(objects), "object"), why)
}

// auditApplied says what would become of the manifests.
func (r *restore) auditApplied(m *manifests) *inspection {
	result := m.applied.Audit(r.checks)
	for i, f := range result.Findings {
		flags := []string{"--against-cluster"}
		if f.Check == audit.OwnerMissing {
			flags = append(flags, "--orphans=keep")
		}
		if f.Remedy != "" { // which names a live object
			result.Findings[i].Remedy = r.command("fix", "-f", r.source.Files, flags...)
		}
	}
	return &inspection{Reading: m.own, result: result, namespace: r.narrowedTo(), selection: m.selection}
}
